/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the driver for NetBurst's PEBS share. */
#ifndef PMUSAMP_SOURCES_X86_NETBURST_H
#define PMUSAMP_SOURCES_X86_NETBURST_H

#include "sources/x86/pebs.h"

/* The kernel's mode decides, whatever the program's is. */
#define NETBURST_FORMAT \
	(IS_ENABLED(CONFIG_X86_64) ? PEBS_FORMAT_BASIC : PEBS_FORMAT_NETBURST32)

/**
 * struct netburst_setup - register values that tag micro-operations and count them
 * @escr: for CRU_ESCR2, which counts the tagged ones as they retire
 * @tagger_msr: the ESCR that tags them, or 0 if none is needed
 * @tagger: for that ESCR
 * @replays: the causes of replay to tag, for PEBS_ENABLE
 * @matrix: the kinds of operation to tag then, for PEBS_MATRIX_VERT
 */
struct netburst_setup {
	u32 escr;
	u32 tagger_msr;
	u32 tagger;
	u32 replays;
	u32 matrix;
};

/* netburst.c: process context. */

int pmusamp_netburst_init(void);
void pmusamp_netburst_exit(void);

/* Refuses unless this NetBurst CPU can use its PEBS. */
int pmusamp_netburst_check(struct pmusamp_reason *reason);
int pmusamp_netburst_choose(struct pmusamp_channel *channel,
			    struct pmusamp_reason *reason);

/* The setup of an event that holds the PMU, or NULL. Any context. */
const struct netburst_setup *pmusamp_netburst_setup_of(
	const struct perf_event *event);

/* netburst_events.c */

int pmusamp_netburst_translate(const struct pmusamp_counter *counter,
			       struct netburst_setup *setup,
			       struct pmusamp_reason *reason);

/* netburst_pmu.c: process context. */

extern struct pmu pmusamp_netburst_pmu;
extern struct pmusamp_facility pmusamp_netburst_probes;

/* netburst_counter.c: for this CPU, with interrupts off. */

/* Returns false if the counter has an event already. */
bool pmusamp_netburst_attach(struct perf_event *event);
void pmusamp_netburst_detach(struct perf_event *event);

/* Updates the event's count, and delivers its records. Also in an NMI. */
void pmusamp_netburst_update(void);

/* The same, but only if records are waiting. */
void pmusamp_netburst_drain(void);

int pmusamp_netburst_nmi(unsigned int type, struct pt_regs *regs);

/* Stops or restarts the counters of all CPUs. Process context. */
void pmusamp_netburst_set_asleep(bool asleep);

/* netburst_records.c: likewise for this CPU, and with its counter stopped. */

/* Empties the buffer, and points the CPU at it. */
void pmusamp_netburst_prepare_buffer(bool batched);
void pmusamp_netburst_set_reload(u64 value);

/* These three are also for a counter that runs. */
unsigned int pmusamp_netburst_nr_records(void);
bool pmusamp_netburst_buffer_is_due(void);
bool pmusamp_netburst_buffer_is_full(void);

/* Empties the buffer into the sink. @regs is NULL outside our NMI. */
void pmusamp_netburst_deliver(struct perf_event *event, struct pt_regs *regs);

/* netburst_throttle.c */

void pmusamp_netburst_throttle_init(void);

/* Process context, once no interrupt can come. */
void pmusamp_netburst_throttle_cancel(void);

/* Counts an interrupt against this CPU's allowance. NMI context. */
void pmusamp_netburst_charge(const struct pmusamp_channel *channel);
bool pmusamp_netburst_is_throttled(void);

#endif /* PMUSAMP_SOURCES_X86_NETBURST_H */
