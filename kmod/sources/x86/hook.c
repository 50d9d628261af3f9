// SPDX-License-Identifier: GPL-2.0
/*
 * perf drains the PEBS buffer whenever it reads, stops or moves an event, and
 * passes the records to perf_event_output(). Those of a kernel counter would
 * vanish there, uncounted, so ftrace shows them to us first.
 *
 * The callbacks see every perf event of the machine, in any context. For ours,
 * interrupts are off.
 */
#include <linux/ftrace.h>

#include "sources/x86/pebs.h"

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_REGS

static struct perf_event *batched_event(struct pt_regs *call)
{
	struct perf_event *event = (void *)regs_get_kernel_argument(call, 0);

	if (event_is_ours(event) &&
	    event_channel(event)->source == &pmusamp_batch_source)
		return event;
	return NULL;
}

/* perf_event_output(event, data, regs) */
static void catch_record(unsigned long ip, unsigned long parent_ip,
			 struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct pt_regs *call = ftrace_get_regs(fregs);
	struct perf_event *event = batched_event(call);

	if (event)
		pmusamp_batch_take(event,
				   (void *)regs_get_kernel_argument(call, 1),
				   (void *)regs_get_kernel_argument(call, 2));
}

/* perf_log_lost_samples(event, lost): records that named two PEBS counters. */
static void catch_collisions(unsigned long ip, unsigned long parent_ip,
			     struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct pt_regs *call = ftrace_get_regs(fregs);
	struct perf_event *event = (void *)regs_get_kernel_argument(call, 0);

	if (event_is_ours(event))
		pmusamp_tally_add(event_channel(event)->tally, lost_collided,
				  regs_get_kernel_argument(call, 1));
}

/* Without PERMANENT, kernel.ftrace_enabled=0 would stop them silently. */
#define HOOK_FLAGS (FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT)

static struct hook {
	const char *function;
	struct ftrace_ops ops;
} hooks[] = {
	{ "perf_event_output", { .func = catch_record, .flags = HOOK_FLAGS } },
	{ "perf_log_lost_samples",
	  { .func = catch_collisions, .flags = HOOK_FLAGS } },
};

static unsigned int nr_hooks __ro_after_init;
static const char *untraceable __ro_after_init;

/* Looking a name up takes tens of milliseconds, so it is done only once. */
void __init pmusamp_hook_init(void)
{
	const bool can_collide = pmusamp_pebs_record_format >=
					 PEBS_FORMAT_MEMORY &&
				 pmusamp_pebs_record_format < PEBS_FORMAT_TSC;

	nr_hooks = can_collide ? 2 : 1;
	for (unsigned int i = 0; i < nr_hooks; i++) {
		char name[32];

		/* ftrace edits the name as it parses it. */
		strscpy(name, hooks[i].function, sizeof(name));
		if (ftrace_set_filter(&hooks[i].ops, name, strlen(name), 1))
			untraceable = hooks[i].function;
	}
}

void pmusamp_hook_exit(void)
{
	for (unsigned int i = 0; i < nr_hooks; i++)
		ftrace_free_filter(&hooks[i].ops);
}

int pmusamp_hook_check(struct pmusamp_reason *reason)
{
	if (!untraceable)
		return 0;
	return pmusamp_refuse(
		reason, NO_BATCH,
		"ftrace cannot hook %s(), so batches would lose records; use a kernel that can trace it",
		untraceable);
}

static void unregister_hooks(unsigned int nr)
{
	while (nr--)
		unregister_ftrace_function(&hooks[nr].ops);
}

int pmusamp_hook_start(struct pmusamp_reason *reason)
{
	for (unsigned int i = 0; i < nr_hooks; i++) {
		const int err = register_ftrace_function(&hooks[i].ops);

		if (!err)
			continue;
		unregister_hooks(i);
		return pmusamp_refuse(
			reason, NO_BATCH,
			"ftrace refuses to hook %s() (error %d), so batches would lose records; set kernel.ftrace_enabled=1",
			hooks[i].function, -err);
	}
	return 0;
}

void pmusamp_hook_stop(void)
{
	unregister_hooks(nr_hooks);
}

#else /* CONFIG_DYNAMIC_FTRACE_WITH_REGS */

void __init pmusamp_hook_init(void)
{
}

void pmusamp_hook_exit(void)
{
}

int pmusamp_hook_check(struct pmusamp_reason *reason)
{
	return pmusamp_refuse(
		reason, NO_BATCH,
		"without ftrace, batches would lose records; use a kernel with CONFIG_DYNAMIC_FTRACE_WITH_REGS");
}

int pmusamp_hook_start(struct pmusamp_reason *reason)
{
	return pmusamp_hook_check(reason);
}

void pmusamp_hook_stop(void)
{
}

#endif /* CONFIG_DYNAMIC_FTRACE_WITH_REGS */
