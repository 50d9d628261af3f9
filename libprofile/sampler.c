// SPDX-License-Identifier: MIT
/* Which event and format to try, and when to fall back on the next. */
#include <linux/perf_event.h>

#include "sampler.h"

/* What to try when no event is named, best first. */
static const struct candidate candidates[] = {
	{ WAY_LOADS, P4_FORMAT, "replay_event:L1_LD_MISS" },
	{ WAY_LOADS, PEBS_FORMAT, "mem-loads" },
	{ WAY_LOADS, PEBS_FORMAT, "MEM_UOPS_RETIRED:ALL_LOADS" },
	{ WAY_LOADS, PEBS_FORMAT, "MEM_INST_RETIRED:ALL_LOADS" },
	{ WAY_LOADS, PEBS_FORMAT, "MEM_LOAD_RETIRED:L1D_MISS" }, /* Core 2 */

	/* NetBurst cannot tag every instruction; memory accesses come nearest. */
	{ WAY_PRECISE, P4_FORMAT, "front_end_event:NBOGUS" },
	{ WAY_PRECISE, PEBS_FORMAT, "INST_RETIRED:PREC_DIST" },
	{ WAY_PRECISE, PEBS_FORMAT, "instructions" },

	{ WAY_INTERRUPT, DEFAULT_FORMAT, "instructions" },
	{ WAY_CLOCK, DEFAULT_FORMAT, "cpu-clock" },
};

const char *sampler_way_name(enum way way)
{
	static const char *const names[NR_WAYS] = {
		[WAY_LOADS] = "memory sampling",
		[WAY_PRECISE] = "PEBS",
		[WAY_INTERRUPT] = "counter interrupts",
		[WAY_CLOCK] = "clock",
	};

	return names[way];
}

static const char *pebs_format(void)
{
	return machine_is_netburst() ? P4_FORMAT : PEBS_FORMAT;
}

/* Whether the last refusal was about this machine, and not the request. */
static bool another_may_work(void)
{
	switch (pmusamp_last_reason()->code) {
	case PMUSAMP_REASON_UNKNOWN_FORMAT:
	case PMUSAMP_REASON_NO_PMU:
	case PMUSAMP_REASON_NO_PEBS:
	case PMUSAMP_REASON_PMU_BUSY:
	case PMUSAMP_REASON_HYPER_THREADING:
	case PMUSAMP_REASON_UNKNOWN_EVENT:
	case PMUSAMP_REASON_UNSUPPORTED_EVENT:
	case PMUSAMP_REASON_NOT_PRECISE:
	case PMUSAMP_REASON_KERNEL_LACKS:
		return true;
	default:
		return false;
	}
}

static bool insists_on_pebs(const struct sampler_request *request)
{
	return request->options.batching == PMUSAMP_BATCH_ON ||
	       (request->format && is_pebs_format(request->format));
}

static bool allows_fallback(const struct sampler_request *request)
{
	return !(request->options.flags & PMUSAMP_PROFILE_STRICT) &&
	       !insists_on_pebs(request);
}

static enum way best_way(const struct sampler_request *request)
{
	if (request->options.flags & PMUSAMP_PROFILE_MEMORY)
		return WAY_LOADS;
	if (insists_on_pebs(request))
		return WAY_PRECISE;
	if (request->frequency && !request->options.event)
		return WAY_CLOCK;
	if (request->format && !strcmp(request->format, DEFAULT_FORMAT))
		return WAY_INTERRUPT;
	return WAY_PRECISE;
}

/* Keeps the most telling reason: that a CPU lacks some event says least. */
static void note_refusal(struct sampler *sampler, enum way way)
{
	const struct pmusamp_reason *reason = pmusamp_last_reason();
	struct pmusamp_reason *kept = &sampler->why_not[way];

	if (!kept->code || reason->code != PMUSAMP_REASON_UNKNOWN_EVENT)
		*kept = *reason;
}

/*
 * perf takes any event as precise on most CPUs, and then one that PEBS cannot
 * record gives no samples at all. So only these generic events are made so.
 */
