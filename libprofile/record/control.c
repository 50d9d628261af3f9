// SPDX-License-Identifier: MIT
/* What "pmusamp ctl" asks for. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "recorder.h"

struct exchange {
	struct recorder *recorder;
	const struct pmusamp_message *request;
};

/* Nothing depends on whether the sender still listens. */
static __attribute__((format(printf, 3, 4))) int answer(
	const struct exchange *exchange, unsigned int flags, const char *format,
	...)
{
	char text[PMUSAMP_ANSWER_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	pmusamp_answer(exchange->recorder->streams->sampler.context,
		       exchange->request, flags, text);
	return 0;
}

static int note_action(struct recorder *recorder, enum note_action action,
		       const char *text)
{
	struct output *output = &recorder->output;
	const int err = output_reserve(output, MAX_RECORD_BYTES);
	struct note_control *note = output_end(output);

	if (err)
		return err;
	*note = (struct note_control){
		.note = note_of(NOTE_CONTROL, sizeof(*note)),
		.elapsed = machine_time(CLOCK_MONOTONIC) - recorder->began,
		.action = action,
	};
	note_add_texts(&note->note, (const char *const[]){ text, NULL });
	output->used += note->note.header.size;
	return output_write(output) ?: recorder_commit(recorder);
}

static uint64_t samples_so_far(const struct recorder *recorder)
{
	const struct stream *stream;
	uint64_t samples = 0;

	for_each_stream(stream, recorder)
		samples += stream->written.samples;
	return samples;
}

static int turn_on(const struct exchange *exchange)
{
	struct recorder *recorder = exchange->recorder;

	if (recorder->on_since)
		return answer(exchange, 0, "Sampling was on already.");
	return note_action(recorder, NOTE_CONTROL_ON, NULL) ?:
		       recorder_switch(recorder, true)	    ?:
		       answer(exchange, 0, "Sampling is on.");
}

static int turn_off(const struct exchange *exchange)
{
	struct recorder *recorder = exchange->recorder;
	int err;

	if (!recorder->on_since)
		return answer(exchange, 0, "Sampling was off already.");
	err = recorder_switch(recorder, false) ?:
		      recorder_flush(recorder, UNFINISHED_END);
	if (!err)
		err = note_action(recorder, NOTE_CONTROL_OFF, NULL);
	return err   ?:
		       answer(exchange, 0,
			      "Sampling is off, with %" PRIu64
			      " samples so far.",
			      samples_so_far(recorder));
}

static int dump(const struct exchange *exchange)
{
	struct recorder *recorder = exchange->recorder;
	const int err = recorder_flush(recorder, UNFINISHED_SPLIT) ?:
				note_action(recorder, NOTE_CONTROL_DUMP, NULL);
	char path[PATH_MAX];

	return err   ?:
		       answer(exchange, 0,
			      "All %" PRIu64 " samples so far are in %s",
			      samples_so_far(recorder),
			      output_where(&recorder->output, path));
}

/* From the last flush on. */
static void start_afresh(struct recorder *recorder, const struct output *fresh)
{
	struct note_run *run = recorder->head.run;
	struct stream *stream;

	output_close(&recorder->output);
	recorder->output = *fresh;
	for_each_stream(stream, recorder)
		stream_zero(stream);
	merged_clear(&recorder->merged);

	recorder->times.ending = NOTE_ENDING_NONE;
	recorder->zeroed += recorder->times.wall;
	recorder->on_before = 0;
	run->flags |= NOTE_RUN_PAUSED;
	if (recorder->on_since) {
		recorder->on_since = recorder->zeroed;
		run->flags &= ~NOTE_RUN_PAUSED;
	}
}

static int zero(const struct exchange *exchange)
{
	struct recorder *recorder = exchange->recorder;
	struct output fresh;
	char aside[PATH_MAX];
	uint64_t samples;
	int err;

	if (recorder->output.is_device)
		return answer(
			exchange, PMUSAMP_ANSWER_REFUSED,
			"the profile goes to the device %s, and cannot be begun again",
			recorder->output.path);
	err = recorder_flush(recorder, UNFINISHED_SPLIT);
	if (err)
		return err;
	if (rewrite_empty(recorder, &fresh))
		return answer(exchange, PMUSAMP_ANSWER_REFUSED, "%s",
			      pmusamp_error());

	err = recorder_finish(recorder, NOTE_ENDING_ZEROED) ?:
		      output_set_aside(&recorder->output);
	if (err) {
		output_close(&fresh);
		return err;
	}
	samples = samples_so_far(recorder);
	output_where(&recorder->output, aside);
	start_afresh(recorder, &fresh);
	err = note_action(recorder, NOTE_CONTROL_ZERO, aside) ?:
		      output_publish(&recorder->output, NULL);
	return err   ?:
		       answer(exchange, 0,
			      "The profile starts afresh. Its %" PRIu64
			      " samples so far are kept in %s",
			      samples, aside);
}

static int carry_out(const struct exchange *exchange)
{
	switch (exchange->request->request) {
	case PMUSAMP_REQUEST_ON:
		return turn_on(exchange);
	case PMUSAMP_REQUEST_OFF:
		return turn_off(exchange);
	case PMUSAMP_REQUEST_DUMP:
		return dump(exchange);
	case PMUSAMP_REQUEST_ZERO:
		return zero(exchange);
	default:
		return answer(
			exchange, PMUSAMP_ANSWER_REFUSED,
			"this recorder does not know request %u; record with a newer pmusamp",
			exchange->request->request);
	}
}

int control_serve(struct recorder *recorder,
		  const struct pmusamp_message *request)
{
	const struct exchange exchange = { recorder, request };
	const int err = carry_out(&exchange);

	if (err)
		answer(&exchange, PMUSAMP_ANSWER_REFUSED,
		       "the recording has ended: %s", pmusamp_error());
	return err;
}
