// SPDX-License-Identifier: GPL-2.0
/* Defining and reading sets. Process context, with context->lock held. */
#include <linux/nospec.h>

#include "base/reason.h"
#include "base/usercopy.h"
#include "context/context.h"

/* A few decades, and far below what a timer can take. */
#define MAX_TIMEOUT BIT_ULL(59)

typedef int check_fn(const struct pmusamp_context *context,
		     const struct pmusamp_set *set,
		     struct pmusamp_reason *reason);

static int check_index(u32 index, struct pmusamp_reason *reason)
{
	if (index < PMUSAMP_MAX_SETS)
		return 0;
	return pmusamp_refuse(reason, LIMIT,
			      "there is no set %u; number them from 0 to %u",
			      index, PMUSAMP_MAX_SETS - 1);
}

int pmusamp_check_set_exists(const struct pmusamp_context *context, u32 index,
			     struct pmusamp_reason *reason)
{
	const int err = check_index(index, reason);

	if (err || (context->written_sets & BIT(index)))
		return err;
	return pmusamp_refuse(reason, NO_SET,
			      "set %u has never been written; write it first",
			      index);
}

static struct pmusamp_set *own_set(struct pmusamp_context *context,
				   const struct pmusamp_set *entry)
{
	return &context->sets[array_index_nospec(entry->index,
						 PMUSAMP_MAX_SETS)];
}

static int check_all(const struct pmusamp_context *context,
		     const struct pmusamp_entries *entries, check_fn *check,
		     struct pmusamp_reason *reason)
{
	const struct pmusamp_set *sets = entries->array;
	int err = 0;

	for (u32 i = 0; !err && i < entries->nr; i++)
		err = check(context, &sets[i], reason);
	return err;
}

static int check_write(const struct pmusamp_context *context,
		       const struct pmusamp_set *set,
		       struct pmusamp_reason *reason)
{
	int err = pmusamp_check_state(context, BIT(PMUSAMP_STATE_UNLOADED),
				      "WRITE_SETS", reason);

	if (!err)
		err = check_index(set->index, reason);
	if (!err)
		err = pmusamp_check_flags(set->flags, PMUSAMP_SET_EXACT,
					  "a set", reason);
	if (err || !set->timeout)
		return err;

	if (set->timeout < PMUSAMP_MIN_TIMEOUT || set->timeout > MAX_TIMEOUT)
		return pmusamp_refuse(
			reason, BAD_PERIOD,
			"set %u has a timeout of %llu ns; give from %u to %llu, or 0",
			set->index, set->timeout, PMUSAMP_MIN_TIMEOUT,
			MAX_TIMEOUT);
	if (set->flags & PMUSAMP_SET_EXACT)
		return pmusamp_refuse(
			reason, COMBINATION,
			"set %u is exact and has a timeout; switch an exact set by overflow alone",
			set->index);
	return 0;
}

int pmusamp_call_write_sets(struct pmusamp_context *context, void *call,
			    struct pmusamp_reason *reason)
{
	const struct pmusamp_entries *entries = call;
	struct pmusamp_set *sets = entries->array;
	const int err = check_all(context, entries, check_write, reason);

	if (err)
		return err;
	for (struct pmusamp_set *set = sets; set < sets + entries->nr; set++) {
		set->out_runs = 0;
		set->out_active_time = 0;
		*own_set(context, set) = *set;
		context->written_sets |= BIT(set->index);
		context_debug(context, "set %u: flags %#x, timeout %llu",
			      set->index, set->flags, set->timeout);
	}
	return 0;
}

static int check_read(const struct pmusamp_context *context,
		      const struct pmusamp_set *set,
		      struct pmusamp_reason *reason)
{
	return pmusamp_check_set_exists(context, set->index, reason);
}

int pmusamp_call_read_sets(struct pmusamp_context *context, void *call,
			   struct pmusamp_reason *reason)
{
	const struct pmusamp_entries *entries = call;
	struct pmusamp_set *sets = entries->array;
	const int err = check_all(context, entries, check_read, reason);

	if (err)
		return err;
	if (context_is_started(context))
		pmusamp_settle(context);
	for (u32 i = 0; i < entries->nr; i++)
		sets[i] = *own_set(context, &sets[i]);
	return 0;
}

static int check_delete(const struct pmusamp_context *context,
			const struct pmusamp_set *set,
			struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_state(
		context, BIT(PMUSAMP_STATE_UNLOADED), "DELETE_SETS", reason);

	if (err)
		return err;
	if (!set->index)
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"set 0 cannot be deleted; redefine it instead");
	return pmusamp_check_set_exists(context, set->index, reason);
}

int pmusamp_call_delete_sets(struct pmusamp_context *context, void *call,
			     struct pmusamp_reason *reason)
{
	const struct pmusamp_entries *entries = call;
	const struct pmusamp_set *sets = entries->array;
	const int err = check_all(context, entries, check_delete, reason);

	if (err)
		return err;
	for (u32 i = 0; i < entries->nr; i++) {
		context->written_sets &= ~BIT(sets[i].index);
		pmusamp_counters_free(context, BIT(sets[i].index));
		context_debug(context, "set %u: deleted", sets[i].index);
	}
	return 0;
}
