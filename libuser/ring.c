// SPDX-License-Identifier: MIT
/* Mapping and reading the rings. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "context.h"

static size_t mapping_bytes(const struct pmusamp_context *context)
{
	return context->page_bytes + 2 * context->ring_bytes;
}

int pmusamp__map_rings(struct pmusamp_context *context,
		       const struct pmusamp_create *created)
{
	if (!created->out_ring_bytes)
		return 0;

	context->rings = calloc(created->out_nr_rings, sizeof(void *));
	if (!context->rings)
		return pmusamp__refuse_errno(ENOMEM, "map the rings");
	context->nr_rings = created->out_nr_rings;
	context->ring_bytes = created->out_ring_bytes;
	context->page_bytes = sysconf(_SC_PAGESIZE);

	for (unsigned int cpu = 0; cpu < context->nr_rings; cpu++) {
		void *const ring =
			mmap(NULL, mapping_bytes(context),
			     PROT_READ | PROT_WRITE, MAP_SHARED, context->fd,
			     (off_t)cpu * (off_t)context->page_bytes);

		if (ring != MAP_FAILED)
			context->rings[cpu] = ring;
		else if (errno != ENODEV)
			return pmusamp__refuse_errno(errno, "map the rings");
	}
	return 0;
}

void pmusamp__unmap_rings(struct pmusamp_context *context)
{
	for (unsigned int cpu = 0; cpu < context->nr_rings; cpu++) {
		if (context->rings[cpu])
			munmap(context->rings[cpu], mapping_bytes(context));
	}
	free(context->rings);
}

unsigned int pmusamp_nr_rings(const struct pmusamp_context *context)
{
	return context->nr_rings;
}

static struct pmusamp_ring_control *find_ring(
	const struct pmusamp_context *context, unsigned int ring)
{
	return ring < context->nr_rings ? context->rings[ring] : NULL;
}

static void advance_tail(struct pmusamp_ring_control *control, size_t bytes)
{
	/* The records must have been read before the module may reuse them. */
	__atomic_store_n(&control->tail, control->tail + bytes,
			 __ATOMIC_RELEASE);
}

size_t pmusamp_ring_peek(struct pmusamp_context *context, unsigned int ring,
			 const struct pmusamp_record **first)
{
	const struct pmusamp_ring_control *control = find_ring(context, ring);
	uint32_t head;

	*first = NULL;
	if (!control)
		return 0;

	/* Pairs with the module's release, which follows a record's bytes. */
	head = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE);
	*first = (const void *)((const char *)control + context->page_bytes +
				(control->tail & (context->ring_bytes - 1)));
	return head - control->tail;
}

void pmusamp_ring_consume(struct pmusamp_context *context, unsigned int ring,
			  size_t bytes)
{
	struct pmusamp_ring_control *const control = find_ring(context, ring);

	if (control)
		advance_tail(control, bytes);
}

long pmusamp_drain(struct pmusamp_context *context,
		   int (*visit)(const struct pmusamp_record *record,
				void *data),
		   void *data)
{
	long nr = 0;

	for (unsigned int ring = 0; ring < context->nr_rings; ring++) {
		const struct pmusamp_record *record;
		size_t left = pmusamp_ring_peek(context, ring, &record);

		while (left) {
			const size_t size = record->size;
			int err;

			if (size < sizeof(*record) || size > left)
				return refuse(
					BAD_VALUE, EINVAL,
					"ring %u is out of step, at a record of %zu bytes; consume whole records only",
					ring, size);
			err = visit(record, data);
			if (err < 0)
				return err;

			/* At once, since visiting them all may take long. */
			advance_tail(context->rings[ring], size);
			record = (const void *)((const char *)record + size);
			left -= size;
			nr++;
		}
	}
	return nr;
}

long pmusamp_drain_all(struct pmusamp_context *context,
		       int (*visit)(const struct pmusamp_record *record,
				    void *data),
		       void *data)
{
	struct pmusamp_status status;
	long total = 0;

	do {
		long nr;
		int err;

		err = pmusamp_flush(context) ?:
			      pmusamp_get_status(context, &status);
		if (err)
			return err;
		nr = pmusamp_drain(context, visit, data);
		if (nr < 0)
			return nr;
		total += nr;
	} while (status.out_held);
	return total;
}
