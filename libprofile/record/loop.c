// SPDX-License-Identifier: MIT
/* The loop that runs while the target is sampled. */
#include <poll.h>

#include "proc.h"
#include "recorder.h"

#define FLUSH_INTERVAL NS_PER_SECOND
#define NS_PER_MS 1000000

/* The streams' contexts follow, and then the sidebands' rings. */
enum {
	POLL_EXIT,
	POLL_SIGNAL,
	POLL_STREAMS
};

struct loop {
	struct recorder *recorder;
	struct pollfd *fds;
	unsigned int nr_fds;
	uint64_t flush_at;
	bool ended, detached; /* the module has no target left; why */
	bool told_to_wait;
	unsigned int nr_cpus_gone; /* that the user has been told of */
};

static void watch(struct loop *loop, int fd)
{
	loop->fds[loop->nr_fds++] = (struct pollfd){ fd, POLLIN, 0 };
}

static int watch_all(struct loop *loop)
{
	const struct recorder *recorder = loop->recorder;
	const struct sideband *maps = &recorder->forwarder.sideband;
	const struct sideband *switches = &recorder->sleeps.switches;
	const struct stream *stream;

	loop->fds = calloc(POLL_STREAMS + recorder->nr_streams +
				   maps->nr_rings + switches->nr_rings,
			   sizeof(*loop->fds));
	if (!loop->fds)
		return refuse_memory();
	watch(loop, recorder->command.exit_fd);
	watch(loop, recorder->command.signal_fd);
	for_each_stream(stream, recorder)
		watch(loop, pmusamp_fd(stream->sampler.context));
	for (unsigned int i = 0; i < maps->nr_rings; i++)
		watch(loop, maps->rings[i].fd);
	for (unsigned int i = 0; i < switches->nr_rings; i++)
		watch(loop, switches->rings[i].fd);
	return 0;
}

static int take_message(struct loop *loop, const struct stream *stream)
{
	struct recorder *recorder = loop->recorder;
	struct pmusamp_message message;
	const int taken =
		pmusamp_read_message(stream->sampler.context, &message, 0);

	if (taken <= 0)
		return taken == -EINTR ? 0 : taken;
	if (message.type == PMUSAMP_MESSAGE_REQUEST)
		return control_serve(recorder, &message);
	if (message.type == PMUSAMP_MESSAGE_END && !loop->ended) {
		loop->ended = true;
		loop->detached =
			recorder->options->target == NOTE_TARGET_COMMAND ?
				command_is_running(&recorder->command) :
				proc_is_running(recorder->pid);
	}
	return 0;
}

static int take_exit(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const int err = command_reap(&recorder->command);

	loop->fds[POLL_EXIT].fd = -1;
	if (recorder->options->target == NOTE_TARGET_COMMAND && !loop->ended &&
	    !sideband_lost(&recorder->forwarder.sideband))
		recorder->times.outlived = recorder->space.nr_running;
	return err;
}

/* Says, once, why the recording goes on when it might be thought over. */
static void explain_wait(struct loop *loop)
{
	const struct recorder *recorder = loop->recorder;
	const struct command *command = &recorder->command;

	if (loop->told_to_wait)
		return;
	if (command->interruptions)
		recorder_notice(
			recorder,
			"waiting for the command to act on the signal (another stops at once)");
	else if (recorder->options->target == NOTE_TARGET_COMMAND &&
		 !command->pid)
		recorder_notice(
			recorder,
			"the command has exited; waiting for its descendants (Ctrl-C stops)");
	else if (recorder->options->target == NOTE_TARGET_PROCESS &&
		 !proc_is_running(recorder->pid) && recorder->space.nr_running)
		recorder_notice(
			recorder,
			"process %d has exited; waiting for its threads and descendants (Ctrl-C stops)",
			recorder->pid);
	else
		return;
	loop->told_to_wait = true;
}

/* perf has dropped their side band too, so loading them again would not do. */
static void tell_of_gone_cpus(struct loop *loop)
{
	const struct recorder *recorder = loop->recorder;
	struct pmusamp_status status;

	if (recorder->options->target != NOTE_TARGET_CPUS ||
	    pmusamp_get_status(recorder->streams[0].sampler.context, &status) ||
	    status.out_nr_ended == loop->nr_cpus_gone)
		return;
	loop->nr_cpus_gone = status.out_nr_ended;
	recorder_notice(
		recorder,
		"%u of %u CPUs went offline, as they do in a suspend, and are no longer sampled; record again to include them",
		status.out_nr_ended, status.out_nr_targets);
}

