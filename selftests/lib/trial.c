// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "loop.h"
#include "model.h"
#include "trial.h"

#define AMPLE_RING_BYTES (2U << 20)

/* From this format on, a record names all of its counters. */
#define FORMAT_WITHOUT_COLLISIONS 3

bool trial_records_collide(void)
{
	FILE *const file = fopen("/sys/kernel/pmusamp/formats/pebs", "r");
	unsigned int format;

	client_need(file &&
		    fscanf(file, "%*s %*s %*s record=fmt%u", &format) == 1);
	fclose(file);
	return format < FORMAT_WITHOUT_COLLISIONS;
}

void trial_set_fast_paths(bool on)
{
	FILE *const file =
		fopen("/sys/module/pmusamp/parameters/fast_paths", "w");

	client_need(file && fputs(on ? "Y" : "N", file) >= 0 && !fclose(file));
}

void trial_open(struct trial *trial, struct trial_plan plan)
{
	const struct pmusamp_fields_arg arg = { .fields = plan.fields };
	const struct pmusamp_options options = {
		.format = "pebs",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.seed = plan.seed,
		.flags = plan.path == TRIAL_UNBATCHED ?
				 PMUSAMP_CREATE_NO_BATCH :
				 0,
		.ring_bytes = plan.ring_bytes ?: AMPLE_RING_BYTES,
	};
	struct pmusamp_counter counters[PMUSAMP_MAX_CORE_TYPES];
	const int nr = pmusamp_encode_event(plan.event ?: "instructions",
					    PMUSAMP_COUNTER_USER, counters,
					    PMUSAMP_MAX_CORE_TYPES);

	client_need(nr > 0);
	for (int i = 0; i < nr; i++) {
		counters[i].period = plan.period;
		counters[i].jitter = plan.jitter;
		counters[i].precise = plan.precise;
	}
	trial_set_fast_paths(plan.path != TRIAL_HOOK);
	*trial = (struct trial){
		.nr_counters = nr,
		.records_before = model_read(MODEL_RECORDS),
	};
	client_need(!pmusamp_create(&trial->context, &options));
	client_need(!pmusamp_write_counters(trial->context, counters, nr));
}

static int keep_sample(const struct pmusamp_record *record, void *data)
{
	struct trial *const trial = data;
	void *const copy = malloc(record->size);

	/* The array is full whenever its length is a power of two. */
	if (!(trial->nr & (trial->nr - 1)))
		trial->samples = reallocarray(trial->samples, 2 * trial->nr + 1,
					      sizeof(void *));
	client_need(record->type == PMUSAMP_RECORD_SAMPLE);
	client_need(copy && trial->samples);
	trial->samples[trial->nr++] = memcpy(copy, record, record->size);
	return 0;
}

void trial_collect(struct trial *trial)
{
	trial->recorded = model_read(MODEL_RECORDS) - trial->records_before;
	trial->tally = client_status(trial->context).out_tally;
	client_need(pmusamp_drain(trial->context, keep_sample, trial) >= 0);
}

void trial_run(struct trial *trial, struct trial_plan plan,
	       unsigned int periods)
{
	trial_open(trial, plan);
	client_start_self(trial->context);
	loop_run(0, periods * plan.period);
	client_need(!pmusamp_stop(trial->context));
	trial_collect(trial);
}

void trial_close(struct trial *trial)
{
	pmusamp_close(trial->context);
	for (size_t i = 0; i < trial->nr; i++)
		free((void *)trial->samples[i]);
	free(trial->samples);
	*trial = (struct trial){};
}

struct pmusamp_inspect trial_inspect(const struct trial *trial)
{
	struct pmusamp_inspect inspect;

	client_need(!pmusamp_inspect_counter(trial->context, 0, &inspect));
	return inspect;
}

uint64_t trial_count(const struct trial *trial)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < trial->nr_counters; i++) {
		struct pmusamp_count count = { .index = i };

		client_need(!pmusamp_read_counters(trial->context, &count, 1));
		sum += count.out_value;
	}
	return sum;
}

uint64_t trial_sum_of_periods(const struct trial *trial)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < trial->nr; i++)
		sum += trial->samples[i]->period;
	return sum;
}

void strides_add(struct strides *strides, uint64_t position, uint64_t period)
{
	const uint64_t last = strides->last;

	strides->last = position;
	if (!last)
		return;
	strides->nr++;
	if (position <= last || (position - last) % period)
		strides->wrong++;
	else
		strides->skipped += (position - last) / period - 1;
}

struct strides trial_strides(const struct trial *trial)
{
	struct strides strides = {};

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];

		if (loop_of(sample) >= 0)
			strides_add(&strides, loop_position_of(sample),
				    sample->period);
	}
	return strides;
}
