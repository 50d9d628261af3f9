// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "head.h"
#include "record.h"

/* Less than this share of the stacks, or of the time, is not worth a warning. */
#define NOTABLE_SHARE 0.01
#define PROGRESS_COLUMNS 40

static bool shows_progress;

static double percent(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)whole;
}

static const char *plural(uint64_t number)
{
	return number == 1 ? "" : "s";
}

static bool is_notable(uint64_t part, uint64_t whole)
{
	return (double)part > NOTABLE_SHARE * (double)whole;
}

static const char *size_of(const struct recorder *recorder, char text[16])
{
	const double bytes = (double)recorder->output.written;

	if (bytes < 1e6)
		snprintf(text, 16, "%.0f kB", bytes / 1e3);
	else
		snprintf(text, 16, "%.1f MB", bytes / 1e6);
	return text;
}

/*
 * The command shares the terminal. So this keeps to the right edge, and puts the
 * cursor back where it was.
 */
static bool draw(const char *text)
{
	struct winsize window = {};

	if (tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    !strcmp(getenv("TERM") ?: "", "dumb"))
		return false;
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) || !window.ws_col)
		window.ws_col = 80;
	fprintf(stderr, "\0337\033[%dG\033[K%*.*s\0338",
		MAX(window.ws_col - PROGRESS_COLUMNS, 1),
		*text ? PROGRESS_COLUMNS : 0,
		MIN(window.ws_col - 1, PROGRESS_COLUMNS), text);
	fflush(stderr);
	return true;
}

void record_show_progress(const struct recorder *recorder)
{
	const struct stream *stream;
	char text[128], size[16];
	uint64_t samples = 0;

	for_each_stream(stream, recorder)
		samples += stream->written.samples;
	snprintf(text, sizeof(text), "[%s%.0f s, %" PRIu64 " samples, %s]",
		 recorder->on_since ? "" : "paused, ",
		 seconds(recorder->times.wall), samples,
		 size_of(recorder, size));
	shows_progress = draw(text);
}

void record_hide_progress(void)
{
	if (shows_progress)
		draw("");
	shows_progress = false;
}

static const char *method_of(const struct stream *stream)
{
	switch (stream->sampler.inspect->out_method) {
	case PMUSAMP_METHOD_BATCH:
		return "PEBS in batches";
	case PMUSAMP_METHOD_PRECISE:
		return "PEBS a record at a time";
	case PMUSAMP_METHOD_INTERRUPT:
		return "counter interrupts";
	case PMUSAMP_METHOD_CLOCK:
		return "timer interrupts";
	default:
		return "software events";
	}
}

static void say_stream(const struct stream *stream)
{
	const struct pmusamp_counter *counter = stream->sampler.counters;
	const char *modes = "user and kernel";

	if (stream->off_cpu) {
		cli_say("%" PRIu64 " sleep%s, as the event " OFF_CPU_NAME,
			stream->written.samples,
			plural(stream->written.samples));
		return;
	}
	if (!stream_sees_kernel(stream))
		modes = "user";
	else if (!(counter->flags & PMUSAMP_COUNTER_USER))
		modes = "kernel";
	cli_say("%" PRIu64 " sample%s of %s in %s mode, period %llu%s, by %s",
		stream->written.samples, plural(stream->written.samples),
		stream_name(stream), modes, counter->period,
		stream_is_timed(stream) ? " ns" : "", method_of(stream));
}

/* As the user named it, unless it has been moved. */
static const char *path_of(const struct recorder *recorder, char text[PATH_MAX])
{
	return output_is_at_path(&recorder->output) ?
		       recorder->options->path :
		       output_where(&recorder->output, text);
}

static void say_times(const struct recorder *recorder)
{
	const struct note_times *times = &recorder->times;
	char window[48] = "", split[96] = "", size[16], path[PATH_MAX];

	if (times->on < times->wall)
		snprintf(window, sizeof(window), ", %.3f s of it sampled",
			 seconds(times->on));
	if (recorder->options->target != NOTE_TARGET_CPUS)
		snprintf(split, sizeof(split),
			 ", %.3f s on a CPU, %.3f s asleep or waiting",
			 seconds(times->cpu),
			 seconds(times->on - MIN(times->cpu, times->on)));
	cli_say("wrote %s (%s): %.3f s elapsed%s%s", path_of(recorder, path),
		size_of(recorder, size), seconds(times->wall), window, split);
}

static const char *why_full(const struct stream *stream)
{
	const struct sampler_request *request = &stream->request;

	if (stream->off_cpu)
		return "the ring was full; use a larger one (-m), or -g";
	if (request->cpu >= 0 ||
	    (request->create_flags & PMUSAMP_CREATE_LOSSLESS))
		return "the ring was full; use a larger one (-m), or a longer period (-c)";
	return "the ring was full; use a larger one (-m), a longer period (-c), or --lossless";
}

static void warn_of_losses(const struct stream *stream)
{
	const struct note_tally tally = stream_tally(stream);
	const uint64_t lost = tally_lost(&tally), all = lost + tally.delivered;
	const char *why =
		"they shared records with another user of PEBS; sample one precise event at a time";

	if (tally.lost_full >= tally.lost_collided)
		why = why_full(stream);
	if (tally.lost_masked > lost / 2)
		why = "the format masked sampling; use another";
	if (lost)
		cli_say("warning: %" PRIu64 " of %" PRIu64
			" samples of %s were lost (%.1f%%): %s",
			lost, all, stream_name(stream), percent(lost, all),
			why);
	if (tally.throttles)
		cli_say("warning: the kernel throttled %s %llu times, for up to %.3f s; use a longer period (-c), or raise kernel.perf_event_max_sample_rate",
			stream_name(stream), tally.throttles,
			seconds(tally.throttled_time));
	if (is_notable(tally.time_enabled -
			       MIN(tally.time_running, tally.time_enabled),
		       tally.time_enabled))
		cli_say("warning: %s had a counter for only %.1f%% of the CPU time; sample fewer events, and ones that every core has",
			stream_name(stream),
			percent(tally.time_running, tally.time_enabled));
	if (stream->written.foreign)
		cli_say("warning: %" PRIu64
			" records of the format %s are no samples, and are not in the profile; read them with libpmusamp",
			stream->written.foreign, stream->sampler.format);
}

