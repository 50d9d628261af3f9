// SPDX-License-Identifier: GPL-2.0
/*
 * Running a target's taps, and adding what they count to the counters' totals.
 * Process context, with context->lock held.
 */
#include "context/context.h"

bool pmusamp_binding_is_due(const struct binding *binding)
{
	const struct target *target = binding->target;
	const struct pmusamp_context *context = target->context;
	const u32 set = binding_set(binding);

	return set == target->set ||
	       (target_is_exact(target) &&
		set == context_next_set(context, target->set));
}

/* The timer covers the others, so that none runs for longer than the target. */
void pmusamp_target_enable(struct target *target)
{
	struct binding *binding;

	lockdep_assert_held(&target->context->lock);
	if (target->ended)
		return;
	pmusamp_tap_enable(&target->timer.tap);
	/* What an exact set hands over to must be running before it does. */
	for_each_binding(binding, target)
		if (pmusamp_binding_is_due(binding) &&
		    binding_set(binding) != target->set)
			pmusamp_tap_enable(&binding->tap);
	for_each_binding(binding, target)
		if (binding_set(binding) == target->set)
			pmusamp_tap_enable(&binding->tap);
	cond_resched();
}

void pmusamp_target_disable(struct target *target)
{
	struct binding *binding;

	lockdep_assert_held(&target->context->lock);
	for_each_binding(binding, target)
		pmusamp_tap_disable(&binding->tap);
	pmusamp_tap_disable(&target->timer.tap);
	cond_resched();
}

/* Reads the tap, and gives how far it has come since the last time. */
static struct pmusamp_reading advance(struct binding *binding)
{
	const struct pmusamp_reading now = pmusamp_tap_read(&binding->tap);
	const struct pmusamp_reading then = binding->settled;

	binding->settled = now;
	return (struct pmusamp_reading){
		.value = now.value - then.value,
		.enabled = now.enabled - then.enabled,
		.running = now.running - then.running,
	};
}

/*
 * The part of the last @step that came before the handover of an exact set. The
 * tap was read first: a handover that we do not see yet lies after the reading.
 */
static u64 before_handover(struct binding *binding, u64 step)
{
	const u64 now = binding->settled.value;

	return step - min(step, now - min_t(u64, now,
					    atomic64_read(&binding->handover)));
}

/* Only the clock can tell how long a counter ran after a handover, or before. */
static void add_step(struct binding *binding, const u64 *set_time, u64 elapsed)
{
	const struct target *target = binding->target;
	struct pmusamp_reading *total = &tap_counter(&binding->tap)->total;
	struct pmusamp_reading step = binding->step;

	if (target_is_exact(target) && pmusamp_binding_is_due(binding)) {
		const bool follows = binding_set(binding) != target->set;
		const u64 before = before_handover(binding, step.value);

		step.value = follows ? step.value - before : before;
		step.running = min(step.running, set_time[follows]);
	}
	total->value += step.value;
	total->enabled += context_rotates(target->context) ? elapsed :
							     step.enabled;
	total->running += step.running;
}

void pmusamp_target_settle(struct target *target)
{
	struct pmusamp_context *context = target->context;
	struct binding *binding;
	u64 elapsed = 0, set_time[2];

	lockdep_assert_held(&context->lock);
	for_each_binding(binding, target) {
		binding->step = advance(binding);
		elapsed = max(elapsed, binding->step.enabled);
	}
	if (context_rotates(context))
		elapsed = advance(&target->timer).value;
	if (!context_is_started(context))
		return;

	set_time[0] = before_handover(&target->timer, elapsed);
	set_time[1] = elapsed - set_time[0];
	context->sets[target->set].out_active_time += set_time[0];
	context->sets[context_next_set(context, target->set)].out_active_time +=
		set_time[1];
	for_each_binding(binding, target)
		add_step(binding, set_time, elapsed);
}

void pmusamp_settle(struct pmusamp_context *context)
{
	struct target *target;

	lockdep_assert_held(&context->lock);
	list_for_each_entry(target, &context->targets, link) {
		pmusamp_target_settle(target);
		cond_resched();
	}
}
