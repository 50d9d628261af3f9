// SPDX-License-Identifier: GPL-2.0
/*
 * The calls of a function in user space, through uprobes.
 *
 * perf's "uprobe" PMU cannot be inherited: every child would read the file's name
 * from the memory of the thread that forks, and need that thread to be
 * privileged. So a tap is a dummy event, which perf schedules, times and hands
 * down, and our own consumer counts into whichever of them is running.
 *
 * As with perf, only the address spaces of targets get the breakpoint.
 */
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/reason.h"
#include "sources/internal.h"

/**
 * struct probed_function - what the taps of a channel share
 * @channel: the channel
 * @hook: counts the calls
 * @hooked: whether @hook has been registered
 * @everywhere: whether the targets are CPUs, and so all processes
 * @cpu_events: the event of each CPU that is a target
 */
struct probed_function {
	const struct pmusamp_channel *channel;
	struct compat_uprobe hook;
	bool hooked;
	bool everywhere;
	struct perf_event __rcu *cpu_events[];
};

/* Plants the breakpoint in @mm or, if that is NULL, in every address space. */
struct planter {
	struct compat_uprobe hook;
	const struct mm_struct *mm;
};

/* Who is watched. These are under RCU. */

static bool is_of_channel(struct perf_event *event, const void *channel)
{
	return event_channel(event) == channel;
}

static bool watches_through(struct task_struct *thread,
			    const struct probed_function *function)
{
	return READ_ONCE(thread->mm) == current->mm &&
	       task_find_event(thread, is_of_channel, function->channel);
}

static bool shares_mm_with_target(const struct probed_function *function)
{
	struct task_struct *process, *thread;

	if (watches_through(current, function))
		return true;
	/* Spares the search to every exec on the machine. */
	if (atomic_read(&current->mm->mm_users) == 1)
		return false;
	for_each_thread(current, thread)
		if (watches_through(thread, function))
			return true;
	/* The child of a vfork() runs in its parent's memory. */
	if (atomic_read(&current->mm->mm_users) <=
	    atomic_read(&current->signal->live))
		return false;
	for_each_process_thread(process, thread)
		if (watches_through(thread, function))
			return true;
	return false;
}

static bool needs_breakpoint_here(const struct probed_function *function)
{
	bool needs;

	rcu_read_lock();
	needs = READ_ONCE(function->everywhere) ||
		shares_mm_with_target(function);
	rcu_read_unlock();
	return needs;
}

/*
 * uprobes asks about another's memory when a consumer comes or goes. At first we
 * have no target. Later it may be a child that cannot be found yet, so the
 * breakpoint stays, and goes at its next hit if it is not needed.
 */
static bool filter_mm(COMPAT_UPROBE_FILTER_ARGS(consumer, mm))
{
	const struct probed_function *function =
		container_of(consumer, struct probed_function, hook.consumer);

	if (mm != current->mm)
		return READ_ONCE(function->hooked);
	return needs_breakpoint_here(function);
}

/* Counting. These run in the thread that made the call. */

static bool is_counting(struct perf_event *event, const void *channel)
{
	return is_of_channel(event, channel) && event_runs_here(event);
}

/* Under RCU, with interrupts off. */
static struct perf_event *find_counting(const struct probed_function *function)
{
	struct perf_event *event =
		rcu_dereference(function->cpu_events[smp_processor_id()]);

	if (event)
		return event_runs_here(event) ? event : NULL;
	return task_find_event(current, is_counting, function->channel);
}

static void uprobe_arm(struct perf_event *event, u64 period)
{
	event_set_next_period(event, period);
	event_notes(event)->calls_left = period;
}

/* Interrupts are off. */
static void count_call(struct perf_event *event, struct pt_regs *regs)
{
	const u64 period = event_next_period(event);
	struct perf_sample_data data;

	event_add_count(event, 1);
	if (!event_channel(event)->counter.period ||
	    --event_notes(event)->calls_left)
		return;
	uprobe_arm(event, pmusamp_event_draw(event));
	perf_sample_data_init(&data, 0, period);
	pmusamp_tally_add(event_channel(event)->tally, interrupts, 1);
	pmusamp_emit(event, &data, regs, period, 0);
}

