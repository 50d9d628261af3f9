// SPDX-License-Identifier: GPL-2.0
/* What this machine's PMU can do. */
#include "sources/internal.h"
#include "sources/x86/x86.h"

static bool has_pmu __ro_after_init;

void pmusamp_ignore_overflow(struct perf_event *event,
			     struct perf_sample_data *data,
			     struct pt_regs *regs)
{
}

int pmusamp_try_event(struct perf_event_attr attr,
		      const struct pmusamp_place *place)
{
	struct perf_event *event;

	attr.disabled = 1;
	event = perf_event_create_kernel_counter(&attr, place->cpu, place->task,
						 pmusamp_ignore_overflow, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	perf_event_release_kernel(event);
	return 0;
}

bool pmusamp_has_pmu(void)
{
	return has_pmu;
}

static bool __init perf_offers_instructions(unsigned int precise)
{
	const struct pmusamp_place self = { current, -1 };
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = precise ? PMUSAMP_SAFE_PERIOD : 0,
		.precise_ip = precise,
		.exclude_kernel = 1,
	};
	const int err = pmusamp_try_event(attr, &self);

	/* Other errors, such as a busy PMU, may pass. */
	return err != -ENOENT && err != -ENODEV && err != -EOPNOTSUPP &&
	       err != -EINVAL;
}

int __init pmusamp_sources_init(void)
{
	has_pmu = perf_offers_instructions(0);
	return pmusamp_x86_init(has_pmu && perf_offers_instructions(1));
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
