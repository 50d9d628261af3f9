// SPDX-License-Identifier: MIT
#include <linux/perf_event.h>

#include "sampler.h"

/*
 * Default periods. At a few billion events a second, these give some 30,000
 * samples a second in batches and a quarter of that with an interrupt each.
 */
#define BATCH_PERIOD 100000
#define INTERRUPT_PERIOD 400000
#define LOAD_PERIOD 10000
#define CLOCK_PERIOD 250000 /* nanoseconds */
#define SOFTWARE_PERIOD 1

#define P4_FORMAT "pebs_p4"

struct candidate {
	enum way way;
	const char *format;
	const char *event;
};

/* What to try when no event is named, best first. */
static const struct candidate candidates[] = {
	{ WAY_LOADS, P4_FORMAT, "replay_event:L1_LD_MISS" },
	{ WAY_LOADS, "pebs", "mem-loads" },
	{ WAY_LOADS, "pebs", "MEM_UOPS_RETIRED:ALL_LOADS" },
	{ WAY_LOADS, "pebs", "MEM_INST_RETIRED:ALL_LOADS" },
	{ WAY_LOADS, "pebs", "MEM_LOAD_RETIRED:L1D_MISS" }, /* Core 2 */

	/* NetBurst cannot tag every instruction; memory accesses come nearest. */
	{ WAY_PRECISE, P4_FORMAT, "front_end_event:NBOGUS" },
	{ WAY_PRECISE, "pebs", "INST_RETIRED:PREC_DIST" },
	{ WAY_PRECISE, "pebs", "instructions" },

	{ WAY_INTERRUPT, "default", "instructions" },
	{ WAY_CLOCK, "default", "cpu-clock" },
};

struct request {
	const struct pmusamp_profile_options *options;
	pid_t pid;
	const char *pebs_format;
};

bool sampler_is_clock(const struct sampler *sampler)
{
	const struct pmusamp_counter *counter = sampler->counters;

	return counter->type == PERF_TYPE_SOFTWARE &&
	       (counter->config == PERF_COUNT_SW_CPU_CLOCK ||
		counter->config == PERF_COUNT_SW_TASK_CLOCK);
}

int sampler_counter_of(const struct sampler *sampler,
		       const struct core_type *type)
{
	for (unsigned int i = 0; i < sampler->nr_counters; i++) {
		const struct pmusamp_counter *counter = &sampler->counters[i];
		const bool generic = counter->type == PERF_TYPE_HARDWARE ||
				     counter->type == PERF_TYPE_HW_CACHE;

		if (!(counter->flags & PMUSAMP_COUNTER_ONE_CORE_TYPE) ||
		    type->pmu ==
			    (generic ? counter->config >> PERF_PMU_TYPE_SHIFT :
				       counter->type))
			return i;
	}
	return -1;
}

static int encode(struct sampler *sampler, const char *event)
{
	const int nr = pmusamp_encode_event(event, PMUSAMP_COUNTER_USER,
					    sampler->counters,
					    PMUSAMP_MAX_CORE_TYPES);

	if (nr < 0)
		return nr;
	sampler->event = event;
	sampler->nr_counters = nr;
	return 0;
}

static uint64_t period_for(const struct sampler *sampler,
			   const struct pmusamp_profile_options *options)
{
	/* A period that was meant for instructions is no length of time. */
	if (options->period && sampler->way != WAY_CLOCK)
		return options->period;
	if (sampler_is_clock(sampler))
		return CLOCK_PERIOD;
	if (sampler->counters->type == PERF_TYPE_SOFTWARE)
		return SOFTWARE_PERIOD;
	if (sampler->way == WAY_LOADS)
		return LOAD_PERIOD;
	return sampler->way == WAY_PRECISE ? BATCH_PERIOD : INTERRUPT_PERIOD;
}

static int create(struct sampler *sampler,
		  const struct pmusamp_profile_options *options)
{
	const struct pmusamp_fields_arg memory = {
		.fields = PMUSAMP_FIELD_DATA_ADDRESS |
			  PMUSAMP_FIELD_DATA_SOURCE | PMUSAMP_FIELD_LATENCY,
	};
	struct pmusamp_options create = {
		.format = sampler->format,
		.seed = options->seed,
	};

	if (sampler->way == WAY_LOADS && !strcmp(sampler->format, "pebs")) {
		create.arg = &memory;
		create.arg_size = sizeof(memory);
	}
	if (options->batching == PMUSAMP_BATCH_ON)
		create.flags = PMUSAMP_CREATE_MUST_BATCH;
	else if (options->batching == PMUSAMP_BATCH_OFF)
		create.flags = PMUSAMP_CREATE_NO_BATCH;
	return pmusamp_create(&sampler->context, &create);
}

static int load(struct sampler *sampler, pid_t pid, uint64_t period)
{
	int err;

	for (unsigned int i = 0; i < sampler->nr_counters; i++) {
		struct pmusamp_counter *counter = &sampler->counters[i];

		counter->period = period;
		/* Taking every event leaves nothing to draw. */
		if (period == 1)
			counter->jitter = 0;
		if (sampler->way == WAY_INTERRUPT)
			counter->precise = 0;
	}
	err = pmusamp_write_counters(sampler->context, sampler->counters,
				     sampler->nr_counters);
	if (err)
		return err;
	return pmusamp_load_thread(sampler->context, pid,
				   PMUSAMP_LOAD_INHERIT |
					   PMUSAMP_LOAD_START_ON_EXEC);
}

