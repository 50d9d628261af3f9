// SPDX-License-Identifier: GPL-2.0
/*
 * Loading and dropping targets. LOAD alone creates taps, in the caller's own
 * thread: a worker would pass the drivers' permission checks as root.
 *
 * Process context, with context->lock held.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/reason.h"
#include "context/context.h"
#include "context/proof.h"

static struct rights rights_needed(const struct pmusamp_context *context)
{
	const struct context_counter *counter;
	struct rights needed = {};

	for_each_counter(counter, context) {
		const struct pmusamp_channel *channel = &counter->channel;

		if (!(channel->counter.flags & PMUSAMP_COUNTER_KERNEL))
			continue;
		needed.kernel = true;
		if (channel->counter.period &&
		    (channel->wanted_fields & PMUSAMP_FIELD_REGISTERS))
			needed.kernel_registers = true;
	}
	return needed;
}

static bool has_cpu(const struct pmusamp_context *context, int cpu)
{
	const struct target *target;

	if (!cpumask_test_cpu(cpu, context->loaded_cpus))
		return false;
	list_for_each_entry(target, &context->targets, link)
		if (target->cpu == cpu && !target->ended)
			return true;
	return false;
}

static int check_cpu(const struct pmusamp_context *context,
		     const struct pmusamp_place *place,
		     struct pmusamp_reason *reason)
{
	if (place->flags)
		return pmusamp_refuse(
			reason, COMBINATION,
			"CPU %d has no children and no exec; load it without flags",
			place->cpu);
	if (has_cpu(context, place->cpu))
		return pmusamp_refuse(
			reason, ALREADY_LOADED,
			"CPU %d is a target already; load each CPU once",
			place->cpu);
	return 0;
}

/*
 * A thread that was born during its parent's load may have only some counters. It
 * can be given the others, unless they have to be read together.
 */
static bool is_loaded(const struct pmusamp_context *context,
		      struct task_struct *task)
{
	const struct context_counter *counter;
	bool any = false, all = true, together = false;

	for_each_counter(counter, context) {
		const bool has =
			pmusamp_channel_reaches(&counter->channel, task);

		any |= has;
		all &= has;
		together |= !!counter->channel.counter.record_mask;
	}
	return together ? any : all;
}

static int check_thread(const struct pmusamp_context *context,
			const struct pmusamp_place *place,
			struct pmusamp_reason *reason)
{
	if (is_loaded(context, place->task))
		return pmusamp_refuse(
			reason, ALREADY_LOADED,
			"thread %d is a target already, or has inherited from one; load each thread once",
			task_pid_vnr(place->task));
	if (place->flags & PMUSAMP_LOAD_INHERIT)
		return pmusamp_plan_check_tree(context, reason);
	return 0;
}

static int check_place(const struct pmusamp_context *context,
		       const struct pmusamp_place *place,
		       struct pmusamp_reason *reason)
{
	const bool has_cpus = !cpumask_empty(context->loaded_cpus);

	if (context->nr_targets == PMUSAMP_MAX_TARGETS)
		return pmusamp_refuse(
			reason, LIMIT,
			"the context has %u targets, which is the most; load CPUs, or follow new threads by inheritance",
			context->nr_targets);
	if (context->nr_targets && has_cpus != !place->task)
		return pmusamp_refuse(
			reason, COMBINATION,
			"a thread on a loaded CPU would be counted twice; use one context for threads and another for CPUs");
	if (!place->task)
		return check_cpu(context, place, reason);
	return check_thread(context, place, reason);
}

static struct target *alloc_target(struct pmusamp_context *context,
				   const struct pmusamp_place *place,
				   struct pmusamp_reason *reason)
{
	struct context_counter *counter;
	struct binding *binding;
	struct target *target;
	unsigned int nr = 0;
	int err;

	for_each_counter(counter, context)
		nr++;
	target = kzalloc(struct_size(target, bindings, nr), GFP_KERNEL_ACCOUNT);
	if (!target)
		return ERR_PTR(pmusamp_refuse_memory(reason, "a target"));
	err = pmusamp_quota_take(&target->share, QUOTA_EVENTS,
				 nr + context_rotates(context), reason);
	if (err) {
		kfree(target);
		return ERR_PTR(err);
	}

	target->context = context;
	target->cpu = place->cpu;
	target->flags = place->flags;
	target->timer.target = target;
	target->timer.tap.channel = &context->rotation.timer;
	target->nr_bindings = nr;

	binding = target->bindings;
	for_each_counter(counter, context) {
		binding->target = target;
		binding->tap.channel = &counter->channel;
		binding->tap.seed = jhash_3words(context->seed,
						 context->seed >> 32,
						 counter->channel.counter.index,
						 context->nr_targets);
		binding++;
	}
	return target;
}

static void close_target(struct target *target)
{
	struct binding *binding;

	for_each_binding(binding, target)
		pmusamp_tap_close(&binding->tap);
	pmusamp_tap_close(&target->timer.tap);
	pmusamp_quota_give_back(&target->share);
}

static int open_taps(struct target *target, const struct pmusamp_place *place,
		     struct pmusamp_reason *reason)
{
	struct binding *binding;

