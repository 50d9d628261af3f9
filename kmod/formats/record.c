// SPDX-License-Identifier: GPL-2.0
/* struct pmusamp_sample_record, for any format that wants to keep samples so. */
#include <linux/bitops.h>
#include <linux/string.h>

#include "base/reason.h"
#include "base/ring.h"
#include "base/user_stack.h"

#define DEFAULT_STACK_DEPTH 127
#define DEFAULT_STACK_BYTES 8192

#define ONE_WORD_FIELDS                                           \
	(PMUSAMP_FIELD_COOKIE | PMUSAMP_FIELD_EARLIEST |          \
	 PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)

int pmusamp_validate_fields(struct pmusamp_fields_arg *arg, u32 allowed,
			    struct pmusamp_needs *needs,
			    struct pmusamp_reason *reason)
{
	if (arg->fields & ~allowed)
		return pmusamp_refuse(
			reason, BAD_ARG,
			"this format does not have the fields %#x; keep to %#x, or choose a format that has them",
			arg->fields & ~allowed, allowed);
	if (arg->stack_depth && !(arg->fields & PMUSAMP_FIELD_STACK))
		return pmusamp_refuse(
			reason, BAD_ARG,
			"the stack depth is %u, but no stack is asked for; add PMUSAMP_FIELD_STACK, or pass 0",
			arg->stack_depth);
	if (arg->stack_bytes && !(arg->fields & PMUSAMP_FIELD_USER_STACK))
		return pmusamp_refuse(
			reason, BAD_ARG,
			"stack_bytes is %u, but no copy of the stack is asked for; add PMUSAMP_FIELD_USER_STACK, or pass 0",
			arg->stack_bytes);
	needs->fields = arg->fields;
	if (arg->fields & PMUSAMP_FIELD_STACK)
		needs->stack_depth = arg->stack_depth ?: DEFAULT_STACK_DEPTH;
	if (arg->fields & PMUSAMP_FIELD_USER_STACK)
		needs->stack_bytes = arg->stack_bytes ?: DEFAULT_STACK_BYTES;
	return 0;
}
EXPORT_SYMBOL_GPL(pmusamp_validate_fields);

static unsigned int field_words(const struct pmusamp_batch *batch)
{
	unsigned int words = 0;

	if (batch->fields & ONE_WORD_FIELDS)
		words += hweight32(batch->fields & ONE_WORD_FIELDS);
	if (batch->fields & PMUSAMP_FIELD_REGISTERS)
		words += 1 + hweight64(batch->register_mask);
	if (batch->fields & PMUSAMP_FIELD_COUNTERS)
		words += 1 + hweight64(batch->value_mask);
	if (batch->fields & PMUSAMP_FIELD_STACK)
		words += pmusamp_stack_bytes(batch->stack) / sizeof(u64);
	if (batch->fields & PMUSAMP_FIELD_USER_STACK)
		words += pmusamp_user_stack_size(batch->user_stack_bytes) /
			 sizeof(u64);
	return words;
}

static u64 *write_masked(u64 *to, u64 mask, const u64 *words)
{
	const unsigned int nr = hweight64(mask);

	*to++ = mask;
	memcpy(to, words, nr * sizeof(*words));
	return to + nr;
}

static void write_fields(u64 *to, const struct pmusamp_batch *batch,
			 const struct pmusamp_sample *sample)
{
	const u32 fields = batch->fields;

	if (fields & PMUSAMP_FIELD_COOKIE)
		*to++ = batch->cookie;
	if (fields & PMUSAMP_FIELD_EARLIEST)
		*to++ = batch->earliest;
	if (fields & PMUSAMP_FIELD_DATA_ADDRESS)
		*to++ = sample->data_address;
	if (fields & PMUSAMP_FIELD_DATA_SOURCE)
		*to++ = sample->data_source;
	if (fields & PMUSAMP_FIELD_LATENCY)
		*to++ = sample->latency;
	if (fields & PMUSAMP_FIELD_REGISTERS)
		to = write_masked(to, batch->register_mask, sample->registers);
	if (fields & PMUSAMP_FIELD_COUNTERS)
		to = write_masked(to, batch->value_mask, batch->values);
	if (fields & PMUSAMP_FIELD_STACK) {
		memcpy(to, batch->stack, pmusamp_stack_bytes(batch->stack));
		to += pmusamp_stack_bytes(batch->stack) / sizeof(*to);
	}
	if (fields & PMUSAMP_FIELD_USER_STACK)
		pmusamp_copy_user_stack((void *)to, batch->user_registers,
					batch->user_stack_bytes);
}

static __always_inline unsigned int write_records(
	struct pmusamp_ring *ring, const struct pmusamp_batch *batch,
	const u32 fields)
{
	const u32 size = sizeof(struct pmusamp_sample_record) +
			 (fields ? field_words(batch) * sizeof(u64) : 0);
	const struct pmusamp_sample_record shared = {
		.record = { PMUSAMP_RECORD_SAMPLE, size },
		.fields = fields,
		.counter = batch->counter,
		.cpu = batch->cpu,
		.pid = batch->pid,
		.tid = batch->tid,
	};
	/* As words, its start stays in registers. */
	const u64 *const words = (const u64 *)&shared;
	const u64 shape = words[0], kind = words[1], thread = words[2];
	const struct pmusamp_sample *sample = batch->samples;
	unsigned int nr = batch->nr;
	void *room = ring_reserve(ring, size, &nr);

	BUILD_BUG_ON(offsetof(typeof(shared), ip) != 3 * sizeof(u64));
	if (!room)
		return 0;
	for (unsigned int left = nr; left; left--, sample++, room += size) {
		struct pmusamp_sample_record *record = room;

		((u64 *)room)[0] = shape;
		((u64 *)room)[1] = kind;
		((u64 *)room)[2] = thread;
		record->flags = sample->flags;
		record->ip = sample->ip;
		record->time = sample->time;
		record->period = sample->period;
		if (fields)
			write_fields((u64 *)(record + 1), batch, sample);
	}
	ring_commit(ring);
	return nr;
}

/* Not inlined, so that plain samples have the registers to themselves. */
static noinline unsigned int write_with_fields(
	struct pmusamp_ring *ring, const struct pmusamp_batch *batch)
{
	return write_records(ring, batch, batch->fields);
}

/* Any context, on the ring's CPU, with preemption off. */
unsigned int pmusamp_write_samples(struct pmusamp_ring *ring,
				   const struct pmusamp_batch *batch)
{
	return batch->fields ? write_with_fields(ring, batch) :
			       write_records(ring, batch, 0);
}
EXPORT_SYMBOL_GPL(pmusamp_write_samples);
