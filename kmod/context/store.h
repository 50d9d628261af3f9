/* SPDX-License-Identifier: GPL-2.0 */
/* A context's format, with its ring and state on each CPU. Process context. */
#ifndef PMUSAMP_CONTEXT_STORE_H
#define PMUSAMP_CONTEXT_STORE_H

#include <pmusamp/format.h>

#include "base/locked.h"
#include "base/ring.h"

/* The calls of a format that interrupt a buffer's CPU. */
enum store_visit {
	STORE_FLUSH,
	STORE_RESTART,
	NR_STORE_VISITS
};

/*
 * buffer.ring stays NULL on a CPU that was absent when the context was made. A visit
 * is @due once the format has had a sample there, so that a caller can interrupt no
 * CPU that its targets keep away from.
 */
struct cpu_store {
	struct pmusamp_buffer buffer;
	struct pmusamp_ring ring;
	bool due[NR_STORE_VISITS];
};

/*
 * All zero in a context without a format. Constant once it is open, but for @held,
 * the samples that the last flush left in the format, and @wants_restart, which says
 * that the format has asked to mask.
 */
struct store {
	const struct pmusamp_format *format;
	struct cpu_store __percpu *cpus;
	u32 wakeup_bytes;
	u32 ring_bytes;
	struct pmusamp_needs needs;
	void *arg;
	struct pmusamp_charge charge;
	u64 held;
	bool wants_restart;
};

/* After the format has had a batch. Any context, on that CPU. */
static inline void cpu_store_touch(struct cpu_store *own)
{
	WRITE_ONCE(own->due[STORE_FLUSH], true);
	WRITE_ONCE(own->due[STORE_RESTART], true);
}

/* Refuses if @format cannot run on this machine. */
int pmusamp_check_format(const struct pmusamp_format *format,
			 struct pmusamp_reason *reason);

/* Whatever it returns, pmusamp_store_close() must follow. */
int pmusamp_store_open(struct store *store, const struct pmusamp_create *create,
		       struct pmusamp_reason *reason);
void pmusamp_store_close(struct store *store);

int pmusamp_store_mmap(struct store *store, struct vm_area_struct *vma);

/* These call the format for each CPU on which they are due. Callers take turns. */
void pmusamp_store_flush(struct store *store);
void pmusamp_store_restart(struct store *store);

#endif /* PMUSAMP_CONTEXT_STORE_H */
