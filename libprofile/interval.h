/* SPDX-License-Identifier: MIT */
#ifndef LIBPROFILE_INTERVAL_H
#define LIBPROFILE_INTERVAL_H

#include <stdint.h>

/*
 * Batches are dealt out in turn to this many groups, which keeps enough of
 * their differences for an interval in a fixed amount of memory.
 */
#define NR_GROUPS 32

/* Some samples, and the sum of their periods in each group. */
struct weight {
	uint64_t samples;
	uint64_t group[NR_GROUPS];
};

/* All the samples of a profile. */
struct population {
	struct weight weight;
	double squared_periods;
	uint64_t batches;
};

/* Fractions from 0 to 1. */
struct interval {
	double share, low, high;
};

void weight_add(struct weight *sum, const struct weight *part);
uint64_t weight_events(const struct weight *weight);

/* The share of @part in @whole, with its 95% interval. */
struct interval interval_of(const struct weight *part,
			    const struct population *whole);

#endif /* LIBPROFILE_INTERVAL_H */
