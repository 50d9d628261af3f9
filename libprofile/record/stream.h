/* SPDX-License-Identifier: MIT */
/* One event: its context, its samples in the file, and their account. */
#ifndef LIBPROFILE_RECORD_STREAM_H
#define LIBPROFILE_RECORD_STREAM_H

#include "output.h"
#include "sampler.h"

#define OFF_CPU_NAME "off-cpu"

/* Each way, kernel mode, the period, and two for each core type. */
#define MAX_FALLBACKS (NR_WAYS + 2 + 2 * PMUSAMP_MAX_CORE_TYPES)

struct recorder;

struct fallback {
	uint32_t code;
	char text[sizeof(((struct pmusamp_reason *)0)->text) + 64];
};

/* A ring's records, between looking at them and consuming them. */
struct unread {
	const struct pmusamp_record *records;
	size_t bytes;
};

/* What has gone into the file since it was begun. */
struct written {
	uint64_t samples;
	uint64_t cut, broken; /* those whose stacks are */
	uint64_t foreign; /* records of a format that we cannot store */
	uint64_t lost; /* that perf has been told of */
};

struct stream {
	unsigned int index;
	bool off_cpu;
	enum note_stacks stacks;
	struct sampler_request request;
	struct sampler sampler;
	struct fallback fallbacks[MAX_FALLBACKS];
	unsigned int nr_fallbacks;
	uint64_t sample_type;
	struct unread *unread; /* for each ring */

	struct written written;
	/* For each counter: as the module had it at the last zero, and since. */
	struct note_tally base[PMUSAMP_MAX_CORE_TYPES];
	struct note_tally tallies[PMUSAMP_MAX_CORE_TYPES];
};

/* Chooses how to sample, and loads the target of @stream->request. */
int stream_open(struct stream *stream, bool has_siblings);
void stream_close(struct stream *stream);

/* Brings the tallies up to the sampler's last reading. */
void stream_account(struct stream *stream);
/* Counts from that reading on. */
void stream_zero(struct stream *stream);
/* Over all its counters. */
struct note_tally stream_tally(const struct stream *stream);

static inline const char *stream_name(const struct stream *stream)
{
	return stream->off_cpu ? OFF_CPU_NAME : stream->sampler.event;
}

/* What its samples, and its attribute, are known by in the file. */
static inline uint64_t stream_id(const struct stream *stream)
{
	return stream->index + 1;
}

/* Whether its periods are times. */
static inline bool stream_is_timed(const struct stream *stream)
{
	return stream->off_cpu || sampler_is_clock(&stream->sampler);
}

static inline bool stream_has_totals(const struct stream *stream)
{
	return !strcmp(stream->sampler.format, HISTOGRAM_FORMAT);
}

static inline bool stream_sees_kernel(const struct stream *stream)
{
	return !stream->off_cpu &&
	       (stream->sampler.counters->flags & PMUSAMP_COUNTER_KERNEL);
}

/* The samples that were wanted, and are not in the file. */
static inline uint64_t tally_lost(const struct note_tally *tally)
{
	return tally->lost_full + tally->lost_masked + tally->lost_collided;
}

/* samples.c */

/* A sample or a total, on its way to the file. */
struct sample {
	uint32_t pid, tid, cpu;
	uint32_t marks;
	uint16_t misc;
	uint16_t nr_kernel, nr_user;
	const __u64 *frames;
	uint64_t ip, period;
	uint64_t earliest, time;
	uint64_t address, latency, source;
};

static inline bool sample_is_kernel(const struct sample *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
	       PERF_RECORD_MISC_KERNEL;
}

/* Converts one ring's records. */
int samples_convert(struct recorder *recorder, struct stream *stream,
		    const struct unread *unread);
/* Writes @sample for @nr samples, whose periods it has added up. */
int sample_write(struct output *output, const struct stream *stream,
		 const struct sample *sample, uint64_t nr);
/* The same in the recorder's file, and into the stream's account. */
int sample_record(struct recorder *recorder, struct stream *stream,
		  const struct sample *sample, uint64_t nr);

#endif /* LIBPROFILE_RECORD_STREAM_H */
