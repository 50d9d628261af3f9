/* SPDX-License-Identifier: MIT */
/* What the parts of pmusamp stat share. */
#ifndef TOOLS_STAT_H
#define TOOLS_STAT_H

#include <stdio.h>

#include "event.h"

/* An event has a counter for each core type, or for each function of a probe. */
struct stat_event {
	const char *name;
	unsigned int first, nr; /* of its counters */
	bool narrowed; /* to user mode, which its name does not say */
};

struct stat_events {
	struct stat_event events[PMUSAMP_MAX_COUNTERS];
	struct pmusamp_counter counters[PMUSAMP_MAX_COUNTERS];
	struct pmusamp_count counts[PMUSAMP_MAX_COUNTERS];
	unsigned int nr_events, nr_counters;
	bool on_cpus; /* as opposed to threads */
};

/* stat_events.c */

/* Encodes @names or, if there are none, what suits this machine and user. */
int stat_choose_events(struct stat_events *set, char *const *names, size_t nr,
		       const struct program *program);
void stat_release_events(struct stat_events *set);

/* Says what the counts will leave out, or get wrong. */
void stat_warn_of_limits(const struct stat_events *set);

/* The event whose counter a reason speaks of, or NULL. */
const struct stat_event *stat_blame(const struct stat_events *set,
				    const char *reason);

/* stat_print.c */

int stat_print(FILE *out, const struct stat_events *set, double seconds);

#endif /* TOOLS_STAT_H */
