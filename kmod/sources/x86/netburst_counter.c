// SPDX-License-Identifier: GPL-2.0
/*
 * IQ counter 4, the one that has PEBS on NetBurst. It counts up from minus the
 * period. Its overflow arms PEBS, and the next event writes a record and reloads
 * it from the DS area. IQ counter 0 counts the same events and nothing else, so
 * the count does not depend on records, and shows those that found no room.
 *
 * Everything is done by stopping the counter, settling its count and its records,
 * and starting it again. Every register is set when an event comes to the CPU, so
 * one that has been offline needs no care.
 *
 * On the counter's own CPU, with interrupts off, unless stated.
 */
#include <linux/smp.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/perf_event_p4.h>

#include "sources/x86/netburst.h"

#define SELECT_CRU_ESCR2 5
#define CCCR_ON \
	(P4_CCCR_ENABLE | P4_CCCR_ESEL(SELECT_CRU_ESCR2) | P4_CCCR_THREAD_ANY)

/**
 * struct counter - the counter of one CPU
 * @event: what it counts for, or NULL
 * @plain: IQ counter 0's value at the last start
 * @running: whoever clears this owns the rest, the buffer and the registers, so an
 *	NMI cannot enter work that it interrupted
 * @was_used: whether the interrupt has ever been unmasked here
 */
struct counter {
	struct perf_event *event;
	u64 plain;
	bool running;
	bool was_used;
};

static DEFINE_PER_CPU(struct counter, counters);
static bool system_asleep;

