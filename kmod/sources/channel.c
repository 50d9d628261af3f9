// SPDX-License-Identifier: GPL-2.0
/* Checking a counter, and choosing its source. Process context. */
#include "base/reason.h"
#include "sources/internal.h"
#include "sources/x86/x86.h"

#define MAX_PRECISE 3

/* perf would stretch a shorter period without saying so. */
#define MIN_CLOCK_PERIOD 10000
#define MIN_HARDWARE_PERIOD 2

/* The narrowest counters take no more in one load. */
#define MAX_PRECISE_PERIOD S32_MAX
#define MAX_PERIOD (BIT_ULL(62) - 1)

bool pmusamp_is_clock(const struct pmusamp_counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       (counter->config == PERF_COUNT_SW_CPU_CLOCK ||
		counter->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_probe(const struct pmusamp_counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       counter->config == PMUSAMP_SW_PROBE;
}

static bool needs_pebs(const struct pmusamp_channel *channel)
{
	return channel->counter.period &&
	       (channel->counter.precise ||
		channel->precision != PMUSAMP_PRECISION_ANY);
}

static int check_event(const struct pmusamp_channel *channel,
		       struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;

	if (counter->type == PERF_TYPE_TRACEPOINT ||
	    counter->type == PERF_TYPE_BREAKPOINT)
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has type %u, a tracepoint or a breakpoint; use a hardware, cache, raw or software event",
			counter->index, counter->type);
	if (counter->precise > MAX_PRECISE)
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"counter %u asks for precision %u; ask for 0 to %u",
			counter->index, counter->precise, MAX_PRECISE);
	if (counter->type != PERF_TYPE_SOFTWARE)
		return 0;

	if ((counter->config >= PERF_COUNT_SW_MAX && !is_probe(counter)) ||
	    counter->config == PERF_COUNT_SW_BPF_OUTPUT)
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has the software event %#llx, which cannot be counted; use one of enum perf_sw_ids",
			counter->index, counter->config);
	if (needs_pebs(channel))
		return pmusamp_refuse(
			reason, NOT_PRECISE,
			"counter %u has the software event %#llx, which PEBS cannot sample; use a hardware event, or the \"default\" format without precision",
			counter->index, counter->config);
	return 0;
}

static u64 shortest_period(const struct pmusamp_counter *counter)
{
	if (pmusamp_is_clock(counter))
		return MIN_CLOCK_PERIOD;
	return counter->type == PERF_TYPE_SOFTWARE ? 1 : MIN_HARDWARE_PERIOD;
}

/* @name says which of the counter's periods @mean is. */
static int check_period(const struct pmusamp_channel *channel, const char *name,
			u64 mean, unsigned int jitter,
			struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;
	const u64 longest = needs_pebs(channel) ? MAX_PRECISE_PERIOD :
						  MAX_PERIOD;
	const u64 shortest = shortest_period(counter);
	struct pmusamp_periods draws;

	if (!mean)
		return 0;
	if (mean <= longest) {
		draws = pmusamp_periods_around(mean, jitter);
		if (draws.low >= shortest && draws.high <= longest)
			return 0;
	}
	return pmusamp_refuse(
		reason, BAD_PERIOD,
		"counter %u has a %s of %llu with %u%% jitter; change them so that every draw lies from %llu to %llu",
		counter->index, name, mean, jitter, shortest, longest);
}

int pmusamp_channel_init(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;
	int err;

	if (counter->jitter > PMUSAMP_MAX_JITTER)
		return pmusamp_refuse(
			reason, LIMIT,
			"counter %u has a jitter of %u%%; keep it to %u or less",
			counter->index, counter->jitter, PMUSAMP_MAX_JITTER);

	err = check_event(channel, reason);
	if (!err)
		err = check_period(channel, "period", counter->period,
				   counter->jitter, reason);
	if (!err)
		err = check_period(channel, "long period", counter->long_period,
				   counter->jitter, reason);
	if (!err)
		err = check_period(channel, "first period",
				   counter->first_period, 0, reason);
	if (!err && is_probe(counter))
		err = pmusamp_uprobe_init(channel, reason);
	return err;
}

void pmusamp_channel_exit(struct pmusamp_channel *channel)
{
	path_put(&channel->probed);
}

