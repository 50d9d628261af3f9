// SPDX-License-Identifier: GPL-2.0
/*
 * Whether counters, sets and a target make sense together. They can be written in
 * any order, so this waits for LOAD. What cannot be done right is refused.
 *
 * Process context, with context->lock held.
 */
#include "base/reason.h"
#include "context/context.h"

static const struct pmusamp_counter *written(
	const struct context_counter *counter)
{
	return &counter->channel.counter;
}

static u64 peers_of(const struct context_counter *counter)
{
	return written(counter)->record_mask | written(counter)->reset_mask;
}

/* These three give a bit for each counter. */

static u64 counters_in_set(const struct pmusamp_context *context, u32 set)
{
	const struct context_counter *counter;
	u64 mask = 0;

	for_each_counter(counter, context)
		if (written(counter)->set == set)
			mask |= BIT_ULL(written(counter)->index);
	return mask;
}

static u64 sampling_counters(const struct pmusamp_context *context)
{
	const struct context_counter *counter;
	u64 mask = 0;

	for_each_counter(counter, context)
		if (written(counter)->period)
			mask |= BIT_ULL(written(counter)->index);
	return mask;
}

static u64 triggers(const struct pmusamp_context *context)
{
	const struct context_counter *counter;
	u64 mask = 0;

	for_each_counter(counter, context)
		if (written(counter)->switch_after)
			mask |= BIT_ULL(written(counter)->index);
	return mask;
}

static int check_peers(const struct pmusamp_context *context,
		       const struct context_counter *counter,
		       struct pmusamp_reason *reason)
{
	const u32 index = written(counter)->index, set = written(counter)->set;
	const u64 strays = peers_of(counter) & ~counters_in_set(context, set);
	const u64 samplers = written(counter)->reset_mask &
			     sampling_counters(context);

	if (strays)
		return pmusamp_refuse(
			reason, NO_COUNTER,
			"counter %u records or resets counter %u, and set %u has no such counter; write it into that set",
			index, (u32)__ffs64(strays), set);
	if (samplers)
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u resets counter %u, which has a period that perf would not restart; reset only counters that count",
			index, (u32)__ffs64(samplers));
	return 0;
}

static int check_set(const struct pmusamp_context *context, u32 index,
		     struct pmusamp_reason *reason)
{
	const u32 next = context_next_set(context, index);
	const bool has_trigger = counters_in_set(context, index) &
				 triggers(context);

	if (next == index && (has_trigger || context->sets[index].timeout))
		return pmusamp_refuse(
			reason, COMBINATION,
			"set %u is to switch, and there is no other set; write one, or clear timeout and switch_after",
			index);
	if (!(context->sets[index].flags & PMUSAMP_SET_EXACT))
		return 0;
	if (!has_trigger)
		return pmusamp_refuse(
			reason, COMBINATION,
			"set %u is exact, and nothing ends it; give one of its counters switch_after",
			index);
	if (context->sets[next].timeout ||
	    (counters_in_set(context, next) & sampling_counters(context)))
		return pmusamp_refuse(
			reason, COMBINATION,
			"set %u follows the exact set %u, and samples or switches; have it only count, or clear PMUSAMP_SET_EXACT",
			next, index);
	return 0;
}

int pmusamp_plan_check(const struct pmusamp_context *context,
		       struct pmusamp_reason *reason)
{
	const struct context_counter *counter;
	unsigned int set;
	int err;

	for_each_counter(counter, context) {
		err = check_peers(context, counter, reason);
		if (err)
			return err;
	}
	for_each_set_bit(set, &context->written_sets, PMUSAMP_MAX_SETS) {
		err = check_set(context, set, reason);
		if (err)
			return err;
	}
	return 0;
}

int pmusamp_plan_check_tree(const struct pmusamp_context *context,
			    struct pmusamp_reason *reason)
{
	const struct context_counter *counter;

	if (context_rotates(context))
		return pmusamp_refuse(
			reason, COMBINATION,
			"perf cannot switch the counters of children, so %u sets cannot be inherited; load each thread, or put all counters in set 0 for perf to take in turns",
			(u32)hweight_long(context->written_sets));

	for_each_counter(counter, context) {
		const struct pmusamp_counter *own = written(counter);

		if (own->long_period)
			return pmusamp_refuse(
				reason, COMBINATION,
				"perf cannot restart the counters of children, so the long period of counter %u cannot be inherited; load each thread, or set it to 0",
				own->index);
	}
	return 0;
}

static bool is_recorded(const struct pmusamp_context *context, u32 index)
{
	const struct context_counter *counter;

	for_each_counter(counter, context)
		if (written(counter)->record_mask & BIT_ULL(index))
			return true;
	return false;
}

const char *pmusamp_plan_per_sample_work(const struct context_counter *counter)
{
	const struct pmusamp_context *context = counter->context;
	const struct pmusamp_counter *own = written(counter);

	if (own->switch_after ||
	    (context->sets[own->set].flags & PMUSAMP_SET_EXACT))
		return "switching sets";
	if (!context->store.format || (own->flags & COUNTER_NOTICES))
		return "its message";
	if (context->flags & PMUSAMP_CREATE_LOSSLESS)
		return "lossless mode";
	if (counter->channel.wanted_fields & STACK_FIELDS)
		return "its call stack";
	if (peers_of(counter) || is_recorded(context, own->index))
		return "reading counters together";
	return NULL;
}

static int check_fit(struct pmusamp_context *context, u64 mask,
		     const struct pmusamp_place *place, const char *what,
		     struct pmusamp_reason *reason)
{
	struct pmusamp_channel *channels[PMUSAMP_MAX_COUNTERS];
	unsigned int nr = 0;

	for (; mask; mask &= mask - 1)
		channels[nr++] = &context->counters[__ffs64(mask)]->channel;
	return nr > 1 ?
		       pmusamp_channels_fit(channels, nr, place, what, reason) :
		       0;
}

/* perf rotates all of a set if it is too large, whichever counters are peers. */
int pmusamp_plan_check_fit(struct pmusamp_context *context,
			   const struct pmusamp_place *place,
			   struct pmusamp_reason *reason)
{
	const struct context_counter *counter;
	unsigned long with_peers = 0;
	unsigned int set;
	int err = 0;

	for_each_counter(counter, context)
		if (peers_of(counter))
			with_peers |= BIT(written(counter)->set);

	for_each_set_bit(set, &context->written_sets, PMUSAMP_MAX_SETS) {
		const u64 own = counters_in_set(context, set);
		const u64 next = counters_in_set(
			context, context_next_set(context, set));

		if (context->sets[set].flags & PMUSAMP_SET_EXACT)
			err = check_fit(context, own | next, place,
					"an exact set, with the next,", reason);
		else if (with_peers & BIT(set))
			err = check_fit(
				context, own, place,
				"a set that records counters in samples",
				reason);
		if (err)
			break;
	}
	return err;
}
