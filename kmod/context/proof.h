/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Access control. Kernel counters skip perf's permission checks, and a module
 * cannot repeat them. So the caller shows an event that perf_event_open() gave it,
 * and gets that event's target and no more than its rights. Process context.
 */
#ifndef PMUSAMP_CONTEXT_PROOF_H
#define PMUSAMP_CONTEXT_PROOF_H

#include "sources/source.h"

struct proof {
	struct file *file;
	struct pmusamp_place place;
};

/* What the counters will see. */
struct rights {
	bool kernel;
	bool kernel_registers;
};

/* Until the proof is put, its thread cannot gain privileges by an exec. */
int pmusamp_proof_get(struct proof *proof, int fd, struct rights needed,
		      struct pmusamp_reason *reason);
void pmusamp_proof_put(struct proof *proof);

#endif /* PMUSAMP_CONTEXT_PROOF_H */
