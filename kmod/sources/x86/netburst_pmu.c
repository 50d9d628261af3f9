// SPDX-License-Identifier: GPL-2.0
/*
 * NetBurst's PEBS counter as a perf PMU, so that perf's core moves it from thread
 * to thread and hands it down to children; and probes for the moments at which
 * the core does not call. All but event_init() run with interrupts off.
 */
#include <linux/module.h>

#include "base/probe.h"
#include "sources/x86/netburst.h"

/* perf_event_open() can name this PMU too, and must find nothing. */
static int netburst_event_init(struct perf_event *event)
{
	if (event->attr.type != pmusamp_netburst_pmu.type ||
	    !pmusamp_netburst_setup_of(event))
		return -ENOENT;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	return 0;
}

static void netburst_start(struct perf_event *event, int flags)
{
	if (pmusamp_netburst_attach(event))
		event->hw.state = 0;
}

static void netburst_stop(struct perf_event *event, int flags)
{
	pmusamp_netburst_detach(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int netburst_add(struct perf_event *event, int flags)
{
	if (!(flags & PERF_EF_START))
		return 0;
	netburst_start(event, flags);
	return event->hw.state & PERF_HES_STOPPED ? -EAGAIN : 0;
}

static void netburst_read(struct perf_event *event)
{
	pmusamp_netburst_update();
}

struct pmu pmusamp_netburst_pmu = {
	.module = THIS_MODULE,
	/* Linux 6.1 allows one hardware PMU, and has its own. */
	.task_ctx_nr = perf_sw_context,
	.event_init = netburst_event_init,
	.add = netburst_add,
	.del = netburst_stop,
	.start = netburst_start,
	.stop = netburst_stop,
	.read = netburst_read,
};

/*
 * A CPU's event stays across a switch, and so does a thread's if perf swaps it
 * with a relative's. current is still @prev.
 */
static void probe_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	check_trace_callback_type_sched_switch(probe_switch);
	pmusamp_netburst_drain();
}

/* Interrupts may be on. */
static void drain_if_current(const struct task_struct *task)
{
	unsigned long flags;

	if (task != current)
		return;
	local_irq_save(flags);
	pmusamp_netburst_drain();
	local_irq_restore(flags);
}

/* This comes before perf reports an exec. */
static void probe_rename(void *data, struct task_struct *task, const char *name)
{
	check_trace_callback_type_task_rename(probe_rename);
	drain_if_current(task);
}

/* By its last switch, a thread has no number in a nested pid namespace. */
static void probe_exit(void *data, COMPAT_EXIT_ARGS(task))
{
	check_trace_callback_type_sched_process_exit(probe_exit);
	drain_if_current(task);
}

static struct pmusamp_probe probes[] = {
	{ "sched_switch", probe_switch },
	{ "task_rename", probe_rename },
	{ "sched_process_exit", probe_exit },
	{},
};

static int attach_probes(struct pmusamp_reason *reason)
{
	return pmusamp_probes_attach(probes, reason);
}

static void detach_probes(void)
{
	pmusamp_probes_detach(probes);
}

DEFINE_PMUSAMP_FACILITY(pmusamp_netburst_probes, attach_probes, detach_probes);
