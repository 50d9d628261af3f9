/* SPDX-License-Identifier: GPL-2.0 */
/* The one place that knows how kernel versions differ. */
#ifndef PMUSAMP_BASE_COMPAT_H
#define PMUSAMP_BASE_COMPAT_H

#include <linux/mm.h>
#include <linux/task_work.h>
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

/* Kbuild looks for the export, which some distributions add. */
#ifdef HAVE_TASK_WORK_ADD
#define COMPAT_HAS_TASK_WORK true
#define compat_task_work_add(task, work) task_work_add(task, work, TWA_RESUME)
#else
#define COMPAT_HAS_TASK_WORK false
#define compat_task_work_add(task, work) (-EOPNOTSUPP)
#endif

/*
 * Up to 6.12, perf updates an event's count before it hands over the records of
 * a PEBS drain. That is how batches tell where a drain begins.
 */
#define COMPAT_DRAIN_COUNTS_FIRST \
	(LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0))

#endif /* PMUSAMP_BASE_COMPAT_H */
