// SPDX-License-Identifier: GPL-2.0
/*
 * Where every sample is either delivered or counted as lost. Any context, NMI
 * included, with preemption off.
 */
#include <linux/pid_namespace.h>
#include <linux/sched.h>

#include "base/registers.h"
#include "context/context.h"

/* The identity is current's, since related threads swap their events. */
static void complete_batch(struct pmusamp_batch *batch,
			   const struct context_counter *counter)
{
	struct pid_namespace *ns = counter->context->pid_ns;

	batch->counter = counter->channel.counter.index;
	batch->cookie = counter->channel.counter.cookie;
	batch->register_mask = PMUSAMP_REGISTER_MASK;
	batch->cpu = smp_processor_id();
	if (ns == &init_pid_ns) {
		batch->pid = task_tgid_nr(current);
		batch->tid = task_pid_nr(current);
	} else {
		batch->pid = task_tgid_nr_ns(current, ns);
		batch->tid = task_pid_nr_ns(current, ns);
	}
}

/* Returns the state that it found: RUNNING if this call is the one that masked. */
static enum pmusamp_state try_mask(struct pmusamp_context *context)
{
	return atomic_cmpxchg(&context->state, PMUSAMP_STATE_RUNNING,
			      PMUSAMP_STATE_MASKED);
}

static unsigned int store_batch(struct pmusamp_context *context,
				const struct pmusamp_batch *batch,
				unsigned int *actions)
{
	const struct store *store = &context->store;
	struct cpu_store *own = this_cpu_ptr(store->cpus);
	unsigned int kept;

	if (unlikely(!own->buffer.ring))
		return 0;
	kept = store->format->handle(&own->buffer, batch, actions);
	if (pmusamp_ring_is_due(&own->ring, store->wakeup_bytes) ||
	    kept < batch->nr)
		pmusamp_queue_flag(&context->queue, PMUSAMP_MESSAGE_DATA);
	return min(kept, batch->nr);
}

static bool notify(struct pmusamp_context *context,
		   const struct pmusamp_batch *batch, bool masked)
{
	const struct pmusamp_sample *last = &batch->samples[batch->nr - 1];
	const struct pmusamp_message message = {
		.type = PMUSAMP_MESSAGE_OVERFLOW,
		.flags = masked ? PMUSAMP_MESSAGE_MASKED : 0,
		.counter = batch->counter,
		.cpu = batch->cpu,
		.pid = batch->pid,
		.tid = batch->tid,
		.ip = last->ip,
		.time = last->time,
		.period = last->period,
		.cookie = batch->cookie,
	};

	return pmusamp_queue_post(&context->queue, &message);
}

/* Returns how many samples were kept. */
static unsigned int deliver(struct context_counter *counter,
			    const struct pmusamp_batch *batch, bool masked)
{
	struct pmusamp_context *context = counter->context;
	unsigned int actions = 0, kept;

	/* Such a context does not batch. */
	if (!context->store.format)
		return notify(context, batch, masked);

	kept = store_batch(context, batch, &actions);
	if (unlikely(actions & PMUSAMP_ACTION_MASK) && !masked)
		masked = try_mask(context) == PMUSAMP_STATE_RUNNING;
	if (masked || actions ||
	    (counter->channel.counter.flags & PMUSAMP_COUNTER_NOTIFY))
		notify(context, batch, masked);
	return kept;
}

void pmusamp_sink(struct pmusamp_tap *tap, struct pmusamp_batch *batch,
		  struct perf_event *event, struct pt_regs *regs)
{
	struct context_counter *counter = tap_counter(tap);
	struct pmusamp_cpu_tally __percpu *tally = counter->channel.tally;
	const bool masks = counter->channel.counter.flags &
			   PMUSAMP_COUNTER_MASK;
	/* Masking comes first, so that of two CPUs only one delivers. */
	const enum pmusamp_state state =
		masks ? try_mask(counter->context) :
			context_state(counter->context);
	unsigned int kept;

	if (unlikely(state != PMUSAMP_STATE_RUNNING)) {
		if (state == PMUSAMP_STATE_MASKED)
			pmusamp_tally_add(tally, lost_masked, batch->nr);
		else
			pmusamp_tally_add(tally, lost_stopped, batch->nr);
		return;
	}

	complete_batch(batch, counter);
	kept = deliver(counter, batch, masks);
	pmusamp_tally_add(tally, delivered, kept);
	if (unlikely(kept < batch->nr))
		pmusamp_tally_add(tally, lost_full, batch->nr - kept);
}
