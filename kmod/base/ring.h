/* SPDX-License-Identifier: GPL-2.0 */
/* A ring that one CPU writes and user space reads. */
#ifndef PMUSAMP_BASE_RING_H
#define PMUSAMP_BASE_RING_H

#include <linux/mm_types.h>
#include <asm/local.h>

#include <pmusamp/format.h>

/**
 * struct pmusamp_ring - the writer's side, out of the reader's reach
 * @control: the start of the kernel's mapping; NULL if there is no ring
 * @bytes: of data, a power of two
 * @reserved: bytes handed to writers so far
 * @nest: writers between reserve and commit; only the outermost publishes
 * @published: the last head that the reader was shown
 * @announced: @published when the reader was last woken
 * @pages: the control page, then the data pages twice over
 */
struct pmusamp_ring {
	struct pmusamp_ring_control *control;
	u32 bytes;
	local_t reserved;
	unsigned int nest;
	u32 published;
	u32 announced;
	struct page **pages;
};

/* Process context. @ring starts zeroed, and may be freed in that state. */
int pmusamp_ring_alloc(struct pmusamp_ring *ring, u32 bytes, int node);
void pmusamp_ring_free(struct pmusamp_ring *ring);
int pmusamp_ring_mmap(struct pmusamp_ring *ring, struct vm_area_struct *vma);

/* Any context, on any CPU. */
static inline bool pmusamp_ring_is_over_half(struct pmusamp_ring *ring)
{
	/* In this order, the tail cannot seem to have overtaken the head. */
	const u32 tail = smp_load_acquire(&ring->control->tail);

	return (u32)local_read(&ring->reserved) - tail > ring->bytes / 2;
}

/*
 * Whether @wakeup_bytes have been published since it last said so. Any context,
 * on the ring's CPU.
 */
static inline bool pmusamp_ring_is_due(struct pmusamp_ring *ring,
				       u32 wakeup_bytes)
{
	const u32 published = READ_ONCE(ring->published);

	if (published - READ_ONCE(ring->announced) < wakeup_bytes)
		return false;
	WRITE_ONCE(ring->announced, published);
	return true;
}

#endif /* PMUSAMP_BASE_RING_H */