/* Delivery masks it. apic_write() does not link into a module on every kernel. */
static void unmask_interrupt(void)
{
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

static void write_setup(const struct netburst_setup *setup, u32 pebs)
{
	wrmsrq(MSR_P4_CRU_ESCR2, setup->escr);
	if (setup->tagger_msr)
		wrmsrq(setup->tagger_msr, setup->tagger);
	wrmsrq(MSR_P4_PEBS_MATRIX_VERT, setup->matrix);
	wrmsrq(MSR_IA32_PEBS_ENABLE, setup->replays | pebs);
}

static void program(struct counter *counter)
{
	const struct perf_event *event = counter->event;

	pmusamp_netburst_prepare_buffer(event_channel(event)->method ==
					PMUSAMP_METHOD_BATCH);
	write_setup(pmusamp_netburst_setup_of(event), P4_PEBS_ENABLE);
	wrmsrq(MSR_P4_IQ_CCCR0, CCCR_ON);
	unmask_interrupt();
	WRITE_ONCE(counter->was_used, true);
}

/* Tags that were left behind would add to the next user's. */
static void unprogram(const struct counter *counter)
{
	const struct netburst_setup none = {
		.tagger_msr =
			pmusamp_netburst_setup_of(counter->event)->tagger_msr,
	};

	wrmsrq(MSR_P4_IQ_CCCR0, 0);
	write_setup(&none, 0);
}

static s64 period_left(const struct perf_event *event)
{
	return local64_read(&event->hw.period_left);
}

/* An overflow cannot be put back, so it happens again and the period grows. */
static s64 events_to_overflow(struct perf_event *event)
{
	const s64 left = period_left(event);

	if (left > 0)
		return left;
	event_set_loaded_period(event, event_loaded_period(event) + 1 - left);
	event_set_period_left(event, 1);
	return 1;
}

static void start(struct counter *counter)
{
	struct perf_event *event = counter->event;
	u64 value;

	if (READ_ONCE(system_asleep))
		return;

	value = -events_to_overflow(event) & ARCH_P4_CNTRVAL_MASK;
	pmusamp_netburst_set_reload(-event_next_period(event) &
				    ARCH_P4_CNTRVAL_MASK);
	/* Erratum N15: one write may not take. */
	wrmsrq(MSR_P4_IQ_PERFCTR4, value);
	wrmsrq(MSR_P4_IQ_PERFCTR4, value);
	rdmsrq(MSR_P4_IQ_PERFCTR0, counter->plain);

	/* An NMI that sees it running must see all of the above. */
	barrier();
	WRITE_ONCE(counter->running, true);
	if (!pmusamp_netburst_is_throttled())
		wrmsrq(MSR_P4_IQ_CCCR4, CCCR_ON);
}

/* @reloaded is the sum of the reloads, give or take a few events in the kernel. */
static void tally_dropped(const struct perf_event *event, s64 reloaded)
{
	const u32 period = event_next_period(event);
	const s64 dropped = div_s64(reloaded + period / 2, period) -
			    pmusamp_netburst_nr_records();

	if (dropped > 0)
		pmusamp_tally_add(event_channel(event)->tally, lost_full,
				  dropped);
}

/* Returns false if it was not running. @regs is NULL outside our NMI. */
static bool stop(struct counter *counter, struct pt_regs *regs)
{
	struct perf_event *event = counter->event;
	u64 plain, events, value;
	s64 left;

	if (!xchg(&counter->running, false))
		return false;
	wrmsrq(MSR_P4_IQ_CCCR4, 0);
	rdmsrq(MSR_P4_IQ_PERFCTR0, plain);
	rdmsrq(MSR_P4_IQ_PERFCTR4, value);
	events = (plain - counter->plain) & ARCH_P4_CNTRVAL_MASK;
	left = -sign_extend64(value, ARCH_P4_CNTRVAL_BITS - 1);

	if (unlikely(pmusamp_netburst_buffer_is_full()))
		tally_dropped(event, events + left - period_left(event));
	event_add_count(event, events);
	event_set_period_left(event, left);
	pmusamp_netburst_deliver(event, regs);
	return true;
}

bool pmusamp_netburst_attach(struct perf_event *event)
{
	struct counter *counter = this_cpu_ptr(&counters);

	if (counter->event)
		return false;
	counter->event = event;
	program(counter);
	start(counter);
	return true;
}

void pmusamp_netburst_detach(struct perf_event *event)
{
	struct counter *counter = this_cpu_ptr(&counters);

	if (counter->event != event)
		return;
	stop(counter, NULL);
	unprogram(counter);
	counter->event = NULL;
}

void pmusamp_netburst_update(void)
{
	struct counter *counter = this_cpu_ptr(&counters);

	if (stop(counter, NULL))
		start(counter);
}

void pmusamp_netburst_drain(void)
{
	if (__this_cpu_read(counters.running) && pmusamp_netburst_nr_records())
		pmusamp_netburst_update();
}

/*
 * NetBurst has no status register, and a late interrupt finds its records gone.
 * But we hold the PMU, so an NMI is ours if it has masked the PMU's interrupt.
 */
int pmusamp_netburst_nmi(unsigned int type, struct pt_regs *regs)
{
	struct counter *counter = this_cpu_ptr(&counters);
	const struct pmusamp_channel *channel;

	if (!READ_ONCE(counter->was_used) ||
	    !(apic->read(APIC_LVTPC) & APIC_LVT_MASKED))
		return NMI_DONE;

	if (!pmusamp_netburst_buffer_is_due() || !stop(counter, regs)) {
		unmask_interrupt();
		return NMI_HANDLED;
	}

	channel = event_channel(counter->event);
	pmusamp_tally_add(channel->tally, interrupts, 1);
	pmusamp_netburst_charge(channel);
	unmask_interrupt();
	start(counter);
	return NMI_HANDLED;
}

static void restart(void *unused)
{
	struct counter *counter = this_cpu_ptr(&counters);

	if (!counter->event)
		return;
	stop(counter, NULL);
	program(counter);
	start(counter);
}

/* Process context. The registers do not survive a suspend. */
void pmusamp_netburst_set_asleep(bool asleep)
{
	WRITE_ONCE(system_asleep, asleep);
	on_each_cpu(restart, NULL, true);
}
