// SPDX-License-Identifier: MIT
/* Says what each stream is to sample, and puts them all on the target. */
#include "proc.h"
#include "recorder.h"

#define BOTH_MODES (PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL)

static struct pmusamp_fields_arg fields_for(const struct stream *stream,
					    unsigned int stack_bytes)
{
	struct pmusamp_fields_arg arg = {};

	/* Beside a copy, the module's own walk gives the kernel's frames. */
	if (stream->stacks == NOTE_STACKS_FP ||
	    (stream->stacks && !stream->off_cpu)) {
		arg.fields = PMUSAMP_FIELD_STACK;
		arg.stack_depth = STACK_DEPTH;
	}
	if (stream->stacks == NOTE_STACKS_DWARF) {
		arg.fields |= PMUSAMP_FIELD_USER_STACK;
		arg.stack_bytes = stack_bytes;
	}
	return arg;
}

/* Our own choice for a program is its own code: the cheapest, and anyone's. */
static unsigned int modes_for(const struct recorder_options *options)
{
	if (options->how.create_flags & PMUSAMP_CREATE_LOSSLESS)
		return PMUSAMP_COUNTER_USER;
	return options->nr_events || options->target == NOTE_TARGET_CPUS ?
		       BOTH_MODES :
		       PMUSAMP_COUNTER_USER;
}

static void plan_streams(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	const unsigned int nr_events = MAX(options->nr_events, 1);
	const struct sampler_request switches = {
		.options = { .event = "context-switches", .period = 1 },
		.modes = BOTH_MODES,
		.ring_bytes = options->how.ring_bytes,
	};

	recorder->nr_streams = nr_events + options->off_cpu;
	for (unsigned int i = 0; i < recorder->nr_streams; i++) {
		struct stream *stream = &recorder->streams[i];

		stream->index = i;
		stream->off_cpu = i == nr_events;
		if (stream->off_cpu) {
			stream->stacks = sleep_stacks(options);
			stream->request = switches;
		} else {
			stream->stacks = options->stacks;
			stream->request = options->how;
			stream->request.options.event = options->events[i];
			stream->request.modes = modes_for(options);
			if (options->command)
				stream->request.command = options->command[0];
		}
		stream->request.stacks =
			fields_for(stream, options->stack_bytes);
	}
	recorder->streams->request.create_flags |= PMUSAMP_CREATE_CONTROLLED;
}

static int load_stream(struct recorder *recorder, struct stream *stream,
		       pid_t tid, int cpu, unsigned int flags)
{
	stream->request.tid = tid;
	stream->request.cpu = cpu;
	stream->request.load_flags = flags;
	if (stream->sampler.context)
		return sampler_load(&stream->sampler, &stream->request);
	return stream_open(stream, recorder->nr_streams > 1);
}

static int load_streams(struct recorder *recorder, pid_t tid, int cpu,
			unsigned int flags)
{
	struct stream *stream;
	int err = 0;

	for_each_stream(stream, recorder)
		err = err ?: load_stream(recorder, stream, tid, cpu, flags);
	return err;
}

/* The first stream is open, and tells how many CPUs there can be. */
static int open_sidebands(struct recorder *recorder, pid_t pid)
{
	const struct recorder_options *options = recorder->options;
	const unsigned int nr_cpus =
		pmusamp_nr_rings(recorder->streams->sampler.context);
	const bool data = options->how.options.flags & PMUSAMP_PROFILE_MEMORY;
	const int err = sideband_open(&recorder->forwarder.sideband, pid,
				      nr_cpus, data ? SIDEBAND_DATA : 0);

	if (err || !options->off_cpu)
		return err;
	return sideband_open(&recorder->sleeps.switches, pid, nr_cpus,
			     SIDEBAND_SWITCHES);
}

static int attach_command(struct recorder *recorder)
{
	recorder->pid = recorder->command.pid;
	return load_streams(recorder, recorder->pid, -1, PMUSAMP_LOAD_INHERIT | PMUSAMP_LOAD_START_ON_EXEC) ?:
		       open_sidebands(recorder, recorder->pid);
}

static int attach_cpus(struct recorder *recorder)
{
	struct cpu_list list;
	int err = targets_parse_cpus(&list, recorder->options->cpus);

	for (size_t i = 0; !err && i < list.nr; i++)
		err = load_streams(recorder, -1, list.cpus[i], 0);
	free(list.cpus);
	/* A process can map its code, or wake, on a CPU that is not sampled. */
	return err ?: open_sidebands(recorder, SIDEBAND_EVERYTHING);
}

/* Its children must not inherit a stream before they inherit the sidebands. */
static int follow_thread(struct recorder *recorder, pid_t tid)
{
	int err = sideband_add_thread(&recorder->forwarder.sideband, tid);

	if (!err && recorder->options->off_cpu)
		err = sideband_add_thread(&recorder->sleeps.switches, tid);
	return err;
}

static void unfollow_thread(struct recorder *recorder)
{
	sideband_drop_thread(&recorder->forwarder.sideband);
	sideband_drop_thread(&recorder->sleeps.switches);
}

/* Finds out how each event can be sampled, and leaves the thread unloaded. */
static int try_on_thread(struct recorder *recorder, pid_t tid)
{
	struct stream *stream;
	int err = 0;

	for_each_stream(stream, recorder)
		if (!err && !stream->sampler.context)
			err = load_stream(recorder, stream, tid, -1, PMUSAMP_LOAD_INHERIT) ?:
				      pmusamp_unload(stream->sampler.context);
	return err ?: open_sidebands(recorder, SIDEBAND_THREADS);
}

static int attach_thread(pid_t tid, void *data)
{
	struct recorder *recorder = data;
	bool inherited = true;
	struct stream *stream;
	int err = 0;

	if (!recorder->forwarder.sideband.rings)
		err = try_on_thread(recorder, tid);
	err = err ?: follow_thread(recorder, tid);
	if (err)
		return err;

	/* One that was born meanwhile can have some streams and lack others. */
	for_each_stream(stream, recorder) {
		err = load_stream(recorder, stream, tid, -1,
				  PMUSAMP_LOAD_INHERIT);
		if (err && err != -EEXIST)
			return err;
		if (err && stream == recorder->streams)
			unfollow_thread(recorder);
		inherited = inherited && err;
	}
	return inherited ? -EEXIST : 0;
}

static int attach_process(struct recorder *recorder)
{
	int nr_threads;

	recorder->pid = proc_process_of(recorder->options->pid);
	nr_threads =
		targets_attach_process(recorder->pid, attach_thread, recorder);
	return MIN(nr_threads, 0);
}

int attach_target(struct recorder *recorder)
{
	plan_streams(recorder);
	switch (recorder->options->target) {
	case NOTE_TARGET_PROCESS:
		return attach_process(recorder);
	case NOTE_TARGET_CPUS:
		return attach_cpus(recorder);
	default:
		return attach_command(recorder);
	}
}
