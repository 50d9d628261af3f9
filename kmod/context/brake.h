/* SPDX-License-Identifier: GPL-2.0 */
/* Lossless mode: holding a sampled thread back until the reader has caught up. */
#ifndef PMUSAMP_CONTEXT_BRAKE_H
#define PMUSAMP_CONTEXT_BRAKE_H

#include "base/ring.h"
#include "sources/source.h"

struct brake;

struct brake_totals {
	u64 waits;
	u64 time;
};

/* Process context. */

/* The caller's process becomes the reader. Gives an ERR_PTR on failure. */
struct brake *pmusamp_brake_create(struct pmusamp_reason *reason);

/* Refuses a place that the caller may not hold up. */
int pmusamp_brake_check(const struct brake *brake,
			const struct pmusamp_place *place,
			struct pmusamp_reason *reason);
void pmusamp_brake_add_totals(const struct brake *brake,
			      struct brake_totals *totals);

/* Lets every thread go, and gives up the brake. No sample may be on its way. */
void pmusamp_brake_release(struct brake *brake);

/* When the module is loaded and unloaded. */
void pmusamp_brake_init(void);
void pmusamp_brake_exit(void);

/*
 * Has the current thread wait, before it returns to user mode, until @ring is at
 * most half full. Any context, with preemption off.
 */
void pmusamp_brake_apply(struct brake *brake, struct pmusamp_ring *ring);

#endif /* PMUSAMP_CONTEXT_BRAKE_H */
