// SPDX-License-Identifier: MIT
/* A sampler's context, once sampler.c has chosen what to try. */
#include <linux/perf_event.h>

#include "event.h"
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

bool sampler_is_clock(const struct sampler *sampler)
{
	return event_is_clock(sampler->counters);
}

int sampler_counter_of(const struct sampler *sampler,
		       const struct core_type *type)
{
	for (unsigned int i = 0; i < sampler->nr_counters; i++) {
		const struct pmusamp_counter *counter = &sampler->counters[i];

		if (!(counter->flags & PMUSAMP_COUNTER_ONE_CORE_TYPE) ||
		    type->pmu == event_core_pmu(counter))
			return i;
	}
	return -1;
}

uint64_t sampler_cpu_time(const struct sampler *sampler)
{
	uint64_t time = 0;

	/* Each is enabled all the while, whichever core type it runs on. */
	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		time = MAX(time, sampler->counts[i].out_time_enabled);
	return time;
}

int sampler_encode(struct sampler *sampler, const char *event,
		   unsigned int modes)
{
	int nr;

	/* Finding it again would read all the symbols again. */
	if (sampler->holds_probe)
		return 0;
	nr = event_encode(event, modes, &sampler->program, sampler->counters,
			  ARRAY_SIZE(sampler->counters));
	if (nr < 0)
		return nr;
	sampler->holds_probe = event_is_probe(sampler->counters);
	sampler->event = event;
	sampler->nr_counters = nr;
	return 0;
}

static bool counts_cycles(const struct sampler *sampler)
{
	const struct pmusamp_counter *counter = sampler->counters;
	const uint64_t event = counter->config & PERF_HW_EVENT_MASK;

	return counter->type == PERF_TYPE_HARDWARE &&
	       (event == PERF_COUNT_HW_CPU_CYCLES ||
		event == PERF_COUNT_HW_REF_CPU_CYCLES);
}

/* The module keeps a period's mean, so the event's rate has to be known. */
static int period_for_frequency(const struct sampler *sampler,
				uint64_t frequency, uint64_t *period)
{
	uint64_t rate = 0;

	if (sampler_is_clock(sampler))
		rate = NS_PER_SECOND;
	else if (counts_cycles(sampler))
		rate = machine_cycles_per_second();
	*period = MAX(rate / frequency, 1);
	if (rate)
		return 0;
	return pmusamp_refuse(
		PMUSAMP_REASON_BAD_PERIOD, ERANGE,
		"how often \"%.100s\" occurs is not known beforehand, so it cannot be sampled at a frequency; give a period, or sample cpu-clock",
		sampler->event);
}

static bool may_batch(const struct sampler *sampler,
		      const struct sampler_request *request)
{
	return sampler->way == WAY_PRECISE && !request->stacks.fields &&
	       request->options.batching != PMUSAMP_BATCH_OFF &&
	       !(request->create_flags & PMUSAMP_CREATE_LOSSLESS);
}

static uint64_t period_for(const struct sampler *sampler,
			   const struct sampler_request *request)
{
	/* A period that was meant for instructions is no length of time. */
	if (request->options.period && sampler->way != WAY_CLOCK)
		return request->options.period;
	if (sampler_is_clock(sampler))
		return CLOCK_PERIOD;
	if (sampler->counters->type == PERF_TYPE_SOFTWARE)
		return SOFTWARE_PERIOD;
	if (sampler->way == WAY_LOADS)
		return LOAD_PERIOD;
	return may_batch(sampler, request) ? BATCH_PERIOD : INTERRUPT_PERIOD;
}

