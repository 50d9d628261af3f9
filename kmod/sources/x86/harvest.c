// SPDX-License-Identifier: GPL-2.0
/*
 * Emptying perf's PEBS buffer ahead of perf: for speed in an NMI and at a context
 * switch, and wherever the thread's identity is about to change.
 *
 * The PMU keeps counting meanwhile, so raw records are taken only from a
 * user-only event, which adds none while the kernel runs. In any doubt they are
 * left to perf, and come back through the hook.
 */
#include <linux/moduleparam.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/perf_event.h>

#include "base/probe.h"
#include "sources/x86/pebs.h"

#define NMI_NAME KBUILD_MODNAME
#define LAST_NMI_NAME KBUILD_MODNAME "_settle"

/* Before this PMU version, PEBS_ENABLE also has mode bits for loads and stores. */
#define VERSION_WITHOUT_MODE_BITS 5
#define ENABLE_LATENCY_SHIFT 32
#define ENABLE_STORES BIT_ULL(63)

static bool fast_paths = true;
module_param(fast_paths, bool, 0644);
MODULE_PARM_DESC(
	fast_paths,
	"Decode PEBS batches in the module, and not in perf (default: Y)");

struct crop {
	struct perf_event *event;
	struct pebs_layout layout;
	void *records;
	unsigned int nr;
};

static bool is_sole_user(unsigned int index, u64 enabled)
{
	if (pmusamp_pmu_version < VERSION_WITHOUT_MODE_BITS &&
	    index < INTEL_PMC_IDX_FIXED)
		enabled &= ~(BIT_ULL(index + ENABLE_LATENCY_SHIFT) |
			     ENABLE_STORES);
	return enabled == BIT_ULL(index);
}

/* Whether all the records below @end are of one event of ours. Under RCU. */
static bool survey(struct crop *crop, const struct debug_store *ds,
		   unsigned long end)
{
	const size_t bytes = end - ds->pebs_buffer_base;
	const struct pmusamp_channel *channel;
	unsigned int index;
	u64 enabled;

	if (!READ_ONCE(fast_paths) || bytes > PEBS_BUFFER_SIZE)
		return false;
	crop->event = pmusamp_batch_find_running();
	if (!crop->event)
		return false;
	channel = event_channel(crop->event);
	if (!channel->attr.exclude_kernel)
		return false;

	index = event_counter_index(crop->event);
	rdmsrq(MSR_IA32_PEBS_ENABLE, enabled);
	if (!is_sole_user(index, enabled))
		return false;

	crop->records = (void *)(unsigned long)ds->pebs_buffer_base;
	if (!pebs_find_layout(&crop->layout, pmusamp_pebs_record_format,
			      channel->attr.precise_ip > 1, crop->records,
			      bytes) ||
	    !pmusamp_records_suffice(&crop->layout, channel))
		return false;
	crop->nr = pebs_count_own(&crop->layout, crop->records, bytes,
				  BIT_ULL(index), enabled);
	return crop->nr;
}

/* perf counts a reload for each record that it finds, and will not find these. */
static void reap(const struct crop *crop, unsigned int nr)
{
	event_add_count(crop->event, nr * event_next_period(crop->event));
	pmusamp_records_deliver(crop->event, &crop->layout, crop->records, nr,
				PMUSAMP_SAMPLE_BATCHED);
}

/*
 * NMI context, just before perf's handler. That gets the last record, so that it
 * still acknowledges the interrupt, throttles, and calls us to draw a period.
 */
static int harvest_in_nmi(unsigned int type, struct pt_regs *regs)
{
	struct debug_store *ds = pmusamp_this_ds();
	const unsigned long end = READ_ONCE(ds->pebs_index);
	struct crop crop;
	u64 counting;

	pmusamp_batch_attend();
	if (end == ds->pebs_buffer_base || end < ds->pebs_interrupt_threshold)
		return NMI_DONE;

	/* With the PMU off, we may have interrupted a drain by perf. */
	rdmsrq(MSR_CORE_PERF_GLOBAL_CTRL, counting);
	rcu_read_lock();
	if (counting && survey(&crop, ds, end) && crop.nr > 1) {
		const unsigned int bytes = crop.layout.bytes;

		reap(&crop, crop.nr - 1);
		memcpy(crop.records, (void *)end - bytes, bytes);
		WRITE_ONCE(ds->pebs_index, ds->pebs_buffer_base + bytes);
	}
	rcu_read_unlock();
	return NMI_DONE;
}

/* NMI context, after perf's handler. */
static int settle_in_nmi(unsigned int type, struct pt_regs *regs)
{
	pmusamp_batch_settle();
	return NMI_DONE;
}

/* Interrupts are off, but a late NMI can drain the records until they are ours. */
static bool harvest_all(struct debug_store *ds, unsigned long end)
{
	/* A 32-bit kernel leaves the upper half zero. */
	unsigned long *index = (unsigned long *)&ds->pebs_index;
	struct crop crop;

	if (!survey(&crop, ds, end) ||
	    cmpxchg_local(index, end, (unsigned long)crop.records) != end)
		return false;
	reap(&crop, crop.nr);
	pmusamp_batch_renew(crop.event);
	return true;
}

/* Under RCU, with interrupts off. */
static void drain_through_perf(void)
{
	struct perf_event *event = pmusamp_batch_find_running();

	if (!event)
		return;
	pmusamp_batch_attend();
	event_update(event);
	pmusamp_batch_settle();
}

/* Interrupts are off. */
static void empty_buffer(void)
{
	struct debug_store *ds = pmusamp_this_ds();
	const unsigned long end = READ_ONCE(ds->pebs_index);

	if (end == ds->pebs_buffer_base)
		return;

	rcu_read_lock();
	if (!harvest_all(ds, end))
		drain_through_perf();
	rcu_read_unlock();
}

/*
 * perf's own drain would bring no new period. It can also miss a CPU's event, and
 * the next thread would get the records.
 *
 * Interrupts are off, and current is still @prev.
 */
static void probe_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	check_trace_callback_type_sched_switch(probe_switch);
	empty_buffer();
}

static void drain_if_current(const struct task_struct *task)
{
	unsigned long flags;

	if (task != current)
		return;
	local_irq_save(flags);
	empty_buffer();
	local_irq_restore(flags);
}

/* Nothing else drains at exec, and this comes before perf reports the exec. */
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

int pmusamp_harvest_start(struct pmusamp_reason *reason)
{
	const int err = pmusamp_probes_attach(probes, reason);

	if (err)
		return err;
	/* In this order, no NMI is attended and then not settled. */
	WARN_ON(register_nmi_handler(NMI_LOCAL, settle_in_nmi, 0,
				     LAST_NMI_NAME));
	WARN_ON(register_nmi_handler(NMI_LOCAL, harvest_in_nmi, NMI_FLAG_FIRST,
				     NMI_NAME));
	return 0;
}

void pmusamp_harvest_stop(void)
{
	unregister_nmi_handler(NMI_LOCAL, NMI_NAME);
	unregister_nmi_handler(NMI_LOCAL, LAST_NMI_NAME);
	pmusamp_probes_detach(probes);
}
