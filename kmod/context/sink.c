// SPDX-License-Identifier: GPL-2.0
/*
 * Where every sample is either delivered or counted as lost. Any context, NMI
 * included, with preemption off.
 */
#include <linux/pid_namespace.h>
#include <linux/sched.h>

#include "base/registers.h"
#include "base/stack.h"
#include "base/user_stack.h"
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
	if (likely(ns == &init_pid_ns)) {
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
	bool waits;

	if (unlikely(!own->buffer.ring))
		return 0;
	kept = store->format->handle(&own->buffer, batch, actions);
	cpu_store_touch(own);
	waits = context->brake && pmusamp_ring_is_over_half(&own->ring);
	if (waits)
		pmusamp_brake_apply(context->brake, &own->ring);
	if (pmusamp_ring_is_due(&own->ring, store->wakeup_bytes) ||
	    kept < batch->nr || waits)
		pmusamp_queue_flag(&context->queue, PMUSAMP_MESSAGE_DATA);
	return min(kept, batch->nr);
}

/* Not inlined, to spare other samples the message on the stack. */
static noinline bool notify(struct pmusamp_context *context,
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
	if (unlikely(actions & PMUSAMP_ACTION_MASK)) {
		WRITE_ONCE(context->store.wants_restart, true);
		masked = masked || try_mask(context) == PMUSAMP_STATE_RUNNING;
	}
	if (masked || actions ||
	    (counter->channel.counter.flags & PMUSAMP_COUNTER_NOTIFY))
		notify(context, batch, masked);
	return kept;
}

static void pass_gate(struct context_counter *counter,
		      struct pmusamp_batch *batch)
{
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

/* Also for a sample that will be lost, so that the next covers one period. */
static void read_peers(const struct binding *binding, u64 *values)
{
	const struct pmusamp_counter *own = &binding->tap.channel->counter;
	struct target *target = binding->target;

	for (u64 left = own->record_mask | own->reset_mask; left;
	     left &= left - 1) {
		const unsigned int index = __ffs64(left);
		struct binding *peer =
			&target->bindings[target->context->counters[index]
						  ->position];
		const u64 value = pmusamp_tap_lap(
			&peer->tap, own->reset_mask & BIT_ULL(index));

		if (own->record_mask & BIT_ULL(index))
			*values++ = value;
	}
}

static bool only_switches(const struct context_counter *counter)
{
	const struct pmusamp_counter *own = &counter->channel.counter;

	return own->switch_after && !counter->context->store.format &&
	       !(own->flags & COUNTER_NOTICES);
}

static void add_stacks(struct pmusamp_batch *batch,
		       const struct context_counter *counter,
		       struct pt_regs *regs)
{
	const struct pmusamp_needs *needs = &counter->context->store.needs;
	const struct pmusamp_channel *channel = &counter->channel;
	struct pt_regs *user = pmusamp_user_registers(regs);

	if (batch->fields & PMUSAMP_FIELD_STACK)
		batch->stack = pmusamp_walk_stack(
			batch->samples,
			channel->method == PMUSAMP_METHOD_PRECISE ? NULL : regs,
			user, needs->stack_depth, channel->function);
	if (!user)
		batch->fields &= ~PMUSAMP_FIELD_USER_STACK;
	if (batch->fields & PMUSAMP_FIELD_USER_STACK) {
		batch->user_registers = user;
		batch->user_stack_bytes =
			pmusamp_measure_user_stack(user, needs->stack_bytes);
	}
}

/* Not inlined, to spare other counters its stack. */
static noinline void deal_with_peers(struct pmusamp_tap *tap,
				     struct pmusamp_batch *batch,
				     struct pt_regs *regs)
{
	struct context_counter *counter = tap_counter(tap);
	const struct pmusamp_channel *channel = tap->channel;
	struct pmusamp_batch enriched = *batch;
	u64 values[PMUSAMP_MAX_RECORDED];

	if (channel->counter.switch_after)
		pmusamp_rotation_overflow(tap_binding(tap));
	read_peers(tap_binding(tap), values);
	if (only_switches(counter))
		return;

	enriched.value_mask = channel->counter.record_mask;
	enriched.values = values;
	if (batch->fields & STACK_FIELDS)
		add_stacks(&enriched, counter, regs);
	pass_gate(counter, &enriched);
}

/* Such a counter does not batch. */
static noinline void do_duties(struct pmusamp_tap *tap,
			       struct pmusamp_batch *batch,
			       struct pt_regs *regs)
{
	const struct pmusamp_counter *own = &tap->channel->counter;

	if (own->switch_after || own->record_mask || own->reset_mask) {
		deal_with_peers(tap, batch, regs);
		return;
	}
	if (batch->fields & STACK_FIELDS)
		add_stacks(batch, tap_counter(tap), regs);
	pass_gate(tap_counter(tap), batch);
}

void pmusamp_sink(struct pmusamp_tap *tap, struct pmusamp_batch *batch,
		  struct perf_event *event, struct pt_regs *regs)
{
	struct context_counter *counter = tap_counter(tap);

	if (counter->has_duties)
		do_duties(tap, batch, regs);
	else
		pass_gate(counter, batch);
}
