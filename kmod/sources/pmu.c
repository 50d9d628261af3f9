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

static bool perf_offers_instructions(unsigned int precise)
{
	const struct pmusamp_place self = { current, -1 };
	const int err = pmusamp_try_event(instructions(precise), &self);

	/* Other errors, such as a busy PMU, may pass. */
	return err != -ENOENT && err != -ENODEV && err != -EOPNOTSUPP &&
	       err != -EINVAL;
}

/*
 * perf allocates its PEBS buffers for the machine's first hardware event. If that
 * fails, it denies having PEBS until the last such event has gone.
 */
static bool lacked_pebs_buffers(const struct pmusamp_channel *channel,
				const struct pmusamp_place *place)
{
	const struct pmusamp_place self = { current, -1 };
	/* While this is open, the buffers neither come nor go. */
	struct perf_event *holder = open_disabled(instructions(0), &self);
	bool lacked;
	int err;

	if (IS_ERR(holder))
		return PTR_ERR(holder) == -ENOMEM;
	err = pmusamp_try_event(channel->attr, place);
	lacked = !err || err == -ENOMEM || !perf_offers_instructions(1);
	perf_event_release_kernel(holder);
	return lacked;
}

int pmusamp_check_pebs_buffers(const struct pmusamp_channel *channel,
			       const struct pmusamp_place *place,
			       struct pmusamp_reason *reason)
{
	if (!had_precision || !channel->attr.precise_ip ||
	    !lacked_pebs_buffers(channel, place))
		return 0;
	return pmusamp_refuse(
		reason, NO_MEMORY,
		"perf had no memory for its PEBS buffers; free some, and close all hardware events, the NMI watchdog's too, so that it tries again");
}

int __init pmusamp_sources_init(void)
{
	has_pmu = perf_offers_instructions(0);
	had_precision = has_pmu && perf_offers_instructions(1);
	return pmusamp_x86_init(had_precision);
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