static int handle_call(COMPAT_UPROBE_HANDLER_ARGS(consumer, regs))
{
	const struct probed_function *function =
		container_of(consumer, struct probed_function, hook.consumer);
	struct perf_event *event;
	unsigned long flags;

	rcu_read_lock();
	local_irq_save(flags);
	event = find_counting(function);
	if (event)
		count_call(event, regs);
	local_irq_restore(flags);
	rcu_read_unlock();

	/* A child that is no target has a copy of its parent's breakpoint. */
	if (event || needs_breakpoint_here(function))
		return 0;
	return UPROBE_HANDLER_REMOVE;
}

/* The rest is for process context. */

/* What perf asks for: a breakpoint within an instruction would corrupt a program. */
static int check_right(const struct pmusamp_counter *counter,
		       struct pmusamp_reason *reason)
{
	if (capable(CAP_SYS_ADMIN))
		return 0;
	return pmusamp_refuse(
		reason, NO_PERMISSION,
		"counter %u is a probe, and Linux keeps uprobes for CAP_SYS_ADMIN; run as root",
		counter->index);
}

static int refuse_hook(const struct probed_function *function, int err,
		       struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &function->channel->counter;

	if (err == -ENOMEM)
		return pmusamp_refuse_memory(reason, "a probe");
	return pmusamp_refuse(
		reason, UNSUPPORTED_EVENT,
		"counter %u probes offset %#llx of %pd, which uprobes refuses (error %d): %s",
		counter->index, counter->config2,
		function->channel->probed.dentry, -err,
		err == -EIO ?
			"the file has no page cache; copy it to another file system" :
			"it cannot step over that instruction; probe another function");
}

static int add_hook(const struct probed_function *function,
		    struct compat_uprobe *hook, struct pmusamp_reason *reason)
{
	int err;

	hook->inode = d_real_inode(function->channel->probed.dentry);
	hook->offset = function->channel->counter.config2;
	err = compat_uprobe_register(hook);
	return err ? refuse_hook(function, err, reason) : 0;
}

static int get_path(const struct pmusamp_counter *counter, struct path *path,
		    struct pmusamp_reason *reason)
{
	struct file *file =
		counter->config1 <= INT_MAX ? fget(counter->config1) : NULL;
	int err = 0;

	if (!file || !d_is_reg(file->f_path.dentry)) {
		err = pmusamp_refuse(
			reason, BAD_VALUE,
			"counter %u probes descriptor %llu, which is %s; pass a program or library in config1",
			counter->index, counter->config1,
			file ? "no regular file" : "not open");
	} else if (counter->config2 >= i_size_read(file_inode(file))) {
		err = pmusamp_refuse(
			reason, BAD_VALUE,
			"counter %u probes offset %#llx, past the end of %pD; pass the function's offset in the file, not its address",
			counter->index, counter->config2, file);
	} else {
		*path = file->f_path;
		path_get(path);
	}
	if (file)
		fput(file);
	return err;
}

int pmusamp_uprobe_init(struct pmusamp_channel *channel,
			struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;

	if (!COMPAT_HAS_UPROBES)
		return pmusamp_refuse(
			reason, KERNEL_LACKS,
			"counter %u is a probe, and this kernel has no CONFIG_UPROBES; use one built with CONFIG_UPROBE_EVENTS",
			counter->index);
	if (!(counter->flags & PMUSAMP_COUNTER_USER))
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u is a probe, which is hit in user mode alone; set PMUSAMP_COUNTER_USER",
			counter->index);
	/* A thread would wait with one of uprobes' few slots, and could stall the reader. */
	if (counter->period &&
	    (channel->create_flags & PMUSAMP_CREATE_LOSSLESS))
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u is a probe, within which a thread cannot wait for a reader; use larger rings without lossless mode",
			counter->index);
	return get_path(counter, &channel->probed, reason);
}

static void free_function(struct probed_function *function)
{
	if (function->hooked)
		compat_uprobe_unregister(&function->hook);
	kfree(function);
}

static int uprobe_open(struct pmusamp_channel *channel,
		       struct pmusamp_reason *reason)
{
	struct probed_function *function;
	int err;

