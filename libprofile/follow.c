// SPDX-License-Identifier: MIT
/* The loop that runs while the command does. */
#include <poll.h>
#include <stdio.h>

#include "profile.h"

/*
 * Forgetting needs a flush, which interrupts the program and cuts its batches
 * short. So it waits until there is this much more to forget.
 */
#define FORGET_AFTER 1024

enum {
	POLL_CONTEXT,
	POLL_EXIT,
	POLL_SIGNAL,
	POLL_SIDEBAND
};

struct ring {
	const struct pmusamp_record *records;
	size_t bytes;
	struct batch batch;
};

struct follower {
	struct pmusamp_profile *profile;
	struct pmusamp_context *context;
	struct ring *rings;
	unsigned int nr_rings;
	struct pollfd *fds;
	unsigned int nr_fds;
	size_t forget_at;
	bool ended, detached;
};

static int drain(struct follower *follower)
{
	struct pmusamp_profile *profile = follower->profile;
	struct ring *rings = follower->rings;
	int err;

	/* In this order, the mapping of every sample seen is sure to be known. */
	for (unsigned int i = 0; i < follower->nr_rings; i++)
		rings[i].bytes = pmusamp_ring_peek(follower->context, i,
						   &rings[i].records);
	err = sideband_update(&profile->sideband, &profile->space);

	for (unsigned int i = 0; !err && i < follower->nr_rings; i++) {
		err = totals_add(&profile->totals, &profile->space,
				 &rings[i].batch, rings[i].records,
				 rings[i].bytes);
		pmusamp_ring_consume(follower->context, i, rings[i].bytes);
	}
	return err;
}

/* Once the hardware has given up all older samples, the past can go. */
static int close_round(struct follower *follower)
{
	struct space *space = &follower->profile->space;
	const uint64_t time = space->now;
	const int err = pmusamp_flush(follower->context) ?: drain(follower);

	if (err)
		return err;
	space_forget(space, time);
	follower->forget_at = space->nr_dead + FORGET_AFTER;
	return 0;
}

static int take_message(struct follower *follower)
{
	struct pmusamp_message message;
	const int taken = pmusamp_read_message(follower->context, &message, 0);

	if (taken <= 0 || message.type != PMUSAMP_MESSAGE_END)
		return taken < 0 && taken != -EINTR ? taken : 0;
	follower->ended = true;
	follower->detached = command_is_running(&follower->profile->command);
	follower->fds[POLL_CONTEXT].fd = -1;
	return 0;
}

static int take_exit(struct follower *follower)
{
	struct pmusamp_profile *profile = follower->profile;
	const struct pmusamp_profile_options *options = &profile->options;
	char text[128];
	int err;

	follower->fds[POLL_EXIT].fd = -1;
	err = command_reap(&profile->command);
	/* With records lost, there is no telling who is left. */
	if (err || follower->ended || sideband_lost(&profile->sideband))
		return err;

	profile->outlived = profile->space.nr_running;
	if (!profile->outlived || profile->command.interruptions ||
	    !options->notice)
		return 0;
	snprintf(
		text, sizeof(text),
		"the command has exited; waiting for %zu of its descendants (Ctrl-C stops)",
		profile->outlived);
	options->notice(text, options->notice_data);
	return 0;
}

static int step(struct follower *follower)
{
	struct pmusamp_profile *profile = follower->profile;
	struct pollfd *fds = follower->fds;
	int err = 0;

	if (poll(fds, follower->nr_fds, -1) < 0)
		return errno == EINTR ? 0 : refuse_system("wait for samples");
	/* An event whose threads have all gone would be ready for ever. */
	for (unsigned int i = POLL_SIDEBAND; i < follower->nr_fds; i++)
		if (fds[i].revents & POLLHUP)
			fds[i].fd = -1;

	if (fds[POLL_SIGNAL].revents)
		command_take_signals(&profile->command);
	if (fds[POLL_CONTEXT].revents)
		err = take_message(follower);
	if (!err)
		err = drain(follower);
	if (!err && fds[POLL_EXIT].revents)
		err = take_exit(follower);
	if (!err && profile->space.nr_dead >= follower->forget_at)
		err = close_round(follower);
	return err;
}

static enum ending ending_of(const struct follower *follower)
{
	const struct command *command = &follower->profile->command;

	if (follower->ended && !command->pid)
		return follower->detached ? ENDING_SETUID : ENDING_EXIT;
	/* The first signal is for the command to act on, while it is there. */
	if (command->interruptions > (command->pid ? 1 : 0))
		return ENDING_SIGNAL;
	return ENDING_NONE;
}

static int follow(struct follower *follower)
{
	struct pmusamp_profile *profile = follower->profile;
	struct pollfd *fds = follower->fds;
	int err = 0;

	fds[POLL_CONTEXT].fd = pmusamp_fd(follower->context);
	fds[POLL_EXIT].fd = profile->command.exit_fd;
	fds[POLL_SIGNAL].fd = profile->command.signal_fd;
	for (unsigned int i = 0; i < profile->sideband.nr_rings; i++)
		fds[POLL_SIDEBAND + i].fd = profile->sideband.rings[i].fd;
	for (unsigned int i = 0; i < follower->nr_fds; i++)
		fds[i].events = POLLIN;

	while (!err && ending_of(follower) == ENDING_NONE)
		err = step(follower);
	if (!err)
		err = sampler_stop(&profile->sampler);
	if (!err)
		err = drain(follower);
	if (err)
		return err;
	profile->lost_sideband = sideband_lost(&profile->sideband);
	profile->ending = ending_of(follower);
	return 0;
}

int profile_follow(struct pmusamp_profile *profile)
{
	struct follower follower = {
		.profile = profile,
		.context = profile->sampler.context,
		.nr_rings = pmusamp_nr_rings(profile->sampler.context),
		.nr_fds = POLL_SIDEBAND + profile->sideband.nr_rings,
		.forget_at = FORGET_AFTER,
	};
	int err;

	follower.rings = calloc(follower.nr_rings, sizeof(*follower.rings));
	follower.fds = calloc(follower.nr_fds, sizeof(*follower.fds));
	err = follower.rings && follower.fds ? follow(&follower) :
					       refuse_memory();
	free(follower.fds);
	free(follower.rings);
	return err;
}
