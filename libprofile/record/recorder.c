// SPDX-License-Identifier: MIT
/* A recording's beginning and end. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "recorder.h"

void recorder_notice(const struct recorder *recorder, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	recorder->options->notice(text);
}

static int switch_streams(struct recorder *recorder, bool on)
{
	struct stream *stream;
	int err = 0;

	for_each_stream(stream, recorder)
		err = err   ?:
			      (on ? pmusamp_start :
				    pmusamp_stop)(stream->sampler.context);
	return err;
}

int recorder_switch(struct recorder *recorder, bool on)
{
	const int err = switch_streams(recorder, on);
	const uint64_t now = machine_time(CLOCK_MONOTONIC);

	if (!on)
		recorder->on_before += now - recorder->on_since;
	recorder->on_since = on ? now : 0;
	return err;
}

/* The command has been forked, so none of this is passed on to it. */
static void prepare_self(struct recorder *recorder)
{
	struct rlimit files;

	command_heed_interrupts(&recorder->command);
	/* A write that fails must not end the recorder. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static void announce_fallbacks(const struct recorder *recorder)
{
	const struct stream *stream;

	for_each_stream(stream, recorder)
		for (unsigned int i = 0; i < stream->nr_fallbacks; i++)
			recorder_notice(recorder, "fallback for %.100s: %s",
					stream_name(stream),
					stream->fallbacks[i].text);
}

/*
 * Reading the kernel's symbols takes long enough for a ring to fill, and to show in
 * a profile of CPUs. So it is done beforehand if they are sure to be needed.
 */
static int prepare_for_kernel(struct recorder *recorder)
{
	bool may_sample = false, will_sample = false;
	const struct stream *stream;
	struct location location;
	int err = 0;

	for_each_stream(stream, recorder) {
		if (!stream_sees_kernel(stream))
			continue;
		may_sample = true;
		will_sample |= stream->sampler.inspect->out_method !=
			       PMUSAMP_METHOD_SOFTWARE;
	}
	if (may_sample)
		err = describe_kernel(recorder);
	if (!err && will_sample)
		err = image_locate_code(recorder->space.kernel.image, 0,
					&location);
	return err;
}

static int describe_what_exists(struct recorder *recorder)
{
	const enum note_target target = recorder->options->target;
	int err = prepare_for_kernel(recorder);

	if (err || target == NOTE_TARGET_COMMAND)
		return err;

	err = target == NOTE_TARGET_PROCESS ?
		      describe_process(recorder, recorder->pid) :
		      describe_all_processes(recorder);
	recorder->forwarder.attaching = true;
	err = err ?: forward_pending(recorder);
	recorder->forwarder.attaching = false;
	return err;
}

static int begin_file(struct recorder *recorder)
{
	struct output *output = &recorder->output;
	int err = head_build(recorder);

	if (!err)
		err = output_open(output, recorder->options->path,
				  recorder->head.size);
	if (!err)
		err = output_check_rival(output);
	if (!err)
		err = describe_what_exists(recorder) ?: output_write(output);
	return err ?: head_write(recorder, output);
}

static int begin_sampling(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	/* A command's contexts have been started, to wait for its exec. */
	const bool is_on = options->target == NOTE_TARGET_COMMAND;
	int err = 0;

	if (is_on == options->paused)
		err = switch_streams(recorder, !is_on);
	recorder->began = machine_time(CLOCK_MONOTONIC);
	recorder->zeroed = recorder->began;
	recorder->on_since = options->paused ? 0 : recorder->began;
	if (!err && options->command)
		err = command_release(&recorder->command, options->command[0]);
	return err;
}

int recorder_start(struct recorder *recorder,
		   const struct recorder_options *options)
{
	int err;

	memset(recorder, 0, sizeof(*recorder));
	recorder->options = options;
	recorder->times.status = -1;
	recorder->unwinder.space = &recorder->space;
	recorder->unwinder.stack_bytes = options->stack_bytes;
	err = command_prepare(&recorder->command, options->command);
	if (err)
		return err;
	recorder->has_signals = true;
	prepare_self(recorder);

	err = space_init(&recorder->space) ?:
		      names_init(&recorder->names, &recorder->space);
	if (!err)
		err = attach_target(recorder) ?: begin_file(recorder);
	if (err)
		return err;
	announce_fallbacks(recorder);
	/* A command that cannot be run leaves the last profile where it is. */
	return begin_sampling(recorder) ?:
					  output_publish(&recorder->output, NULL);
}

void recorder_close(struct recorder *recorder)
{
	struct stream *stream;

	for_each_stream(stream, recorder)
		stream_close(stream);
	sleeps_free(&recorder->sleeps);
	sideband_close(&recorder->forwarder.sideband);
	output_close(&recorder->output);
	head_free(&recorder->head);
	merged_clear(&recorder->merged);
	unwinder_free(&recorder->unwinder);
	names_free(&recorder->names);
	space_free(&recorder->space);
	if (recorder->has_signals)
		command_close(&recorder->command);
}
