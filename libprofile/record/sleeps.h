/* SPDX-License-Identifier: MIT */
/*
 * Off-CPU samples. The module takes a stack whenever a thread leaves its CPU, and
 * perf's switch records say whether that was to sleep, and when it came back.
 */
#ifndef LIBPROFILE_RECORD_SLEEPS_H
#define LIBPROFILE_RECORD_SLEEPS_H

#include "sideband.h"
#include "stream.h"

#define SLEEP_BUCKETS 1024

/* What a flush does with a sleep that has not ended. */
enum unfinished {
	UNFINISHED_WAIT,
	UNFINISHED_SPLIT, /* record it so far, and the rest later */
	UNFINISHED_END, /* record it so far */
};

struct sleep;
struct turn;

/* All zeros records nothing. */
struct sleeps {
	struct sideband switches;
	struct turn *turns; /* the switches that have just been read */
	size_t nr_turns, turns_capacity;
	struct sleep *
		*arrived; /* stacks that are newer than all switches so far */
	size_t nr_arrived, arrived_capacity;
	struct sleep *asleep[SLEEP_BUCKETS]; /* by thread, one for each */
};

/* The three steps of a drain. */
int sleeps_read_switches(struct sleeps *sleeps);
int sleeps_begin(struct recorder *recorder, struct sample *sample);
int sleeps_match(struct recorder *recorder);

/* The time on perf's clock. */
int sleeps_now(uint64_t *now);
/* After a drain that began after @now. */
int sleeps_cut(struct recorder *recorder, uint64_t now,
	       enum unfinished unfinished);

void sleeps_free(struct sleeps *sleeps);

#endif /* LIBPROFILE_RECORD_SLEEPS_H */
