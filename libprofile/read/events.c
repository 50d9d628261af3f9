// SPDX-License-Identifier: MIT
/* A file's events, and the IDs by which its records refer to them. */
#include "head.h"
#include "reader.h"

/* perf has an ID for each event on each CPU or thread. */
#define MAX_IDS (1 << 22)

struct event_id {
	uint64_t id;
	struct recorded_event *event;
};

static int refuse_many(const char *what, int most)
{
	return pmusamp_refuse(
		PMUSAMP_REASON_LIMIT, E2BIG,
		"the profile has more than %d %s; record fewer events", most,
		what);
}

int events_add(struct reader *reader, struct cursor *attr)
{
	struct recording *recording = reader->recording;
	struct recorded_event **events, *event;
	struct cursor start = *attr;
	const void *bytes;
	uint32_t size;

	take_u32(&start);
	size = take_u32(&start) ?: PERF_ATTR_SIZE_VER0;
	bytes = take_array(attr, size, 1);
	attr->overrun |= size < PERF_ATTR_SIZE_VER0;
	if (attr->overrun)
		return 0;
	if (recording->nr_events == MAX_RECORDED_EVENTS)
		return refuse_many("events", MAX_RECORDED_EVENTS);

	events = reserve(recording->events, &reader->events_capacity,
			 recording->nr_events + 1,
			 sizeof(struct recorded_event *));
	if (!events)
		return refuse_memory();
	recording->events = events;
	event = calloc(1, sizeof(*event));
	if (!event)
		return refuse_memory();
	memcpy(&event->attr, bytes, MIN(size, sizeof(event->attr)));
	event->index = recording->nr_events;
	events[recording->nr_events++] = event;
	return 0;
}

int events_add_ids(struct reader *reader, struct cursor ids)
{
	const struct recording *recording = reader->recording;

	while (ids.left >= sizeof(uint64_t)) {
		const uint64_t id = take_u64(&ids);
		struct event_id *entry;

		/* Repeats count too, or lists that overlap could take hours. */
		if (reader->nr_ids++ == MAX_IDS)
			return refuse_many("event IDs", MAX_IDS);
		entry = index_get(&reader->ids, &id, sizeof(id),
				  sizeof(*entry));
		if (!entry)
			return refuse_memory();
		entry->event = recording->events[recording->nr_events - 1];
	}
	return 0;
}

struct recorded_event *events_find(const struct reader *reader, uint64_t id)
{
	const struct recording *recording = reader->recording;
	const struct event_id *entry;

	if (recording->nr_events == 1)
		return recording->events[0];
	entry = index_find(&reader->ids, &id, sizeof(id));
	if (entry)
		return entry->event;
	/* Records that the recorder made up have no ID. */
	return !id && recording->nr_events ? recording->events[0] : NULL;
}

int events_rename(struct reader *reader, struct recorded_event *event,
		  const char *name)
{
	if (!event || !*name)
		return 0;
	event->name = strings_get(&reader->recording->strings, name);
	return event->name ? 0 : refuse_memory();
}

static bool is_software(const struct recorded_event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == config;
}

/* perf writes the names last, so a file that it did not finish has none. */
static const char *make_up_name(struct recording *recording,
				const struct perf_event_attr *attr)
{
	static const char *const usual[][2] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock" },
	};

	if (attr->type < ARRAY_SIZE(usual) && attr->config < ARRAY_SIZE(*usual))
		return usual[attr->type][attr->config];
	return strings_format(&recording->strings, "%u/config=%#llx/",
			      attr->type, attr->config);
}

int events_name_the_rest(struct reader *reader)
{
	struct recording *recording = reader->recording;

	for (size_t i = 0; i < recording->nr_events; i++) {
		struct recorded_event *event = recording->events[i];

		event->name = event->name ?:
					    make_up_name(recording, &event->attr);
		if (!event->name)
			return refuse_memory();
	}
	return 0;
}

void events_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->nr_events; i++) {
		index_free(&recording->events[i]->counters);
		index_free(&recording->events[i]->fallbacks);
		free(recording->events[i]);
	}
	free(recording->events);
}

bool event_is_dummy(const struct recorded_event *event)
{
	return is_software(event, PERF_COUNT_SW_DUMMY) &&
	       !event->all.weight.samples && !event->counters.nr;
}

static uint32_t counter_flags(const struct recorded_event *event)
{
	const struct recorded_counter *counter =
		event->counters.nr ? event->counters.entries[0] : NULL;

	return counter ? counter->how.flags : 0;
}

bool event_counts_nanoseconds(const struct recorded_event *event)
{
	if (event->counters.nr)
		return counter_flags(event) & NOTE_COUNTER_NANOSECONDS;
	return is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       !strcmp(event->name, "offcpu-time");
}

bool event_is_off_cpu(const struct recorded_event *event)
{
	return counter_flags(event) & NOTE_COUNTER_OFF_CPU;
}

bool event_has_few_samples(const struct recorded_event *event)
{
	return event->all.weight.samples <
	       (event_is_off_cpu(event) ? 1 : FEW_SAMPLES);
}

uint64_t event_lost(const struct recording *recording,
		    const struct recorded_event *event)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < event->counters.nr; i++) {
		const struct recorded_counter *counter =
			event->counters.entries[i];

		lost += counter->tally.lost_full + counter->tally.lost_masked +
			counter->tally.lost_collided;
	}
	if (is_ours(recording))
		return lost;

	/*
	 * Since Linux 6.0 perf repeats the rings' losses by event. The rings' own
	 * records name whichever event wrote next.
	 */
	return recording->has_lost_samples ? event->lost_samples :
					     event->lost_records;
}
