// SPDX-License-Identifier: GPL-2.0
/*
 * The sources that take an interrupt for each sample: clocks, software events, and
 * counters with or without PEBS. They differ in when a new period takes effect.
 *
 * Handlers run in any context, NMI included, with preemption off.
 */
#include <linux/ktime.h>
#include <linux/sched/clock.h>

#include "sources/internal.h"

static noinline void seed_stream(struct perf_event *event)
{
	struct pmusamp_tap *tap = event_tap(event);

	event_notes(event)->stream =
		jhash_1word(atomic_inc_return(&tap->births), tap->seed);
}

u32 *pmusamp_event_stream(struct perf_event *event)
{
	struct event_notes *notes = event_notes(event);

	if (unlikely(!notes->stream))
		seed_stream(event);
	return &notes->stream;
}

u64 pmusamp_event_draw(struct perf_event *event)
{
	return pmusamp_draw(&event_channel(event)->periods,
			    pmusamp_event_stream(event));
}

void pmusamp_screen(const struct pmusamp_channel *channel,
		    struct pmusamp_sample *sample, bool in_kernel,
		    u64 *registers)
{
	if (channel->counter.flags & PMUSAMP_COUNTER_KERNEL) {
		sample->flags |= in_kernel ? PMUSAMP_SAMPLE_KERNEL : 0;
		return;
	}

	if (pmusamp_is_kernel_address(sample->data_address))
		sample->data_address = 0;
	/* A record's registers are those after its instruction, a trap perhaps. */
	if (!in_kernel &&
	    !(registers &&
	      pmusamp_is_kernel_address(registers[PMUSAMP_REGISTER_SP])))
		return;

	sample->flags &= ~PMUSAMP_SAMPLE_EXACT;
	sample->flags |= PMUSAMP_SAMPLE_HIDDEN;
	sample->ip = 0;
	if (registers)
		memset(registers, 0, PMUSAMP_NR_REGISTERS * sizeof(*registers));
}

static bool is_exact(const struct pmusamp_channel *channel,
		     const struct pt_regs *regs)
{
	if (channel->function)
		return true;
#ifdef CONFIG_X86
	return channel->attr.precise_ip && (regs->flags & PERF_EFLAGS_EXACT);
#else
	return false;
#endif
}

/* What sample_flags does not vouch for is uninitialised. */
static void copy_access(struct pmusamp_sample *sample,
			const struct perf_sample_data *data)
{
	if (data->sample_flags & PERF_SAMPLE_ADDR)
		sample->data_address = data->addr;
	if (data->sample_flags & PERF_SAMPLE_WEIGHT)
		sample->latency = data->weight.full;
	sample->data_source = data->sample_flags & PERF_SAMPLE_DATA_SRC ?
				      data->data_src.val :
				      PERF_MEM_NA;
}

/* Not inlined: a hardened kernel would clear the array for every sample. */
static noinline void emit_with_registers(struct perf_event *event,
					 struct pmusamp_batch *batch,
					 struct pmusamp_sample *sample,
					 struct pt_regs *regs)
{
	struct pmusamp_tap *tap = event_tap(event);
	u64 registers[PMUSAMP_NR_REGISTERS];

	pmusamp_save_registers(registers, regs);
	sample->registers = registers;
	pmusamp_screen(tap->channel, sample, !user_mode(regs), registers);
	tap->channel->sink(tap, batch, event, regs);
}

void pmusamp_emit(struct perf_event *event, const struct perf_sample_data *data,
		  struct pt_regs *regs, u64 period, u64 earliest)
{
	struct pmusamp_tap *tap = event_tap(event);
	const struct pmusamp_channel *channel = tap->channel;
	const bool timed = data->sample_flags & PERF_SAMPLE_TIME;
	struct pmusamp_sample sample = {
		.ip = instruction_pointer(regs),
		.time = timed ? data->time : local_clock(),
		.period = period,
		.flags = is_exact(channel, regs) ? PMUSAMP_SAMPLE_EXACT : 0,
	};
	struct pmusamp_batch batch = {
		.samples = &sample,
		.nr = 1,
		.fields = channel->fields,
	};

