/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every use of a field that perf regards as its own. None of this is a stable
 * interface: check it against kernel/events/core.c and arch/x86/events/ for each
 * new kernel.
 */
#ifndef PMUSAMP_SOURCES_PERF_PRIVATE_H
#define PMUSAMP_SOURCES_PERF_PRIVATE_H

#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#ifdef CONFIG_X86
#include <asm/msr.h>
#endif

#include "sources/source.h"

/* The handler of all our events and their children, and so their mark. */
void pmusamp_overflow(struct perf_event *event, struct perf_sample_data *data,
		      struct pt_regs *regs);

static inline bool event_is_ours(const struct perf_event *event)
{
	return event->overflow_handler == pmusamp_overflow;
}

static inline struct pmusamp_tap *event_tap(const struct perf_event *event)
{
	return event->overflow_handler_context;
}

static inline struct pmusamp_channel *event_channel(
	const struct perf_event *event)
{
	return event_tap(event)->channel;
}

/* Finding events */

/* Linux 6.1 keeps an array of two contexts here, and later kernels one. */
#define NR_TASK_CONTEXTS \
	(sizeof_field(struct task_struct, perf_event_ctxp) / sizeof(long))

static inline struct perf_event_context *task_context(struct task_struct *task,
						      unsigned int index)
{
	struct perf_event_context __rcu **contexts =
		(void *)&task->perf_event_ctxp;

	return rcu_dereference(contexts[index]);
}

/*
 * Returns the first of our events on @task that @match accepts, or NULL. Any
 * context, under RCU. Related threads swap their events, so never keep one.
 */
static __always_inline struct perf_event *task_find_event(
	struct task_struct *task,
	bool (*match)(struct perf_event *event, const void *key),
	const void *key)
{
	for (unsigned int i = 0; i < NR_TASK_CONTEXTS; i++) {
		struct perf_event_context *context = task_context(task, i);
		struct perf_event *event;

		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list,
					event_entry)
			if (event_is_ours(event) && match(event, key))
				return event;
	}
	return NULL;
}

/*
 * perf swaps the events of two related threads, instead of switching them, if they
 * were cloned from one generation of one context. This keeps @child, which has not
 * run yet, out of that. @unique must be no real generation. Under RCU.
 */
static inline void task_keep_own_events(struct task_struct *child, u64 unique)
{
	for (unsigned int i = 0; i < NR_TASK_CONTEXTS; i++) {
		struct perf_event_context *context = task_context(child, i);

		if (context)
			context->parent_gen = unique;
	}
}

/* The event behind a descriptor, or NULL. A name alone could be forged. */
static inline struct perf_event *file_event(struct file *file)
{
	if (file_inode(file)->i_sb->s_magic != ANON_INODE_FS_MAGIC ||
	    strcmp(file->f_path.dentry->d_name.name, "[perf_event]"))
		return NULL;
	return file->private_data;
}

/* What an event is */

static inline const struct perf_event_attr *event_attr(
	const struct perf_event *event)
{
	return &event->attr;
}

static inline bool event_was_opened_by(const struct perf_event *event,
				       const struct task_struct *task)
{
	return READ_ONCE(event->owner) == task;
}

static inline bool event_is_on_cgroup(const struct perf_event *event)
{
#ifdef CONFIG_CGROUP_PERF
	return event->cgrp;
#else
	return false;
#endif
}

/* The event holds a reference on the task. */
static inline struct pmusamp_place event_place(const struct perf_event *event)
{
	return (struct pmusamp_place){ event->hw.target, event->cpu };
}

/* As opposed to an uncore PMU, a tracing unit and the like. */
static inline bool event_is_on_core_pmu(const struct perf_event *event)
{
	return event->pmu->task_ctx_nr == perf_hw_context;
}

static inline bool event_can_interrupt(const struct perf_event *event)
{
	return !(event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT);
}

static inline bool event_accepts_period(struct perf_event *event, u64 period)
{
	return !event->pmu->check_period(event, period);
}

/* The state of an event */

/* Its thread has exited, or has left by a setuid exec. */
static inline bool event_has_exited(const struct perf_event *event)
{
	return READ_ONCE(event->state) <= PERF_EVENT_STATE_EXIT;
}