static int check_precise(const struct sampler *sampler)
{
	const struct pmusamp_counter *counter = sampler->counters;
	const uint64_t event = counter->config & PERF_HW_EVENT_MASK;

	if (counter->precise || (counter->type != PERF_TYPE_HARDWARE &&
				 counter->type != PERF_TYPE_HW_CACHE))
		return 0;
	if (counter->type == PERF_TYPE_HARDWARE &&
	    (event == PERF_COUNT_HW_CPU_CYCLES ||
	     event == PERF_COUNT_HW_INSTRUCTIONS ||
	     event == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
	     event == PERF_COUNT_HW_BRANCH_MISSES))
		return 0;
	return pmusamp_refuse(
		PMUSAMP_REASON_NOT_PRECISE, EOPNOTSUPP,
		"many CPUs cannot record \"%.100s\" with PEBS; add :p to try it on this one",
		sampler->event);
}

/* Whether PEBS is no part of what was asked for, so that nothing is given up. */
static bool wants_interrupts(const struct sampler *sampler, enum way best)
{
	return !sampler->counters->precise && best != WAY_LOADS &&
	       (best == WAY_INTERRUPT ||
		sampler->counters->type == PERF_TYPE_SOFTWARE ||
		strstr(sampler->event, "precise=0"));
}

static int open_named(struct sampler *sampler,
		      const struct sampler_request *request)
{
	const struct pmusamp_profile_options *options = &request->options;
	const enum way best = best_way(request);
	const struct candidate precise = { MIN(best, WAY_PRECISE),
					   pebs_format(), options->event };
	const struct candidate plain = { WAY_INTERRUPT, DEFAULT_FORMAT,
					 options->event };
	int err;

	err = sampler_encode(sampler, options->event, request->modes);
	if (err)
		return err;
	if (wants_interrupts(sampler, best))
		return sampler_attempt(sampler, request, &plain);

	err = check_precise(sampler) ?:
		      sampler_attempt(sampler, request, &precise);
	if (!err || !another_may_work() || !allows_fallback(request))
		return err;
	note_refusal(sampler, precise.way);
	return sampler_attempt(sampler, request, &plain);
}

static bool suits(const struct candidate *candidate, enum way way)
{
	return candidate->way == way &&
	       (way > WAY_PRECISE || !strcmp(candidate->format, pebs_format()));
}

/* Whether a core type lacks the candidate, and the next one may serve all. */
static bool is_partial(struct sampler *sampler,
		       const struct candidate *candidate)
{
	return candidate->way == WAY_PRECISE && sampler->nr_core_types &&
	       !sampler_encode(sampler, candidate->event,
			       PMUSAMP_COUNTER_USER) &&
	       sampler->nr_counters < sampler->nr_core_types;
}

static int open_way(struct sampler *sampler,
		    const struct sampler_request *request, enum way way)
{
	const struct pmusamp_reason *reason = &sampler->why_not[way];

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		const struct candidate *candidate = &candidates[i];
		int err;

		if (!suits(candidate, way) || is_partial(sampler, candidate))
			continue;
		err = sampler_attempt(sampler, request, candidate);
		if (!err || !another_may_work())
			return err;
		note_refusal(sampler, way);
	}
	return pmusamp_refuse(reason->code, reason->error, "%s", reason->text);
}

int sampler_open(struct sampler *sampler, const struct sampler_request *request)
{
	*sampler = (struct sampler){};
	sampler->program = (struct program){ .command = request->command };
	if (request->cpu < 0 &&
	    !(request->load_flags & PMUSAMP_LOAD_START_ON_EXEC))
		sampler->program.pid = request->tid;
	sampler->nr_core_types = machine_core_types(sampler->core_types);
	if (request->options.event)
		return open_named(sampler, request);

	for (enum way way = best_way(request);; way++) {
		const int err = open_way(sampler, request, way);

		if (!err || way == WAY_CLOCK || !another_may_work() ||
		    !allows_fallback(request))
			return err;
	}
}
