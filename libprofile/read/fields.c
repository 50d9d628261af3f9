// SPDX-License-Identifier: MIT
/* Where the kernel's records keep their fields. See perf_event_open(2). */
#include "reader.h"

/* From Linux 6.8. */
#define BRANCH_COUNTERS (1U << 19)

static unsigned int count_bits(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

static inline uint64_t take_if(struct cursor *body, bool present,
			       uint64_t otherwise)
{
	return present ? take_u64(body) : otherwise;
}

/* All events of a file have their IDs in the same place. */
static struct recorded_event *event_of_sample(const struct reader *reader,
					      struct cursor body)
{
	const struct recording *recording = reader->recording;
	uint64_t type;

	if (recording->nr_events <= 1)
		return events_find(reader, 0);
	type = recording->events[0]->attr.sample_type;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		take_array(&body,
			   count_bits(type &
				      (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)),
			   sizeof(uint64_t));
	return events_find(
		reader,
		take_if(&body, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID),
			0));
}

static struct cursor take_readings(struct cursor *body, uint64_t format)
{
	const unsigned int times =
		count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
				     PERF_FORMAT_TOTAL_TIME_RUNNING));
	const unsigned int words =
		1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	const uint64_t nr = take_if(body, format & PERF_FORMAT_GROUP, 1);
	struct cursor readings;

	take_array(body, times, sizeof(uint64_t));
	readings = *body;
	take_array(body, nr, words * sizeof(uint64_t));
	readings.left -= body->left;
	return format & PERF_FORMAT_GROUP && format & PERF_FORMAT_ID ?
		       readings :
		       (struct cursor){};
}

static void skip_branches(struct cursor *body, uint64_t type)
{
	const uint64_t nr = take_u64(body);

	take_if(body, type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
	take_array(body, nr, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		take_array(body, nr, sizeof(uint64_t));
}

static void take_user_stack(struct cursor *body, struct fields *fields)
{
	const uint64_t size = take_u64(body);

	fields->user_stack = take_array(body, size, 1);
	fields->user_stack_size = take_if(body, size, 0);
	body->overrun |= fields->user_stack_size > size;
}

/* What follows the period. Of the fields after the data source, none is used. */
static void take_rest(struct cursor *body, const struct perf_event_attr *attr,
		      struct fields *fields)
{
	const uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		fields->readings = take_readings(body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		fields->chain_length = take_u64(body);
		fields->chain = take_array(body, fields->chain_length,
					   sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_RAW)
		take_array(body, take_u32(body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(body, attr->branch_sample_type);
	fields->registers_abi = take_if(body, type & PERF_SAMPLE_REGS_USER, 0);
	if (fields->registers_abi)
		fields->registers =
			take_array(body, count_bits(attr->sample_regs_user),
				   sizeof(uint64_t));
	if (type & PERF_SAMPLE_STACK_USER)
		take_user_stack(body, fields);
	/* The upper half of a struct holds other latencies. */
	fields->latency = take_if(body, type & PERF_SAMPLE_WEIGHT_TYPE, 0);
	if (type & PERF_SAMPLE_WEIGHT_STRUCT)
		fields->latency &= UINT32_MAX;
	fields->data_source = take_if(body, type & PERF_SAMPLE_DATA_SRC, 0);
}

bool fields_parse(const struct reader *reader,
		  const struct perf_event_header *record, struct fields *fields)
{
	struct cursor body = cursor_of(record);
	const struct perf_event_attr *attr;
	uint64_t type;

	*fields = (struct fields){
		.event = event_of_sample(reader, body),
		.misc = record->misc,
		.pid = UNKNOWN_NUMBER,
		.tid = UNKNOWN_NUMBER,
		.cpu = UNKNOWN_NUMBER,
	};
	if (!fields->event)
		return true;
	attr = &fields->event->attr;
	type = attr->sample_type;

	take_if(&body, type & PERF_SAMPLE_IDENTIFIER, 0);
	fields->ip = take_if(&body, type & PERF_SAMPLE_IP, 0);
	if (type & PERF_SAMPLE_TID) {
		fields->pid = take_u32(&body);
		fields->tid = take_u32(&body);
	}
	fields->time = take_if(&body, type & PERF_SAMPLE_TIME, 0);
	fields->address = take_if(&body, type & PERF_SAMPLE_ADDR, 0);
	take_if(&body, type & PERF_SAMPLE_ID, 0);
	take_if(&body, type & PERF_SAMPLE_STREAM_ID, 0);
	if (type & PERF_SAMPLE_CPU) {
		fields->cpu = take_u32(&body);
		fields->marks = take_u32(&body);
		if (!is_ours(reader->recording))
			fields->marks = 0;
	}
	fields->period =
		take_if(&body, type & PERF_SAMPLE_PERIOD, attr->sample_period);
	take_rest(&body, attr, fields);
	return !body.overrun;
}

/* The word that is @back from the end of @record, or zero. */
static uint64_t word_from_end(const struct perf_event_header *record,
			      size_t back)
{
	struct cursor body = cursor_of(record);

	take_array(&body, body.left - back * sizeof(uint64_t), 1);
	return take_u64(&body);
}

uint64_t fields_trailer(const struct reader *reader,
			const struct perf_event_header *record,
			struct recorded_event **event)
{
	const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const uint64_t after_time = after_id | PERF_SAMPLE_ID |
				    PERF_SAMPLE_IDENTIFIER;
	const struct recording *recording = reader->recording;
	uint64_t type, id = 0;

	*event = recording->nr_events ? recording->events[0] : NULL;
	if (!*event || !(*event)->attr.sample_id_all)
		return 0;
	type = (*event)->attr.sample_type;
	if (type & PERF_SAMPLE_IDENTIFIER)
		id = word_from_end(record, 1);
	else if (type & PERF_SAMPLE_ID)
		id = word_from_end(record, 1 + count_bits(type & after_id));

	*event = events_find(reader, id) ?: *event;
	type = (*event)->attr.sample_type;
	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	return word_from_end(record, 1 + count_bits(type & after_time));
}
