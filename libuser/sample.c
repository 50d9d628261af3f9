// SPDX-License-Identifier: MIT
/* Finding the optional fields of a sample. */
#include "base.h"

/* Up to the registers, each field before this one is a single word. */
#define KNOWN_FIELDS (2 * PMUSAMP_FIELD_REGISTERS - 1)

const __u64 *pmusamp_sample_field(const struct pmusamp_sample_record *sample,
				  unsigned int field)
{
	const __u64 *const words = (const __u64 *)(sample + 1);

	if (!(sample->fields & field & KNOWN_FIELDS) || (field & (field - 1)))
		return NULL;
	return words + __builtin_popcount(sample->fields & (field - 1));
}

const __u64 *pmusamp_sample_register(const struct pmusamp_sample_record *sample,
				     unsigned int reg)
{
	const __u64 *const mask =
		pmusamp_sample_field(sample, PMUSAMP_FIELD_REGISTERS);

	if (!mask || reg >= 64 || !(*mask & (1ULL << reg)))
		return NULL;
	return mask + 1 + __builtin_popcountll(*mask & ((1ULL << reg) - 1));
}
