// SPDX-License-Identifier: GPL-2.0
/* The birth, status and death of a context. Process context. */
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "base/reason.h"
#include "base/stack.h"
#include "context/context.h"

static atomic64_t nr_created;
static atomic_t nr_contexts;

int __init pmusamp_contexts_init(void)
{
	pmusamp_brake_init();
	return pmusamp_stacks_init();
}

void pmusamp_contexts_exit(void)
{
	pmusamp_ending_exit();
	pmusamp_brake_exit();
	pmusamp_stacks_exit();
}

unsigned int pmusamp_nr_contexts(void)
{
	return atomic_read(&nr_contexts);
}

u64 pmusamp_nr_contexts_created(void)
{
	return atomic64_read(&nr_created);
}

static int check_create(const struct pmusamp_create *create,
			struct pmusamp_reason *reason)
{
	const u32 flags = create->call.flags;

	if ((flags & PMUSAMP_CREATE_NO_BATCH) &&
	    (flags & PMUSAMP_CREATE_MUST_BATCH))
		return pmusamp_refuse(
			reason, COMBINATION,
			"PMUSAMP_CREATE_NO_BATCH and PMUSAMP_CREATE_MUST_BATCH are both set; keep at most one");
	if ((flags & PMUSAMP_CREATE_LOSSLESS) && !create->format[0])
		return pmusamp_refuse(
			reason, COMBINATION,
			"lossless mode waits for room in a ring, and there are no rings without a format; name one");
	return 0;
}

struct pmusamp_context *pmusamp_context_create(struct pmusamp_create *create,
					       struct pmusamp_reason *reason)
{
	struct pmusamp_context *context;
	struct quota_share share = {};
	int err = check_create(create, reason);

	if (!err)
		err = pmusamp_quota_take(&share, QUOTA_CONTEXTS, 1, reason);
	if (err)
		return ERR_PTR(err);
	context = kzalloc(sizeof(*context), GFP_KERNEL_ACCOUNT);
	if (!context) {
		pmusamp_quota_give_back(&share);
		return ERR_PTR(pmusamp_refuse_memory(reason, "a context"));
	}

	context->share = share;
	atomic_inc(&nr_contexts);
	atomic64_inc(&nr_created);
	context->seed = create->seed ?: get_random_u64();
	context->flags = create->call.flags;
	context->pid_ns = get_pid_ns(task_active_pid_ns(current));
	context->written_sets = BIT(0);
	pmusamp_rotation_init(&context->rotation);
	mutex_init(&context->lock);
	INIT_LIST_HEAD(&context->targets);
	INIT_LIST_HEAD(&context->watch_link);

	if (pmusamp_queue_init(&context->queue) ||
	    pmusamp_directory_reserve(context) ||
	    !zalloc_cpumask_var(&context->loaded_cpus, GFP_KERNEL_ACCOUNT))
		err = pmusamp_refuse_memory(reason, "a context");
	else
		err = pmusamp_store_open(&context->store, create, reason);
	if (err) {
		pmusamp_context_destroy(context);
		return ERR_PTR(err);
	}

	pmusamp_directory_publish(context);
	create->out_ring_bytes = context->store.ring_bytes;
	create->out_nr_rings = context->store.format ? nr_cpu_ids : 0;
	context_debug(
		context,
		"created by pid %d: format \"%s\", fields %#x, rings of %u bytes, seed %#llx",
		task_pid_nr(current), create->format,
		context->store.needs.fields, context->store.ring_bytes,
		context->seed);
	return context;
}

void pmusamp_context_destroy(struct pmusamp_context *context)
{
	pmusamp_directory_remove(context);
	mutex_lock(&context->lock);
	if (context_state(context) != PMUSAMP_STATE_UNLOADED)
		pmusamp_unload(context);
	pmusamp_counters_free(context, ALL_SETS);
	mutex_unlock(&context->lock);
	context_debug(context, "closed");

	pmusamp_rotation_exit(&context->rotation);
	pmusamp_store_close(&context->store);
	pmusamp_queue_exit(&context->queue);
	free_cpumask_var(context->loaded_cpus);
	put_pid_ns(context->pid_ns);
	mutex_destroy(&context->lock);
	pmusamp_quota_give_back(&context->share);
	kfree(context);
	atomic_dec(&nr_contexts);
}

int pmusamp_call_status(struct pmusamp_context *context, void *call,
			struct pmusamp_reason *reason)
{
	struct pmusamp_status *status = call;
	struct brake_totals waited = context->waited;
	const struct context_counter *counter;
	const int err = pmusamp_check_reserved(status->reserved,
					       "struct pmusamp_status", reason);

	if (err)
		return err;
	pmusamp_ending_check(context);
	if (context->brake)
		pmusamp_brake_add_totals(context->brake, &waited);

	*status = (struct pmusamp_status){
		.call = status->call,
		.out_id = context->id,
		.out_seed = context->seed,
		.out_state = context_state(context),
		.out_nr_targets = context->nr_targets,
		.out_nr_ended = context->nr_ended,
		.out_held = context->store.held,
		.out_waits = waited.waits,
		.out_wait_time = waited.time,
	};
	for_each_counter(counter, context)
		pmusamp_ledger_sum(&status->out_tally, &counter->ledger);
	return 0;
}