static int create(struct sampler *sampler,
		  const struct sampler_request *request)
{
	const struct pmusamp_histogram_arg histogram = {
		.stack_depth = request->stacks.stack_depth,
	};
	struct pmusamp_fields_arg fields = request->stacks;
	struct pmusamp_options create = {
		.format = sampler->format,
		.seed = request->options.seed,
		.flags = request->create_flags,
		.ring_bytes = request->ring_bytes,
	};

	if (sampler->way == WAY_LOADS && !strcmp(sampler->format, PEBS_FORMAT))
		fields.fields |= PMUSAMP_FIELD_DATA_ADDRESS |
				 PMUSAMP_FIELD_DATA_SOURCE |
				 PMUSAMP_FIELD_LATENCY;
	if (!strcmp(sampler->format, HISTOGRAM_FORMAT)) {
		create.arg = &histogram;
		create.arg_size = sizeof(histogram);
	} else if (fields.fields) {
		create.arg = &fields;
		create.arg_size = sizeof(fields);
	}
	if (request->options.batching == PMUSAMP_BATCH_ON)
		create.flags |= PMUSAMP_CREATE_MUST_BATCH;
	else if (request->options.batching == PMUSAMP_BATCH_OFF)
		create.flags |= PMUSAMP_CREATE_NO_BATCH;
	return pmusamp_create(&sampler->context, &create);
}

int sampler_load(struct sampler *sampler, const struct sampler_request *request)
{
	if (request->cpu >= 0)
		return pmusamp_load_cpu(sampler->context, request->cpu);
	return pmusamp_load_thread(sampler->context, request->tid,
				   request->load_flags);
}

static int load(struct sampler *sampler, const struct sampler_request *request,
		uint64_t period)
{
	for (unsigned int i = 0; i < sampler->nr_counters; i++) {
		struct pmusamp_counter *counter = &sampler->counters[i];

		counter->period = period;
		/* Taking every event leaves nothing to draw. */
		counter->jitter = period == 1 ? 0 : request->jitter;
		if (sampler->way > WAY_PRECISE)
			counter->precise = 0;
		else if (!counter->precise && !is_pebs_format(sampler->format))
			counter->precise = machine_precision();
	}
	return pmusamp_write_counters(sampler->context, sampler->counters, sampler->nr_counters) ?:
		       sampler_load(sampler, request);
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
static int slow_down_if_unbatched(struct sampler *sampler,
				  const struct sampler_request *request)
{
	int err = inspect(sampler);

	for (unsigned int i = 0; !err && i < sampler->nr_counters; i++)
		if (sampler->inspect[i].out_method != PMUSAMP_METHOD_BATCH)
			return pmusamp_unload(sampler->context) ?:
				       load(sampler, request, INTERRUPT_PERIOD);
	return err;
}

static int load_first(struct sampler *sampler,
		      const struct sampler_request *request)
{
	uint64_t period;
	int err;

	if (request->frequency)
		return period_for_frequency(sampler, request->frequency, &period) ?:
			       load(sampler, request, period);
	err = load(sampler, request, period_for(sampler, request));
	if (!err && !request->options.period && may_batch(sampler, request))
		err = slow_down_if_unbatched(sampler, request);
	return err;
}

int sampler_attempt(struct sampler *sampler,
		    const struct sampler_request *request,
		    const struct candidate *candidate)
{
	int err;

	sampler->way = candidate->way;
	sampler->format = request->format ?: candidate->format;
	/* The module first: it knows best why a whole format is of no use. */
	err = create(sampler, request);
	if (!err)
		err = sampler_encode(sampler, candidate->event, request->modes);
	if (!err)
		err = load_first(sampler, request);
	if (err)
		sampler_close(sampler);
	return err;
}

int sampler_read(struct sampler *sampler)
{
	struct pmusamp_status status;
	int err;

	for (unsigned int i = 0; i < sampler->nr_counters; i++)
		sampler->counts[i].index = i;
	err = pmusamp_read_counters(sampler->context, sampler->counts,
				    sampler->nr_counters);
	if (!err)
		err = pmusamp_get_status(sampler->context, &status);
	if (err)
		return err;
	sampler->tally = status.out_tally;
	sampler->seed = status.out_seed;
	return inspect(sampler);
}

int sampler_stop(struct sampler *sampler)
{
	const int err = pmusamp_unload(sampler->context) ?:
							   sampler_read(sampler);

	/* A tree that is still running takes a few more, which the profile does not miss. */
	sampler->tally.taken -= sampler->tally.lost_stopped;
	sampler->tally.lost_stopped = 0;
	return err;
}

void sampler_close(struct sampler *sampler)
{
	pmusamp_close(sampler->context);
	sampler->context = NULL;
	if (sampler->holds_probe)
		event_release(sampler->counters, sampler->nr_counters);
	sampler->holds_probe = false;
}
