/* SPDX-License-Identifier: GPL-2.0 */
/* What the sources share among themselves. */
#ifndef PMUSAMP_SOURCES_INTERNAL_H
#define PMUSAMP_SOURCES_INTERNAL_H

#include "base/facility.h"
#include "base/registers.h"
#include "sources/perf_private.h"

/* A period that no CPU finds too short or too long. */
#define PMUSAMP_SAFE_PERIOD (1U << 20)

/* For a timer that is not to expire. */
#define PMUSAMP_NEVER BIT_ULL(60)

/* pmu.c */

/* The handler of an event that is opened only to see whether it can be. */
void pmusamp_ignore_overflow(struct perf_event *event,
			     struct perf_sample_data *data,
			     struct pt_regs *regs);

/*
 * Tries @attr on a place, and leaves nothing behind. Gives perf's errno.
 * Process context.
 */
int pmusamp_try_event(struct perf_event_attr attr,
		      const struct pmusamp_place *place);

/*
 * For a channel whose event perf refused with EOPNOTSUPP: refuses if the cause was
 * a lack of memory. Process context.
 */
int pmusamp_check_pebs_buffers(const struct pmusamp_channel *channel,
			       const struct pmusamp_place *place,
			       struct pmusamp_reason *reason);

/* channel.c */

bool pmusamp_is_clock(const struct pmusamp_counter *counter);

/* Gives up those of @fields that the channel has, and has perf leave them out. */
void pmusamp_channel_drop_fields(struct pmusamp_channel *channel, u32 fields,
				 const char *why);

/* tap.c */

extern struct pmusamp_facility pmusamp_births;

/* tap.c: drains and disables the event of an open tap. Process context. */

void pmusamp_tap_halt(struct pmusamp_tap *tap);

/* sleep.c: for an open tap of a CPU. Process context. */

void pmusamp_cpu_tap_enable(struct pmusamp_tap *tap);
void pmusamp_cpu_tap_disable(struct pmusamp_tap *tap);

/* uprobe.c */

extern const struct pmusamp_source pmusamp_uprobe_source;

/* Checks a probe, and takes hold of its file. Process context. */
int pmusamp_uprobe_init(struct pmusamp_channel *channel,
			struct pmusamp_reason *reason);

/* diagnose.c */

/* Finds out why perf gave @err for the channel, and refuses. Process context. */
int pmusamp_diagnose(const struct pmusamp_channel *channel,
		     const struct pmusamp_place *place, int err,
		     struct pmusamp_reason *reason);

/* overflow.c: any context, on the event's CPU, with preemption off. */

extern const struct pmusamp_source pmusamp_clock_source;
extern const struct pmusamp_source pmusamp_timer_source;
extern const struct pmusamp_source pmusamp_software_source;
extern const struct pmusamp_source pmusamp_interrupt_source;

/* The event's own stream, and its next period. Also for an event that is off. */
u32 *pmusamp_event_stream(struct perf_event *event);
u64 pmusamp_event_draw(struct perf_event *event);

/* The part of arming that all hardware counters share. */
void pmusamp_counter_arm(struct perf_event *event, u64 period);

/* pmusamp_interrupt_source's own, on which PEBS builds. */
void pmusamp_interrupt_arm(struct perf_event *event, u64 period);
void pmusamp_interrupt_overflow(struct perf_event *event,
				struct perf_sample_data *data,
				struct pt_regs *regs);

/*
 * Delivers a sample that perf has decoded. @earliest is when a batched one can
 * have been taken, and 0 for any other.
 */
void pmusamp_emit(struct perf_event *event, const struct perf_sample_data *data,
		  struct pt_regs *regs, u64 period, u64 earliest);

/*
 * Marks a sample that is in the kernel, and keeps a user-only counter from seeing
 * anything of it. @registers is NULL if the sample has none.
 */
void pmusamp_screen(const struct pmusamp_channel *channel,
		    struct pmusamp_sample *sample, bool in_kernel,
		    u64 *registers);

#endif /* PMUSAMP_SOURCES_INTERNAL_H */