	if (earliest) {
		sample.flags |= PMUSAMP_SAMPLE_BATCHED;
		batch.fields |= timed ? 0 : PMUSAMP_FIELD_EARLIEST;
		batch.earliest = earliest;
	}
	if (channel->attr.precise_ip)
		copy_access(&sample, data);
	if (batch.fields & PMUSAMP_FIELD_REGISTERS) {
		emit_with_registers(event, &batch, &sample, regs);
		return;
	}
	if (!user_mode(regs) || sample.data_address)
		pmusamp_screen(channel, &sample, !user_mode(regs), NULL);
	channel->sink(tap, &batch, event, regs);
}

static void note_throttle(struct pmusamp_cpu_tally __percpu *tally)
{
	u32 since_tick;

	div_u64_rem(ktime_get_mono_fast_ns(), TICK_NSEC, &since_tick);
	pmusamp_tally_add(tally, throttles, 1);
	pmusamp_tally_add(tally, throttled_time, TICK_NSEC - since_tick);
}

void pmusamp_overflow(struct perf_event *event, struct perf_sample_data *data,
		      struct pt_regs *regs)
{
	const struct pmusamp_channel *channel = event_channel(event);

	pmusamp_tally_add(channel->tally, interrupts, 1);
	if (unlikely(event_is_throttled(event)))
		note_throttle(channel->tally);
	channel->source->overflow(event, data, regs);
}

/* A clock reads its next period after the handler has returned. */

static void clock_arm(struct perf_event *event, u64 period)
{
	event_set_next_period(event, period);
	event_set_period_left(event, period);
}

static void clock_overflow(struct perf_event *event,
			   struct perf_sample_data *data, struct pt_regs *regs)
{
	const u64 period = event_next_period(event);

	event_set_next_period(event, pmusamp_event_draw(event));
	pmusamp_emit(event, data, regs, period, 0);
}

const struct pmusamp_source pmusamp_clock_source = {
	.arm = clock_arm,
	.overflow = clock_overflow,
};

static void timer_overflow(struct perf_event *event,
			   struct perf_sample_data *data, struct pt_regs *regs)
{
	event_channel(event)->sink(event_tap(event), NULL, event, regs);
}

const struct pmusamp_source pmusamp_timer_source = {
	.arm = clock_arm,
	.overflow = timer_overflow,
};

/* A software event has no hardware to reload, so it can be set afresh. */

static void software_arm(struct perf_event *event, u64 period)
{
	event_set_loaded_period(event, period);
	event_set_next_period(event, period);
	event_set_period_left(event, -period);
}

static void software_overflow(struct perf_event *event,
			      struct perf_sample_data *data,
			      struct pt_regs *regs)
{
	const u64 period = event_next_period(event);

	software_arm(event, pmusamp_event_draw(event));
	pmusamp_emit(event, data, regs, period, 0);
}

const struct pmusamp_source pmusamp_software_source = {
	.arm = software_arm,
	.overflow = software_overflow,
};

/*
 * A counter has been reloaded by the time the handler runs. Reloading it again
 * would be dear, so each period is drawn one ahead.
 */

void pmusamp_counter_arm(struct perf_event *event, u64 period)
{
	event_set_loaded_period(event, period);
	event_set_period_left(event, period);
	event_set_next_period(event, pmusamp_event_draw(event));
}

void pmusamp_interrupt_arm(struct perf_event *event, u64 period)
{
	pmusamp_counter_arm(event, period);
	event_notes(event)->period = period;
}

void pmusamp_interrupt_overflow(struct perf_event *event,
				struct perf_sample_data *data,
				struct pt_regs *regs)
{
	struct event_notes *notes = event_notes(event);
	const u64 period = notes->period;

	notes->period = event_loaded_period(event);
	event_set_next_period(event, pmusamp_event_draw(event));
	pmusamp_emit(event, data, regs, period, 0);
}

const struct pmusamp_source pmusamp_interrupt_source = {
	.arm = pmusamp_interrupt_arm,
	.overflow = pmusamp_interrupt_overflow,
};
