// SPDX-License-Identifier: GPL-2.0
/*
 * Counters that are read together. Kernel counters cannot form a group, so nothing
 * makes perf schedule them as one; we only see beforehand that it has room to.
 */
#include <linux/slab.h>

#include "base/reason.h"
#include "sources/internal.h"

/* A pinned event says at once if it finds no counter. Or gives an ERR_PTR. */
static struct perf_event *pin(const struct pmusamp_channel *channel,
			      const struct pmusamp_place *place)
{
	struct perf_event_attr attr = channel->attr;

	attr.disabled = 0;
	attr.pinned = 1;
	attr.sample_type = 0;
	attr.sample_period = attr.precise_ip ? S32_MAX : 0;
	/* The target may be asleep, and the caller is not. */
	return perf_event_create_kernel_counter(&attr, place->cpu,
						place->task ? current : NULL,
						pmusamp_ignore_overflow, NULL);
}

int pmusamp_channels_fit(struct pmusamp_channel *const *channels,
			 unsigned int nr, const struct pmusamp_place *place,
			 const char *what, struct pmusamp_reason *reason)
{
	struct perf_event **events = kcalloc(nr, sizeof(*events), GFP_KERNEL);
	const struct pmusamp_channel *unsupported = NULL;
	unsigned int hardware = 0, fitted = 0;
	bool lacks_memory = false;
	int err;

	if (!events)
		return pmusamp_refuse_memory(reason, "a trial of the counters");

	for (unsigned int i = 0; i < nr; i++) {
		if (channels[i]->counter.type == PERF_TYPE_SOFTWARE)
			continue;
		events[i] = pin(channels[i], place);
		err = PTR_ERR_OR_ZERO(events[i]);
		lacks_memory |= err == -ENOMEM;
		if (err == -EOPNOTSUPP && channels[i]->attr.precise_ip)
			unsupported = channels[i];
		/* An event that can never be opened gets its reason from its tap. */
		if (err)
			events[i] = NULL;
	}
	for (unsigned int i = 0; i < nr; i++) {
		hardware += !!events[i];
		fitted += events[i] && !event_has_failed(events[i]);
	}
	for (unsigned int i = 0; i < nr; i++)
		if (events[i])
			perf_event_release_kernel(events[i]);
	kfree(events);

	if (lacks_memory)
		return pmusamp_refuse_memory(reason, "a trial of the counters");
	if (fitted == hardware)
		return unsupported ? pmusamp_check_pebs_buffers(unsupported,
								place, reason) :
				     0;
	return pmusamp_refuse(
		reason, NO_ROOM,
		"%s needs %u hardware counters at once, and only %u of them fit; use fewer events, or free the watchdog's counter with kernel.nmi_watchdog=0",
		what, hardware, fitted);
}

static bool is_of_tap(struct perf_event *event, const void *tap)
{
	return event_tap(event) == tap;
}

/* Any context, under RCU. */
static struct perf_event *updated_event(struct pmusamp_tap *tap)
{
	struct perf_event *event =
		tap->inherits ? task_find_event(current, is_of_tap, tap) :
				READ_ONCE(tap->event);
	unsigned long flags;

	local_irq_save(flags);
	if (event && event_runs_here(event))
		event_update(event);
	local_irq_restore(flags);
	return event;
}

u64 pmusamp_tap_peek(struct pmusamp_tap *tap)
{
	struct perf_event *event;
	u64 count;

	rcu_read_lock();
	event = updated_event(tap);
	count = event ? event_count(event) : 0;
	rcu_read_unlock();
	return count;
}

u64 pmusamp_tap_lap(struct pmusamp_tap *tap, bool reset)
{
	struct perf_event *event;
	u64 lap = 0;

	if (tap->channel->counter.period)
		return pmusamp_tap_peek(tap);

	rcu_read_lock();
	event = updated_event(tap);
	if (event) {
		lap = event_count(event) - event_notes(event)->reset_at;
		if (reset)
			event_notes(event)->reset_at += lap;
	}
	rcu_read_unlock();
	return lap;
}
