// SPDX-License-Identifier: MIT
/* Moves samples from the rings to the file, and keeps the file's account. */
#include "recorder.h"

/* A file of totals is left alone until it is this much past twice its least. */
#define REWRITE_SLACK 0x10000

struct lost_samples_record {
	struct perf_event_header header;
	uint64_t lost;
	struct sideband_id id;
};

static void peek(struct stream *stream)
{
	struct pmusamp_context *context = stream->sampler.context;

	for (unsigned int i = 0; i < pmusamp_nr_rings(context); i++)
		stream->unread[i].bytes = pmusamp_ring_peek(
			context, i, &stream->unread[i].records);
}

static int consume(struct recorder *recorder, struct stream *stream)
{
	struct pmusamp_context *context = stream->sampler.context;
	int err = 0;

	for (unsigned int i = 0; !err && i < pmusamp_nr_rings(context); i++) {
		if (!stream->unread[i].bytes)
			continue;
		err = samples_convert(recorder, stream, &stream->unread[i]);
		pmusamp_ring_consume(context, i, stream->unread[i].bytes);
	}
	return err;
}

int recorder_drain(struct recorder *recorder)
{
	struct stream *stream;
	int err;

	/* In this order each waking has its sample, and each sample its mapping. */
	err = sleeps_read_switches(&recorder->sleeps);
	for_each_stream(stream, recorder)
		peek(stream);
	err = err ?: forward_pending(recorder);
	for_each_stream(stream, recorder)
		err = err ?: consume(recorder, stream);
	return err ?: sleeps_match(recorder);
}

/* Returns 1 if a format still holds samples that its ring had no room for. */
static int flush_stream(struct stream *stream)
{
	struct pmusamp_context *context = stream->sampler.context;
	struct pmusamp_status status;
	int err = pmusamp_flush(context);

	if (!err)
		err = sampler_read(&stream->sampler);
	if (!err)
		err = pmusamp_get_status(context, &status);
	return err ?: !!status.out_held;
}

static int drain_all(struct recorder *recorder)
{
	struct stream *stream;
	bool held;
	int err;

	do {
		held = false;
		for_each_stream(stream, recorder) {
			err = flush_stream(stream);
			if (err < 0)
				return err;
			held |= err;
		}
		err = recorder_drain(recorder);
	} while (!err && held);
	return err;
}

static int report_losses(struct recorder *recorder, struct stream *stream)
{
	const struct note_tally tally = stream_tally(stream);
	const struct lost_samples_record record = {
		.header = { PERF_RECORD_LOST_SAMPLES, 0, sizeof(record) },
		.lost = tally_lost(&tally) - stream->written.lost,
	};

	stream->written.lost += record.lost;
	return record.lost ? forward_write(recorder, &record.header,
					   stream_id(stream)) :
			     0;
}

/* Merged totals are in no order, so their file has no rounds. */
static int end_round(struct recorder *recorder)
{
	static const struct perf_event_header round = {
		.type = RECORD_FINISHED_ROUND,
		.size = sizeof(round),
	};
	struct output *output = &recorder->output;
	int err = 0;

	if (output_size(output) != recorder->last_round &&
	    !stream_has_totals(recorder->streams))
		err = output_add(output, &round);
	recorder->last_round = output_size(output);
	return err;
}

int recorder_commit(struct recorder *recorder)
{
	const uint64_t now = machine_time(CLOCK_MONOTONIC);
	struct note_times *times = &recorder->times;

	times->wall = now - recorder->zeroed;
	times->on = recorder->on_before +
		    (recorder->on_since ? now - recorder->on_since : 0);
	times->cpu = recorder->streams->tallies->time_enabled;
	times->lost_sideband = recorder->forwarder.lost;
	times->status = recorder->command.pid ? -1 : recorder->command.status;
	return head_write(recorder, &recorder->output);
}

/* If that fails, as it does on a disk that is nearly full, the file is only larger. */
static void compact(struct recorder *recorder)
{
	if (recorder->merged.has_repeats && !recorder->output.is_device)
		rewrite_merged(recorder);
	recorder->merged.compact_size = recorder->output.written;
}

int recorder_flush(struct recorder *recorder, enum unfinished unfinished)
{
	const uint64_t settled = recorder->space.now;
	struct stream *stream;
	uint64_t now = 0;
	int err = 0;

	if (recorder->options->off_cpu && unfinished != UNFINISHED_WAIT)
		err = sleeps_now(&now);
	err = err ?: drain_all(recorder);
	if (!err && now)
		err = sleeps_cut(recorder, now, unfinished);
	for_each_stream(stream, recorder) {
		stream_account(stream);
		err = err ?: report_losses(recorder, stream);
	}
	if (!err)
		err = names_write(&recorder->names, &recorder->output);
	if (!err)
		err = end_round(recorder) ?: output_write(&recorder->output);
	if (!err)
		err = recorder_commit(recorder);
	if (err)
		return err;

	/* The hardware has given up all older samples, so the past can go. */
	space_forget(&recorder->space, settled);
	if (recorder->output.written >
	    2 * recorder->merged.compact_size + REWRITE_SLACK)
		compact(recorder);
	return 0;
}

/* A "make clean" must not take the profile of the build that follows it. */
static int restore(struct recorder *recorder)
{
	if (!output_is_removed(&recorder->output))
		return 0;
	recorder_notice(recorder, "%.300s was removed; writing it again",
			recorder->output.path);
	return rewrite_merged(recorder);
}

int recorder_finish(struct recorder *recorder, enum note_ending ending)
{
	const int err = restore(recorder);

	if (err)
		return err;
	compact(recorder);
	recorder->times.ending = ending;
	recorder->times.lost_sideband =
		sideband_lost(&recorder->forwarder.sideband) +
		sideband_lost(&recorder->sleeps.switches);
	return head_write_final(recorder);
}
