/* SPDX-License-Identifier: MIT */
#ifndef LIBUSER_CONTEXT_H
#define LIBUSER_CONTEXT_H

#include <pthread.h>
#include <stdbool.h>

#include "base.h"

/**
 * struct pmusamp_context - the library's side of a context
 * @fd: the module's side
 * @has_registers: the format is known to record registers
 * @lock: keeps the next two in step with the module's counters
 * @kernel_counters: a bit for each counter that counts in kernel mode
 * @counter_sets: the set of each counter
 * @page_bytes: the size of a ring's control page
 * @ring_bytes: the size of its data
 * @nr_rings: the length of @rings
 * @rings: their mappings; NULL for an absent CPU
 */
struct pmusamp_context {
	int fd;
	bool has_registers;
	pthread_mutex_t lock;
	uint64_t kernel_counters;
	uint8_t counter_sets[PMUSAMP_MAX_COUNTERS];
	size_t page_bytes;
	size_t ring_bytes;
	unsigned int nr_rings;
	struct pmusamp_ring_control **rings;
};

/* Makes a call whose struct starts at @call and has @size bytes. */
int pmusamp__call(int fd, unsigned int request, struct pmusamp_call *call,
		  size_t size);

/* The same on the device. */
int pmusamp__call_device(unsigned int request, struct pmusamp_call *call,
			 size_t size);

/* After a failure, pmusamp__unmap_rings() undoes the part that was done. */
int pmusamp__map_rings(struct pmusamp_context *context,
		       const struct pmusamp_create *created);
void pmusamp__unmap_rings(struct pmusamp_context *context);

#endif /* LIBUSER_CONTEXT_H */
