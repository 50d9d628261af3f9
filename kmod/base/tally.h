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

/* A tally for each CPU, which the machine's totals take in. */
struct pmusamp_ledger {
	struct pmusamp_cpu_tally __percpu *cpus;
	struct list_head link;
};

/* The rest is for process context. */

int pmusamp_ledger_open(struct pmusamp_ledger *ledger);

/* Accepts a zeroed ledger. */
void pmusamp_ledger_close(struct pmusamp_ledger *ledger);

/* Adds every CPU's tally to @sum. */
void pmusamp_ledger_sum(struct pmusamp_tally *sum,
			const struct pmusamp_ledger *ledger);

/* Of all ledgers, open or closed. */
struct pmusamp_tally pmusamp_tally_of_all(void);

#endif /* PMUSAMP_BASE_TALLY_H */
