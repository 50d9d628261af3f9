// SPDX-License-Identifier: GPL-2.0
/*
 * A sample's handler cannot sleep, or even add task work. It claims a waiter, an
 * irq_work adds the waiter's task work, and that waits in the thread.
 *
 * Task work cannot be cancelled from a module. So each waiter holds the brake and
 * the module, and the brake outlives its context if need be.
 */
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/llist.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "base/compat.h"
#include "base/reason.h"
#include "context/brake.h"

/* The reader moves its tail without a system call, so waiters have to look. */
#define LONGEST_NAP (HZ / 20)

struct waiter {
	struct llist_node link;
	struct callback_head work;
	struct task_struct *task;
	struct brake *brake;
	struct pmusamp_ring *ring;
};

/**
 * struct brake - for the targets of one load
 * @kref: of the context, and of each claimed waiter
 * @reader: the process that empties the rings
 * @reader_cred: its credentials at the load
 * @may_hold_any: it had CAP_KILL
 * @released: the rings may be gone; RCU guards a look at them
 * @release: wakes the waiters for that
 * @waits: see struct pmusamp_status
 * @wait_time: likewise
 * @claimed: a bit for each of @waiters
 * @waiters: made beforehand
 */
struct brake {
	struct kref kref;
	struct pid *reader;
	const struct cred *reader_cred;
	bool may_hold_any;
	bool released;
	wait_queue_head_t release;
	atomic64_t waits;
	atomic64_t wait_time;
	DECLARE_BITMAP(claimed, PMUSAMP_MAX_WAITERS);
	struct waiter waiters[PMUSAMP_MAX_WAITERS];
};

/* One for each CPU, so that it runs before the thread does again. */
static DEFINE_PER_CPU(struct irq_work, adder);
static DEFINE_PER_CPU(struct llist_head, new_waiters);
static bool was_used;

struct brake *pmusamp_brake_create(struct pmusamp_reason *reason)
{
	struct brake *brake;

	if (!COMPAT_HAS_TASK_WORK)
		return ERR_PTR(pmusamp_refuse(
			reason, KERNEL_LACKS,
			"lossless mode needs task_work_add(), which this kernel does not export; use Debian's kernel, or larger rings"));
	brake = kvzalloc(sizeof(*brake), GFP_KERNEL_ACCOUNT);
	if (!brake)
		return ERR_PTR(pmusamp_refuse_memory(reason, "lossless mode"));

	kref_init(&brake->kref);
	init_waitqueue_head(&brake->release);
	brake->reader = get_pid(task_tgid(current));
	brake->reader_cred = get_current_cred();
	brake->may_hold_any = ns_capable_noaudit(&init_user_ns, CAP_KILL);
	WRITE_ONCE(was_used, true);
	return brake;
}

/* Any context but NMI. */
static void free_brake(struct kref *kref)
{
	struct brake *brake = container_of(kref, struct brake, kref);

	put_pid(brake->reader);
	put_cred(brake->reader_cred);
	kvfree(brake);
}

/* As for a signal, but CAP_KILL counts only in the initial namespace. Any context. */
static bool may_hold(const struct brake *brake, const struct cred *target)
{
	const struct cred *reader = brake->reader_cred;

	return brake->may_hold_any || uid_eq(reader->euid, target->suid) ||
	       uid_eq(reader->euid, target->uid) ||
	       uid_eq(reader->uid, target->suid) ||
	       uid_eq(reader->uid, target->uid);
}

int pmusamp_brake_check(const struct brake *brake,
			const struct pmusamp_place *place,
			struct pmusamp_reason *reason)
{
	struct task_struct *task = place->task;
	struct pid *pid;
	int err;

	if (!task)
		return pmusamp_refuse(
			reason, COMBINATION,
			"CPU %d cannot wait for a reader; load threads, or use larger rings without lossless mode",
			place->cpu);
	if (same_thread_group(task, current) ||
	    task_tgid(task) == brake->reader)
		return pmusamp_refuse(
			reason, COMBINATION,
			"thread %d belongs to the reader, which would wait for itself; read from another process, or do without lossless mode",
			task_pid_vnr(task));

	pid = get_task_pid(task, PIDTYPE_PID);
	err = kill_pid(pid, 0, 0);
	put_pid(pid);
	rcu_read_lock();
	if (!err && !may_hold(brake, __task_cred(task)))
		err = -EPERM;
	rcu_read_unlock();
	/* A thread that is gone gets its reason from its taps. */
	if (!err || err == -ESRCH)
		return 0;
	return pmusamp_refuse(
		reason, NO_PERMISSION,
		"lossless mode holds thread %d up, and the caller may not signal it; run as its user or as root, or do without lossless mode",
		task_pid_vnr(task));
}

