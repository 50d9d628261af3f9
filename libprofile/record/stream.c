// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "stream.h"

/* Copies of stacks fill the usual ring in some sixty samples. */
#define COPY_RING_BYTES (4U << 20)

#define BASIC_FIELDS                                           \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define MEMORY_FIELDS \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

static __attribute__((format(printf, 3, 4))) void fall_back(
	struct stream *stream, uint32_t code, const char *format, ...)
{
	struct fallback *fallback = &stream->fallbacks[stream->nr_fallbacks++];
	va_list arguments;

	fallback->code = code;
	va_start(arguments, format);
	vsnprintf(fallback->text, sizeof(fallback->text), format, arguments);
	va_end(arguments);
}

static int open_with_room(struct stream *stream)
{
	struct sampler_request roomy = stream->request;
	int err;

	if (stream->stacks == NOTE_STACKS_DWARF && !roomy.ring_bytes) {
		roomy.ring_bytes = COPY_RING_BYTES;
		err = sampler_open(&stream->sampler, &roomy);
		if (!err ||
		    pmusamp_last_reason()->code != PMUSAMP_REASON_LOCKED_MEMORY)
			return err;
	}
	return sampler_open(&stream->sampler, &stream->request);
}

static bool is_strict(const struct stream *stream)
{
	return stream->request.options.flags & PMUSAMP_PROFILE_STRICT;
}

/* As in perf, an event that names no mode takes those that it may. */
static int open_in_allowed_modes(struct stream *stream)
{
	struct pmusamp_reason why;
	int err = open_with_room(stream);

	if (err != -EACCES || stream->request.modes == PMUSAMP_COUNTER_USER ||
	    stream->off_cpu || stream->request.cpu >= 0 || is_strict(stream))
		return err;
	why = *pmusamp_last_reason();
	stream->request.modes = PMUSAMP_COUNTER_USER;
	err = open_with_room(stream);
	if (!err)
		fall_back(stream, why.code, "no kernel mode: %s", why.text);
	return err;
}

static void list_fallbacks(struct stream *stream)
{
	const struct sampler *sampler = &stream->sampler;
	const struct sampler_request *request = &stream->request;

	for (enum way way = 0; way < sampler->way; way++)
		if (sampler->why_not[way].code)
			fall_back(stream, sampler->why_not[way].code,
				  "no %s: %s", sampler_way_name(way),
				  sampler->why_not[way].text);
	if (sampler->way == WAY_CLOCK && request->options.period)
		fall_back(stream, PMUSAMP_REASON_BAD_PERIOD,
			  "the period of %" PRIu64
			  " events does not apply to a clock",
			  request->options.period);

	for (unsigned int i = 0; i < sampler->nr_counters; i++) {
		const struct pmusamp_reason *why =
			&sampler->inspect[i].out_why_fewer_fields;

		if (why->code)
			fall_back(stream, why->code, "fewer fields: %s",
				  why->text);
	}
	for (unsigned int i = 0; i < sampler->nr_core_types; i++)
		if (sampler_counter_of(sampler, &sampler->core_types[i]) < 0)
			fall_back(
				stream, PMUSAMP_REASON_UNSUPPORTED_EVENT,
				"no samples on %s: the event is not for this core type; name one that all have",
				sampler->core_types[i].name);
}

static uint64_t sample_type_of(const struct stream *stream, bool has_siblings)
{
	const struct sampler *sampler = &stream->sampler;
	const bool has_memory = sampler->way == WAY_LOADS &&
				!strcmp(sampler->format, PEBS_FORMAT);

	return BASIC_FIELDS | (has_siblings ? PERF_SAMPLE_IDENTIFIER : 0) |
	       (stream->stacks ? PERF_SAMPLE_CALLCHAIN : 0) |
	       (has_memory ? MEMORY_FIELDS : 0);
}

int stream_open(struct stream *stream, bool has_siblings)
{
	struct sampler *sampler = &stream->sampler;
	const int err = open_in_allowed_modes(stream) ?: sampler_read(sampler);

	if (err)
		return err;
	list_fallbacks(stream);
	if (stream->nr_fallbacks && is_strict(stream))
		return pmusamp_refuse(stream->fallbacks->code, EOPNOTSUPP, "%s",
				      stream->fallbacks->text);

	stream->sample_type = sample_type_of(stream, has_siblings);
	stream->unread = calloc(pmusamp_nr_rings(sampler->context),
				sizeof(*stream->unread));
	stream_account(stream);
	return stream->unread ? 0 : refuse_memory();
}

void stream_close(struct stream *stream)
{
	sampler_close(&stream->sampler);
	free(stream->unread);
	stream->unread = NULL;
}

static struct note_tally reading_of(const struct stream *stream, unsigned int i)
{
	const struct pmusamp_tally *tally =
		&stream->sampler.inspect[i].out_tally;
	const struct pmusamp_count *count = &stream->sampler.counts[i];

	return (struct note_tally){
		.note = note_of(NOTE_TALLY, sizeof(struct note_tally)),
		.event = stream->index,
		.counter = stream->index * PMUSAMP_MAX_CORE_TYPES + i,
		.count = count->out_value,
		.time_enabled = count->out_time_enabled,
		.time_running = count->out_time_running,
		.taken = tally->taken,
		.delivered = tally->delivered,
		.lost_full = tally->lost_full,
		.lost_masked = tally->lost_masked,
		.lost_stopped = tally->lost_stopped,
		.lost_collided = tally->lost_collided,
		.interrupts = tally->interrupts,
		.throttles = tally->throttles,
		.throttled_time = tally->throttled_time,
	};
}

/* From @count on, a tally is nothing but sums. */
static void add_tally(struct note_tally *sum, const struct note_tally *part,
		      int sign)
{
	for (size_t at = offsetof(struct note_tally, count); at < sizeof(*sum);
	     at += sizeof(__u64))
		*(__u64 *)((char *)sum + at) +=
			sign * *(const __u64 *)((const char *)part + at);
}

void stream_account(struct stream *stream)
{
	struct note_tally *tally = stream->tallies;

	for (unsigned int i = 0; i < stream->sampler.nr_counters; i++) {
		tally[i] = reading_of(stream, i);
		add_tally(&tally[i], &stream->base[i], -1);
	}
	/* The module's samples are switches, and not every switch is a sleep. */
	if (stream->off_cpu) {
		tally->taken += stream->written.samples - tally->delivered;
		tally->delivered = stream->written.samples;
	}
}

void stream_zero(struct stream *stream)
{
	for (unsigned int i = 0; i < stream->sampler.nr_counters; i++)
		stream->base[i] = reading_of(stream, i);
	stream->written = (struct written){};
	stream_account(stream);
}

struct note_tally stream_tally(const struct stream *stream)
{
	struct note_tally sum = stream->tallies[0];

	for (unsigned int i = 1; i < stream->sampler.nr_counters; i++) {
		add_tally(&sum, &stream->tallies[i], 1);
		/* Each is enabled all the while, whichever core type runs. */
		sum.time_enabled -= stream->tallies[i].time_enabled;
	}
	return sum;
}
