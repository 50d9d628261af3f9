// SPDX-License-Identifier: MIT
/* The head of a report on a file: what was sampled and how, and what was lost. */
#include <inttypes.h>
#include <time.h>

#include "head.h"
#include "reader.h"

#define MAX_WINDOWS 6

static void print_target(FILE *out, const struct recording *recording)
{
	const struct note_times *times = &recording->times;

	if (recording->run.target == NOTE_TARGET_PROCESS)
		head_line(out, "Process:", "%u (%s)", recording->run.pid,
			  recording->command);
	else if (recording->run.target == NOTE_TARGET_CPUS)
		head_line(out, "CPUs:", "%s", recording->command);
	else if (times->note.magic && times->status >= 0)
		head_line(out, "Command:", "%s, exit status %d",
			  recording->command, times->status);
	else
		head_line(out, "Command:", "%s", recording->command);

	head_outlived(out, times->outlived,
		      times->ending == NOTE_ENDING_SIGNAL);
	if (times->ending == NOTE_ENDING_SETUID)
		head_setuid(out);
	else if (times->ending == NOTE_ENDING_ERROR)
		head_line(out, "", "recording ended early: %s",
			  strerror((int)times->error));
	else if (times->ending == NOTE_ENDING_ZEROED)
		head_line(out, "", "this part was set aside by \"ctl zero\"");
	else if (recording->is_growing)
		head_line(out, "", "it is still being recorded");
}

static void print_origin(FILE *out, const struct recording *recording)
{
	const time_t started = recording->run.started / 1000000000;
	char date[64] = "";
	struct tm parts;

	if (started && gmtime_r(&started, &parts))
		strftime(date, sizeof(date), ", %F %T UTC", &parts);
	head_line(out, "Recorded:", "by %s%s on %s (Linux %s, %s)%s",
		  is_ours(recording) ? "pmusamp " : "perf",
		  recording->release ?: "", recording->host ?: "?",
		  recording->kernel, recording->machine ?: "?", date);
}

static void print_times(FILE *out, const struct recording *recording)
{
	const struct note_times *times = &recording->times;

	if (!times->note.magic) {
		if (recording->last_time > recording->first_time)
			head_line(out, "Time:",
				  "%.3f s from the first sample to the last",
				  seconds(recording->last_time -
					  recording->first_time));
	} else if (recording->run.target == NOTE_TARGET_CPUS) {
		head_line(out, "Time:", "%.3f s elapsed", seconds(times->wall));
	} else {
		head_line(
			out, "Time:",
			"%.3f s elapsed, %.3f s on a CPU, at least %.3f s asleep or waiting",
			seconds(times->wall), seconds(times->cpu),
			seconds(times->on - MIN(times->on, times->cpu)));
	}
}

struct windows {
	char text[MAX_WINDOWS * 64];
	size_t used, nr;
};

static void add_window(struct windows *windows, uint64_t start, uint64_t end)
{
	if (windows->nr++ < MAX_WINDOWS)
		windows->used += snprintf(windows->text + windows->used,
					  sizeof(windows->text) - windows->used,
					  "%s%.3f-%.3f s",
					  windows->used ? ", " : ": ",
					  seconds(start), seconds(end));
}

static void print_windows(FILE *out, const struct recording *recording)
{
	bool on = !(recording->run.flags & NOTE_RUN_PAUSED), always = on;
	uint64_t since = 0, zeroed = 0;
	struct windows windows = {};

	for (size_t i = 0; i < recording->nr_controls; i++) {
		const struct note_control *control = &recording->controls[i];

		if (control->action == NOTE_CONTROL_ZERO) {
			zeroed = control->elapsed;
			since = zeroed;
			windows = (struct windows){};
		} else if (control->action == NOTE_CONTROL_ON && !on) {
			since = control->elapsed;
			on = true;
		} else if (control->action == NOTE_CONTROL_OFF && on) {
			add_window(&windows, since, control->elapsed);
			on = false;
			always = false;
		}
	}
	if (on)
		add_window(&windows, since,
			   MAX(since, zeroed + recording->times.wall));

	if (zeroed)
		head_line(out, "Zeroed:",
			  "at %.3f s; what came before is in another file",
			  seconds(zeroed));
	if (!windows.nr)
		head_line(out, "Sampling:", "never switched on");
	else if (!always)
		head_line(out,
			  "Sampling:", "on for %.3f s, in %zu window%s%s%s",
			  seconds(recording->times.on), windows.nr,
			  windows.nr == 1 ? "" : "s", windows.text,
			  windows.nr > MAX_WINDOWS ? ", ..." : "");
}

