/* SPDX-License-Identifier: MIT */
/*
 * Samples a command, a process or CPUs into a perf.data file:
 *
 *	recorder_start(), recorder_follow(), recorder_close()
 *
 * Each event has a context of its own, so that it can have its own format and
 * fall back by itself. The first one takes the requests of "pmusamp ctl".
 */
#ifndef LIBPROFILE_RECORD_RECORDER_H
#define LIBPROFILE_RECORD_RECORDER_H

#include "command.h"
#include "forward.h"
#include "head.h"
#include "merged.h"
#include "names.h"
#include "output.h"
#include "sleeps.h"
#include "stream.h"
#include "targets.h"
#include "unwind.h"

#define MAX_EVENTS 16
#define STACK_DEPTH 127 /* perf shows no more by default */

struct recorder;

/**
 * struct recorder_options - what to record; all of it outlives the recorder
 * @path: of the file
 * @events: their names; with none, the best that the CPU has
 * @nr_events: how many
 * @how: what the events share, but for the target, modes and stacks
 * @target: what is sampled
 * @command: to run, or NULL. Beside another target it only says when to stop
 * @pid: for NOTE_TARGET_PROCESS
 * @cpus: for NOTE_TARGET_CPUS, as targets_parse_cpus() takes them
 * @stacks: how to find the callers of a sample
 * @stack_bytes: for NOTE_STACKS_DWARF
 * @off_cpu: also record where threads sleep
 * @paused: wait for "pmusamp ctl on"
 * @words: the recorder's own command line, for "perf report --header"
 * @notice: is given a sentence that cannot wait for the end
 * @progress: is called after each timed flush; or NULL
 */
struct recorder_options {
	const char *path;
	const char *events[MAX_EVENTS];
	unsigned int nr_events;
	struct sampler_request how;
	enum note_target target;
	char *const *command;
	pid_t pid;
	const char *cpus;
	enum note_stacks stacks;
	unsigned int stack_bytes;
	bool off_cpu, paused;
	char *const *words;
	void (*notice)(const char *text);
	void (*progress)(const struct recorder *recorder);
};

struct recorder {
	const struct recorder_options *options;
	struct command command;
	bool has_signals; /* @command has been prepared */
	pid_t pid; /* of the sampled command or process */

	struct stream streams[MAX_EVENTS + 1];
	unsigned int nr_streams;
	struct forwarder forwarder;
	struct space space;
	struct names names;
	struct unwinder unwinder;
	struct sleeps sleeps;
	struct merged merged;

	struct output output;
	struct head head;
	uint64_t last_round; /* where in the file that ended */

	/* On CLOCK_MONOTONIC. @on_since is 0 while sampling is off. */
	uint64_t began, zeroed, on_since;
	uint64_t on_before; /* in the windows that have closed */
	struct note_times times; /* as of the last flush */
};

/* Once this succeeds there is a file. Call recorder_close() either way. */
int recorder_start(struct recorder *recorder,
		   const struct recorder_options *options);
/* Records to the end. If that fails, sampling stops and the file stays valid. */
int recorder_follow(struct recorder *recorder);
/* After a failure of either, closes the streams and lets the command end. */
void recorder_await_command(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

#define for_each_stream(stream, recorder)                             \
	for ((stream) = (recorder)->streams;                          \
	     (stream) < (recorder)->streams + (recorder)->nr_streams; \
	     (stream)++)

/* Off-CPU samples are of little use without callers, so they always have some. */
static inline enum note_stacks sleep_stacks(
	const struct recorder_options *options)
{
	return options->stacks ?: NOTE_STACKS_DWARF;
}

/* The rest is for the files of this directory. */

void recorder_notice(const struct recorder *recorder, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Starts or stops every stream. */
int recorder_switch(struct recorder *recorder, bool on);

/* attach.c: opens the streams and sidebands on the target. */
int attach_target(struct recorder *recorder);

/* existing.c, kernel_maps.c: write what was there before the recording. */
int describe_process(struct recorder *recorder, pid_t pid);
int describe_all_processes(struct recorder *recorder);
int describe_kernel(struct recorder *recorder);

/* flush.c */

/* Empties the rings. */
int recorder_drain(struct recorder *recorder);
/* Puts all that has happened in the file, the sleeps that go on as @unfinished says. */
int recorder_flush(struct recorder *recorder, enum unfinished unfinished);
/* Rewrites the head alone, with the times and tallies as they stand. */
int recorder_commit(struct recorder *recorder);
/* After the last flush. */
int recorder_finish(struct recorder *recorder, enum note_ending ending);

/* rewrite.c */

/* Replaces the file by a copy, which has each total once. */
int rewrite_merged(struct recorder *recorder);
/* Begins a file that has no samples, but all that later samples need. */
int rewrite_empty(struct recorder *recorder, struct output *fresh);

/* control.c: carries out and answers a request. Fails only if recording must end. */
int control_serve(struct recorder *recorder,
		  const struct pmusamp_message *request);

#endif /* LIBPROFILE_RECORD_RECORDER_H */
