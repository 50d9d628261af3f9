// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/reason.h"
#include "base/user_stack.h"
#include "base/usercopy.h"
#include "context/store.h"
#include "formats/registry.h"
#include "sources/source.h"

#define DEFAULT_RING_BYTES SZ_1M
#define LONGEST_WITHOUT_STACK 512 /* bytes of a sample's record */

static int check_needs(const struct pmusamp_needs *needs,
		       struct pmusamp_reason *reason)
{
	if (needs->stack_bytes % sizeof(u64) ||
	    needs->stack_bytes > PMUSAMP_MAX_STACK_BYTES)
		return pmusamp_refuse(
			reason, BAD_ARG,
			"a copy of the stack cannot have %u bytes; ask for a multiple of 8, up to %u",
			needs->stack_bytes, PMUSAMP_MAX_STACK_BYTES);
	if (!(needs->fields & PMUSAMP_FIELD_STACK) ||
	    (needs->stack_depth &&
	     needs->stack_depth <= PMUSAMP_MAX_STACK_DEPTH))
		return 0;
	return pmusamp_refuse(
		reason, LIMIT,
		"a stack cannot have a depth of %u; ask for 1 to %u frames",
		needs->stack_depth, PMUSAMP_MAX_STACK_DEPTH);
}

static int read_arg(struct store *store, const struct pmusamp_create *create,
		    struct pmusamp_reason *reason)
{
	const struct pmusamp_format *format = store->format;
	const u32 least = format->min_arg_size ?: format->arg_size;
	int err = 0;

	if (create->arg_size && (create->arg_size < least ||
				 create->arg_size > PMUSAMP_MAX_STRUCT_BYTES))
		return pmusamp_refuse(
			reason, ARG_SIZE,
			"the argument of the \"%s\" format is given as %u bytes; pass its %u bytes, or 0 for the defaults",
			format->name, create->arg_size, format->arg_size);

	store->arg = kzalloc(format->arg_size, GFP_KERNEL_ACCOUNT);
	if (!store->arg)
		return pmusamp_refuse_memory(reason, "the format's argument");
	if (create->arg_size)
		err = pmusamp_copy_in(store->arg, format->arg_size, create->arg,
				      create->arg_size, "the format's argument",
				      reason);
	if (!err && format->validate)
		err = format->validate(store->arg, &store->needs, reason);
	return err ?: check_needs(&store->needs, reason);
}

static size_t state_bytes(const struct store *store)
{
	const struct pmusamp_format *format = store->format;

	return format->size ? format->size(store->arg, store->ring_bytes) : 0;
}

static unsigned long pages_needed(const struct store *store, unsigned int cpus)
{
	return size_mul(cpus, 1 + PFN_UP(store->ring_bytes) +
				      PFN_UP((u64)state_bytes(store)));
}

static u32 least_ring_bytes(const struct store *store, u32 flags)
{
	const struct pmusamp_needs *needs = &store->needs;
	u32 least = LONGEST_WITHOUT_STACK + needs->stack_depth * sizeof(u64);

	if (needs->fields & PMUSAMP_FIELD_USER_STACK)
		least += pmusamp_user_stack_size(needs->stack_bytes);
	/* The half that is kept spare must hold a sample. */
	if (flags & PMUSAMP_CREATE_LOSSLESS)
		least *= 2;
	least = max3(least, (u32)PAGE_SIZE, needs->ring_bytes);
	return roundup_pow_of_two(min(least, PMUSAMP_MAX_RING_BYTES));
}

static int choose_sizes(struct store *store,
			const struct pmusamp_create *create, unsigned int cpus,
			struct pmusamp_reason *reason)
{
	const u32 least = least_ring_bytes(store, create->call.flags);

	store->ring_bytes = create->ring_bytes;
	if (!store->ring_bytes) {
		/* Half is left for the user's next context, and for perf's rings. */
		const unsigned long pages = pmusamp_pages_left() / 2;

		store->ring_bytes = max_t(u32, least, DEFAULT_RING_BYTES);
		while (store->ring_bytes / 2 >=
			       max(least, create->wakeup_bytes) &&
		       pages_needed(store, cpus) > pages)
			store->ring_bytes /= 2;
	}
	if (!is_power_of_2(store->ring_bytes) || store->ring_bytes < least ||
	    store->ring_bytes > PMUSAMP_MAX_RING_BYTES)
		return pmusamp_refuse(
			reason, RING_SIZE,
			"this context's rings cannot have %u bytes; give a power of two from %u to %u, or 0",
			store->ring_bytes, least, PMUSAMP_MAX_RING_BYTES);

	store->wakeup_bytes = create->wakeup_bytes ?: store->ring_bytes / 4;
	if (store->wakeup_bytes > store->ring_bytes)
		return pmusamp_refuse(
			reason, RING_SIZE,
			"wakeup_bytes is %u, and a ring has %u; give at most that, or 0",
			store->wakeup_bytes, store->ring_bytes);
	return 0;
}

