/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where samples come from. A channel is a counter with the source that serves it,
 * and a tap is a channel on one target. Every tap is a perf kernel counter, so
 * Linux allocates the hardware, works round errata, switches contexts and makes
 * children inherit.
 */
#ifndef PMUSAMP_SOURCES_SOURCE_H
#define PMUSAMP_SOURCES_SOURCE_H

#include <linux/path.h>
#include <linux/perf_event.h>

#include <pmusamp/format.h>

#include "base/period.h"
#include "base/tally.h"

struct pmusamp_place;
struct pmusamp_source;
struct pmusamp_tap;
struct probed_function;

/*
 * The sink. @batch lacks what the counter and the thread determine. @event is
 * the tap's own or a child's. @regs is NULL for records taken in bulk.
 * Any context, with preemption off.
 */
typedef void pmusamp_sink_fn(struct pmusamp_tap *tap,
			     struct pmusamp_batch *batch,
			     struct perf_event *event, struct pt_regs *regs);

/**
 * struct pmusamp_channel - a counter, and how it samples
 * @counter: as the user wrote it
 * @precision: what the format needs
 * @wanted_fields: likewise
 * @create_flags: the context's PMUSAMP_CREATE_*
 * @per_sample_work: what needs an interrupt for each sample, or NULL
 * @shares_pmu: whether the context has another hardware counter
 * @sink: takes the samples
 * @owner: for pmusamp_owner_reaches()
 * @tally: the source adds interrupts, throttling and collisions
 * @probed: a probe's file, held since the counter was written
 * @source: NULL while closed. This and the rest are set by opening
 * @attr: for perf
 * @periods: to draw from
 * @method: for PMUSAMP_INSPECT_COUNTER, like the rest
 * @fields: those of @wanted_fields that samples have
 * @why_unbatched: see struct pmusamp_inspect
 * @why_fewer_fields: likewise
 * @function: of a probe, and NULL for any other event
 * @sees_collisions: whether it holds the hook that counts them
 */
struct pmusamp_channel {
	struct pmusamp_counter counter;
	enum pmusamp_precision precision;
	u32 wanted_fields;
	u32 create_flags;
	const char *per_sample_work;
	bool shares_pmu;
	pmusamp_sink_fn *sink;
	const void *owner;
	struct pmusamp_cpu_tally __percpu *tally;
	struct path probed;

	const struct pmusamp_source *source;
	struct perf_event_attr attr;
	struct pmusamp_periods periods;
	enum pmusamp_method method;
	u32 fields;
	struct pmusamp_reason why_unbatched;
	struct pmusamp_reason why_fewer_fields;
	struct probed_function *function;
	bool sees_collisions;
};

/**
 * struct pmusamp_tap - a channel on one target
 * @channel: set by the caller, like @seed
 * @seed: of its periods and its children's
 * @event: NULL unless open, and if the target CPU is of another core type or the
 *	thread has inherited the channel. Other taps' handlers read it under RCU
 * @births: events seeded so far
 * @cpu: the target, or -1 for a thread
 * @inherits: whether children get a copy
 * @cpu_link: for the source
 * @sleep_link: for sleep.c
 */
struct pmusamp_tap {
	struct pmusamp_channel *channel;
	u32 seed;
	struct perf_event *event;
	atomic_t births;
	int cpu;
	bool inherits;
	struct hlist_node cpu_link;
	struct list_head sleep_link;
};

/**
 * struct pmusamp_source - one way of taking samples
 * @open: completes a channel's attr and takes what its taps will need
 * @close: undoes that, once the taps are closed
 * @attach: a tap's event has been created, and is disabled
 * @detach: it is about to be released, whether or not @attach was called
 * @arm: sets the next period of an event that is not running. Preemption may be
 *	off
 * @overflow: perf's overflow handler; any context
 *
 * The first four are optional, and may sleep.
 */
struct pmusamp_source {
	int (*open)(struct pmusamp_channel *channel,
		    struct pmusamp_reason *reason);
	void (*close)(struct pmusamp_channel *channel);
	int (*attach)(struct pmusamp_tap *tap,
		      const struct pmusamp_place *place,
		      struct pmusamp_reason *reason);
	void (*detach)(struct pmusamp_tap *tap);
	void (*arm)(struct perf_event *event, u64 period);
	void (*overflow)(struct perf_event *event,
			 struct perf_sample_data *data, struct pt_regs *regs);
};

