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

/* A tail that makes no sense leaves no room. */
static inline u32 ring_room_after(const struct pmusamp_ring *ring, u32 head)
{
	/* Pairs with the reader's release: it has finished with these bytes. */
	const u32 used = head - smp_load_acquire(&ring->control->tail);

	return used < ring->bytes ? ring->bytes - used : 0;
}

/*
 * pmusamp_reserve() and pmusamp_commit(), for the path of every sample. Any context,
 * on the ring's CPU, with preemption off until the commit.
 */
static __always_inline void *ring_reserve(struct pmusamp_ring *ring,
					  u32 record_bytes, unsigned int *nr)
{
	unsigned int fit = *nr;
	long head;

	WRITE_ONCE(ring->nest, ring->nest + 1);
	barrier();
	do {
		u32 room;

		head = local_read(&ring->reserved);
		room = ring_room_after(ring, head);
		if (unlikely((u64)fit * record_bytes > room))
			fit = room / record_bytes;
		if (unlikely(!fit)) {
			/* A nested writer may have left its records to us. */
			pmusamp_commit(ring);
			*nr = 0;
			return NULL;
		}
	} while (local_cmpxchg(&ring->reserved, head,
			       head + fit * record_bytes) != head);

	*nr = fit;
	return (void *)ring->control + PAGE_SIZE + (head & (ring->bytes - 1));
}

static __always_inline void ring_commit(struct pmusamp_ring *ring)
{
	const unsigned int nest = READ_ONCE(ring->nest);
	u32 head;

	barrier();
	if (nest > 1) {
		WRITE_ONCE(ring->nest, nest - 1);
		return;
	}

	/* Until nest is 0, a writer that interrupts relies on us to publish. */
	do {
		WRITE_ONCE(ring->nest, 1);
		barrier();
		head = local_read(&ring->reserved);
		/* Pairs with the reader's acquire: the records are whole. */
		smp_store_release(&ring->control->head, head);
		WRITE_ONCE(ring->published, head);
		barrier();
		WRITE_ONCE(ring->nest, 0);
		barrier();
	} while (head != (u32)local_read(&ring->reserved));
}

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