static int open_cpu(struct store *store, int cpu, struct pmusamp_reason *reason)
{
	struct cpu_store *own = per_cpu_ptr(store->cpus, cpu);
	struct pmusamp_buffer *buffer = &own->buffer;
	const size_t bytes = state_bytes(store);
	const int node = cpu_to_node(cpu);
	int err = 0;

	if (pmusamp_ring_alloc(&own->ring, store->ring_bytes, node))
		return pmusamp_refuse_memory(reason, "the rings");
	buffer->state =
		kvzalloc_node(bytes, GFP_KERNEL_ACCOUNT | __GFP_NOWARN, node);
	if (!buffer->state)
		return pmusamp_refuse_memory(reason, "the format's state");

	buffer->ring = &own->ring;
	buffer->ring_bytes = store->ring_bytes;
	buffer->arg = store->arg;
	if (store->format->init)
		err = store->format->init(buffer, reason);
	if (err)
		buffer->ring = NULL;
	return err;
}

static int open_cpus(struct store *store, const struct pmusamp_create *create,
		     struct pmusamp_reason *reason)
{
	const unsigned int cpus = num_present_cpus();
	int cpu, err;

	err = choose_sizes(store, create, cpus, reason) ?:
		      pmusamp_charge(&store->charge, pages_needed(store, cpus),
				     reason);
	if (err)
		return err;

	store->cpus = alloc_percpu_gfp(struct cpu_store, GFP_KERNEL_ACCOUNT);
	if (!store->cpus)
		return pmusamp_refuse_memory(reason, "the rings");
	for_each_present_cpu(cpu) {
		err = open_cpu(store, cpu, reason);
		if (err)
			break;
	}
	return err;
}

static int check_no_format(const struct pmusamp_create *create,
			   struct pmusamp_reason *reason)
{
	if (create->arg_size)
		return pmusamp_refuse(
			reason, ARG_SIZE,
			"an argument of %u bytes is given, but no format; name a format, or pass none",
			create->arg_size);
	if (create->ring_bytes || create->wakeup_bytes)
		return pmusamp_refuse(
			reason, RING_SIZE,
			"ring_bytes is %u and wakeup_bytes %u, but there are no rings without a format; name one, or pass 0",
			create->ring_bytes, create->wakeup_bytes);
	return 0;
}

int pmusamp_store_open(struct store *store, const struct pmusamp_create *create,
		       struct pmusamp_reason *reason)
{
	const struct pmusamp_format *format;
	int err;

	if (!create->format[0])
		return check_no_format(create, reason);

	format = pmusamp_format_get(create->format, reason);
	if (IS_ERR(format))
		return PTR_ERR(format);
	store->format = format;

	err = pmusamp_check_format(format, reason);
	if (!err)
		err = read_arg(store, create, reason);
	return err ?: open_cpus(store, create, reason);
}

int pmusamp_check_format(const struct pmusamp_format *format,
			 struct pmusamp_reason *reason)
{
	const int err = pmusamp_check_precision(format->precision, reason);

	return err || !format->probe ? err : format->probe(reason);
}

static void close_cpus(struct store *store)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_store *own = per_cpu_ptr(store->cpus, cpu);

		if (own->buffer.ring && store->format->exit)
			store->format->exit(&own->buffer);
		kvfree(own->buffer.state);
		pmusamp_ring_free(&own->ring);
		cond_resched();
	}
	free_percpu(store->cpus);
}

void pmusamp_store_close(struct store *store)
{
	if (store->cpus)
		close_cpus(store);
	pmusamp_refund(&store->charge);
	kfree(store->arg);
	if (store->format)
		pmusamp_format_put(store->format);
}

int pmusamp_store_mmap(struct store *store, struct vm_area_struct *vma)
{
	const unsigned long cpu = vma->vm_pgoff;
	struct pmusamp_ring *ring = NULL;

	if (store->cpus && cpu < nr_cpu_ids && cpu_possible(cpu))
		ring = per_cpu_ptr(store->cpus, cpu)->buffer.ring;
	if (ring)
		return pmusamp_ring_mmap(ring, vma);
	pr_debug("refused: there is no ring for CPU %lu to map\n", cpu);
	return -ENODEV;
}

struct visit {
	const struct pmusamp_format *format;
	enum store_visit kind;
	struct cpu_store *own;
	u64 held;
};

/* Interrupts are off. A sample that comes in an NMI makes the visit due again. */
static void visit_buffer(void *data)
{
	struct visit *visit = data;
	struct cpu_store *own = visit->own;
	u64 held = 0;

	WRITE_ONCE(own->due[visit->kind], false);
	if (visit->kind == STORE_FLUSH)
		held = visit->format->flush(&own->buffer);
	else
		visit->format->restart(&own->buffer);
	if (held || visit->kind == STORE_RESTART)
		WRITE_ONCE(own->due[STORE_FLUSH], true);
	visit->held += held;
}

static u64 visit_buffers(struct store *store, enum store_visit kind)
{
	struct visit visit = { .format = store->format, .kind = kind };
	int cpu;

	/* An offline CPU must not come back while we stand in for it. */
	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		visit.own = per_cpu_ptr(store->cpus, cpu);
		if (!READ_ONCE(visit.own->due[kind]) ||
		    !smp_call_function_single(cpu, visit_buffer, &visit, true))
			continue;
		local_irq_disable();
		visit_buffer(&visit);
		local_irq_enable();
	}
	cpus_read_unlock();
	return visit.held;
}

void pmusamp_store_flush(struct store *store)
{
	if (store->format && store->format->flush)
		store->held = visit_buffers(store, STORE_FLUSH);
}

void pmusamp_store_restart(struct store *store)
{
	WRITE_ONCE(store->wants_restart, false);
	if (store->format && store->format->restart)
		visit_buffers(store, STORE_RESTART);
}
