/* SPDX-License-Identifier: MIT */
/* Chooses an event and a format, and loads a context with them. */
#ifndef LIBPROFILE_SAMPLER_H
#define LIBPROFILE_SAMPLER_H

#include <pmusamp/profile.h>

#include "machine.h"

/* From the best way of sampling to the last resort. */
enum way {
	WAY_LOADS,
	WAY_PRECISE,
	WAY_INTERRUPT,
	WAY_CLOCK,
	NR_WAYS
};

struct sampler {
	struct pmusamp_context *context;
	const char *event, *format;
	enum way way;
	/* Why each better way was passed over; code 0 if it was not wanted. */
	struct pmusamp_reason why_not[NR_WAYS];
	struct core_type core_types[PMUSAMP_MAX_CORE_TYPES];
	unsigned int nr_core_types;

	/* One for each core type that has the event. */
	struct pmusamp_counter counters[PMUSAMP_MAX_CORE_TYPES];
	unsigned int nr_counters;

	/* Filled in by sampler_stop(). */
	struct pmusamp_inspect inspect[PMUSAMP_MAX_CORE_TYPES];
	struct pmusamp_count counts[PMUSAMP_MAX_CORE_TYPES];
	struct pmusamp_tally tally;
};

/* Samples @pid and its descendants from its next exec on. */
int sampler_open(struct sampler *sampler,
		 const struct pmusamp_profile_options *options, pid_t pid);
/* Leaves the last samples in the rings. */
int sampler_stop(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* Whether periods are in nanoseconds. */
bool sampler_is_clock(const struct sampler *sampler);
/* The counter of a core type, or -1 if it has none. */
int sampler_counter_of(const struct sampler *sampler,
		       const struct core_type *type);

#endif /* LIBPROFILE_SAMPLER_H */