/* The rest is for process context. */

/* pmu.c */

int pmusamp_sources_init(void);
void pmusamp_sources_exit(void);

/* Refuses if this machine cannot give @precision. */
int pmusamp_check_precision(enum pmusamp_precision precision,
			    struct pmusamp_reason *reason);

/* Appends " key=value" pairs about an available @precision to a sysfs page. */
int pmusamp_describe_precision(enum pmusamp_precision precision, char *page,
			       int at);

/* Whether perf has a driver for this CPU's counters. */
bool pmusamp_has_pmu(void);

/* sleep.c */

int pmusamp_sleep_init(void);
void pmusamp_sleep_exit(void);

/* channel.c */

/*
 * Refuses what can be seen to be wrong without asking perf. Whatever it returns,
 * pmusamp_channel_exit() must follow.
 */
int pmusamp_channel_init(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason);
void pmusamp_channel_exit(struct pmusamp_channel *channel);

/* Any number of times in between. */
int pmusamp_channel_open(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason);

/*
 * Opens a channel that no user wrote: a clock of the time that a target runs. At
 * each expiry it calls its sink without a batch. Its tally must be set.
 */
void pmusamp_timer_open(struct pmusamp_channel *channel, bool for_threads);

/* Its taps must be closed, and have drained. Accepts a closed channel. */
void pmusamp_channel_close(struct pmusamp_channel *channel);

/* tap.c */

/**
 * struct pmusamp_place - where a tap goes
 * @task: a thread, or NULL
 * @cpu: a CPU, or -1
 * @flags: PMUSAMP_LOAD_*
 */
struct pmusamp_place {
	struct task_struct *task;
	int cpu;
	u32 flags;
};

struct pmusamp_reading {
	u64 value;
	u64 enabled;
	u64 running;
};

/*
 * The tap starts disabled. perf checks nothing about the caller's right to the
 * place, so that must have been proved.
 */
int pmusamp_tap_open(struct pmusamp_tap *tap, const struct pmusamp_place *place,
		     struct pmusamp_reason *reason);

/*
 * Call this once for every tap, even if opening failed or was never tried, and
 * synchronize_rcu() before freeing it.
 */
void pmusamp_tap_close(struct pmusamp_tap *tap);

/* These two do not reach children. A tap that waits for exec goes on waiting. */
void pmusamp_tap_enable(struct pmusamp_tap *tap);
void pmusamp_tap_disable(struct pmusamp_tap *tap);

/* Starts a disabled tap's period afresh, drawn around @mean. */
void pmusamp_tap_rearm(struct pmusamp_tap *tap, u64 mean);

/* Has a timer expire @timeout from now, and so on; never, if that is 0. */
void pmusamp_timer_set(struct pmusamp_tap *tap, u64 timeout);

/*
 * Sums the tap and its children. Their earlier samples have reached the sink
 * afterwards: perf interrupts each CPU on which one of them is active, and marks
 * one inactive only after draining it.
 */
struct pmusamp_reading pmusamp_tap_read(struct pmusamp_tap *tap);

/* Of a tap with an event: whether its CPU, or all its threads, have gone. */
bool pmusamp_tap_has_ended(struct pmusamp_tap *tap);

/* Whether @task has a tap of @channel, its own or an inherited one. */
bool pmusamp_channel_reaches(const struct pmusamp_channel *channel,
			     struct task_struct *task);

/* The same for any channel of @owner. Under RCU. */
bool pmusamp_owner_reaches(const void *owner, struct task_struct *task);

/* together.c */

/*
 * Refuses unless the open @channels can all have a hardware counter at once.
 * @what they are needed for goes into the reason.
 */
int pmusamp_channels_fit(struct pmusamp_channel *const *channels,
			 unsigned int nr, const struct pmusamp_place *place,
			 const char *what, struct pmusamp_reason *reason);

/* These two are for a sink, and for an unbatched tap of the same target. */

/* The count of the tap, or of its child in the current thread. */
u64 pmusamp_tap_peek(struct pmusamp_tap *tap);

/* The same since the last call with @reset. Only a counting tap can be reset. */
u64 pmusamp_tap_lap(struct pmusamp_tap *tap, bool reset);

#endif /* PMUSAMP_SOURCES_SOURCE_H */