	err = check_right(&channel->counter, reason);
	if (err)
		return err;
	function = kzalloc(struct_size(function, cpu_events, nr_cpu_ids),
			   GFP_KERNEL_ACCOUNT);
	if (!function)
		return pmusamp_refuse_memory(reason, "a probe");
	function->channel = channel;
	function->hook.consumer.handler = handle_call;
	function->hook.consumer.filter = filter_mm;

	err = add_hook(function, &function->hook, reason);
	if (err) {
		free_function(function);
		return err;
	}
	WRITE_ONCE(function->hooked, true);

	channel->function = function;
	channel->attr.config = PERF_COUNT_SW_DUMMY;
	channel->attr.config1 = 0;
	channel->attr.config2 = 0;
	channel->attr.sample_period = 0;
	return 0;
}

static void uprobe_close(struct pmusamp_channel *channel)
{
	free_function(channel->function);
	channel->function = NULL;
}

static bool filter_planted(COMPAT_UPROBE_FILTER_ARGS(consumer, mm))
{
	const struct planter *planter =
		container_of(consumer, struct planter, hook.consumer);

	return !planter->mm || mm == planter->mm;
}

static int ignore_call(COMPAT_UPROBE_HANDLER_ARGS(consumer, regs))
{
	return 0;
}

/*
 * uprobe_apply() is not exported. A second consumer plants the breakpoint as it
 * comes, and the first keeps it there when the second goes.
 */
static int plant(const struct probed_function *function,
		 const struct mm_struct *mm, struct pmusamp_reason *reason)
{
	struct planter planter = {
		.hook.consumer.handler = ignore_call,
		.hook.consumer.filter = filter_planted,
		.mm = mm,
	};
	const int err = add_hook(function, &planter.hook, reason);

	if (!err)
		compat_uprobe_unregister(&planter.hook);
	return err;
}

static bool is_of_earlier_tap(struct perf_event *event, const void *key)
{
	const struct pmusamp_tap *tap = key;

	return is_of_channel(event, tap->channel) && event_tap(event) != tap &&
	       !event_is_stillborn(event);
}

/* Planting waits for a grace period, so do it once for all threads of a process. */
static bool has_watched_sibling(struct task_struct *task,
				const struct pmusamp_tap *tap)
{
	struct task_struct *thread;
	bool found = false;

	rcu_read_lock();
	for_each_thread(task, thread) {
		found = READ_ONCE(thread->mm) &&
			task_find_event(thread, is_of_earlier_tap, tap);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

static int attach_thread(struct pmusamp_tap *tap, struct task_struct *task,
			 struct pmusamp_reason *reason)
{
	struct mm_struct *mm;
	int err;

	if (has_watched_sibling(task, tap))
		return 0;
	mm = get_task_mm(task);
	if (!mm)
		return 0;
	err = plant(tap->channel->function, mm, reason);
	mmput(mm);
	return err;
}

static int attach_cpu(struct pmusamp_tap *tap, struct pmusamp_reason *reason)
{
	struct probed_function *function = tap->channel->function;

	rcu_assign_pointer(function->cpu_events[tap->cpu], tap->event);
	if (function->everywhere)
		return 0;
	/* If this fails, so does the first load, and the channel is closed. */
	WRITE_ONCE(function->everywhere, true);
	return plant(function, NULL, reason);
}

static int uprobe_attach(struct pmusamp_tap *tap,
			 const struct pmusamp_place *place,
			 struct pmusamp_reason *reason)
{
	/* The context may have changed hands since its first load. */
	const int err = check_right(&tap->channel->counter, reason);

	if (err)
		return err;
	return place->task ? attach_thread(tap, place->task, reason) :
			     attach_cpu(tap, reason);
}

/* perf frees the event after a grace period. */
static void uprobe_detach(struct pmusamp_tap *tap)
{
	if (tap->cpu >= 0)
		RCU_INIT_POINTER(tap->channel->function->cpu_events[tap->cpu],
				 NULL);
}

/* A dummy event never overflows. */
const struct pmusamp_source pmusamp_uprobe_source = {
	.open = uprobe_open,
	.close = uprobe_close,
	.attach = uprobe_attach,
	.detach = uprobe_detach,
	.arm = uprobe_arm,
};
