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

#include "base/reason.h"
#include "sources/x86/pebs.h"

#if COMPAT_HAS_FTRACE

#define RECORD_FUNCTION "perf_event_output"
#define COLLISION_FUNCTION "perf_log_lost_samples"

/*
 * perf_event_output(event, data, regs). An unbatched counter's record comes here
 * too, if the drain of a batch gets to it before its interrupt does.
 */
static void catch_record(unsigned long ip, unsigned long parent_ip,
			 struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct pt_regs *call = ftrace_get_regs(fregs);
	struct perf_event *event = (void *)regs_get_kernel_argument(call, 0);

	if (event_is_ours(event))
		event_channel(event)->source->overflow(
			event, (void *)regs_get_kernel_argument(call, 1),
			(void *)regs_get_kernel_argument(call, 2));
}

/* perf_log_lost_samples(event, lost): records that named two PEBS counters. */
static void catch_collisions(unsigned long ip, unsigned long parent_ip,
			     struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct pt_regs *call = ftrace_get_regs(fregs);
	struct perf_event *event = (void *)regs_get_kernel_argument(call, 0);

	if (!event_is_ours(event))
		return;
	pmusamp_tally_add(event_channel(event)->tally, lost_collided,
			  regs_get_kernel_argument(call, 1));
	/*
	 * Without hardware reload, perf sets a counter afresh only for a record that
	 * it keeps. This one would take no sample until its thread next ran.
	 */
	if (event_channel(event)->source != &pmusamp_batch_source &&
	    event_runs_here(event))
		event_reload(event);
}

/* Without PERMANENT, kernel.ftrace_enabled=0 would stop them silently. */
static struct ftrace_ops record_hook = {
	.func = catch_record,
	.flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT,
};

static struct ftrace_ops collision_hook = {
	.func = catch_collisions,
	.flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT,
};

static bool catches_collisions __ro_after_init;
static const char *untraceable __ro_after_init;

static int watch_collisions(struct pmusamp_reason *reason)
{
	const int err = register_ftrace_function(&collision_hook);

	if (!err || err == -EBUSY)
		return err;
	if (err == -ENOMEM)
		return pmusamp_refuse_memory(reason, "the hook of collisions");
	return pmusamp_refuse(
		reason, KERNEL_LACKS,
		"ftrace refuses to hook %s() (error %d), so records could be lost unnoticed; sample without precision",
		COLLISION_FUNCTION, -err);
}

static void ignore_collisions(void)
{
	unregister_ftrace_function(&collision_hook);
}

static DEFINE_PMUSAMP_FACILITY(collisions, watch_collisions, ignore_collisions);

int pmusamp_collisions_get(struct pmusamp_channel *channel,
			   struct pmusamp_reason *reason)
{
	int err;

	if (!catches_collisions)
		return 0;
	err = pmusamp_facility_get(&collisions, reason);
	channel->sees_collisions = !err;
	/* ftrace is turned off, and an unbatched counter must still work. */
	return err == -EBUSY ? 0 : err;
}

void pmusamp_collisions_put(struct pmusamp_channel *channel)
{
	if (channel->sees_collisions)
		pmusamp_facility_put(&collisions);
}

/* Looking a name up takes tens of milliseconds, so it is done only once. */
static bool __init aim(struct ftrace_ops *hook, const char *function)
{
	char name[32];

	/* ftrace edits the name as it parses it. */
	strscpy(name, function, sizeof(name));
	return !ftrace_set_filter(hook, name, strlen(name), 1);
}

void __init pmusamp_hook_init(void)
{
	if (!aim(&record_hook, RECORD_FUNCTION))
		untraceable = RECORD_FUNCTION;
	if (pmusamp_pebs_record_format < PEBS_FORMAT_MEMORY ||
	    pmusamp_pebs_record_format >= PEBS_FORMAT_TSC)
		return;

	catches_collisions = aim(&collision_hook, COLLISION_FUNCTION);
	if (!catches_collisions)
		untraceable = COLLISION_FUNCTION;
}

void pmusamp_hook_exit(void)
{
	pmusamp_facility_exit(&collisions);
	ftrace_free_filter(&collision_hook);
	ftrace_free_filter(&record_hook);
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

int pmusamp_hook_start(struct pmusamp_reason *reason)
{
	const int err = register_ftrace_function(&record_hook);

	if (!err)
		return 0;
	if (err == -ENOMEM)
		return pmusamp_refuse_memory(reason, "the hook of batches");
	return pmusamp_refuse(
		reason, NO_BATCH,
		"ftrace refuses to hook %s() (error %d), so batches would lose records; set kernel.ftrace_enabled=1",
		RECORD_FUNCTION, -err);
}

void pmusamp_hook_stop(void)
{
	unregister_ftrace_function(&record_hook);
}

#else /* COMPAT_HAS_FTRACE */

int pmusamp_collisions_get(struct pmusamp_channel *channel,
			   struct pmusamp_reason *reason)
{
	return 0;
}

void pmusamp_collisions_put(struct pmusamp_channel *channel)
{
}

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

#endif /* COMPAT_HAS_FTRACE */
