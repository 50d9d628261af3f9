// SPDX-License-Identifier: MIT
/* Counts each sample towards its event, and hands it to the caller. */
#include "reader.h"
#include "totals.h"

struct cpu_batch {
	uint32_t event, cpu;
	struct batch batch;
};

struct reading {
	struct reading_key {
		uint64_t id, tid;
	} key;
	uint64_t value;
};

static int choose_group(struct reader *reader, struct recorded_event *event,
			struct recorded_sample *sample)
{
	const struct cpu_batch key = { .event = event->index,
				       .cpu = sample->cpu };
	struct cpu_batch *ring = index_get(&reader->batches, &key,
					   offsetof(struct cpu_batch, batch),
					   sizeof(key));

	if (!ring)
		return refuse_memory();
	batch_follow(&ring->batch, &event->all, sample->period);
	sample->group = ring->batch.group;
	return 0;
}

static void count(struct recorded_event *event,
		  const struct recorded_sample *sample,
		  const struct fields *fields)
{
	const double period = (double)sample->period;
	const uint64_t nr = sample->samples;

	weight_add_sample(&event->all.weight, sample);
	event->events += sample->period;
	event->all.squared_periods += period * period / (double)nr;
	event->exact += fields->misc & PERF_RECORD_MISC_EXACT_IP ? nr : 0;
	event->with_address += sample->data.image ? nr : 0;
	event->with_level += sample->level != LEVEL_UNKNOWN ? nr : 0;
	event->cycles += period * (double)sample->latency;
	event->with_stack += fields->chain ? nr : 0;
	if (fields->marks & MARK_STACK_CUT)
		event->cut_stacks += nr;
	else if (fields->marks & MARK_STACK_BROKEN)
		event->broken_stacks += nr;
}

static int hand_over(struct reader *reader, struct recorded_event *event,
		     struct recorded_sample *sample,
		     const struct fields *fields)
{
	/* No part of a total can wrap around if the total does not. */
	if (!event || sample->period > INT64_MAX - event->events) {
		reader->recording->strays++;
		return 0;
	}
	sample->event = event;
	if (fields->marks & MARK_BATCHED && sample->samples == 1) {
		const int err = choose_group(reader, event, sample);

		if (err)
			return err;
	}
	count(event, sample, fields);
	return reader->take(reader->take_data, sample);
}

/* A group's leader samples for all its members, each weighed by its advance. */
static int hand_over_group(struct reader *reader,
			   struct recorded_sample *sample,
			   const struct fields *fields)
{
	const struct perf_event_attr *attr = &fields->event->attr;
	struct cursor readings = fields->readings;
	int err = 0;

	while (!err && readings.left) {
		const uint64_t value = take_u64(&readings);
		const struct reading_key key = {
			.id = take_u64(&readings),
			.tid = attr->inherit ? sample->tid : 0,
		};
		struct reading *last = index_get(&reader->readings, &key,
						 sizeof(key), sizeof(*last));

		if (attr->read_format & PERF_FORMAT_LOST)
			take_u64(&readings);
		if (!last)
			return refuse_memory();
		sample->period = value - MIN(value, last->value);
		last->value = value;
		if (sample->period)
			err = hand_over(reader, events_find(reader, key.id),
					sample, fields);
	}
	return err;
}

int samples_apply(struct reader *reader, struct fields *fields)
{
	struct recording *recording = reader->recording;
	const bool is_total = recording->run.flags & NOTE_RUN_TOTALS;
	struct recorded_sample sample = {
		.samples = marks_samples(fields->marks),
		.period = fields->period,
		.pid = fields->pid,
		.tid = is_total ? UNKNOWN_NUMBER : fields->tid,
		.cpu = is_total ? UNKNOWN_NUMBER : fields->cpu,
		.level = fields->data_source ? level_of(fields->data_source) :
					       LEVEL_UNKNOWN,
		.latency = fields->latency,
	};
	const int err = task_name_sample(reader, &sample) ?:
				unwinding_extend_chain(reader, fields);

	if (err)
		return err;
	/* perf dates its off-CPU samples at the end of time. */
	if ((int64_t)fields->time > 0) {
		recording->first_time = MIN(
			recording->first_time ?: fields->time, fields->time);
		recording->last_time = MAX(recording->last_time, fields->time);
	}
	stack_resolve(reader, fields, &sample);
	if (fields->readings.left)
		return hand_over_group(reader, &sample, fields);
	return hand_over(reader, fields->event, &sample, fields);
}