void pmusamp_brake_add_totals(const struct brake *brake,
			      struct brake_totals *totals)
{
	totals->waits += atomic64_read(&brake->waits);
	totals->time += atomic64_read(&brake->wait_time);
}

void pmusamp_brake_release(struct brake *brake)
{
	WRITE_ONCE(brake->released, true);
	wake_up_all(&brake->release);
	synchronize_rcu();
	kref_put(&brake->kref, free_brake);
}

/* Any context but NMI. After this, the module can go at any time. */
static void put_waiter(struct waiter *waiter)
{
	struct brake *brake = waiter->brake;

	put_task_struct(waiter->task);
	clear_bit_unlock(waiter - brake->waiters, brake->claimed);
	kref_put(&brake->kref, free_brake);
	module_put(THIS_MODULE);
}

/* A descendant of the target may have changed its user. */
static bool may_hold_current(const struct brake *brake)
{
	return task_tgid(current) != brake->reader &&
	       !(current->flags & PF_EXITING) &&
	       may_hold(brake, current_cred());
}

static bool must_wait(const struct waiter *waiter)
{
	const struct brake *brake = waiter->brake;
	const struct task_struct *reader;
	bool must;

	rcu_read_lock();
	/* The target may share the descriptor, so its closing is no sign. */
	reader = pid_task(brake->reader, PIDTYPE_TGID);
	must = reader && atomic_read(&reader->signal->live) &&
	       !READ_ONCE(brake->released) &&
	       pmusamp_ring_is_over_half(waiter->ring);
	rcu_read_unlock();
	return must && !fatal_signal_pending(current);
}

static void wait_for_room(const struct waiter *waiter)
{
	struct brake *brake = waiter->brake;
	DEFINE_WAIT(wait);

	atomic64_inc(&brake->waits);
	for (long nap = 1;; nap = min_t(long, 2 * nap, LONGEST_NAP)) {
		const u64 start = ktime_get_ns();

		prepare_to_wait(&brake->release, &wait,
				TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE);
		if (!must_wait(waiter))
			break;
		schedule_timeout(nap);
		atomic64_add(ktime_get_ns() - start, &brake->wait_time);
	}
	finish_wait(&brake->release, &wait);
}

/* In the sampled thread, on its way to user mode or out of existence. */
static void hold_thread(struct callback_head *work)
{
	struct waiter *waiter = container_of(work, struct waiter, work);

	if (may_hold_current(waiter->brake) && must_wait(waiter))
		wait_for_room(waiter);
	put_waiter(waiter);
}

/* Hard interrupt context. */
static void add_task_works(struct irq_work *work)
{
	struct waiter *waiter, *next;

	llist_for_each_entry_safe(
		waiter, next, llist_del_all(this_cpu_ptr(&new_waiters)), link) {
		init_task_work(&waiter->work, hold_thread);
		if (compat_task_work_add(waiter->task, &waiter->work))
			put_waiter(waiter);
	}
}

void pmusamp_brake_apply(struct brake *brake, struct pmusamp_ring *ring)
{
	struct waiter *waiter;
	unsigned int index;

	do {
		index = find_first_zero_bit(brake->claimed,
					    PMUSAMP_MAX_WAITERS);
		/* The thread runs on, and what it loses is counted. */
		if (index == PMUSAMP_MAX_WAITERS)
			return;
	} while (test_and_set_bit_lock(index, brake->claimed));

	waiter = &brake->waiters[index];
	waiter->task = get_task_struct(current);
	waiter->brake = brake;
	waiter->ring = ring;
	kref_get(&brake->kref);
	__module_get(THIS_MODULE);

	llist_add(&waiter->link, this_cpu_ptr(&new_waiters));
	irq_work_queue(this_cpu_ptr(&adder));
}

/* The loader does not relocate a pointer in a per-CPU initialiser. */
void __init pmusamp_brake_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(per_cpu_ptr(&adder, cpu), add_task_works);
}

void pmusamp_brake_exit(void)
{
	int cpu;

	if (!was_used)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&adder, cpu));
	/* A thread may still be on its way out of put_waiter(). */
	synchronize_rcu_tasks();
}
