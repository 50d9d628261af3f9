// SPDX-License-Identifier: GPL-2.0
/*
 * "burst", a sampling format in a module of its own. It keeps bare addresses, and
 * masks the context after a number of them until the reader restarts it.
 */
#include <linux/module.h>
#include <asm/local.h>

#include <pmusamp/format.h>

#include "burst.h"

#define LONGEST_BURST 1000000

struct burst_state {
	local_t kept; /* the handler can interrupt itself */
};

static int burst_validate(void *data, struct pmusamp_needs *needs,
			  struct pmusamp_reason *reason)
{
	const struct burst_arg *arg = data;

	if (!arg->length || arg->length > LONGEST_BURST)
		return pmusamp_refuse(
			reason, BAD_ARG,
			"a burst cannot have %u samples; ask for 1 to %u",
			arg->length, LONGEST_BURST);
	return 0;
}

static size_t burst_size(const void *arg, u32 ring_bytes)
{
	return sizeof(struct burst_state);
}

/* Any context, NMI included. */
static unsigned int burst_handle(struct pmusamp_buffer *buffer,
				 const struct pmusamp_batch *batch,
				 unsigned int *actions)
{
	const struct burst_arg *arg = buffer->arg;
	struct burst_state *state = buffer->state;
	unsigned int nr = batch->nr;
	struct burst_record *records;

	records = pmusamp_reserve(buffer->ring, sizeof(*records), &nr);
	if (!records)
		return 0;
	for (unsigned int i = 0; i < nr; i++)
		records[i] = (struct burst_record){
			.record = { BURST_RECORD, sizeof(*records) },
			.ip = batch->samples[i].ip,
		};
	pmusamp_commit(buffer->ring);

	if (local_add_return(nr, &state->kept) >= arg->length)
		*actions |= PMUSAMP_ACTION_MASK;
	return nr;
}

/* Interrupts are off. */
static void burst_restart(struct pmusamp_buffer *buffer)
{
	struct burst_state *state = buffer->state;

	local_set(&state->kept, 0);
}

static const struct pmusamp_format burst_format = {
	.name = "burst",
	.version = 1,
	.owner = THIS_MODULE,
	.arg_size = sizeof(struct burst_arg),
	.validate = burst_validate,
	.size = burst_size,
	.handle = burst_handle,
	.restart = burst_restart,
};

static int __init burst_init(void)
{
	return pmusamp_register_format(&burst_format);
}

static void __exit burst_exit(void)
{
	pmusamp_unregister_format(&burst_format);
}

module_init(burst_init);
module_exit(burst_exit);

MODULE_ALIAS_PMUSAMP_FORMAT("burst");
MODULE_DESCRIPTION("An example of a sampling format for pmusamp");
MODULE_LICENSE("GPL");