void recording_print_run(FILE *out, const struct recording *recording)
{
	uint64_t lost_sideband = recording->times.lost_sideband;

	if (recording->command)
		print_target(out, recording);
	if (recording->kernel)
		print_origin(out, recording);
	print_times(out, recording);
	print_windows(out, recording);

	for (size_t i = 0; i < recording->nr_events; i++)
		if (event_is_dummy(recording->events[i]))
			lost_sideband +=
				event_lost(recording, recording->events[i]);
	head_lost_sideband(out, lost_sideband);
	if (recording->strays)
		head_line(
			out, "Ignored:",
			"%" PRIu64
			" samples of an unknown event, or with an impossible period",
			recording->strays);
	if (recording->damage[0])
		head_line(out, "Damaged:", "%s", recording->damage);
}

static const struct recorded_counter *counter_at(
	const struct recorded_event *event, size_t i)
{
	return event->counters.entries[i];
}

/* As an enum pmusamp_method. */
static unsigned int perf_method(const struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_SOFTWARE ||
	    attr->type == PERF_TYPE_TRACEPOINT ||
	    attr->type == PERF_TYPE_BREAKPOINT)
		return PMUSAMP_METHOD_SOFTWARE;
	return attr->precise_ip ? PMUSAMP_METHOD_PRECISE :
				  PMUSAMP_METHOD_INTERRUPT;
}

static void print_perf_event(FILE *out, const struct recording *recording,
			     const struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const uint64_t samples = event->all.weight.samples;
	const uint64_t lost = event_lost(recording, event);

	head_line(out, "Event:", "%s in %s", event->name,
		  head_modes(!attr->exclude_user, !attr->exclude_kernel));
	if (attr->freq)
		head_line(out, "Period:",
			  "for %llu samples a second, without jitter",
			  attr->sample_freq);
	else if (attr->sample_period)
		head_line(out, "Period:", "%llu%s without jitter",
			  attr->sample_period,
			  event_counts_nanoseconds(event) ? " ns" : "");
	head_exactness(out, perf_method(event), samples, event->exact);
	head_line(out, "Samples:", "%" PRIu64 " taken, %" PRIu64 " lost",
		  samples + lost, lost);
	head_losses(out, &(struct pmusamp_tally){ .lost_full = lost });
	if (event->throttles)
		head_line(
			out, "Throttled:",
			"%" PRIu64
			" times; use a longer period, or raise kernel.perf_event_max_sample_rate",
			event->throttles);
}

static void print_counter(FILE *out, const struct recorded_counter *counter)
{
	char prefix[128] = "";

	if (counter->core_type[0])
		snprintf(prefix, sizeof(prefix),
			 "%.40s: %llu samples in %.3f s; ", counter->core_type,
			 counter->tally.delivered,
			 seconds(counter->tally.time_running));
	head_method(out, prefix, counter->how.method, counter->tally.interrupts,
		    counter->why_unbatched);
}

static void print_tallies(FILE *out, const struct recording *recording,
			  const struct recorded_event *event)
{
	const uint64_t lost = event_lost(recording, event);
	struct pmusamp_tally sum = {};
	uint64_t enabled = 0, running = 0;

	for (size_t i = 0; i < event->counters.nr; i++) {
		const struct note_tally *tally = &counter_at(event, i)->tally;

		sum.lost_full += tally->lost_full;
		sum.lost_masked += tally->lost_masked;
		sum.lost_collided += tally->lost_collided;
		sum.throttles += tally->throttles;
		sum.throttled_time += tally->throttled_time;
		enabled = MAX(enabled, tally->time_enabled);
		running += tally->time_running;
	}
	head_line(out, "Samples:", "%" PRIu64 " taken, %" PRIu64 " lost",
		  event->all.weight.samples + lost, lost);
	head_losses(out, &sum);
	head_coverage(out, enabled, running, "while the event had no counter");
}

