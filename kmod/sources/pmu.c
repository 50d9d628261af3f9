// SPDX-License-Identifier: GPL-2.0
/* What this machine's PMU can do. */
#include "base/reason.h"
#include "sources/internal.h"
#include "sources/x86/x86.h"

static bool has_pmu __ro_after_init;
static bool had_precision __ro_after_init;

void pmusamp_ignore_overflow(struct perf_event *event,
			     struct perf_sample_data *data,
			     struct pt_regs *regs)
{
}

static struct perf_event *open_disabled(struct perf_event_attr attr,
					const struct pmusamp_place *place)
{
	attr.disabled = 1;
	return perf_event_create_kernel_counter(&attr, place->cpu, place->task,
						pmusamp_ignore_overflow, NULL);
}

int pmusamp_try_event(struct perf_event_attr attr,
		      const struct pmusamp_place *place)
{
	struct perf_event *event = open_disabled(attr, place);

	if (IS_ERR(event))
		return PTR_ERR(event);
	perf_event_release_kernel(event);
	return 0;
}

bool pmusamp_has_pmu(void)
{
	return has_pmu;
}

static struct perf_event_attr instructions(unsigned int precise)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(struct perf_event_attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = precise ? PMUSAMP_SAFE_PERIOD : 0,
		.precise_ip = precise,
		.exclude_kernel = 1,
	};
}

static int try_instructions(unsigned int precise)
{
	const struct pmusamp_place self = { current, -1 };

	return pmusamp_try_event(instructions(precise), &self);
}

/* Other errors, such as a busy PMU, may pass. */
static bool is_denial(int err)
{
	return err == -ENOENT || err == -ENODEV || err == -EOPNOTSUPP ||
	       err == -EINVAL;
}

/*
 * perf allocates its PEBS buffers for the machine's first hardware event. If that
 * fails, it denies having PEBS until the last such event has gone.
 */
int pmusamp_check_pebs_buffers(const struct pmusamp_channel *channel,
			       const struct pmusamp_place *place,
			       struct pmusamp_reason *reason)
{
	const struct pmusamp_place self = { current, -1 };
	const char *const what = "perf's PEBS buffers";
	struct perf_event *holder;
	int retry, probe;

	if (!had_precision || !channel->attr.precise_ip)
		return 0;

	/* While this is open, the buffers neither come nor go. */
	holder = open_disabled(instructions(0), &self);
	if (PTR_ERR_OR_ZERO(holder) == -ENOMEM)
		return pmusamp_refuse_memory(reason, what);
	if (IS_ERR(holder))
		return 0;
	retry = pmusamp_try_event(channel->attr, place);
	probe = try_instructions(1);
	perf_event_release_kernel(holder);

	if (is_denial(probe))
		return pmusamp_refuse(
			reason, NO_MEMORY,
			"perf had no memory for its PEBS buffers; free some, and close all hardware events, the NMI watchdog's too, so that it tries again");
	/* perf misses a data source only after it has granted the precision. */
	if (!retry || retry == -ENODATA || retry == -ENOMEM || probe == -ENOMEM)
		return pmusamp_refuse_memory(reason, what);
	return 0;
}

int __init pmusamp_sources_init(void)
{
	int err;

	has_pmu = !is_denial(try_instructions(0));
	err = has_pmu ? try_instructions(1) : -ENODEV;
	had_precision = !err;
	return pmusamp_x86_init(!is_denial(err));
}

void pmusamp_sources_exit(void)
{
	pmusamp_facility_exit(&pmusamp_births);
	pmusamp_x86_exit();
}

int pmusamp_check_precision(enum pmusamp_precision precision,
			    struct pmusamp_reason *reason)
{
	if (precision == PMUSAMP_PRECISION_ANY)
		return 0;
	return pmusamp_x86_check(precision, reason);
}

int pmusamp_describe_precision(enum pmusamp_precision precision, char *page,
			       int at)
{
	if (precision == PMUSAMP_PRECISION_ANY)
		return 0;
	return pmusamp_x86_describe(precision, page, at);
}
