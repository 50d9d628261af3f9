// SPDX-License-Identifier: GPL-2.0
/* The perf event behind a tap, and its children. Process context. */

#include "base/probe.h"
#include "sources/internal.h"

/* Gives an event that has never run its first period. */
static void arm_first(struct perf_event *event)
{
	const struct pmusamp_channel *channel = event_channel(event);

	if (channel->counter.period)
		channel->source->arm(event, channel->counter.first_period ?:
						    pmusamp_event_draw(event));
}

static bool arm_newborn(struct perf_event *event, const void *unused)
{
	/* A child can be loaded by its number before its parent gets here. */
	if (event_is_inherited(event))
		arm_first(event);
	return false;
}

static bool needs_own_events(struct perf_event *event, const void *unused)
{
	const struct pmusamp_counter *counter = &event_channel(event)->counter;

	/* A swap would leave the parent with the dead one. */
	return counter->first_period || counter->record_mask ||
	       event_is_stillborn(event);
}

/*
 * perf starts every child with the mean period, so threads that do the same work
 * would all be sampled at the same spot. Preemption may be off, and @child has not
 * run yet.
 */
static void probe_birth(void *data, COMPAT_NEWTASK_ARGS(child))
{
	static atomic64_t generation;

	check_trace_callback_type_task_newtask(probe_birth);

	rcu_read_lock();
	task_find_event(child, arm_newborn, NULL);
	if (task_find_event(child, needs_own_events, NULL))
		task_keep_own_events(child, atomic64_dec_return(&generation));
	rcu_read_unlock();
}

static struct pmusamp_probe birth_probes[] = {
	{ "task_newtask", probe_birth },
	{},
};

static int watch_births(struct pmusamp_reason *reason)
{
	return pmusamp_probes_attach(birth_probes, reason);
}

static void ignore_births(void)
{
	pmusamp_probes_detach(birth_probes);
}

DEFINE_PMUSAMP_FACILITY(pmusamp_births, watch_births, ignore_births);

static struct perf_event *create_event(struct pmusamp_tap *tap,
				       const struct pmusamp_place *place)
{
	struct perf_event_attr attr = tap->channel->attr;

	attr.inherit = tap->inherits;
	attr.enable_on_exec = !!(place->flags & PMUSAMP_LOAD_START_ON_EXEC);
	return perf_event_create_kernel_counter(&attr, place->cpu, place->task,
						pmusamp_overflow, tap);
}

static u64 shortest_draw(const struct pmusamp_counter *counter)
{
	const u64 mean = min_not_zero(counter->period, counter->long_period);
	const u64 low = pmusamp_periods_around(mean, counter->jitter).low;

	return min_not_zero(low, counter->first_period);
}

/* What perf_event_open() would check, and perf does not for a kernel counter. */
static int check_event(const struct pmusamp_channel *channel,
		       struct perf_event *event, struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;
	const u64 shortest = shortest_draw(counter);

	if (channel->attr.type == counter->type &&
	    counter->type != PERF_TYPE_SOFTWARE && !event_is_on_core_pmu(event))
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has type %u, which is not a core PMU; use an event of the CPU itself",
			counter->index, counter->type);
	if (!counter->period)
		return 0;
	if (!event_can_interrupt(event))
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has a period, and this PMU cannot interrupt; only count, or sample cpu-clock",
			counter->index);
	if (!event_accepts_period(event, shortest))
		return pmusamp_refuse(
			reason, BAD_PERIOD,
			"counter %u can have a period of %llu (the mean is %llu, with %u%% jitter), which this CPU finds too short for the event; use a longer one",
			counter->index, shortest, counter->period,
			counter->jitter);
	return 0;
}

static bool is_other_core_type(const struct pmusamp_tap *tap, int err)
{
	return err == -ENOENT && tap->cpu >= 0 && pmusamp_has_pmu() &&
	       (tap->channel->counter.flags & PMUSAMP_COUNTER_ONE_CORE_TYPE);
}

static int open_event(struct pmusamp_tap *tap,
		      const struct pmusamp_place *place,
		      struct pmusamp_reason *reason)
{
	struct pmusamp_channel *channel = tap->channel;
	struct perf_event *event = create_event(tap, place);
	int err;

