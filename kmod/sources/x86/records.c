// SPDX-License-Identifier: GPL-2.0
/* From raw PEBS records to samples, a chunk at a time. */
#include <linux/sched/clock.h>
#include <asm/tsc.h>

#include "sources/x86/pebs.h"

#define CHUNK 128
#define TSC_SHIFT 22
#define MOMENT_TICKS 2048 /* about a microsecond */
#define MOMENT_TRIES 8

/* Too large for the stack. */
struct chunk {
	struct pmusamp_sample samples[CHUNK];
	u64 registers[CHUNK][PMUSAMP_NR_REGISTERS];
};

/* One moment on both clocks. */
struct moment {
	u64 tsc;
	u64 time;
};

static struct chunk __percpu *chunks __ro_after_init;
static u32 ns_per_tick __ro_after_init; /* shifted left by TSC_SHIFT */

int __init pmusamp_records_init(void)
{
	if (tsc_khz)
		ns_per_tick = div_u64((u64)NSEC_PER_MSEC << TSC_SHIFT, tsc_khz);
	chunks = alloc_percpu(struct chunk);
	return chunks ? 0 : -ENOMEM;
}

void pmusamp_records_exit(void)
{
	free_percpu(chunks);
}

/*
 * A delay between the two readings, by an SMI or a hypervisor, makes a whole batch
 * late by as much. In this order it cannot date a sample before its mapping.
 */
static struct moment read_both_clocks(void)
{
	unsigned int tries = MOMENT_TRIES;
	struct moment now;

	do {
		now.tsc = rdtsc_ordered();
		now.time = local_clock();
	} while (rdtsc_ordered() - now.tsc > MOMENT_TICKS && --tries);
	return now;
}

u64 pmusamp_records_earliest(struct perf_event *event)
{
	u64 earliest = event_notes(event)->drained_at;

#ifdef CONFIG_SCHED_INFO
	/* Every context switch drains the buffer. */
	earliest = max_t(u64, earliest, current->sched_info.last_arrival);
#endif
	/* After a migration, those are readings of another CPU's clock. */
	return clamp_t(u64, earliest, 1, local_clock());
}

bool pmusamp_records_suffice(const struct pebs_layout *layout,
			     const struct pmusamp_channel *channel)
{
	u32 have = PMUSAMP_FIELD_COOKIE;

	/* What a source or a latency means differs by model, and perf knows. */
	if (layout->address != PEBS_ABSENT)
		have |= PMUSAMP_FIELD_DATA_ADDRESS;
	if (layout->registers != PEBS_ABSENT)
		have |= PMUSAMP_FIELD_REGISTERS;
	return !(channel->fields & ~have);
}

static void decode_rest(const struct pmusamp_channel *channel,
			const struct pebs_layout *layout, const void *record,
			struct pmusamp_sample *sample, u64 *registers)
{
	sample->data_address = channel->fields & PMUSAMP_FIELD_DATA_ADDRESS ?
				       pebs_word(record, layout->address) :
				       0;
	if (channel->fields & PMUSAMP_FIELD_REGISTERS)
		pebs_registers(layout, record, registers, PMUSAMP_NR_REGISTERS);
	else
		registers = NULL;
	sample->registers = registers;
	pmusamp_screen(channel, sample, pmusamp_is_kernel_address(sample->ip),
		       registers);
}

/*
 * The hottest loop of the module, which has neither calls nor choices. Returns the
 * OR of the addresses.
 */
static noinline u64 decode_basics(struct pmusamp_sample *sample,
				  unsigned int nr, const void *record,
				  const struct pebs_layout *layout,
				  const struct moment now)
{
	const struct pmusamp_sample *const end = sample + nr;
	const bool timed = layout->tsc != PEBS_ABSENT;
	/* Without a time, any word will do: it counts for nothing. */
	const unsigned int tsc = timed ? layout->tsc : 0;
	const u32 rate = timed ? ns_per_tick : 0;
	struct pebs_layout shape = *layout;
	u64 addresses = 0;

	/* This tells the compiler that no address is narrow. */
	if (IS_ENABLED(CONFIG_X86_64))
		shape.format = PEBS_FORMAT_BASIC;

	for (; sample < end; sample++, record += shape.bytes) {
		const u64 age = now.tsc - pebs_word(record, tsc);

		sample->ip = pebs_ip(&shape, record);
		addresses |= sample->ip;
		sample->time = now.time - mul_u64_u32_shr(age, rate, TSC_SHIFT);
	}
	return addresses;
}

/* Returns whether it has left the samples' flags alone. */
static bool decode_chunk(struct chunk *chunk,
			 const struct pmusamp_channel *channel,
			 const struct pebs_layout *layout, const void *record,
			 unsigned int nr, const struct moment now)
{
	const u64 addresses =
		decode_basics(chunk->samples, nr, record, layout, now);

	/* No address is above their OR. */
	if (!(channel->fields & ~PMUSAMP_FIELD_COOKIE) &&
	    !pmusamp_is_kernel_address(addresses))
		return true;
	for (unsigned int i = 0; i < nr; i++, record += layout->bytes)
		decode_rest(channel, layout, record, &chunk->samples[i],
			    chunk->registers[i]);
	return false;
}

static void preset(struct chunk *chunk, unsigned int nr, u64 period, u32 flags)
{
	for (unsigned int i = 0; i < nr; i++) {
		chunk->samples[i].period = period;
		chunk->samples[i].flags = flags;
	}
}

void pmusamp_records_deliver(struct perf_event *event,
			     const struct pebs_layout *layout,
			     const void *records, unsigned int nr, u32 flags)
{
	struct pmusamp_tap *tap = event_tap(event);
	struct chunk *chunk = this_cpu_ptr(chunks);
	struct pmusamp_batch batch = {
		.samples = chunk->samples,
		.fields = tap->channel->fields,
	};
	const struct moment now = read_both_clocks();
	bool is_preset = false;

	if ((flags & PMUSAMP_SAMPLE_BATCHED) &&
	    (layout->tsc == PEBS_ABSENT || !ns_per_tick)) {
		batch.fields |= PMUSAMP_FIELD_EARLIEST;
		batch.earliest = min(pmusamp_records_earliest(event), now.time);
	}
	if (layout->exact)
		flags |= PMUSAMP_SAMPLE_EXACT;

	for (; nr; nr -= batch.nr, records += batch.nr * layout->bytes) {
		batch.nr = min_t(unsigned int, nr, CHUNK);
		/* No chunk is longer than the one before. */
		if (!is_preset)
			preset(chunk, batch.nr, event_next_period(event),
			       flags);
		is_preset = decode_chunk(chunk, tap->channel, layout, records,
					 batch.nr, now);
		chunk->samples[0].period = event_loaded_period(event);
		event_set_loaded_period(event, event_next_period(event));
		tap->channel->sink(tap, &batch, event, NULL);
	}
}
