// SPDX-License-Identifier: GPL-2.0
/*
 * Noticing that all targets have gone. perf does not tell a kernel counter, and no
 * tracepoint comes after it has detached an exiting thread's events. So a worker
 * looks: soon after any exit or exec, then ever less often. CPUs can be loaded
 * again when they return, so they send no message, and are looked at when asked.
 */

#include "base/facility.h"
#include "base/probe.h"
#include "context/context.h"

#define LONGEST_PAUSE HZ

static void look(struct work_struct *work);

static DEFINE_MUTEX(watched_lock);
static LIST_HEAD(watched);
static DECLARE_DELAYED_WORK(looker, look);
static atomic_t pause_jiffies; /* 0 while a prompt look is due */

static bool has_ended(struct target *target)
{
	bool any = false, all = true;
	struct binding *binding;

	for_each_binding(binding, target) {
		/* It is of another core type, or the thread has inherited it. */
		if (!binding->tap.event)
			continue;
		if (pmusamp_tap_has_ended(&binding->tap))
			any = true;
		else
			all = false;
	}
	/* A CPU can go and come back in the middle of its load. */
	return target->cpu >= 0 ? any : all;
}

void pmusamp_ending_check(struct pmusamp_context *context)
{
	struct target *target;

	lockdep_assert_held(&context->lock);
	WRITE_ONCE(context->look_is_due, false);
	if (context->nr_ended == context->nr_targets)
		return;

	list_for_each_entry(target, &context->targets, link) {
		cond_resched();
		if (target->ended || !has_ended(target))
			continue;
		target->ended = true;
		context->nr_ended++;
		/* Taps that came after the CPU's return would count twice after a new load. */
		if (target->cpu >= 0)
			pmusamp_target_disable(target);
	}
	if (context->nr_ended < context->nr_targets ||
	    !cpumask_empty(context->loaded_cpus))
		return;

	context_debug(context, "every target has ended");
	pmusamp_store_flush(&context->store);
	pmusamp_queue_flag(&context->queue, PMUSAMP_MESSAGE_END);
}

static void look(struct work_struct *work)
{
	const int pause =
		clamp(2 * atomic_read(&pause_jiffies), 1, LONGEST_PAUSE);
	struct pmusamp_context *context;
	bool busy = false;

	/* An exit from here on brings the next look forward. */
	atomic_xchg(&pause_jiffies, pause);

	mutex_lock(&watched_lock);
	list_for_each_entry(context, &watched, watch_link) {
		if (!mutex_trylock(&context->lock)) {
			WRITE_ONCE(context->look_is_due, true);
			busy = true;
			continue;
		}
		pmusamp_ending_check(context);
		mutex_unlock(&context->lock);
	}
	if (!list_empty(&watched))
		queue_delayed_work(system_dfl_wq, &looker, busy ? 1 : pause);
	mutex_unlock(&watched_lock);
}

/* Preemption may be off. */
static void look_soon(void)
{
	if (atomic_read(&pause_jiffies) && atomic_xchg(&pause_jiffies, 0))
		mod_delayed_work(system_dfl_wq, &looker, 1);
}

static void probe_exit(void *data, COMPAT_EXIT_ARGS(task))
{
	check_trace_callback_type_sched_process_exit(probe_exit);
	look_soon();
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *binprm)
{
	check_trace_callback_type_sched_process_exec(probe_exec);
	look_soon();
}

static struct pmusamp_probe probes[] = {
	{ "sched_process_exit", probe_exit },
	{ "sched_process_exec", probe_exec },
	{},
};

static int watch_exits(struct pmusamp_reason *reason)
{
	/* Without them, the end is noticed up to LONGEST_PAUSE late. */
	if (!COMPAT_HAS_TRACEPOINTS)
		return 0;
	return pmusamp_probes_attach(probes, reason);
}

static void ignore_exits(void)
{
	pmusamp_probes_detach(probes);
}

static DEFINE_PMUSAMP_FACILITY(exits, watch_exits, ignore_exits);

int pmusamp_ending_watch(struct pmusamp_context *context,
			 struct pmusamp_reason *reason)
{
	const int err = pmusamp_facility_get(&exits, reason);

	lockdep_assert_held(&context->lock);
	if (err)
		return err;
	mutex_lock(&watched_lock);
	list_add(&context->watch_link, &watched);
	mutex_unlock(&watched_lock);

	/* The thread may be past its exit tracepoint already. */
	atomic_set(&pause_jiffies, 0);
	mod_delayed_work(system_dfl_wq, &looker, 1);
	return 0;
}

void pmusamp_ending_unwatch(struct pmusamp_context *context)
{
	bool was_watched;

	lockdep_assert_held(&context->lock);
	mutex_lock(&watched_lock);
	was_watched = !list_empty(&context->watch_link);
	list_del_init(&context->watch_link);
	mutex_unlock(&watched_lock);
	if (was_watched)
		pmusamp_facility_put(&exits);
}

void pmusamp_ending_exit(void)
{
	pmusamp_facility_exit(&exits);
	cancel_delayed_work_sync(&looker);
}