/* Its CPU has been offline, and perf does not bring it back with the CPU. */
static inline bool event_has_lost_its_cpu(const struct perf_event *event)
{
	return !(READ_ONCE(event->attach_state) & PERF_ATTACH_CONTEXT);
}

/* It is pinned, and found no counter. */
static inline bool event_has_failed(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR;
}

/* May sleep. */
static inline bool event_has_children(struct perf_event *event)
{
	bool has;

	mutex_lock(&event->child_mutex);
	has = !list_empty(&event->child_list);
	mutex_unlock(&event->child_mutex);
	return has;
}

static inline bool event_waits_for_exec(const struct perf_event *event)
{
	return event->attr.enable_on_exec;
}

static inline bool event_is_inherited(const struct perf_event *event)
{
	return event->parent;
}

/* A child that was born while its parent was off, and that nothing can start. */
static inline bool event_is_stillborn(const struct perf_event *event)
{
	return event_is_inherited(event) && !event_waits_for_exec(event) &&
	       READ_ONCE(event->state) == PERF_EVENT_STATE_OFF;
}

/* Interrupts must be off. */
static inline bool event_runs_here(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE &&
	       READ_ONCE(event->oncpu) == smp_processor_id() &&
	       !(event->hw.state & PERF_HES_STOPPED);
}

/* In its overflow handler: whether perf pauses it until a tick. */
static inline bool event_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == ~0ULL;
}

/* Of a hardware event that is running. */
static inline unsigned int event_counter_index(const struct perf_event *event)
{
	return event->hw.idx;
}

#ifdef CONFIG_X86
/*
 * In the handler of a PEBS event without hardware reload: whether its counter is
 * below zero again. No counter is narrower than 40 bits, and no period as wide.
 */
static inline bool event_was_reloaded(const struct perf_event *event)
{
	return native_read_pmc(event->hw.event_base_rdpmc) & BIT_ULL(39);
}
#endif

/* Counts. These are for the CPU on which the event runs, with interrupts off. */

static inline u64 event_count(const struct perf_event *event)
{
	return local64_read(&event->count);
}

static inline void event_add_count(struct perf_event *event, u64 events)
{
	local64_add(events, &event->count);
}

/* Brings the count up to date. For a batched event, that drains the buffer. */
static inline void event_update(struct perf_event *event)
{
	event->pmu->read(event);
}

/* Puts its period into the counter afresh. */
static inline void event_reload(struct perf_event *event)
{
	event->pmu->stop(event, PERF_EF_UPDATE);
	event->pmu->start(event, PERF_EF_RELOAD);
}

/* Periods. These are for the event's handler, or for an event that is off. */

/* The period that was last put into the counter. */
static inline u64 event_loaded_period(const struct perf_event *event)
{
	return event->hw.last_period;
}

static inline void event_set_loaded_period(struct perf_event *event, u64 period)
{
	event->hw.last_period = period;
}

/* The period that the next reload will take. */
static inline u64 event_next_period(const struct perf_event *event)
{
	return event->hw.sample_period;
}

static inline void event_set_next_period(struct perf_event *event, u64 period)
{
	event->hw.sample_period = period;
}

/* Counters and clocks count down to zero, and software events up to it. */
static inline void event_set_period_left(struct perf_event *event, s64 left)
{
	local64_set(&event->hw.period_left, left);
}

/* Notes */

/**
 * struct event_notes - what we keep for each event; zero at first
 * @stream: for pmusamp_draw(); 0 until it is seeded
 * @drained_at: of a batched event: a time at which its buffer was empty
 * @period: of an unbatched event: the period that is being counted
 * @calls_left: of a probe: the calls until its next sample
 * @reset_at: of an event that only counts: its count when it was last reset
 *
 * perf makes and frees children without telling us, so the notes lie in two
 * fields that only frequency mode uses.
 */
struct event_notes {
	u32 stream;
	union {
		u64 drained_at;
		u64 period;
		u64 calls_left;
		u64 reset_at;
	};
};

static_assert(offsetofend(struct hw_perf_event, freq_count_stamp) -
		      offsetof(struct hw_perf_event, freq_time_stamp) >=
	      sizeof(struct event_notes));

static inline struct event_notes *event_notes(struct perf_event *event)
{
	return (void *)&event->hw +
	       offsetof(struct hw_perf_event, freq_time_stamp);
}

#endif /* PMUSAMP_SOURCES_PERF_PRIVATE_H */
