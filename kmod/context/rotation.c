// SPDX-License-Identifier: GPL-2.0
/*
 * Switching a target from one set to the next. A timer or an overflow asks for it
 * in any context; enabling an event sleeps, so a worker does it.
 */
#include <linux/sched/clock.h>

#include "base/reason.h"
#include "context/context.h"

#define SWITCH_DUE 0 /* a bit of target->switching */

/*
 * The worker outranks other threads, and its own wake-up can be the event that
 * asks for the next switch. So once it has had this much of a tick on a CPU, it
 * takes up no more contexts there until the next.
 */
#define MOST_WORK_NS (TICK_NSEC / 4)

/* Workers that preempt each other can miscount a switch, which does no harm. */
static DEFINE_PER_CPU(unsigned long, work_jiffy);
static DEFINE_PER_CPU(u64, work_ns);

/* Any context. Returns false if a switch is due already, or would be unseen. */
static bool claim_switch(struct target *target)
{
	return context_is_started(target->context) &&
	       !test_and_set_bit(SWITCH_DUE, &target->switching);
}

/* Any context. */
static void queue_switch(struct target *target)
{
	struct rotation *rotation = &target->context->rotation;

	llist_add(&target->switch_link, &rotation->due);
	irq_work_queue(&rotation->kick);
}

/* Hard interrupt context. */
static void timer_expired(struct pmusamp_tap *tap, struct pmusamp_batch *batch,
			  struct perf_event *event, struct pt_regs *regs)
{
	struct target *target = tap_binding(tap)->target;

	if (claim_switch(target))
		queue_switch(target);
}

/* Any context, on the target's CPU. */
static void mark_handover(struct target *target)
{
	struct binding *binding;

	for_each_binding(binding, target)
		if (pmusamp_binding_is_due(binding))
			atomic64_set(&binding->handover,
				     pmusamp_tap_peek(&binding->tap));
	atomic64_set(&target->timer.handover,
		     pmusamp_tap_peek(&target->timer.tap));
}

void pmusamp_rotation_overflow(struct binding *trigger)
{
	struct target *target = trigger->target;

	if (!context_is_started(target->context) || !trigger->overflows_left ||
	    --trigger->overflows_left || !claim_switch(target))
		return;
	if (target_is_exact(target))
		mark_handover(target);
	queue_switch(target);
}

/* The rest is for process context, and needs context->lock unless it takes it. */

void pmusamp_rotation_enter(struct target *target, u32 index)
{
	struct pmusamp_set *set = &target->context->sets[index];
	struct binding *binding;

	lockdep_assert_held(&target->context->lock);
	target->set = index;
	set->out_runs++;
	for_each_binding(binding, target) {
		atomic64_set(&binding->handover, NO_HANDOVER);
		binding->overflows_left =
			binding->tap.channel->counter.switch_after;
	}
	atomic64_set(&target->timer.handover, NO_HANDOVER);
	if (context_rotates(target->context))
		pmusamp_timer_set(&target->timer.tap, set->timeout);
}

static bool has_time_left(void)
{
	const unsigned long now = jiffies;

	if (this_cpu_xchg(work_jiffy, now) != now)
		this_cpu_write(work_ns, 0);
	return this_cpu_read(work_ns) < MOST_WORK_NS;
}

static void switch_set(struct target *target)
{
	const u64 start = local_clock();
	struct pmusamp_context *context = target->context;
	const u32 next = context_next_set(context, target->set);
	struct binding *binding;

	for_each_binding(binding, target)
		if (binding_set(binding) == target->set)
			pmusamp_tap_disable(&binding->tap);
	pmusamp_target_settle(target);

	/* A trigger has run on since its last overflow. */
	for_each_binding(binding, target) {
		const struct pmusamp_counter *counter =
			&binding->tap.channel->counter;

		if (counter->set == target->set && counter->switch_after)
			pmusamp_tap_rearm(&binding->tap, counter->period);
	}

	context_debug(context, "a target goes from set %u to %u", target->set,
		      next);
	pmusamp_rotation_enter(target, next);
	clear_bit_unlock(SWITCH_DUE, &target->switching);
	if (context_is_started(context))
		pmusamp_target_enable(target);
	this_cpu_add(work_ns, local_clock() - start);
}

void pmusamp_rotation_switch(struct pmusamp_context *context)
{
	struct target *target, *next;

	lockdep_assert_held(&context->lock);
	llist_for_each_entry_safe(target, next,
				  llist_del_all(&context->rotation.due),
				  switch_link)
		switch_set(target);
}

static void switch_due_targets(struct work_struct *work)
{
	struct pmusamp_context *context =
		container_of(work, struct pmusamp_context, rotation.work.work);

	/* A call can hold the lock for as long as a target's exec takes. */
	if (!has_time_left() || !mutex_trylock(&context->lock)) {
		queue_delayed_work(system_highpri_wq, &context->rotation.work,
				   1);
		return;
	}
	pmusamp_rotation_switch(context);
	mutex_unlock(&context->lock);
}

/* Hard interrupt context. On this CPU, the worker keeps the target off it. */
static void wake_worker(struct irq_work *kick)
{
	mod_delayed_work(system_highpri_wq,
			 &container_of(kick, struct rotation, kick)->work, 0);
}

void pmusamp_rotation_init(struct rotation *rotation)
{
	init_llist_head(&rotation->due);
	init_irq_work(&rotation->kick, wake_worker);
	INIT_DELAYED_WORK(&rotation->work, switch_due_targets);
}

void pmusamp_rotation_exit(struct rotation *rotation)
{
	irq_work_sync(&rotation->kick);
	cancel_delayed_work_sync(&rotation->work);
	free_percpu(rotation->timer.tally);
}

int pmusamp_rotation_open(struct rotation *rotation, bool for_threads,
			  struct pmusamp_reason *reason)
{
	struct pmusamp_channel *timer = &rotation->timer;

	if (!timer->tally)
		timer->tally = alloc_percpu_gfp(struct pmusamp_cpu_tally,
						GFP_KERNEL_ACCOUNT);
	if (!timer->tally)
		return pmusamp_refuse_memory(reason, "the timer of sets");
	timer->sink = timer_expired;
	pmusamp_timer_open(timer, for_threads);
	return 0;
}

void pmusamp_rotation_forget(struct rotation *rotation)
{
	init_llist_head(&rotation->due);
}
