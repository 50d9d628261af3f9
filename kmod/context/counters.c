// SPDX-License-Identifier: GPL-2.0
/* Writing and reading counters. Process context, with context->lock held. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "base/reason.h"
#include "base/usercopy.h"
#include "context/context.h"

#define COUNTER_MODES (PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL)
#define COUNTER_FLAGS \
	(COUNTER_MODES | COUNTER_NOTICES | PMUSAMP_COUNTER_ONE_CORE_TYPE)

static int check_index(u32 index, struct pmusamp_reason *reason)
{
	if (index < PMUSAMP_MAX_COUNTERS)
		return 0;
	return pmusamp_refuse(
		reason, LIMIT,
		"there is no counter %u; number them from 0 to %u", index,
		PMUSAMP_MAX_COUNTERS - 1);
}

static struct context_counter *find_counter(struct pmusamp_context *context,
					    u32 index,
					    struct pmusamp_reason *reason)
{
	const int err = check_index(index, reason);

	if (err)
		return ERR_PTR(err);
	return context->counters[array_index_nospec(index, PMUSAMP_MAX_COUNTERS)] ?:
		       ERR_PTR(pmusamp_refuse(
			       reason, NO_COUNTER,
			       "counter %u has never been written; write it first",
			       index));
}

/* The first thing that the counter has and that makes sense only with a period. */
static const char *sampling_attribute(const struct pmusamp_counter *counter)
{
	if (counter->flags & COUNTER_NOTICES)
		return "a flag to notify";
	if (counter->first_period || counter->long_period)
		return "a first or long period";
	if (counter->record_mask || counter->reset_mask)
		return "counters to record or reset";
	return counter->switch_after ? "switch_after" : NULL;
}

static int check_sampling(const struct pmusamp_context *context,
			  const struct pmusamp_counter *counter,
			  struct pmusamp_reason *reason)
{
	const u32 index = counter->index;

	if (!counter->period && sampling_attribute(counter))
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u has %s, but its period is 0, so it never overflows; give it a period",
			index, sampling_attribute(counter));
	if (hweight64(counter->record_mask) > PMUSAMP_MAX_RECORDED)
		return pmusamp_refuse(
			reason, LIMIT,
			"counter %u records %u counters; record at most %u",
			index, (u32)hweight64(counter->record_mask),
			PMUSAMP_MAX_RECORDED);
	if (counter->record_mask &&
	    !(context->store.needs.fields & PMUSAMP_FIELD_COUNTERS))
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u records counters, and this context's samples have no place for them; ask the format for PMUSAMP_FIELD_COUNTERS",
			index);
	if (counter->period && (counter->flags & PMUSAMP_COUNTER_KERNEL) &&
	    (context->flags & PMUSAMP_CREATE_LOSSLESS))
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u samples the kernel, which cannot wait for a reader; sample user mode alone, or do without lossless mode",
			index);
	return 0;
}

static int check_counter(const struct pmusamp_context *context,
			 const struct pmusamp_counter *counter,
			 struct pmusamp_reason *reason)
{
	char what[24];
	int err;

	snprintf(what, sizeof(what), "counter %u", counter->index);
	err = check_index(counter->index, reason);
	if (!err)
		err = pmusamp_check_flags(counter->flags, COUNTER_FLAGS, what,
					  reason);
	if (!err)
		err = pmusamp_check_reserved(counter->reserved, what, reason);
	if (!err)
		err = pmusamp_check_set_exists(context, counter->set, reason);
	if (err)
		return err;

	if (!(counter->flags & COUNTER_MODES))
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"%s counts in no mode; set PMUSAMP_COUNTER_USER, PMUSAMP_COUNTER_KERNEL or both",
			what);
	return check_sampling(context, counter, reason);
}

static void free_counter(struct context_counter *counter)
{
	if (!counter)
		return;
	pmusamp_ledger_close(&counter->ledger);
	pmusamp_channel_exit(&counter->channel);
	kfree(counter);
}

static struct context_counter *make_counter(
	struct pmusamp_context *context, const struct pmusamp_counter *written,
	struct pmusamp_reason *reason)
{
	const struct pmusamp_format *format = context->store.format;
	struct context_counter *counter;
	struct pmusamp_channel *channel;
	int err;

	err = check_counter(context, written, reason);
	if (err)
		return ERR_PTR(err);
	counter = kzalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
	if (!counter)
		return ERR_PTR(pmusamp_refuse_memory(reason, "a counter"));

	counter->context = context;
	channel = &counter->channel;
	channel->counter = *written;
	channel->precision = format ? format->precision : PMUSAMP_PRECISION_ANY;
	channel->wanted_fields = context->store.needs.fields;
	if (!written->record_mask)
		channel->wanted_fields &= ~PMUSAMP_FIELD_COUNTERS;
	channel->create_flags = context->flags;
	channel->sink = pmusamp_sink;
	channel->owner = context;
	counter->has_duties = written->record_mask || written->reset_mask ||
			      written->switch_after ||
			      (channel->wanted_fields & STACK_FIELDS);

	err = pmusamp_channel_init(channel, reason);
	if (!err && pmusamp_ledger_open(&counter->ledger))
		err = pmusamp_refuse_memory(reason, "a counter");
	channel->tally = counter->ledger.cpus;
	if (!err)
		return counter;
	free_counter(counter);
	return ERR_PTR(err);
}