static u64 sample_type_of(u32 fields)
{
	return (fields & PMUSAMP_FIELD_DATA_ADDRESS ? PERF_SAMPLE_ADDR : 0) |
	       (fields & PMUSAMP_FIELD_DATA_SOURCE ? PERF_SAMPLE_DATA_SRC : 0) |
	       (fields & PMUSAMP_FIELD_LATENCY ? PERF_SAMPLE_WEIGHT : 0) |
	       (fields & PMUSAMP_FIELD_REGISTERS ? PERF_SAMPLE_REGS_INTR : 0);
}

void pmusamp_channel_drop_fields(struct pmusamp_channel *channel, u32 fields,
				 const char *why)
{
	fields &= channel->fields;
	if (!fields)
		return;
	channel->fields &= ~fields;
	channel->attr.sample_type &= ~sample_type_of(fields);
	pmusamp_refuse(&channel->why_fewer_fields, NO_FIELD, "%s", why);
}

/* Built here from checked parts, since perf checks no kernel counter's attr. */
static void build_attr(struct pmusamp_channel *channel)
{
	const struct pmusamp_counter *counter = &channel->counter;

	channel->attr = (struct perf_event_attr){
		.type = counter->type,
		.size = sizeof(channel->attr),
		.config = counter->config,
		.config1 = counter->config1,
		.config2 = counter->config2,
		.sample_period = counter->period,
		.sample_type = sample_type_of(channel->fields),
		.disabled = 1,
		.exclude_user = !(counter->flags & PMUSAMP_COUNTER_USER),
		.exclude_kernel = !(counter->flags & PMUSAMP_COUNTER_KERNEL),
		.exclude_hv = 1,
		.exclude_guest = 1,
		/* Without this, perf would keep all PEBS records but one. */
		.wakeup_events = 1,
	};
	if (channel->fields & PMUSAMP_FIELD_REGISTERS)
		channel->attr.sample_regs_intr = PMUSAMP_REGISTER_MASK;
}

static int choose_source(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;

	if (needs_pebs(channel))
		return pmusamp_x86_choose(channel, reason);

	if (pmusamp_is_clock(counter)) {
		channel->source = &pmusamp_clock_source;
		channel->method = PMUSAMP_METHOD_CLOCK;
	} else if (counter->type == PERF_TYPE_SOFTWARE) {
		channel->source = is_probe(counter) ? &pmusamp_uprobe_source :
						      &pmusamp_software_source;
		channel->method = PMUSAMP_METHOD_SOFTWARE;
	} else {
		channel->source = &pmusamp_interrupt_source;
		channel->method = PMUSAMP_METHOD_INTERRUPT;
	}

	if (!counter->period)
		channel->method = PMUSAMP_METHOD_COUNT;
	else if (channel->create_flags & PMUSAMP_CREATE_MUST_BATCH)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"counter %u is not precise, and only PEBS has batches; make it precise, or do not insist on batches",
			counter->index);
	pmusamp_channel_drop_fields(
		channel,
		PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE |
			PMUSAMP_FIELD_LATENCY,
		"only PEBS describes a memory access; make the counter precise");
	return 0;
}

int pmusamp_channel_open(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;
	int err;

	memset(&channel->why_unbatched, 0, sizeof(channel->why_unbatched));
	memset(&channel->why_fewer_fields, 0,
	       sizeof(channel->why_fewer_fields));
	channel->fields = counter->period ? channel->wanted_fields : 0;
	channel->periods =
		pmusamp_periods_around(counter->period, counter->jitter);
	build_attr(channel);

	err = choose_source(channel, reason);
	if (!err && channel->source->open)
		err = channel->source->open(channel, reason);
	if (err) {
		pmusamp_periods_free(&channel->periods);
		channel->source = NULL;
	}
	return err;
}

void pmusamp_timer_open(struct pmusamp_channel *channel, bool for_threads)
{
	/* It sees into the kernel, but all that comes of it is a switch of sets. */
	channel->counter = (struct pmusamp_counter){
		.flags = PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL,
		.type = PERF_TYPE_SOFTWARE,
		.config = for_threads ? PERF_COUNT_SW_TASK_CLOCK :
					PERF_COUNT_SW_CPU_CLOCK,
		.period = PMUSAMP_NEVER,
	};
	channel->periods = pmusamp_periods_around(PMUSAMP_NEVER, 0);
	channel->source = &pmusamp_timer_source;
	channel->method = PMUSAMP_METHOD_CLOCK;
	build_attr(channel);
}

void pmusamp_channel_close(struct pmusamp_channel *channel)
{
	if (channel->source && channel->source->close)
		channel->source->close(channel);
	pmusamp_periods_free(&channel->periods);
	channel->source = NULL;
}
