// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "crowd.h"
#include "source.h"

#define PERIOD 10007UL
#define NETBURST_PERIOD 211UL
#define MILLISECOND 1000000UL
#define RING_BYTES (64 << 10)

bool source_is_on_netburst(void)
{
	static char kind[16];

	if (!*kind) {
		FILE *const file = fopen("/sys/kernel/pmusamp/pmu", "re");

		client_need(file && fgets(kind, sizeof(kind), file) &&
			    !fclose(file));
	}
	return !strcmp(kind, "pebs_p4\n");
}

static struct pmusamp_counter drawn(const char *event, uint64_t period)
{
	struct pmusamp_counter counter = client_counter(event, period);

	counter.jitter = PMUSAMP_DEFAULT_JITTER;
	return counter;
}

/*
 * From Ice Lake on, a precision of 1 needs registers in the records, and Linux does
 * not ask a CPU for those again after it has been offline.
 */
static struct pmusamp_counter precise(void)
{
	static const char *event;

	/* It cannot tag every instruction. */
	if (source_is_on_netburst())
		return drawn("front_end_event:NBOGUS:p", NETBURST_PERIOD);
	if (!event)
		event = client_perf_has("instructions:pp") ? "instructions:pp" :
							     "instructions:p";
	return drawn(event, PERIOD);
}

static void write_precise(struct pmusamp_context *context)
{
	client_add(context, 0, precise());
}

static void write_kernel(struct pmusamp_context *context)
{
	struct pmusamp_counter counter = precise();

	counter.flags |= PMUSAMP_COUNTER_KERNEL;
	counter.period *= 5;
	client_add(context, 0, counter);
}

static void write_masking(struct pmusamp_context *context)
{
	struct pmusamp_counter counter = precise();

	counter.flags |= PMUSAMP_COUNTER_MASK;
	counter.long_period = 2 * counter.period;
	client_add(context, 0, counter);
}

static void write_counter(struct pmusamp_context *context)
{
	client_add(context, 0, drawn("instructions", 2 * PERIOD));
	client_add(context, 1, client_counter("branches", 0));
}

static void write_clock(struct pmusamp_context *context)
{
	client_add(context, 0, drawn("cpu-clock", MILLISECOND));
}

static void write_faults(struct pmusamp_context *context)
{
	client_add(context, 0, client_counter("page-faults", 1));
}

static void write_peers(struct pmusamp_context *context)
{
	struct pmusamp_counter sampling = precise();

	sampling.record_mask = 1;
	sampling.reset_mask = 1;
	client_add(context, 0, client_counter("page-faults", 0));
	client_add(context, 1, sampling);
}

/* One gives way after a time, and the other after some overflows. */
static void write_sets(struct pmusamp_context *context)
{
	const struct pmusamp_set sets[] = {
		{ .index = 0, .timeout = 2 * MILLISECOND },
		{ .index = 1 },
	};
	struct pmusamp_counter second = precise();

	second.set = 1;
	second.switch_after = 5;
	client_need(!pmusamp_write_sets(context, sets, 2));
	client_add(context, 0, precise());
	client_add(context, 1, second);
}

static void write_probe(struct pmusamp_context *context)
{
	const int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	const struct pmusamp_counter probe = {
		.flags = PMUSAMP_COUNTER_USER,
		.type = PERF_TYPE_SOFTWARE,
		.config = PMUSAMP_SW_PROBE,
		.config1 = program,
		.config2 = (uintptr_t)crowd_probed - (uintptr_t)__ehdr_start,
		.period = 1,
	};

	client_add(context, 0, probe);
	close(program);
}

static const struct pmusamp_fields_arg with_counters = {
	.fields = PMUSAMP_FIELD_COUNTERS,
};

static const struct pmusamp_fields_arg with_stack = {
	.fields = PMUSAMP_FIELD_STACK,
};

/* clang-format off */
#define RINGS(...) { .format = "default", .ring_bytes = RING_BYTES, __VA_ARGS__ }
#define ARG(fields) .arg = &(fields), .arg_size = sizeof(fields)

/* A race with few rounds reaches only the first. */
static const struct source sources[NR_SOURCES] = {
	{ "batches", RINGS(), write_precise, SOURCE_PEBS },
	{ "counter", RINGS(), write_counter, SOURCE_TWO_COUNTERS },
	{ "lossless", { .format = "default", .flags = PMUSAMP_CREATE_LOSSLESS, .ring_bytes = 4096 },
	  write_precise, SOURCE_PEBS | SOURCE_NO_CPU },
	{ "histogram", { .format = "histogram", .ring_bytes = 4096 }, write_precise, SOURCE_PEBS },
	{ "sets", RINGS(), write_sets, SOURCE_PEBS | SOURCE_NO_TREE | SOURCE_TWO_COUNTERS },
	{ "unbatched", RINGS(.flags = PMUSAMP_CREATE_NO_BATCH), write_precise, SOURCE_PEBS },
	{ "probe", RINGS(), write_probe, SOURCE_EVERY_EVENT },
	{ "clock", RINGS(ARG(with_stack)), write_clock },
	{ "kernel", RINGS(), write_kernel, SOURCE_PEBS },
	{ "messages", {}, write_precise, SOURCE_PEBS },
	{ "masking", RINGS(), write_masking, SOURCE_PEBS | SOURCE_NO_TREE },
	{ "peers", RINGS(ARG(with_counters)), write_peers, SOURCE_PEBS },
	{ "faults", RINGS(), write_faults },
};
/* clang-format on */

const struct source *source_in_turn(unsigned int number)
{
	const struct source *const source = &sources[number % NR_SOURCES];

	if ((source->traits & SOURCE_TWO_COUNTERS) && source_is_on_netburst())
		return sources;
	return source;
}

const struct source *source_named(const char *name)
{
	const struct source *source = sources;

	while (strcmp(source->name, name) != 0)
		client_need(++source < sources + NR_SOURCES);
	return source;
}
