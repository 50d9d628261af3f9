/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one place that knows how kernels differ. Kbuild finds that out with
 * kmod/compat/, and no other file may use its HAVE_* and EXPORTS_*. Where only a
 * name has changed, the module uses the new one and older kernels get it here.
 */
#ifndef PMUSAMP_BASE_COMPAT_H
#define PMUSAMP_BASE_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched/user.h>
#include <linux/task_work.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>

#include "pmusamp_detected.h"

/* cpuid_eax() once came with asm/processor.h. */
#if HAVE_CPUID_API_H
#include <asm/cpuid/api.h>
#endif

/* What a kernel may lack. The feature that needs it then gives a reason. */
#define COMPAT_HAS_FTRACE \
	(EXPORTS_FTRACE && IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_REGS))
#define COMPAT_HAS_TASK_WORK EXPORTS_TASK_WORK /* by a patch of Debian's */
#define COMPAT_HAS_TRACEPOINTS EXPORTS_TRACEPOINTS
#define COMPAT_HAS_UPROBES EXPORTS_UPROBES

#if !HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#if !HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(
	struct hrtimer *timer,
	enum hrtimer_restart (*function)(struct hrtimer *timer),
	clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#if !HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#if !HAVE_RDMSRQ
#define rdmsrq rdmsrl
#define wrmsrq wrmsrl
#endif

/* Threads of a process that never run in user mode. */
#ifdef PF_USER_WORKER
#define COMPAT_PF_WORKERS (PF_IO_WORKER | PF_USER_WORKER)
#else
#define COMPAT_PF_WORKERS PF_IO_WORKER
#endif

/* The pages that a user has locked, or NULL if the kernel keeps no such total. */
static inline atomic_long_t *compat_locked_vm(struct user_struct *user)
{
#if HAVE_USER_LOCKED_VM
	return &user->locked_vm;
#else
	return NULL;
#endif
}

static inline int compat_task_work_add(struct task_struct *task,
				       struct callback_head *work)
{
	return COMPAT_HAS_TASK_WORK ? task_work_add(task, work, TWA_RESUME) :
				      -EOPNOTSUPP;
}

/* The arguments of the tracepoints sched_process_exit and task_newtask */

#if HAVE_EXIT_GROUP_DEAD
#define COMPAT_EXIT_ARGS(task) struct task_struct *task, bool group_dead
#else
#define COMPAT_EXIT_ARGS(task) struct task_struct *task
#endif

#if HAVE_U64_CLONE_FLAGS
#define COMPAT_NEWTASK_ARGS(task) struct task_struct *task, u64 clone_flags
#else
#define COMPAT_NEWTASK_ARGS(task) struct task_struct *task, ulong clone_flags
#endif

/* uprobes */

#if HAVE_UPROBE_COOKIE
#define COMPAT_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *cookie
#else
#define COMPAT_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#if HAVE_SHORT_UPROBE_FILTER
#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, struct mm_struct *mm
#else
#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm)                            \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx occasion, \
		struct mm_struct *mm
#endif

/* A consumer, with all that any kernel needs to unregister it. */
struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *uprobe;
};

static inline int compat_uprobe_register(struct compat_uprobe *hook)
{
#if !COMPAT_HAS_UPROBES
	return -EOPNOTSUPP;
#elif HAVE_UPROBE_HANDLE
	hook->uprobe =
		uprobe_register(hook->inode, hook->offset, 0, &hook->consumer);
	return PTR_ERR_OR_ZERO(hook->uprobe);
#else
	return uprobe_register(hook->inode, hook->offset, &hook->consumer);
#endif
}

/* Its callbacks have finished when this returns. */
static inline void compat_uprobe_unregister(struct compat_uprobe *hook)
{
#if COMPAT_HAS_UPROBES && HAVE_UPROBE_HANDLE
	uprobe_unregister_nosync(hook->uprobe, &hook->consumer);
	uprobe_unregister_sync();
#elif COMPAT_HAS_UPROBES
	uprobe_unregister(hook->inode, hook->offset, &hook->consumer);
#endif
}

#endif /* PMUSAMP_BASE_COMPAT_H */
