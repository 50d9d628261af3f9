// SPDX-License-Identifier: GPL-2.0
/*
 * PEBS in batches. perf programs a "large PEBS" event, which the hardware reloads
 * by itself and which interrupts only when the buffer is full. Its records reach
 * us in three ways:
 *
 *  - the last of each interrupt comes to the overflow handler;
 *  - perf sends all others to a ring that a kernel counter lacks, and hook.c
 *    catches them on the way. That makes batches lossless;
 *  - harvest.c takes most of them raw before perf sees them. That makes batches
 *    cheap, and may always stand aside.
 */
#include <linux/sched/clock.h>
#include <asm/perf_event.h>

#include "base/compat.h"
#include "base/reason.h"
#include "sources/x86/pebs.h"

/* Reload slots that precede the fixed counters' in the DS area. */
#define GENERAL_SLOTS 8
#define WIDE_DS_GENERAL_SLOTS 32

#define INST_RETIRED_ALL 0x01c0
#define BROADWELL_GRANULE 64

static DEFINE_PER_CPU(struct hlist_head, cpu_wide_taps);
static DEFINE_MUTEX(cpu_wide_lock); /* for writers; readers use RCU */

/* The bound on the time of the records that perf is draining. */
static DEFINE_PER_CPU(u64, drain_earliest);

static u64 counter_mask __ro_after_init;

static bool is_running_batch(struct perf_event *event, const void *unused)
{
	return event_channel(event)->source == &pmusamp_batch_source &&
	       event_runs_here(event);
}

struct perf_event *pmusamp_batch_find_cpu_wide(void)
{
	struct pmusamp_tap *tap;

	hlist_for_each_entry_rcu(tap, this_cpu_ptr(&cpu_wide_taps), cpu_link) {
		struct perf_event *event = READ_ONCE(tap->event);

		if (event && event_runs_here(event))
			return event;
	}
	return NULL;
}

struct perf_event *pmusamp_batch_find_running(void)
{
	return task_find_event(current, is_running_batch, NULL) ?:
		       pmusamp_batch_find_cpu_wide();
}

static unsigned int reload_slot(unsigned int index)
{
	if (index < INTEL_PMC_IDX_FIXED)
		return index;
	return index - INTEL_PMC_IDX_FIXED +
	       (pmusamp_pebs_record_format < PEBS_FORMAT_WIDE_DS ?
			GENERAL_SLOTS :
			WIDE_DS_GENERAL_SLOTS);
}

/* perf rewrites the slot at every start, and counts by its own copy. */
void pmusamp_batch_renew(struct perf_event *event)
{
	const unsigned int slot = reload_slot(event_counter_index(event));
	struct event_notes *notes = event_notes(event);
	struct debug_store *ds = pmusamp_this_ds();
	u64 period;

	notes->drained_at = local_clock();
	notes->drained_count = event_count(event);
	if (WARN_ON_ONCE(slot >= ARRAY_SIZE(ds->pebs_event_reset)))
		return;

	period = pmusamp_event_draw(event);
	event_set_next_period(event, period);
	ds->pebs_event_reset[slot] = -period & counter_mask;
}

/*
 * perf has stopped the PMU, emptied the buffer and updated the count. The first
 * record stands for the period that was in the counter. The others stand for the
 * reload value, which is in the counter now.
 */
void pmusamp_batch_take(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const u64 period = event_loaded_period(event);

	if (event_notes(event)->drained_count != (u32)event_count(event)) {
		__this_cpu_write(drain_earliest,
				 pmusamp_records_earliest(event));
		event_set_loaded_period(event, event_next_period(event));
		pmusamp_batch_renew(event);
	}
	pmusamp_emit(event, data, regs, period,
		     __this_cpu_read(drain_earliest) ?: 1);
}

static void batch_arm(struct perf_event *event, u64 period)
{
	pmusamp_counter_arm(event, period);
	event_notes(event)->drained_at = local_clock();
}