	if (PTR_ERR_OR_ZERO(event) == -ENODATA) {
		pmusamp_channel_drop_fields(
			channel, PMUSAMP_FIELD_DATA_SOURCE,
			"this CPU gives a load's source only to a group of events, which a module cannot open; use \"perf mem\" for that");
		event = create_event(tap, place);
	}
	err = PTR_ERR_OR_ZERO(event);
	if (is_other_core_type(tap, err))
		return 0;
	if (err)
		return pmusamp_diagnose(channel, place, err, reason);

	tap->event = event;
	return check_event(channel, event, reason);
}

int pmusamp_tap_open(struct pmusamp_tap *tap, const struct pmusamp_place *place,
		     struct pmusamp_reason *reason)
{
	const struct pmusamp_source *source = tap->channel->source;
	int err;

	tap->cpu = place->cpu;
	INIT_LIST_HEAD(&tap->sleep_link);
	if (place->flags & PMUSAMP_LOAD_INHERIT) {
		err = pmusamp_facility_get(&pmusamp_births, reason);
		if (err)
			return err;
		tap->inherits = true;
	}

	err = open_event(tap, place, reason);
	if (err || !tap->event)
		return err;
	arm_first(tap->event);
	return source->attach ? source->attach(tap, place, reason) : 0;
}

void pmusamp_tap_close(struct pmusamp_tap *tap)
{
	struct perf_event *event = tap->event;

	if (event) {
		const struct pmusamp_source *source = tap->channel->source;

		if (tap->cpu >= 0)
			pmusamp_cpu_tap_disable(tap);
		if (source->detach)
			source->detach(tap);
		/* The target's other taps may still run, and record this one. */
		WRITE_ONCE(tap->event, NULL);
		perf_event_release_kernel(event);
	}
	if (tap->inherits)
		pmusamp_facility_put(&pmusamp_births);
}

void pmusamp_tap_enable(struct pmusamp_tap *tap)
{
	if (!tap->event)
		return;
	if (tap->cpu >= 0)
		pmusamp_cpu_tap_enable(tap);
	else if (!event_waits_for_exec(tap->event))
		perf_event_enable(tap->event);
}

void pmusamp_tap_halt(struct pmusamp_tap *tap)
{
	/* Beside an unbatched PEBS event, perf disables a batch without draining it. */
	if (tap->channel->method == PMUSAMP_METHOD_BATCH)
		pmusamp_tap_read(tap);
	perf_event_disable(tap->event);
}

void pmusamp_tap_disable(struct pmusamp_tap *tap)
{
	if (!tap->event)
		return;
	if (tap->cpu >= 0)
		pmusamp_cpu_tap_disable(tap);
	else
		pmusamp_tap_halt(tap);
}

void pmusamp_tap_rearm(struct pmusamp_tap *tap, u64 mean)
{
	const struct pmusamp_channel *channel = tap->channel;
	const struct pmusamp_periods periods =
		pmusamp_periods_around(mean, channel->counter.jitter);

	/* An exec could enable it under our hands, and it has not begun anyway. */
	if (!tap->event || event_waits_for_exec(tap->event))
		return;
	channel->source->arm(tap->event,
			     pmusamp_draw(&periods,
					  pmusamp_event_stream(tap->event)));
}

void pmusamp_timer_set(struct pmusamp_tap *tap, u64 timeout)
{
	perf_event_period(tap->event, timeout ?: PMUSAMP_NEVER);
}

struct pmusamp_reading pmusamp_tap_read(struct pmusamp_tap *tap)
{
	struct pmusamp_reading reading = {};

	if (tap->event)
		reading.value = perf_event_read_value(
			tap->event, &reading.enabled, &reading.running);
	return reading;
}

bool pmusamp_tap_has_ended(struct pmusamp_tap *tap)
{
	if (tap->cpu >= 0)
		return event_has_lost_its_cpu(tap->event);
	return event_has_exited(tap->event) && !event_has_children(tap->event);
}

static bool carries_channel(struct perf_event *event, const void *channel)
{
	return event_channel(event) == channel && !event_is_stillborn(event);
}

bool pmusamp_channel_reaches(const struct pmusamp_channel *channel,
			     struct task_struct *task)
{
	bool reaches;

	rcu_read_lock();
	reaches = task_find_event(task, carries_channel, channel);
	rcu_read_unlock();
	return reaches;
}

static bool is_of_owner(struct perf_event *event, const void *owner)
{
	return event_channel(event)->owner == owner;
}

bool pmusamp_owner_reaches(const void *owner, struct task_struct *task)
{
	return task_find_event(task, is_of_owner, owner);
}