static const char *why_broken(const struct stream *stream)
{
	if (stream->stacks == NOTE_STACKS_DWARF)
		return "unwinding tables; build with -fasynchronous-unwind-tables, or use -g";
	if (stream_has_totals(stream))
		return "frame pointers; build with -fno-omit-frame-pointer";
	return "frame pointers; use --call-graph dwarf, or build with -fno-omit-frame-pointer";
}

static void warn_of_stacks(const struct recorder *recorder,
			   const struct stream *stream)
{
	const struct written *written = &stream->written;
	const unsigned int bytes = recorder->options->stack_bytes;
	const bool is_dwarf = stream->stacks == NOTE_STACKS_DWARF;
	char cure[128] = "";

	if (is_dwarf && bytes < PMUSAMP_MAX_STACK_BYTES)
		snprintf(cure, sizeof(cure),
			 " or %u bytes; --call-graph dwarf,%u sees more", bytes,
			 MIN(4 * bytes, PMUSAMP_MAX_STACK_BYTES));
	else if (is_dwarf)
		snprintf(
			cure, sizeof(cure),
			" or %u bytes; build with -fno-omit-frame-pointer, and use -g",
			bytes);
	if (is_notable(written->cut, written->samples))
		cli_say("warning: %.1f%% of the stacks of %s are cut, at %d frames%s",
			percent(written->cut, written->samples),
			stream_name(stream), STACK_DEPTH, cure);
	if (is_notable(written->broken, written->samples))
		cli_say("warning: %.1f%% of the stacks of %s break off in code without %s",
			percent(written->broken, written->samples),
			stream_name(stream), why_broken(stream));
}

static const char *why_thin(const struct recorder *recorder,
			    const struct stream *stream)
{
	const struct note_times *times = &recorder->times;
	const struct note_tally tally = stream_tally(stream);

	if (!times->on)
		return "sampling was never on; run \"pmusamp ctl on PID\" while recording, or leave out --paused";
	if (stream->sampler.way <= WAY_PRECISE && !tally.taken &&
	    tally.count / 10 > stream->sampler.counters->period)
		return "PEBS recorded none of its events; add :precise=0 to it for counter interrupts";
	if (times->cpu < times->on / 2 && recorder->options->off_cpu)
		return "the program was mostly asleep or waiting; the event " OFF_CPU_NAME
		       " shows where";
	if (times->cpu < times->on / 2)
		return "the program was mostly asleep or waiting; --off-cpu shows where, and a shorter period (-c) samples the rest more often";
	if (!tally.count)
		return "it did not occur where it was counted; \"pmusamp list\" shows other events";
	if (stream->sampler.counters->period == 1)
		return "each occurrence is a sample already; record for longer";
	return "use a shorter period (-c), or record for longer";
}

static void explain_thin(const struct recorder *recorder,
			 const struct stream *stream)
{
	const struct note_tally tally = stream_tally(stream);

	/* With a period of 1, few samples are still all that there were. */
	if (stream->off_cpu || stream->written.samples >= FEW_SAMPLES ||
	    tally_lost(&tally) ||
	    (stream->written.samples && stream->sampler.counters->period == 1))
		return;
	cli_say("%s samples of %s, whose count reached %llu: %s",
		stream->written.samples ? "few" : "no", stream_name(stream),
		tally.count, why_thin(recorder, stream));
}

static void explain_ending(const struct recorder *recorder)
{
	static const char rule[] =
		"the kernel stops sampling a program that gains privileges (setuid) or cannot be read; record it as its owner, or with -a as root";
	const struct note_times *times = &recorder->times;

	if (times->ending == NOTE_ENDING_SETUID)
		cli_say("warning: sampling ended early: %s", rule);
	else if (recorder->forwarder.nr_detached && !times->lost_sideband)
		cli_say("warning: sampling of %zu of the processes ended early: %s",
			recorder->forwarder.nr_detached, rule);
	if (times->lost_sideband)
		cli_say("warning: %llu records of mappings, threads or switches were lost, so names or sleeps may be missing or wrong; give the recorder more CPU time, as with nice",
			times->lost_sideband);
	if (recorder->command.pid &&
	    (recorder->options->target == NOTE_TARGET_COMMAND ||
	     !recorder->command.interruptions))
		cli_say("the command is still running, as process %d",
			recorder->command.pid);
}

void record_summarise(const struct recorder *recorder, bool quiet)
{
	const struct stream *stream;

	if (!quiet) {
		say_times(recorder);
		for_each_stream(stream, recorder)
			say_stream(stream);
	}
	for_each_stream(stream, recorder) {
		warn_of_losses(stream);
		warn_of_stacks(recorder, stream);
		if (!quiet && recorder->times.ending != NOTE_ENDING_SETUID)
			explain_thin(recorder, stream);
	}
	explain_ending(recorder);
}

void record_say_what_is_left(const struct recorder *recorder)
{
	char path[PATH_MAX];

	/* A draft is about to be removed. */
	if (recorder->output.draft || output_is_removed(&recorder->output))
		cli_say("sampling has stopped, and %s is not written",
			recorder->options->path);
	else
		cli_say("sampling has stopped; %s holds what was written before",
			path_of(recorder, path));
}
