// SPDX-License-Identifier: GPL-2.0
/*
 * perf refuses an event with a bare errno, mostly EINVAL. The cause is found by
 * asking for less, a step at a time, until it accepts.
 */
#include "base/reason.h"
#include "sources/internal.h"

static int blame_event(const struct pmusamp_channel *channel,
		       const struct pmusamp_place *place, int err,
		       struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;
	struct perf_event_attr attr = channel->attr;

	if (counter->type != PERF_TYPE_SOFTWARE && !pmusamp_has_pmu())
		return pmusamp_refuse(
			reason, NO_PMU,
			"counter %u has a hardware event, and Linux found no PMU here, as in most virtual machines; sample cpu-clock instead",
			counter->index);

	if (attr.sample_period) {
		attr.sample_period = PMUSAMP_SAFE_PERIOD;
		if (!pmusamp_try_event(attr, place))
			return pmusamp_refuse(
				reason, BAD_PERIOD,
				"counter %u has a period of %llu with %u%% jitter, which this CPU finds too short for the event; use a longer one",
				counter->index, counter->period,
				counter->jitter);
	}

	while (attr.precise_ip) {
		attr.precise_ip--;
		if (!pmusamp_try_event(attr, place))
			return pmusamp_refuse(
				reason, NOT_PRECISE,
				"counter %u asks for precision %u, and this CPU gives event %#llx at most %u; choose another event, or ask for less%s",
				counter->index, channel->attr.precise_ip,
				counter->config, attr.precise_ip,
				attr.precise_ip ?
					"" :
					" with the \"default\" format");
	}

	return pmusamp_refuse(
		reason, UNSUPPORTED_EVENT,
		"counter %u has event %#llx of type %u, which this CPU's driver refuses (error %d); choose one that \"pmusamp list\" shows",
		counter->index, counter->config, counter->type, -err);
}

int pmusamp_diagnose(const struct pmusamp_channel *channel,
		     const struct pmusamp_place *place, int err,
		     struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;

	if (err == -ENOMEM)
		return pmusamp_refuse_memory(reason, "a counter");
	if (err == -EOPNOTSUPP)
		return pmusamp_check_pebs_buffers(channel, place, reason) ?:
			       blame_event(channel, place, err, reason);
	if (err == -ESRCH)
		return pmusamp_refuse(
			reason, NO_TARGET,
			"thread %d has exited; load a live thread",
			task_pid_vnr(place->task));
	if (err == -ENODEV && !place->task && !cpu_online(place->cpu))
		return pmusamp_refuse(
			reason, NO_TARGET,
			"CPU %d is offline; bring it online, or choose another",
			place->cpu);
	if (err == -EBUSY)
		return pmusamp_refuse(
			reason, PMU_BUSY,
			"counter %u needs hardware that another user holds for itself; stop that profiler or tracer, or sample cpu-clock",
			counter->index);
	if (err == -EACCES || err == -EPERM)
		return pmusamp_refuse(
			reason, NO_PERMISSION,
			"perf keeps event %#llx of counter %u from this user; run as root, or lower kernel.perf_event_paranoid",
			counter->config, counter->index);
	return blame_event(channel, place, err, reason);
}
