// SPDX-License-Identifier: MIT
/* New files that carry over some of the records of the current one. */
#include <unistd.h>

#include "recorder.h"

typedef bool wanted_fn(const struct recorder *recorder,
		       const struct perf_event_header *record);

/* Mappings, threads and names. */
static bool is_background(const struct recorder *recorder,
			  const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_LOST:
		return true;
	case NOTE_RECORD_TYPE:
		return ((const struct note *)record)->kind == NOTE_NAMES;
	default:
		return false;
	}
}

/* The off-CPU stream is the last, and has no totals. */
static bool is_not_total(const struct recorder *recorder,
			 const struct perf_event_header *record)
{
	return record->type != PERF_RECORD_SAMPLE ||
	       !stream_has_totals(recorder->streams) ||
	       (recorder->options->off_cpu &&
		*(const uint64_t *)(record + 1) == recorder->nr_streams);
}

/* Returns the bytes of the whole records in @chunk. */
static ssize_t carry_chunk(const struct recorder *recorder, struct output *to,
			   wanted_fn *is_wanted, const char *chunk, size_t size)
{
	size_t at = 0;

	while (at + sizeof(struct perf_event_header) <= size) {
		const struct perf_event_header *record =
			(const void *)(chunk + at);
		int err;

		if (!record->size || record->size != padded(record->size) ||
		    at + record->size > size)
			break;
		err = is_wanted(recorder, record) ? output_add(to, record) : 0;
		if (err)
			return err;
		at += record->size;
	}
	return at ? (ssize_t)at :
		    pmusamp_refuse(
			    PMUSAMP_REASON_BAD_VALUE, EIO,
			    "another program has changed \"%.150s\"; leave it alone while it is recorded",
			    to->path);
}

/* The current file has just been flushed, so its buffer is free to read into. */
static int carry_over(const struct recorder *recorder, struct output *to,
		      wanted_fn *is_wanted)
{
	const struct output *from = &recorder->output;
	int err = output_open(to, from->path, recorder->head.size);

	for (uint64_t at = recorder->head.size; !err && at < from->written;) {
		ssize_t done =
			pread(from->fd, from->buffer,
			      MIN(OUTPUT_BUFFER_BYTES, from->written - at),
			      (off_t)at);

		if (done < 0)
			return refuse_system("read the profile back");
		done = carry_chunk(recorder, to, is_wanted, from->buffer, done);
		if (done < 0)
			return (int)done;
		at += done;
	}
	return err;
}

int rewrite_merged(struct recorder *recorder)
{
	struct output fresh;
	int err;

	err = carry_over(recorder, &fresh, is_not_total);
	if (!err)
		err = merged_write(&recorder->merged, &fresh);
	if (!err)
		err = output_write(&fresh) ?: head_write(recorder, &fresh);
	if (!err)
		err = output_publish(&fresh, &recorder->output);
	if (err) {
		output_close(&fresh);
		return err;
	}
	output_close(&recorder->output);
	recorder->output = fresh;
	recorder->merged.has_repeats = false;
	return 0;
}

int rewrite_empty(struct recorder *recorder, struct output *fresh)
{
	const int err = carry_over(recorder, fresh, is_background) ?:
				output_write(fresh);

	if (err)
		output_close(fresh);
	return err;
}