static int inspect(struct sampler *sampler)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < sampler->nr_counters; i++)
		err = pmusamp_inspect_counter(sampler->context, i,
					      &sampler->inspect[i]);
	return err;
}

/* Only a load shows whether samples come in batches, as the period supposed. */
static int slow_down_if_unbatched(struct sampler *sampler, pid_t pid)
{
	int err = inspect(sampler);

	for (unsigned int i = 0; !err && i < sampler->nr_counters; i++)
		if (sampler->inspect[i].out_method != PMUSAMP_METHOD_BATCH)
			return pmusamp_unload(sampler->context) ?:
				       load(sampler, pid, INTERRUPT_PERIOD);
	return err;
}

static int attempt(struct sampler *sampler, const struct request *request,
		   const struct candidate *candidate)
{
	const struct pmusamp_profile_options *options = request->options;
	int err;

	sampler->way = candidate->way;
	sampler->format = candidate->format;
	/* The module first: it knows best why a whole format is of no use. */
	err = create(sampler, options);
	if (!err)
		err = encode(sampler, candidate->event);
	if (!err)
		err = load(sampler, request->pid, period_for(sampler, options));
	if (!err && !options->period && sampler->way == WAY_PRECISE)
		err = slow_down_if_unbatched(sampler, request->pid);
	if (err)
		sampler_close(sampler);
	return err;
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

static bool allows_fallback(const struct pmusamp_profile_options *options)
{
	return !(options->flags & PMUSAMP_PROFILE_STRICT) &&
	       options->batching != PMUSAMP_BATCH_ON;
}

static enum way best_way(const struct pmusamp_profile_options *options)
{
	return options->flags & PMUSAMP_PROFILE_MEMORY ? WAY_LOADS :
							 WAY_PRECISE;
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
static bool wants_interrupts(const struct sampler *sampler)
{
	return !sampler->counters->precise &&
	       (sampler->counters->type == PERF_TYPE_SOFTWARE ||
		strstr(sampler->event, "precise=0"));
}

static int open_named(struct sampler *sampler, const struct request *request)
{
	const struct pmusamp_profile_options *options = request->options;
	const struct candidate precise = { best_way(options),
					   request->pebs_format,
					   options->event };
	const struct candidate plain = { WAY_INTERRUPT, "default",
					 options->event };
	int err;

	err = encode(sampler, options->event);
	if (err)
		return err;
	if (wants_interrupts(sampler) && precise.way != WAY_LOADS)
		return attempt(sampler, request, &plain);

	err = check_precise(sampler) ?: attempt(sampler, request, &precise);
	if (!err || !another_may_work() || !allows_fallback(options))
		return err;
	note_refusal(sampler, precise.way);
	return attempt(sampler, request, &plain);
}

static bool suits(const struct candidate *candidate,
		  const struct request *request, enum way way)
{
	return candidate->way == way &&
	       (way > WAY_PRECISE ||
		!strcmp(candidate->format, request->pebs_format));
}

/* Whether a core type lacks the candidate, and the next one may serve all. */
static bool is_partial(struct sampler *sampler,
		       const struct candidate *candidate)
{
	return candidate->way == WAY_PRECISE && sampler->nr_core_types &&
	       !encode(sampler, candidate->event) &&
	       sampler->nr_counters < sampler->nr_core_types;
}

static int open_way(struct sampler *sampler, const struct request *request,
		    enum way way)
{
	const struct pmusamp_reason *reason = &sampler->why_not[way];

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		const struct candidate *candidate = &candidates[i];
		int err;

		if (!suits(candidate, request, way) ||
		    is_partial(sampler, candidate))
			continue;
		err = attempt(sampler, request, candidate);
		if (!err || !another_may_work())
			return err;
		note_refusal(sampler, way);
	}
	return pmusamp_refuse(reason->code, reason->error, "%s", reason->text);
}

int sampler_open(struct sampler *sampler,
		 const struct pmusamp_profile_options *options, pid_t pid)
{
	const struct request request = {
		.options = options,
		.pid = pid,
		.pebs_format = machine_is_netburst() ? P4_FORMAT : "pebs",
	};

	sampler->nr_core_types = machine_core_types(sampler->core_types);
	if (options->event)
		return open_named(sampler, &request);

	for (enum way way = best_way(options);; way++) {
		const int err = open_way(sampler, &request, way);

		if (!err || way == WAY_CLOCK || !another_may_work() ||
		    !allows_fallback(options))
			return err;
	}
}

int sampler_stop(struct sampler *sampler)
{
	struct pmusamp_status status;
	int err;

	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		sampler->counts[i].index = i;
	err = pmusamp_unload(sampler->context);
	if (!err)
		err = pmusamp_read_counters(sampler->context, sampler->counts,
					    sampler->nr_counters);
	if (!err)
		err = pmusamp_get_status(sampler->context, &status);
	if (err)
		return err;
	sampler->tally = status.out_tally;
	return inspect(sampler);
}

void sampler_close(struct sampler *sampler)
{
	pmusamp_close(sampler->context);
	sampler->context = NULL;
}
