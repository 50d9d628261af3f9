/* SPDX-License-Identifier: GPL-2.0 */
/* The one place that knows how kernel versions differ. */
#ifndef PMUSAMP_BASE_COMPAT_H
#define PMUSAMP_BASE_COMPAT_H

#include <linux/mm.h>
#include <linux/task_work.h>
#include <linux/uprobes.h>
#include <linux/version.h>

#ifndef CONFIG_PERF_EVENTS
#error "pmusamp needs a kernel with CONFIG_PERF_EVENTS"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "pmusamp needs Linux 6.1 or later"
#endif

static inline void compat_vm_flags_set(struct vm_area_struct *vma,
				       vm_flags_t flags)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
}

/* Threads of a process that never run in user mode. */
#ifdef PF_USER_WORKER
#define COMPAT_PF_WORKERS (PF_IO_WORKER | PF_USER_WORKER)
#else
#define COMPAT_PF_WORKERS PF_IO_WORKER
#endif

/* Kbuild looks for the export, which some distributions add. */
#ifdef HAVE_TASK_WORK_ADD
#define COMPAT_HAS_TASK_WORK true
#else
#define COMPAT_HAS_TASK_WORK false
#endif

static inline int compat_task_work_add(struct task_struct *task,
				       struct callback_head *work)
{
	return COMPAT_HAS_TASK_WORK ? task_work_add(task, work, TWA_RESUME) :
				      -EOPNOTSUPP;
}

/*
 * Up to 6.12, perf updates an event's count before it hands over the records of
 * a PEBS drain. That is how batches tell where a drain begins.
 */
#define COMPAT_DRAIN_COUNTS_FIRST \
	(LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0))

/* A consumer, with all that any kernel needs to unregister it. */
struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *uprobe;
};

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#define COMPAT_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *cookie
#else
#define COMPAT_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)

#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, struct mm_struct *mm

static inline int compat_uprobe_register(struct compat_uprobe *hook)
{
	hook->uprobe =
		uprobe_register(hook->inode, hook->offset, 0, &hook->consumer);
	return PTR_ERR_OR_ZERO(hook->uprobe);
}

/* Its callbacks have finished when this returns. */
static inline void compat_uprobe_unregister(struct compat_uprobe *hook)
{
	uprobe_unregister_nosync(hook->uprobe, &hook->consumer);
	uprobe_unregister_sync();
}

#else

#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm)                            \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx occasion, \
		struct mm_struct *mm

static inline int compat_uprobe_register(struct compat_uprobe *hook)
{
	return uprobe_register(hook->inode, hook->offset, &hook->consumer);
}

static inline void compat_uprobe_unregister(struct compat_uprobe *hook)
{
	uprobe_unregister(hook->inode, hook->offset, &hook->consumer);
}

#endif

#endif /* PMUSAMP_BASE_COMPAT_H */
