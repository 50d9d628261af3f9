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
 *
 * perf counts hw.sample_period for each record of a drain: before it hands them
 * over up to Linux 6.12, and afterwards in 7.3. So a new period goes into the
 * hardware during a drain, while the PMU stands still, and perf is told of it only
 * when the drain is over. That takes a drain whose end we see, an "attended" one.
 */
#include <linux/sched/clock.h>
#include <asm/perf_event.h>

#include "base/reason.h"
#include "sources/x86/pebs.h"

/* Reload slots that precede the fixed counters' in the DS area. */
#define GENERAL_SLOTS 8
#define WIDE_DS_GENERAL_SLOTS 32

/* It has no DS area. */
#define ARCHITECTURAL_FORMAT 0xf

#define INST_RETIRED_ALL 0x01c0
#define BROADWELL_GRANULE 64

static DEFINE_PER_CPU(struct hlist_head, cpu_wide_taps);
static DEFINE_MUTEX(cpu_wide_lock); /* for writers; readers use RCU */

/**
 * struct drain - a drain by perf
 * @attended: whether pmusamp_batch_settle() will follow
 * @renewed: the counters that have had a record, and so a new reload value
 * @time: when the last of them got it
 * @events: their events
 */
struct drain {
	bool attended;
	u64 renewed;
	u64 time;
	struct perf_event *events[X86_PMC_IDX_MAX];
};

/* The second is for an NMI, which can interrupt the first. */
static DEFINE_PER_CPU(struct drain, drains[2]);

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

static u64 *reload_value(const struct perf_event *event)
{
	const unsigned int slot = reload_slot(event_counter_index(event));
	struct debug_store *ds = pmusamp_this_ds();

	if (WARN_ON_ONCE(slot >= ARRAY_SIZE(ds->pebs_event_reset)))
		return NULL;
	return &ds->pebs_event_reset[slot];
}

static void draw_reload_value(struct perf_event *event)
{
	u64 *value = reload_value(event);

	if (value)
		*value = -pmusamp_event_draw(event) & counter_mask;
}

/* perf rewrites the slot at every start, and counts by its own copy. */
static void tell_perf(struct perf_event *event, u64 drained_at)
{
	const u64 *value = reload_value(event);

	if (value)
		event_set_next_period(event, -*value & counter_mask);
	event_notes(event)->drained_at = drained_at;
}

void pmusamp_batch_renew(struct perf_event *event)
{
	draw_reload_value(event);
	tell_perf(event, local_clock());
}

static struct drain *this_drain(void)
{
	return this_cpu_ptr(&drains[!!in_nmi()]);
}

void pmusamp_batch_attend(void)
{
	this_drain()->attended = true;
}

void pmusamp_batch_settle(void)
{
	struct drain *drain = this_drain();

	drain->attended = false;
	for (; drain->renewed; drain->renewed &= drain->renewed - 1)
		tell_perf(drain->events[__ffs64(drain->renewed)], drain->time);
}

/*
 * One record of a drain. perf has stopped the PMU and emptied the buffer. The first
 * record stands for the period that was in the counter. The others stand for the
 * reload value, which is in the counter now.
 */
static void batch_take(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	const unsigned int index = event_counter_index(event);
	const u64 period = event_loaded_period(event);
	struct drain *drain = this_drain();

	if (drain->attended && !(drain->renewed & BIT_ULL(index))) {
		drain->renewed |= BIT_ULL(index);
		drain->events[index] = event;
		drain->time = local_clock();
		draw_reload_value(event);
	}
	event_set_loaded_period(event, event_next_period(event));
	/* A record that has its time needs no bound on it. */
	pmusamp_emit(event, data, regs, period,
		     data->sample_flags & PERF_SAMPLE_TIME ?
			     1 :
			     pmusamp_records_earliest(event));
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
	pmusamp_collisions_put(channel);
	pmusamp_facility_put(&batches);
}

const struct pmusamp_source pmusamp_batch_source = {
	.close = batch_close,
	.attach = batch_attach,
	.detach = batch_detach,
	.arm = batch_arm,
	.overflow = batch_take,
};

int pmusamp_batch_check(struct pmusamp_reason *reason)
{
	if (pmusamp_pebs_record_format == ARCHITECTURAL_FORMAT)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"this CPU has architectural PEBS, whose buffer the module cannot read, so perf decodes each record; do without batches");
	if (!pebs_least_bytes(pmusamp_pebs_record_format))
		return pmusamp_refuse(
			reason, NO_BATCH,
			"PEBS format %u is newer than this module, so perf decodes each record; load a newer module for batches",
			pmusamp_pebs_record_format);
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
	err = pmusamp_collisions_get(channel, reason);
	if (err) {
		pmusamp_facility_put(&batches);
		return err;
	}
	if (pmusamp_periods_use_primes(&channel->periods,
				       period_granule(channel))) {
		batch_close(channel);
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