static enum note_ending ending_of(const struct loop *loop)
{
	const struct recorder_options *options = loop->recorder->options;
	const struct command *command = &loop->recorder->command;
	const bool is_target = options->target == NOTE_TARGET_COMMAND;

	if (loop->ended && (!is_target || !command->pid))
		return loop->detached ? NOTE_ENDING_SETUID : NOTE_ENDING_EXIT;
	/* The first signal is for a sampled command to act on, while it is there. */
	if (command->interruptions > (is_target && command->pid ? 1 : 0))
		return NOTE_ENDING_SIGNAL;
	if (!is_target && options->command && !command->pid)
		return NOTE_ENDING_EXIT;
	return NOTE_ENDING_NONE;
}

static int flush_if_due(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	int err;

	if (machine_time(CLOCK_MONOTONIC) < loop->flush_at ||
	    ending_of(loop) != NOTE_ENDING_NONE)
		return 0;
	err = recorder_flush(recorder, UNFINISHED_WAIT);
	loop->flush_at = machine_time(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
	if (err)
		return err;
	explain_wait(loop);
	tell_of_gone_cpus(loop);
	if (recorder->options->progress)
		recorder->options->progress(recorder);
	return 0;
}

static int step(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const uint64_t now = machine_time(CLOCK_MONOTONIC);
	const uint64_t wait = loop->flush_at - MIN(now, loop->flush_at);
	struct pollfd *fds = loop->fds;
	int err = 0;

	if (poll(fds, loop->nr_fds, (int)howmany(wait, NS_PER_MS)) < 0)
		return errno == EINTR ? 0 : refuse_system("wait for samples");
	/* An event whose threads have all gone would be ready for ever. */
	for (unsigned int i = POLL_STREAMS + recorder->nr_streams;
	     i < loop->nr_fds; i++)
		if (fds[i].revents & POLLHUP)
			fds[i].fd = -1;

	if (fds[POLL_SIGNAL].revents)
		command_take_signals(&recorder->command);
	for (unsigned int i = 0; !err && i < recorder->nr_streams; i++)
		if (fds[POLL_STREAMS + i].revents)
			err = take_message(loop, &recorder->streams[i]);
	if (!err)
		err = recorder_drain(recorder);
	if (!err && fds[POLL_EXIT].revents)
		err = take_exit(loop);
	return err ?: flush_if_due(loop);
}

static int unload_streams(struct recorder *recorder)
{
	struct stream *stream;
	int err = 0;

	for_each_stream(stream, recorder)
		err = pmusamp_unload(stream->sampler.context) ?: err;
	return err;
}

/* The buffer may hold half a round, and the disk no more: the head alone is written. */
static void abandon(struct recorder *recorder, int err)
{
	const struct pmusamp_reason why = *pmusamp_last_reason();

	unload_streams(recorder);
	recorder->times.ending = NOTE_ENDING_ERROR;
	recorder->times.error = -err;
	recorder_commit(recorder);
	pmusamp_refuse(why.code, (int)why.error, "%s", why.text);
}

int recorder_follow(struct recorder *recorder)
{
	struct loop loop = {
		.recorder = recorder,
		.flush_at = recorder->began + FLUSH_INTERVAL,
	};
	int err = watch_all(&loop);

	while (!err && ending_of(&loop) == NOTE_ENDING_NONE)
		err = step(&loop);
	free(loop.fds);
	if (!err) {
		tell_of_gone_cpus(&loop);
		err = unload_streams(recorder) ?:
			      recorder_flush(recorder, UNFINISHED_END);
	}
	if (!err)
		err = recorder_finish(recorder, ending_of(&loop));
	if (err)
		abandon(recorder, err);
	return err;
}

void recorder_await_command(struct recorder *recorder)
{
	struct command *command = &recorder->command;
	struct pollfd fds[] = {
		[POLL_EXIT] = { command->exit_fd, POLLIN, 0 },
		[POLL_SIGNAL] = { command->signal_fd, POLLIN, 0 },
	};
	struct stream *stream;

	/* With no reader, they would hold up a lossless command, and "pmusamp ctl". */
	for_each_stream(stream, recorder)
		stream_close(stream);
	while (command->pid && command->released &&
	       command->interruptions < 2) {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
			continue;
		command_take_signals(command);
		if (fds[POLL_EXIT].revents)
			command_reap(command);
	}
}
