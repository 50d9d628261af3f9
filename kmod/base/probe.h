/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes on tracepoints that the kernel does not export. Process context. Whether
 * a probe itself runs with preemption off depends on the kernel.
 */
#ifndef PMUSAMP_BASE_PROBE_H
#define PMUSAMP_BASE_PROBE_H

#include <linux/mm_types.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include <pmusamp/format.h>

#include "base/compat.h"

/*
 * An array of these ends with a zeroed one. Pass each function to its
 * check_trace_callback_type_*(), so that a changed prototype fails the build.
 */
struct pmusamp_probe {
	const char *name;
	void *function;
	struct tracepoint *attached;
};

/* Attaches all, or none. */
int pmusamp_probes_attach(struct pmusamp_probe *probes,
			  struct pmusamp_reason *reason);

/* When it returns, none of them is running. */
void pmusamp_probes_detach(struct pmusamp_probe *probes);

#endif /* PMUSAMP_BASE_PROBE_H */
