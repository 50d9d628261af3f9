// SPDX-License-Identifier: MIT
/* Finding the optional fields of a sample. */
#include "base.h"

#define KNOWN_FIELDS (2 * PMUSAMP_FIELD_USER_STACK - 1)

/* A mask, then a word for each of its bits. The others before the stack are one word. */
#define MASKED_FIELDS (PMUSAMP_FIELD_REGISTERS | PMUSAMP_FIELD_COUNTERS)

const __u64 *pmusamp_sample_field(const struct pmusamp_sample_record *sample,
				  unsigned int field)
{
	const __u64 *word = (const __u64 *)(sample + 1);

	if (!(sample->fields & field & KNOWN_FIELDS) || (field & (field - 1)))
		return NULL;
	for (unsigned int left = sample->fields & (field - 1); left;
	     left &= left - 1) {
		const unsigned int earlier = left & -left;

		if (earlier & MASKED_FIELDS)
			word += __builtin_popcountll(*word);
		if (earlier == PMUSAMP_FIELD_STACK) {
			const struct pmusamp_stack *const stack =
				(const void *)word;

			word += stack->nr_kernel + stack->nr_user;
		}
		word++;
	}
	return word;
}

static const __u64 *masked_word(const __u64 *mask, unsigned int bit)
{
	if (!mask || bit >= 64 || !(*mask & (1ULL << bit)))
		return NULL;
	return mask + 1 + __builtin_popcountll(*mask & ((1ULL << bit) - 1));
}

const __u64 *pmusamp_sample_register(const struct pmusamp_sample_record *sample,
				     unsigned int reg)
{
	return masked_word(
		pmusamp_sample_field(sample, PMUSAMP_FIELD_REGISTERS), reg);
}

const __u64 *pmusamp_sample_counter(const struct pmusamp_sample_record *sample,
				    unsigned int index)
{
	return masked_word(pmusamp_sample_field(sample, PMUSAMP_FIELD_COUNTERS),
			   index);
}

const struct pmusamp_stack *pmusamp_record_stack(
	const struct pmusamp_record *record)
{
	const struct pmusamp_total_record *const total = (const void *)record;

	if (record->type == PMUSAMP_RECORD_SAMPLE)
		return (const void *)pmusamp_sample_field((const void *)record,
							  PMUSAMP_FIELD_STACK);
	if (record->type == PMUSAMP_RECORD_TOTAL &&
	    (total->fields & PMUSAMP_FIELD_STACK))
		return (const void *)(total + 1);
	return NULL;
}
