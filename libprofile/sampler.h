/* SPDX-License-Identifier: MIT */
/* Chooses an event and a format, and loads a context with them. */
#ifndef LIBPROFILE_SAMPLER_H
#define LIBPROFILE_SAMPLER_H

#include <pmusamp/profile.h>

#include "machine.h"
#include "probe/program.h"

#define DEFAULT_FORMAT "default"
#define PEBS_FORMAT "pebs"
#define P4_FORMAT "pebs_p4"
#define HISTOGRAM_FORMAT "histogram"

/* From the best way of sampling to the last resort. */
enum way {
	WAY_LOADS,
	WAY_PRECISE,
	WAY_INTERRUPT,
	WAY_CLOCK,
	NR_WAYS
};

/**
 * struct sampler_request - what to sample, and how
 * @options: its notices are not used
 * @tid: the first target, if that is a thread
 * @cpu: the first target, or -1
 * @load_flags: PMUSAMP_LOAD_*
 * @command: the name of the command to come, in which to look for a probe
 * @format: NULL takes the one that suits the way
 * @frequency: samples a second, in place of a period; or 0
 * @modes: as for pmusamp_encode_event()
 * @jitter: in percent
 * @create_flags: PMUSAMP_CREATE_*, other than those for batches
 * @ring_bytes: as in struct pmusamp_create
 * @stacks: the fields, depth and bytes of stacks; all zeros for none
 */
struct sampler_request {
	struct pmusamp_profile_options options;
	pid_t tid;
	int cpu;
	unsigned int load_flags;
	const char *command;
	const char *format;
	uint64_t frequency;
	unsigned int modes, jitter;
	uint32_t create_flags, ring_bytes;
	struct pmusamp_fields_arg stacks;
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
	/* Where to look for a probe, and whether the counters hold its file open. */
	struct program program;
	bool holds_probe;

	/* Filled in by sampler_read(). */
	struct pmusamp_inspect inspect[PMUSAMP_MAX_CORE_TYPES];
	struct pmusamp_count counts[PMUSAMP_MAX_CORE_TYPES];
	struct pmusamp_tally tally;
	uint64_t seed;
};

/* Takes the best way that works on the request's target, and loads that. */
int sampler_open(struct sampler *sampler,
		 const struct sampler_request *request);
/* Adds the target of @request. */
int sampler_load(struct sampler *sampler,
		 const struct sampler_request *request);
int sampler_read(struct sampler *sampler);
/* Unloads and reads. Leaves the last samples in the rings. */
int sampler_stop(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* What is given up with a way, such as "PEBS". */
const char *sampler_way_name(enum way way);
/* The time for which its targets ran, as last read. */
uint64_t sampler_cpu_time(const struct sampler *sampler);
/* Whether periods are in nanoseconds. */
bool sampler_is_clock(const struct sampler *sampler);
/* The counter of a core type, or -1 if it has none. */
int sampler_counter_of(const struct sampler *sampler,
		       const struct core_type *type);

static inline bool is_pebs_format(const char *format)
{
	return !strcmp(format, PEBS_FORMAT) || !strcmp(format, P4_FORMAT);
}

/* Between sampler.c and sampler_context.c */

struct candidate {
	enum way way;
	const char *format;
	const char *event;
};

int sampler_encode(struct sampler *sampler, const char *event,
		   unsigned int modes);
/* Leaves a loaded context, or none. */
int sampler_attempt(struct sampler *sampler,
		    const struct sampler_request *request,
		    const struct candidate *candidate);

#endif /* LIBPROFILE_SAMPLER_H */
