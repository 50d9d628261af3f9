// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and stopping. perf cannot restart the children of an event, so a tree
 * runs from its load to its unload. What stops is a gate in the sink, and counts
 * are differences between readings. Other targets are really disabled as well.
 *
 * Process context, with context->lock held.
 */
#include "context/context.h"

#define STARTED (BIT(PMUSAMP_STATE_RUNNING) | BIT(PMUSAMP_STATE_MASKED))
#define LOADED (STARTED | BIT(PMUSAMP_STATE_STOPPED))

static const char *const state_names[] = {
	[PMUSAMP_STATE_UNLOADED] = "unloaded",
	[PMUSAMP_STATE_STOPPED] = "stopped",
	[PMUSAMP_STATE_RUNNING] = "running",
	[PMUSAMP_STATE_MASKED] = "masked",
};

static const char *way_to(unsigned int allowed, enum pmusamp_state state)
{
	if (state == PMUSAMP_STATE_UNLOADED)
		return "load a target first";
	if (allowed == BIT(PMUSAMP_STATE_UNLOADED))
		return "unload it first";
	if (allowed == BIT(PMUSAMP_STATE_MASKED))
		return "wait for a message which says that it is masked";
	if (state == PMUSAMP_STATE_MASKED)
		return "restart it instead";
	return state == PMUSAMP_STATE_STOPPED ? "start it first" :
						"stop it first";
}

int pmusamp_check_state(const struct pmusamp_context *context,
			unsigned int allowed, const char *call,
			struct pmusamp_reason *reason)
{
	const enum pmusamp_state state = context_state(context);

	lockdep_assert_held(&context->lock);
	if (allowed & BIT(state))
		return 0;
	return pmusamp_refuse(reason, WRONG_STATE,
			      "%s is not possible while the context is %s; %s",
			      call, state_names[state], way_to(allowed, state));
}

/* Returns the old state. */
static enum pmusamp_state set_state(struct pmusamp_context *context,
				    enum pmusamp_state state)
{
	const enum pmusamp_state old = atomic_xchg(&context->state, state);

	lockdep_assert_held(&context->lock);
	context_debug(context, "%s -> %s", state_names[old],
		      state_names[state]);
	return old;
}

static bool is_tree(const struct target *target)
{
	return target->flags & PMUSAMP_LOAD_INHERIT;
}

/* An exec enables a target that waits for it, whether or not we have disabled it. */
static bool may_run_on(const struct target *target)
{
	return !target->ended && (is_tree(target) ||
				  (target->flags & PMUSAMP_LOAD_START_ON_EXEC));
}

static void start(struct pmusamp_context *context)
{
	struct target *target;

	/*
	 * Records that were taken before must not pass the gate. This also waits for a
	 * sample that passed it before the context was masked.
	 */
	pmusamp_settle(context);
	if (context_state(context) == PMUSAMP_STATE_MASKED)
		pmusamp_store_restart(&context->store);
	set_state(context, PMUSAMP_STATE_RUNNING);
	list_for_each_entry(target, &context->targets, link)
		if (!is_tree(target))
			pmusamp_target_enable(target);
}

static bool samples_software_events(const struct pmusamp_context *context)
{
	const struct context_counter *counter;

	for_each_counter(counter, context)
		if (counter->channel.method == PMUSAMP_METHOD_SOFTWARE)
			return true;
	return false;
}

static void stop(struct pmusamp_context *context)
{
	struct target *target;
	enum pmusamp_state old;
	bool runs_on = false;

	list_for_each_entry(target, &context->targets, link) {
		if (!is_tree(target))
			pmusamp_target_disable(target);
		runs_on |= may_run_on(target);
	}
	/* Some kernels run their handlers with interrupts on, and disabling does not wait. */
	if (samples_software_events(context))
		synchronize_rcu();
	pmusamp_settle(context);
	old = set_state(context, PMUSAMP_STATE_STOPPED);

	/* A sample that has just passed the gate may not be in its ring yet. */
	if (runs_on)
		synchronize_rcu();
	/* Such a sample may also have asked to mask, and found the gate shut. */
	if (old == PMUSAMP_STATE_MASKED ||
	    READ_ONCE(context->store.wants_restart))
		pmusamp_store_restart(&context->store);
}

void pmusamp_state_admit(struct pmusamp_context *context, struct target *target)
{
	if (context_state(context) == PMUSAMP_STATE_UNLOADED)
		set_state(context, PMUSAMP_STATE_STOPPED);

	if (!context_is_started(context) &&
	    (target->flags & PMUSAMP_LOAD_START_ON_EXEC))
		start(context);
	if (context_is_started(context) || is_tree(target))
		pmusamp_target_enable(target);
}

int pmusamp_call_start(struct pmusamp_context *context, void *call,
		       struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_state(context, BIT(PMUSAMP_STATE_STOPPED),
					    "START", reason);

	if (!err)
		start(context);
	return err;
}

int pmusamp_call_stop(struct pmusamp_context *context, void *call,
		      struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_state(context, STARTED, "STOP", reason);

	if (err)
		return err;
	stop(context);
	pmusamp_store_flush(&context->store);
	return 0;
}

static void begin_long_periods(struct target *target)
{
	struct binding *binding;

	for_each_binding(binding, target) {
		const u64 mean = binding->tap.channel->counter.long_period;

		if (!mean)
			continue;
		pmusamp_tap_disable(&binding->tap);
		pmusamp_tap_rearm(&binding->tap, mean);
	}
	cond_resched();
}

int pmusamp_call_restart(struct pmusamp_context *context, void *call,
			 struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_state(context, BIT(PMUSAMP_STATE_MASKED),
					    "RESTART", reason);
	struct target *target;

	if (err)
		return err;
	list_for_each_entry(target, &context->targets, link)
		begin_long_periods(target);
	start(context);
	return 0;
}

int pmusamp_call_flush(struct pmusamp_context *context, void *call,
		       struct pmusamp_reason *reason)
{
	pmusamp_settle(context);
	pmusamp_store_flush(&context->store);
	return 0;
}

void pmusamp_catch_up(struct pmusamp_context *context)
{
	pmusamp_rotation_switch(context);
	if (READ_ONCE(context->look_is_due))
		pmusamp_ending_check(context);
}

void pmusamp_unload(struct pmusamp_context *context)
{
	if (context_is_started(context))
		stop(context);
	pmusamp_targets_drop(context);
	pmusamp_store_flush(&context->store);
	set_state(context, PMUSAMP_STATE_UNLOADED);
}

int pmusamp_call_unload(struct pmusamp_context *context, void *call,
			struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_state(context, LOADED, "UNLOAD", reason);

	if (!err)
		pmusamp_unload(context);
	return err;
}