/* Fills @made, by index. */
static int make_counters(struct pmusamp_context *context,
			 const struct pmusamp_counter *entries, unsigned int nr,
			 struct context_counter **made,
			 struct pmusamp_reason *reason)
{
	for (const struct pmusamp_counter *entry = entries; nr--; entry++) {
		struct context_counter *counter =
			make_counter(context, entry, reason);

		if (IS_ERR(counter))
			return PTR_ERR(counter);
		swap(made[entry->index], counter);
		if (!counter)
			continue;
		free_counter(counter);
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"counter %u is written twice in one call; give each entry its own index",
			entry->index);
	}
	return 0;
}

int pmusamp_call_write_counters(struct pmusamp_context *context, void *call,
				struct pmusamp_reason *reason)
{
	struct context_counter *made[PMUSAMP_MAX_COUNTERS] = {};
	const struct pmusamp_entries *entries = call;
	int err;

	err = pmusamp_check_state(context, BIT(PMUSAMP_STATE_UNLOADED),
				  "WRITE_COUNTERS", reason);
	if (err)
		return err;

	err = make_counters(context, entries->array, entries->nr, made, reason);
	for (unsigned int i = 0; i < PMUSAMP_MAX_COUNTERS; i++) {
		if (!err && made[i]) {
			const struct pmusamp_counter *new =
				&made[i]->channel.counter;

			context_debug(
				context,
				"counter %u: type %u, event %#llx, flags %#x, period %llu, jitter %u%%",
				i, new->type, new->config, new->flags,
				new->period, new->jitter);
			swap(context->counters[i], made[i]);
		}
		free_counter(made[i]);
	}
	return err;
}

static int fill_count(struct pmusamp_context *context,
		      struct pmusamp_count *count,
		      struct pmusamp_reason *reason)
{
	const struct context_counter *counter =
		find_counter(context, count->index, reason);

	if (IS_ERR(counter))
		return PTR_ERR(counter);
	count->out_value = counter->total.value;
	count->out_time_enabled = counter->total.enabled;
	/* With sets, the two come from different clocks. */
	count->out_time_running =
		min(counter->total.running, counter->total.enabled);
	return pmusamp_check_reserved(count->reserved, "struct pmusamp_count",
				      reason);
}

int pmusamp_call_read_counters(struct pmusamp_context *context, void *call,
			       struct pmusamp_reason *reason)
{
	const struct pmusamp_entries *entries = call;
	struct pmusamp_count *counts = entries->array;
	int err = 0;

	if (context_is_started(context))
		pmusamp_settle(context);
	for (u32 i = 0; !err && i < entries->nr; i++)
		err = fill_count(context, &counts[i], reason);
	return err;
}

int pmusamp_call_inspect_counter(struct pmusamp_context *context, void *call,
				 struct pmusamp_reason *reason)
{
	struct pmusamp_inspect *inspect = call;
	const struct pmusamp_call head = inspect->call;
	const struct context_counter *counter =
		find_counter(context, inspect->index, reason);

	if (IS_ERR(counter))
		return PTR_ERR(counter);
	if (!counter->was_loaded)
		return pmusamp_refuse(
			reason, WRONG_STATE,
			"counter %u has been unloaded ever since it was written; load a target first",
			inspect->index);

	*inspect = counter->last_load;
	inspect->call = head;
	pmusamp_ledger_sum(&inspect->out_tally, &counter->ledger);
	return 0;
}

void pmusamp_counters_note_load(struct pmusamp_context *context)
{
	struct context_counter *counter;

	for_each_counter(counter, context) {
		const struct pmusamp_channel *channel = &counter->channel;
		struct pmusamp_inspect *note = &counter->last_load;

		note->index = channel->counter.index;
		note->out_method = channel->method;
		note->out_precise = channel->attr.precise_ip;
		note->out_fields = channel->fields;
		note->out_why_unbatched = channel->why_unbatched;
		note->out_why_fewer_fields = channel->why_fewer_fields;
		counter->was_loaded = true;
	}
}

static bool has_other_hardware(const struct context_counter *own)
{
	const struct context_counter *counter;

	for_each_counter(counter, own->context)
		if (counter != own &&
		    counter->channel.counter.type != PERF_TYPE_SOFTWARE)
			return true;
	return false;
}

int pmusamp_counters_open(struct pmusamp_context *context,
			  struct pmusamp_reason *reason)
{
	struct context_counter *counter;
	unsigned int position = 0;

	lockdep_assert_held(&context->lock);
	for_each_counter(counter, context) {
		struct pmusamp_channel *channel = &counter->channel;
		int err;

		counter->position = position++;
		channel->per_sample_work =
			pmusamp_plan_per_sample_work(counter);
		channel->shares_pmu = has_other_hardware(counter);
		err = pmusamp_channel_open(channel, reason);
		if (err)
			return err;
		context_debug(
			context,
			"counter %u: method %u, precision %u, periods %llu to %llu",
			channel->counter.index, channel->method,
			channel->attr.precise_ip, channel->periods.low,
			channel->periods.high);
	}
	return 0;
}

void pmusamp_counters_close(struct pmusamp_context *context)
{
	struct context_counter *counter;

	for_each_counter(counter, context)
		pmusamp_channel_close(&counter->channel);
}

void pmusamp_counters_free(struct pmusamp_context *context, unsigned long sets)
{
	lockdep_assert_held(&context->lock);
	for (unsigned int i = 0; i < PMUSAMP_MAX_COUNTERS; i++) {
		struct context_counter *counter = context->counters[i];

		if (!counter || !(sets & BIT(counter->channel.counter.set)))
			continue;
		context->counters[i] = NULL;
		free_counter(counter);
	}
}
