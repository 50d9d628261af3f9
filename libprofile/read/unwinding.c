// SPDX-License-Identifier: MIT
/* perf's "--call-graph dwarf" leaves copies of stacks, for the reader to unwind. */
#include <sys/utsname.h>

#include "reader.h"
#include "record/unwind.h"

#define MAX_UNWOUND 1024

struct unwinding {
	struct unwinder unwinder;
	bool is_foreign; /* its registers are another architecture's */
	__u64 chain[MAX_DEPTH - 1];
	/* A struct pmusamp_user_stack; all its words come from one record. */
	__u64 copy[MAX_DEPTH + sizeof(struct pmusamp_user_stack)];
};

static bool is_x86(const char *machine)
{
	return strstr(machine, "86");
}

static struct unwinding *get_unwinding(struct reader *reader)
{
	const char *machine = reader->recording->machine;
	struct unwinding *unwinding = reader->unwinding;
	struct utsname here;

	if (unwinding)
		return unwinding;
	unwinding = calloc(1, sizeof(*unwinding));
	if (!unwinding)
		return NULL;
	unwinding->unwinder.space = &reader->recording->space;
	unwinding->is_foreign = machine && !uname(&here) &&
				strcmp(machine, here.machine) != 0 &&
				!(is_x86(machine) && is_x86(here.machine));
	reader->unwinding = unwinding;
	return unwinding;
}

static void gather(struct pmusamp_user_stack *copy, const struct fields *fields)
{
	const uint64_t mask = fields->event->attr.sample_regs_user;
	const unsigned int nr = __builtin_popcountll(mask);

	copy->register_mask = mask;
	copy->address_bits =
		fields->registers_abi == PERF_SAMPLE_REGS_ABI_32 ? 32 : 64;
	copy->bytes = fields->user_stack_size;
	memcpy(copy->words, fields->registers, nr * sizeof(*copy->words));
	memcpy(copy->words + nr, fields->user_stack, copy->bytes);
}

int unwinding_extend_chain(struct reader *reader, struct fields *fields)
{
	const struct perf_event_attr *attr = &fields->event->attr;
	const size_t used = fields->chain_length + 1;
	struct sample sample = {
		.pid = fields->pid,
		.misc = fields->misc,
		.ip = fields->ip,
		.time = fields->time ?: reader->recording->space.now,
	};
	struct unwinding *unwinding;
	int err;

	if (!fields->chain || !fields->registers || !fields->user_stack ||
	    !attr->exclude_callchain_user)
		return 0;
	unwinding = get_unwinding(reader);
	if (!unwinding)
		return refuse_memory();
	fields->unwound = true;
	if (unwinding->is_foreign) {
		fields->marks |= MARK_STACK_BROKEN;
		return 0;
	}

	gather((void *)unwinding->copy, fields);
	memcpy(unwinding->chain, fields->chain,
	       fields->chain_length * sizeof(*fields->chain));
	unwinding->chain[used - 1] = PERF_CONTEXT_USER;
	unwinding->unwinder.stack_bytes = attr->sample_stack_user;
	err = unwind(&unwinding->unwinder, &sample,
		     (const void *)unwinding->copy, unwinding->chain + used,
		     MIN(MAX_UNWOUND, ARRAY_SIZE(unwinding->chain) - used));
	fields->chain = unwinding->chain;
	fields->chain_length = used + sample.nr_user;
	fields->marks |= sample.marks;
	return err;
}

void unwinding_free(struct unwinding *unwinding)
{
	if (unwinding)
		unwinder_free(&unwinding->unwinder);
	free(unwinding);
}
