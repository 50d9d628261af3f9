/* SPDX-License-Identifier: MIT */
/* A profile's insides. follow.c fills them in, and report*.c print them. */
#ifndef LIBPROFILE_PROFILE_H
#define LIBPROFILE_PROFILE_H

#include "command.h"
#include "sampler.h"
#include "sideband.h"
#include "totals.h"

/* Why sampling ended. */
enum ending {
	ENDING_NONE,
	ENDING_EXIT, /* every process has gone */
	ENDING_SETUID, /* the kernel took the counters from the command */
	ENDING_SIGNAL,
};

struct pmusamp_profile {
	struct pmusamp_profile_options options; /* with its own copy of @event */
	char *name; /* of the command; set once it has been prepared */
	struct command command;
	struct sampler sampler;
	struct sideband sideband;
	struct space space;
	struct totals totals;

	enum ending ending;
	size_t outlived; /* processes that were left when the command exited */
	uint64_t lost_sideband;
	uint64_t wall_time;
};

/* Takes samples until they end, and sets @profile->ending if all went well. */
int profile_follow(struct pmusamp_profile *profile);

#endif /* LIBPROFILE_PROFILE_H */
