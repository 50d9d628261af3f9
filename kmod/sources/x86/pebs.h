/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of PEBS support share. */
#ifndef PMUSAMP_SOURCES_X86_PEBS_H
#define PMUSAMP_SOURCES_X86_PEBS_H

#include <asm/cpu_entry_area.h>
#include <asm/intel_ds.h>

#include "base/compat.h"
#include "sources/internal.h"
#include "sources/x86/layout.h"

#define CPUID_PERFMON 0xa

/* pebs.c: fixed once the module has loaded. */

extern unsigned int pmusamp_pebs_record_format;
extern unsigned int pmusamp_pmu_version;

/* Refuses if the channel's context or its work rules out batches. */
int pmusamp_check_may_batch(const struct pmusamp_channel *channel,
			    struct pmusamp_reason *reason);

/* perf's DS area for this CPU. It is mapped on every Intel CPU, used or not. */
static inline struct debug_store *pmusamp_this_ds(void)
{
	return &get_cpu_entry_area(smp_processor_id())->cpu_debug_store;
}

/* records.c */

int pmusamp_records_init(void);
void pmusamp_records_exit(void);

/* When the event's waiting records can have been taken, at the earliest. */
u64 pmusamp_records_earliest(struct perf_event *event);

/* Whether records of @layout hold all the fields that a channel has. */
bool pmusamp_records_suffice(const struct pebs_layout *layout,
			     const struct pmusamp_channel *channel);

/*
 * Delivers @nr raw records of an event that the hardware reloads, with @flags. The
 * first stands for the loaded period and the others for the next period, which
 * then becomes the loaded one. Adds nothing to the count.
 *
 * On the event's CPU, with interrupts off, and never inside itself.
 */
void pmusamp_records_deliver(struct perf_event *event,
			     const struct pebs_layout *layout,
			     const void *records, unsigned int nr, u32 flags);

/* batch.c */

extern const struct pmusamp_source pmusamp_batch_source;

/* Refuses unless the machine can batch at all. Process context. */
int pmusamp_batch_check(struct pmusamp_reason *reason);

/* Has the channel run in batches, or refuses. Process context. */
int pmusamp_batch_choose(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason);
void pmusamp_batch_init(void);
void pmusamp_batch_exit(void);

/* The rest of these run with interrupts off, on the event's CPU. */

/* One of our batched events that is running here, or NULL. Under RCU. */
struct perf_event *pmusamp_batch_find_running(void);
struct perf_event *pmusamp_batch_find_cpu_wide(void);

/*
 * Each event of which perf drains a record between these two gets a new period.
 * Interrupts must stay off.
 */
void pmusamp_batch_attend(void);
void pmusamp_batch_settle(void);

/* Draws the next batch's period. The buffer must be empty. */
void pmusamp_batch_renew(struct perf_event *event);

/* hook.c: process context. */

void pmusamp_hook_init(void);
void pmusamp_hook_exit(void);
int pmusamp_hook_check(struct pmusamp_reason *reason);
int pmusamp_hook_start(struct pmusamp_reason *reason);
void pmusamp_hook_stop(void);

/* Every precise channel holds these, so that its colliding records are counted. */
int pmusamp_collisions_get(struct pmusamp_channel *channel,
			   struct pmusamp_reason *reason);
void pmusamp_collisions_put(struct pmusamp_channel *channel);

/* harvest.c: process context. */

int pmusamp_harvest_start(struct pmusamp_reason *reason);
void pmusamp_harvest_stop(void);

#endif /* PMUSAMP_SOURCES_X86_PEBS_H */
