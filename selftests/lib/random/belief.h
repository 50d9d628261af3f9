/* SPDX-License-Identifier: MIT */
/*
 * A model of a context, after <linux/pmusamp.h> and docs/interface.md. They do not
 * say which of several faults a refusal names, so the model takes any that applies.
 */
#ifndef SELFTESTS_RANDOM_BELIEF_H
#define SELFTESTS_RANDOM_BELIEF_H

#include "call.h"

#define STACK_FIELDS (PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK)
#define MEMORY_FIELDS                                             \
	(PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)
#define COMMON_FIELDS                                     \
	(PMUSAMP_FIELD_COOKIE | PMUSAMP_FIELD_REGISTERS | \
	 PMUSAMP_FIELD_COUNTERS | STACK_FIELDS)
#define NOTICES (PMUSAMP_COUNTER_NOTIFY | PMUSAMP_COUNTER_MASK)

#define for_each_bit(bit, mask)                               \
	for (uint64_t left_ = (mask), (bit);                  \
	     left_ && ((bit) = __builtin_ctzll(left_), true); \
	     left_ &= left_ - 1)

/* What the model knows of the machine, which has PEBS. */
struct machine {
	bool batches;
	unsigned int nr_cpus;
	struct pmusamp_counter probe; /* a sound one */
};

extern struct machine machine;

enum format {
	FORMAT_NONE,
	FORMAT_DEFAULT,
	FORMAT_PEBS,
	FORMAT_HISTOGRAM,
	FORMAT_PEBS_P4,
	FORMAT_UNKNOWN
};

extern const char *const format_names[FORMAT_UNKNOWN];

enum format format_of(const struct pmusamp_create *create);

enum trait {
	WRITTEN,
	HARDWARE,
	CLOCK,
	UNSUPPORTED,
	IN_KERNEL,
	SAMPLING,
	PRECISE,
	NOTIFYING,
	MASKING,
	LENGTHENED, /* it has a long period */
	SWITCHING,
	ONE_FOR_ONE, /* each event that it counts is a sample */
	PROBING,
	LOADED_ONCE,
	BATCHED, /* at its last load */
	NR_TRAITS
};

/**
 * struct belief - one state that a context may be in. It has no padding
 * @id: the context's
 * @seed: as it was asked for
 * @flags: PMUSAMP_CREATE_*
 * @format: an enum format
 * @fields: PMUSAMP_FIELD_*
 * @state: an enum pmusamp_state
 * @targets: a bit for each enum target that is loaded and alive
 * @nr_ended: targets that are loaded and have gone
 * @sets: a bit for each that exists
 * @exact_sets: those with PMUSAMP_SET_EXACT
 * @timed_sets: those with a timeout
 * @fresh_sets: those that have not been loaded since they were written
 * @timeouts: by set
 * @with: for each trait, a bit for each counter that has it
 * @recorded: each counter's record_mask
 * @reset: and its reset_mask
 * @set_of: and its set
 */
struct belief {
	uint64_t id;
	uint64_t seed;
	uint32_t flags;
	uint32_t format;
	uint32_t fields;
	uint32_t state;
	uint32_t targets;
	uint32_t nr_ended;
	uint32_t sets;
	uint32_t exact_sets;
	uint32_t timed_sets;
	uint32_t fresh_sets;
	uint64_t timeouts[PMUSAMP_MAX_SETS];
	uint64_t with[NR_TRAITS];
	uint64_t recorded[PMUSAMP_MAX_COUNTERS];
	uint64_t reset[PMUSAMP_MAX_COUNTERS];
	uint8_t set_of[PMUSAMP_MAX_COUNTERS];
};

/* belief.c */

/* Of the context that a CREATE has made. */
void belief_begin(struct belief *belief, const struct call *create,
		  uint64_t id);

/* Does what a call has done that succeeded. */
void belief_apply(struct belief *belief, const struct call *call);

/* Whether such a call's outputs are right. */
bool belief_fits_outputs(const struct belief *belief, const struct call *call);

uint64_t belief_members(const struct belief *belief, unsigned int set);

/* The counters that would run in batches. */
uint64_t belief_batchable(const struct belief *belief);

bool counter_is_clock(const struct pmusamp_counter *counter);
bool counter_is_probe(const struct pmusamp_counter *counter);
bool counter_needs_pebs(const struct pmusamp_counter *counter,
			enum format format);

/* rules.c */

/* A bit for each reason that the call may give. PMUSAMP_REASON_NONE is success. */
uint64_t rules_allow(const struct belief *belief, const struct call *call);

#endif /* SELFTESTS_RANDOM_BELIEF_H */
