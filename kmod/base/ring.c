// SPDX-License-Identifier: GPL-2.0
/*
 * Writers never run in parallel, since they share a CPU, but they nest. The data
 * is mapped twice in a row, so that nobody has to split a record at the end.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "base/ring.h"

static unsigned int data_pages(const struct pmusamp_ring *ring)
{
	return ring->bytes >> PAGE_SHIFT;
}

static unsigned int mapped_pages(const struct pmusamp_ring *ring)
{
	return 1 + 2 * data_pages(ring);
}

int pmusamp_ring_alloc(struct pmusamp_ring *ring, u32 bytes, int node)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_HIGHMEM | __GFP_ZERO |
			  __GFP_RETRY_MAYFAIL | __GFP_NOWARN;

	ring->bytes = bytes;
	ring->pages = kvcalloc(mapped_pages(ring), sizeof(*ring->pages),
			       GFP_KERNEL_ACCOUNT);
	if (!ring->pages)
		return -ENOMEM;

	for (unsigned int i = 0; i <= data_pages(ring); i++) {
		ring->pages[i] = alloc_pages_node(node, gfp, 0);
		if (!ring->pages[i] || fatal_signal_pending(current))
			goto fail;
		if (i)
			ring->pages[i + data_pages(ring)] = ring->pages[i];
		cond_resched();
	}
	ring->control =
		vmap(ring->pages, mapped_pages(ring), VM_MAP, PAGE_KERNEL);
	if (ring->control)
		return 0;
fail:
	pmusamp_ring_free(ring);
	return -ENOMEM;
}

void pmusamp_ring_free(struct pmusamp_ring *ring)
{
	if (!ring->pages)
		return;
	vunmap(ring->control);
	for (unsigned int i = 0; i <= data_pages(ring) && ring->pages[i]; i++)
		put_page(ring->pages[i]);
	kvfree(ring->pages);
	memset(ring, 0, sizeof(*ring));
}

int pmusamp_ring_mmap(struct pmusamp_ring *ring, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) ||
	    vma_pages(vma) != mapped_pages(ring)) {
		pr_debug(
			"refused: a ring is mapped shared and whole, as %u pages\n",
			mapped_pages(ring));
		return -EINVAL;
	}
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return vm_map_pages_zero(vma, ring->pages, mapped_pages(ring));
}

void *pmusamp_reserve(struct pmusamp_ring *ring, u32 record_bytes,
		      unsigned int *nr)
{
	return ring_reserve(ring, record_bytes, nr);
}
EXPORT_SYMBOL_GPL(pmusamp_reserve);

void pmusamp_commit(struct pmusamp_ring *ring)
{
	ring_commit(ring);
}
EXPORT_SYMBOL_GPL(pmusamp_commit);
