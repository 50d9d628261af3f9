/* SPDX-License-Identifier: MIT */
/*
 * Puts each sample after the mappings, forks and exits that came before it,
 * and before those that came later.
 *
 * A recorder copies one ring after another, and marks the end of each round.
 * Whatever it writes after the next mark is later than all of this round, so
 * two rounds are all that has to wait. Where they exceed a fixed amount of
 * memory, sorted runs go to a temporary file and are merged from there.
 */
#ifndef LIBPROFILE_READ_ORDER_H
#define LIBPROFILE_READ_ORDER_H

#include <linux/perf_event.h>
#include <stdio.h>

#include "util.h"

#define ORDER_MEMORY (8 << 20) /* for each of the two rounds */

struct waiting;
struct run;

/* Start with the first three set and the rest zero. */
struct order {
	int (*deliver)(void *data, const struct perf_event_header *record);
	void *data;
	size_t memory; /* at least that of the largest record */

	struct arena {
		char *bytes;
		size_t used;
	} current, previous;
	struct waiting *waiting;
	size_t nr_waiting, capacity;
	size_t nr_changes; /* waiting records that are not samples */
	uint64_t latest, safe; /* times: so far, and at the previous mark */
	uint64_t serial;

	FILE *spill;
	struct run **runs; /* a heap, by the time of their next records */
	size_t nr_runs, runs_capacity;
};

int order_add(struct order *order, const struct perf_event_header *record,
	      uint64_t time);
int order_end_round(struct order *order);
/* Delivers all that waits. */
int order_finish(struct order *order);
void order_free(struct order *order);

#endif /* LIBPROFILE_READ_ORDER_H */
