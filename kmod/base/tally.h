/* SPDX-License-Identifier: GPL-2.0 */
/* What became of a counter's samples, kept apart for each CPU. */
#ifndef PMUSAMP_BASE_TALLY_H
#define PMUSAMP_BASE_TALLY_H

#include <linux/percpu.h>
#include <asm/local64.h>

#include <pmusamp.h>

/* As struct pmusamp_tally, whose "taken" is a sum and so cannot disagree. */
struct pmusamp_cpu_tally {
	local64_t delivered;
	local64_t lost_full;
	local64_t lost_masked;
	local64_t lost_stopped;
	local64_t lost_collided;
	local64_t interrupts;
	local64_t throttles;
	local64_t throttled_time;
};

/* Any context, with preemption off. */
#define pmusamp_tally_add(tallies, field, n) \
	local64_add(n, &this_cpu_ptr(tallies)->field)

/* Adds every CPU's tally to @sum. */
void pmusamp_tally_sum(struct pmusamp_tally *sum,
		       struct pmusamp_cpu_tally __percpu *tallies);

#endif /* PMUSAMP_BASE_TALLY_H */
