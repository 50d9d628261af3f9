// SPDX-License-Identifier: GPL-2.0
/*
 * A limit on the rate of NetBurst's interrupts, since perf's is out of a module's
 * reach. A CPU that takes a tick's allowance in less than a tick only counts for
 * the rest of it.
 */
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/moduleparam.h>
#include <linux/ktime.h>

#include "sources/x86/netburst.h"

static unsigned int netburst_max_rate = 50000;
module_param(netburst_max_rate, uint, 0644);
MODULE_PARM_DESC(
	netburst_max_rate,
	"Most PEBS interrupts a second on each NetBurst CPU (default: 50000)");

/**
 * struct throttle - of one CPU
 * @interrupts: taken from the present allowance
 * @since: when that allowance began, or begins
 * @engaged: whether the CPU waits for @since
 * @work: starts @timer, which an NMI cannot
 * @timer: ends the wait
 */
struct throttle {
	unsigned int interrupts;
	u64 since;
	bool engaged;
	struct irq_work work;
	struct hrtimer timer;
};

static DEFINE_PER_CPU(struct throttle, throttles);

bool pmusamp_netburst_is_throttled(void)
{
	return this_cpu_read(throttles.engaged);
}

void pmusamp_netburst_charge(const struct pmusamp_channel *channel)
{
	struct throttle *throttle = this_cpu_ptr(&throttles);
	u64 now, due;

	if (++throttle->interrupts < READ_ONCE(netburst_max_rate) / HZ)
		return;

	now = ktime_get_mono_fast_ns();
	due = throttle->since + TICK_NSEC;
	/* If the last one has not run, NMIs leave no time for anything else. */
	if (!irq_work_queue(&throttle->work))
		due = now + TICK_NSEC;
	throttle->interrupts = 0;
	throttle->since = max(now, due);
	if (now >= due)
		return;

	WRITE_ONCE(throttle->engaged, true);
	pmusamp_tally_add(channel->tally, throttles, 1);
	pmusamp_tally_add(channel->tally, throttled_time, due - now);
}

/* Hard interrupt context. */
static void start_timer(struct irq_work *work)
{
	struct throttle *throttle = container_of(work, struct throttle, work);

	if (READ_ONCE(throttle->engaged))
		hrtimer_start(&throttle->timer, throttle->since,
			      HRTIMER_MODE_ABS_PINNED_HARD);
}

/* Likewise. If its CPU went offline it runs on another, which does no harm. */
static enum hrtimer_restart release(struct hrtimer *timer)
{
	struct throttle *throttle = container_of(timer, struct throttle, timer);

	WRITE_ONCE(throttle->engaged, false);
	pmusamp_netburst_update();
	return HRTIMER_NORESTART;
}

void __init pmusamp_netburst_throttle_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct throttle *throttle = per_cpu_ptr(&throttles, cpu);

		throttle->work = IRQ_WORK_INIT_HARD(start_timer);
		hrtimer_setup(&throttle->timer, release, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	}
}

void pmusamp_netburst_throttle_cancel(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct throttle *throttle = per_cpu_ptr(&throttles, cpu);

		irq_work_sync(&throttle->work);
		hrtimer_cancel(&throttle->timer);
		throttle->engaged = false;
	}
}