static void print_our_event(FILE *out, const struct recording *recording,
			    const struct recorded_event *event)
{
	const struct recorded_counter *first = counter_at(event, 0);
	const struct note_counter *how = &first->how;
	char jitter[32] = " without jitter";

	if (event_is_off_cpu(event)) {
		head_line(out, "Event:",
			  "%s: each spell off the CPU, weighted by its length",
			  event->name);
		print_tallies(out, recording, event);
		return;
	}

	head_line(out, "Event:", "%s in %s, format %s", event->name,
		  head_modes(how->flags & NOTE_COUNTER_USER,
			     how->flags & NOTE_COUNTER_KERNEL),
		  first->format);
	if (how->jitter)
		snprintf(jitter, sizeof(jitter), " with %u%% jitter",
			 how->jitter);
	head_line(out, "Period:", "%llu%s%s", how->period,
		  event_counts_nanoseconds(event) ? " ns" : "", jitter);
	for (size_t i = 0; i < event->fallbacks.nr; i++)
		head_line(out, "Fallback:", "%s",
			  *(const char **)event->fallbacks.entries[i]);
	for (size_t i = 0; i < event->counters.nr; i++)
		print_counter(out, counter_at(event, i));
	head_exactness(out, how->method, event->all.weight.samples,
		       event->exact);
	print_tallies(out, recording, event);
}

static void print_stacks(FILE *out, const struct recording *recording,
			 const struct recorded_event *event)
{
	const bool unwound =
		recording->run.stacks == NOTE_STACKS_DWARF ||
		(event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
		 event->attr.exclude_callchain_user);
	const uint64_t bad = event->cut_stacks + event->broken_stacks;

	head_line(out, "Stacks:", "%s; %" PRIu64 " of %" PRIu64 " %s",
		  unwound ? "unwound from .eh_frame" : "from frame pointers",
		  event->with_stack - MIN(bad, event->with_stack),
		  event->with_stack,
		  unwound || is_ours(recording) ? "complete" :
						  "with no sign of a break");
	if (event->cut_stacks)
		head_line(out, "",
			  "%" PRIu64 " were deeper than what was recorded%s",
			  event->cut_stacks,
			  unwound ? "; --call-graph dwarf,BYTES copies more" :
				    "");
	if (event->broken_stacks)
		head_line(
			out, "", "%" PRIu64 " end early, %s",
			event->broken_stacks,
			unwound ?
				"in code without unwinding information" :
				"in code without frame pointers; build with -fno-omit-frame-pointer, or record with --call-graph dwarf");
}

static const char *why_few(const struct recording *recording,
			   const struct recorded_event *event)
{
	const struct note_times *times = &recording->times;
	uint64_t count = 0;

	for (size_t i = 0; i < event->counters.nr; i++)
		count += counter_at(event, i)->tally.count;
	if (recording->damage[0] || times->ending == NOTE_ENDING_SETUID)
		return "The profile ends early.";
	if (!event->counters.nr)
		return "Time spent asleep is not sampled; if the program was busy, use a shorter period.";
	if (!times->on)
		return "Switch sampling on with \"pmusamp ctl on PID\".";
	if (event_is_off_cpu(event))
		return "No thread left the CPU and came back.";
	if (times->cpu < times->on / 10)
		return "The program was mostly asleep or waiting, which only --off-cpu records.";
	if (!count)
		return "The event did not occur where it was counted.";
	return "Give the program more to do, or use a shorter period.";
}

void recording_print_event(FILE *out, const struct recording *recording,
			   const struct recorded_event *event)
{
	const uint64_t samples = event->all.weight.samples;

	if (event->counters.nr)
		print_our_event(out, recording, event);
	else
		print_perf_event(out, recording, event);
	if (event->with_stack)
		print_stacks(out, recording, event);
	if (!event_has_few_samples(event)) {
		head_draws(out, &event->all);
		return;
	}
	fputc('\n', out);
	head_line(out, NULL, "%s. %s",
		  samples ? "Too few samples for percentages" : "No samples",
		  why_few(recording, event));
}

void recording_print_head(FILE *out, const struct recording *recording,
			  const struct recorded_event *event)
{
	recording_print_run(out, recording);
	recording_print_event(out, recording, event);
}