	if (place->task)
		lockdep_assert_held_read(
			&place->task->signal->exec_update_lock);
	for_each_binding(binding, target) {
		struct pmusamp_place own = *place;
		int err;

		if (place->task &&
		    pmusamp_channel_reaches(binding->tap.channel, place->task))
			continue;
		if (!pmusamp_binding_is_due(binding))
			own.flags &= ~PMUSAMP_LOAD_START_ON_EXEC;
		err = pmusamp_tap_open(&binding->tap, &own, reason);
		if (err)
			return err;
	}
	if (!context_rotates(target->context))
		return 0;
	return pmusamp_tap_open(&target->timer.tap, place, reason);
}

static struct target *open_target(struct pmusamp_context *context,
				  const struct pmusamp_place *place,
				  struct pmusamp_reason *reason)
{
	struct target *target;
	int err;

	err = context->brake ?
		      pmusamp_brake_check(context->brake, place, reason) :
		      0;
	if (err)
		return ERR_PTR(err);
	target = alloc_target(context, place, reason);
	if (IS_ERR(target))
		return target;

	err = open_taps(target, place, reason);
	if (!err && place->task)
		err = pmusamp_quota_check_thread(place->task, reason);
	if (!err)
		return target;
	close_target(target);
	synchronize_rcu();
	kfree(target);
	return ERR_PTR(err);
}

static void add_target(struct pmusamp_context *context, struct target *target,
		       const struct pmusamp_place *place)
{
	list_add_tail(&target->link, &context->targets);
	context->nr_targets++;
	if (!place->task)
		cpumask_set_cpu(place->cpu, context->loaded_cpus);
	pmusamp_counters_note_load(context);
	pmusamp_queue_unflag(&context->queue, PMUSAMP_MESSAGE_END);

	context_debug(context, "loaded %s %d with flags %#x",
		      place->task ? "thread" : "CPU",
		      place->task ? task_pid_nr(place->task) : place->cpu,
		      place->flags);
	pmusamp_rotation_enter(target, 0);
	pmusamp_state_admit(context, target);
}

/* What the first target needs, and the others share. unprepare() must follow. */
static int prepare(struct pmusamp_context *context,
		   const struct pmusamp_place *place,
		   struct pmusamp_reason *reason)
{
	struct brake *brake;
	int err;

	err = pmusamp_plan_check(context, reason);
	if (!err)
		err = pmusamp_counters_open(context, reason);
	if (!err)
		err = pmusamp_plan_check_fit(context, place, reason);
	if (!err && context_rotates(context))
		err = pmusamp_rotation_open(&context->rotation, place->task,
					    reason);
	if (!err && place->task)
		err = pmusamp_ending_watch(context, reason);
	if (err || !(context->flags & PMUSAMP_CREATE_LOSSLESS))
		return err;

	brake = pmusamp_brake_create(reason);
	if (IS_ERR(brake))
		return PTR_ERR(brake);
	context->brake = brake;
	return 0;
}

static void unprepare(struct pmusamp_context *context)
{
	if (context->brake) {
		pmusamp_brake_add_totals(context->brake, &context->waited);
		pmusamp_brake_release(context->brake);
		context->brake = NULL;
	}
	pmusamp_ending_unwatch(context);
	pmusamp_rotation_forget(&context->rotation);
	pmusamp_counters_close(context);
}

static int load(struct pmusamp_context *context,
		const struct pmusamp_place *place,
		struct pmusamp_reason *reason)
{
	const bool first = !context->nr_targets;
	struct target *target;
	int err;

	/* A CPU that has been offline can be loaded again. */
	if (!place->task && cpumask_test_cpu(place->cpu, context->loaded_cpus))
		pmusamp_ending_check(context);
	err = check_place(context, place, reason);
	if (err)
		return err;

	err = first ? prepare(context, place, reason) : 0;
	target = err ? ERR_PTR(err) : open_target(context, place, reason);
	if (!IS_ERR(target))
		add_target(context, target, place);
	else if (first)
		unprepare(context);
	return PTR_ERR_OR_ZERO(target);
}

int pmusamp_call_load(struct pmusamp_context *context, void *call,
		      struct pmusamp_reason *reason)
{
	const struct pmusamp_load *request = call;
	struct proof proof;
	int err;

	lockdep_assert_held(&context->lock);
	err = pmusamp_check_reserved(request->reserved, "struct pmusamp_load",
				     reason);
	if (err)
		return err;
	if (!next_counter(context, 0))
		return pmusamp_refuse(
			reason, NO_COUNTER,
			"the context has no counter to load; write one first");

	err = pmusamp_proof_get(&proof, request->proof_fd,
				rights_needed(context), reason);
	if (err)
		return err;
	proof.place.flags = request->call.flags;
	err = load(context, &proof.place, reason);
	pmusamp_proof_put(&proof);
	return err;
}

void pmusamp_targets_drop(struct pmusamp_context *context)
{
	struct target *target, *next;

	lockdep_assert_held(&context->lock);
	list_for_each_entry(target, &context->targets, link) {
		close_target(target);
		cond_resched();
	}
	/* Handlers and probes that found a tap have finished after this. */
	synchronize_rcu();
	list_for_each_entry_safe(target, next, &context->targets, link)
		kfree(target);

	INIT_LIST_HEAD(&context->targets);
	context->nr_targets = 0;
	context->nr_ended = 0;
	cpumask_clear(context->loaded_cpus);
	unprepare(context);
}