static int batch_attach(struct pmusamp_tap *tap,
			const struct pmusamp_place *place,
			struct pmusamp_reason *reason)
{
	if (tap->cpu < 0)
		return 0;
	mutex_lock(&cpu_wide_lock);
	hlist_add_head_rcu(&tap->cpu_link,
			   per_cpu_ptr(&cpu_wide_taps, tap->cpu));
	mutex_unlock(&cpu_wide_lock);
	return 0;
}

static void batch_detach(struct pmusamp_tap *tap)
{
	/* Once off the list, it would not be drained at a context switch. */
	pmusamp_tap_disable(tap);
	mutex_lock(&cpu_wide_lock);
	hlist_del_init_rcu(&tap->cpu_link);
	mutex_unlock(&cpu_wide_lock);
}

static int start_batches(struct pmusamp_reason *reason)
{
	int err = pmusamp_hook_start(reason);

	if (err)
		return err;
	err = pmusamp_harvest_start(reason);
	if (err)
		pmusamp_hook_stop();
	return err;
}

static void stop_batches(void)
{
	pmusamp_harvest_stop();
	pmusamp_hook_stop();
}

static DEFINE_PMUSAMP_FACILITY(batches, start_batches, stop_batches);

static void batch_close(struct pmusamp_channel *channel)
{
	pmusamp_facility_put(&batches);
}

const struct pmusamp_source pmusamp_batch_source = {
	.close = batch_close,
	.attach = batch_attach,
	.detach = batch_detach,
	.arm = batch_arm,
	.overflow = pmusamp_batch_take,
};

int pmusamp_batch_check(struct pmusamp_reason *reason)
{
	if (!pebs_least_bytes(pmusamp_pebs_record_format))
		return pmusamp_refuse(
			reason, NO_BATCH,
			"PEBS format %u is newer than this module, so perf decodes each record; load a newer module for batches",
			pmusamp_pebs_record_format);
	if (!COMPAT_DRAIN_COUNTS_FIRST)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"this kernel drains PEBS records in a way that the module does not follow; use Linux 6.1 to 6.12 for batches");
	return pmusamp_hook_check(reason);
}

static int check_channel(const struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_may_batch(channel, reason);

	if (err)
		return err;
	if (channel->attr.precise_ip > 1 &&
	    pmusamp_pebs_record_format < PEBS_FORMAT_EVENTING_IP)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"counter %u asks for precision %u, for which this CPU must read its branch records at each sample; ask for 1 to have batches",
			channel->counter.index, channel->attr.precise_ip);
	return 0;
}

/* Erratum BDM11: this event's period must have its low six bits clear. */
static u32 period_granule(const struct pmusamp_channel *channel)
{
	static const u8 broadwells[] = { 0x3d, 0x47, 0x4f, 0x56 };
	const struct perf_event_attr *attr = &channel->attr;
	/* Precise cycles are an alias of it. */
	const bool affected = attr->type == PERF_TYPE_RAW ?
				      (attr->config & 0xffff) ==
					      INST_RETIRED_ALL :
				      attr->precise_ip > 2;

	return affected && boot_cpu_data.x86 == 6 &&
			       memchr(broadwells, boot_cpu_data.x86_model,
				      sizeof(broadwells)) ?
		       BROADWELL_GRANULE :
		       1;
}

int pmusamp_batch_choose(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	int err = check_channel(channel, reason) ?: pmusamp_batch_check(reason);

	if (!err)
		err = pmusamp_facility_get(&batches, reason);
	if (err)
		return err;
	if (pmusamp_periods_use_primes(&channel->periods,
				       period_granule(channel))) {
		pmusamp_facility_put(&batches);
		return pmusamp_refuse_memory(reason, "a table of periods");
	}

	channel->attr.wakeup_events = 0;
	channel->source = &pmusamp_batch_source;
	channel->method = PMUSAMP_METHOD_BATCH;
	return 0;
}

void __init pmusamp_batch_init(void)
{
	const union cpuid10_eax perfmon = { .full = cpuid_eax(CPUID_PERFMON) };

	counter_mask = BIT_ULL(perfmon.split.bit_width) - 1;
	pmusamp_hook_init();
}

void pmusamp_batch_exit(void)
{
	pmusamp_facility_exit(&batches);
	pmusamp_hook_exit();
}
