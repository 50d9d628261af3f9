// SPDX-License-Identifier: GPL-2.0
/*
 * Test compiles, for detect.sh; no part of the module. Distributions backport, so
 * a version number would say little.
 *
 * HAVE_NAME is 1 if with_name() compiles, and 0 if only without_name() does. If
 * neither does, the build stops. Each stands alone, and its signature on one line.
 */
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/user.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

/* Linux 6.1, with CONFIG_PERF_EVENTS. There is no doing without. */
static void with_sample_flags(struct perf_sample_data *data)
{
	data->sample_flags = 0;
}

/* Which options bring this field has changed more than once. */
static void with_user_locked_vm(struct user_struct *user)
{
	(void)&user->locked_vm;
}

static void without_user_locked_vm(struct user_struct *user)
{
	(void)&user->uid;
}

/* 6.3 */
static void with_vm_flags_set(struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_DONTDUMP);
}

static void without_vm_flags_set(struct vm_area_struct *vma)
{
	vma->vm_flags |= VM_DONTDUMP;
}

/* 6.12 */
static void with_uprobe_handle(struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(uprobe_register(NULL, 0, 0, consumer),
				 consumer);
	uprobe_unregister_sync();
}

static void without_uprobe_handle(struct uprobe_consumer *consumer)
{
	uprobe_register(NULL, 0, consumer);
	uprobe_unregister(NULL, 0, consumer);
}

/* 6.12 */
static void with_short_uprobe_filter(struct uprobe_consumer *consumer)
{
	consumer->filter(consumer, current->mm);
}

static void without_short_uprobe_filter(struct uprobe_consumer *consumer)
{
	consumer->filter(consumer, UPROBE_FILTER_MMAP, current->mm);
}

/* 6.13 */
static void with_uprobe_cookie(struct uprobe_consumer *consumer, __u64 *cookie)
{
	consumer->handler(consumer, NULL, cookie);
}

static void without_uprobe_cookie(struct uprobe_consumer *consumer)
{
	consumer->handler(consumer, NULL);
}

/* The rest came between 6.12 and 7.3. */

static void with_hrtimer_setup(struct hrtimer *timer)
{
	hrtimer_setup(timer, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

static void without_hrtimer_setup(struct hrtimer *timer)
{
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	timer->function = NULL;
}

static void with_system_dfl_wq(struct work_struct *work)
{
	queue_work(system_dfl_wq, work);
}

static void without_system_dfl_wq(struct work_struct *work)
{
	queue_work(system_unbound_wq, work);
}

static void with_exit_group_dead(void)
{
	void (*probe)(void *data, struct task_struct *task, bool group_dead);

	check_trace_callback_type_sched_process_exit(probe);
}

static void without_exit_group_dead(void)
{
	void (*probe)(void *data, struct task_struct *task);

	check_trace_callback_type_sched_process_exit(probe);
}

static void with_u64_clone_flags(void)
{
	void (*probe)(void *data, struct task_struct *task, u64 flags);

	check_trace_callback_type_task_newtask(probe);
}

static void without_u64_clone_flags(void)
{
	void (*probe)(void *data, struct task_struct *task, ulong flags);

	check_trace_callback_type_task_newtask(probe);
}

static void with_cpuid_api_h(void)
{
#if !__has_include("asm/cpuid/api.h")
#error "there is no asm/cpuid/api.h"
#endif
}

static void without_cpuid_api_h(void)
{
#ifdef CONFIG_X86
	cpuid_eax(0);
#endif
}

/* Elsewhere this counts as present, so that nothing stands in for it. */
#ifdef CONFIG_X86
#include <asm/msr.h>

static void with_rdmsrq(u64 value)
{
	rdmsrq(MSR_IA32_DS_AREA, value);
	wrmsrq(MSR_IA32_DS_AREA, value);
}

static void without_rdmsrq(u64 value)
{
	rdmsrl(MSR_IA32_DS_AREA, value);
	wrmsrl(MSR_IA32_DS_AREA, value);
}
#endif

/* Shows that the compiler came this far, and that its errors are understood. */
static void must_fail(void)
{
	no_kernel_has_this();
}
