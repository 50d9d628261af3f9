// SPDX-License-Identifier: MIT
/* The names that perf gives the same meaning on every CPU, and raw codes. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "event.h"

#define HARDWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id \
	}
#define SOFTWARE(name, id)                                   \
	{                                                    \
		name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id \
	}

static const struct {
	const char *name;
	uint32_t type;
	uint32_t config;
} events[] = {
	HARDWARE("cycles", CPU_CYCLES),
	HARDWARE("cpu-cycles", CPU_CYCLES),
	HARDWARE("instructions", INSTRUCTIONS),
	HARDWARE("cache-references", CACHE_REFERENCES),
	HARDWARE("cache-misses", CACHE_MISSES),
	HARDWARE("branches", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
	HARDWARE("branch-misses", BRANCH_MISSES),
	HARDWARE("bus-cycles", BUS_CYCLES),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("idle-cycles-backend", STALLED_CYCLES_BACKEND),
	HARDWARE("ref-cycles", REF_CPU_CYCLES),
	SOFTWARE("cpu-clock", CPU_CLOCK),
	SOFTWARE("task-clock", TASK_CLOCK),
	SOFTWARE("page-faults", PAGE_FAULTS),
	SOFTWARE("faults", PAGE_FAULTS),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ),
	SOFTWARE("context-switches", CONTEXT_SWITCHES),
	SOFTWARE("cs", CONTEXT_SWITCHES),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS),
	SOFTWARE("migrations", CPU_MIGRATIONS),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS),
	SOFTWARE("emulation-faults", EMULATION_FAULTS),
	SOFTWARE("cgroup-switches", CGROUP_SWITCHES),
};

/* A cache event's name is a cache, a hyphen and an access. */
static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache",
	[PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
	[PERF_COUNT_HW_CACHE_LL] = "LLC",
	[PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB",
	[PERF_COUNT_HW_CACHE_BPU] = "branch",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

#define ACCESS(operation, result)                    \
	((PERF_COUNT_HW_CACHE_OP_##operation << 8) | \
	 (PERF_COUNT_HW_CACHE_RESULT_##result << 16))

static const struct {
	const char *name;
	uint32_t config;
} accesses[] = {
	{ "loads", ACCESS(READ, ACCESS) },
	{ "load-misses", ACCESS(READ, MISS) },
	{ "stores", ACCESS(WRITE, ACCESS) },
	{ "store-misses", ACCESS(WRITE, MISS) },
	{ "prefetches", ACCESS(PREFETCH, ACCESS) },
	{ "prefetch-misses", ACCESS(PREFETCH, MISS) },
};

#define NR_GENERIC \
	(ARRAY_SIZE(events) + ARRAY_SIZE(caches) * ARRAY_SIZE(accesses))

struct generic_event {
	char name[32];
	struct event_code code;
};

static struct generic_event nth_generic(size_t n)
{
	struct generic_event event = {};
	size_t cache, access;

	if (n < ARRAY_SIZE(events)) {
		snprintf(event.name, sizeof(event.name), "%s", events[n].name);
		event.code.type = events[n].type;
		event.code.config[0] = events[n].config;
		return event;
	}

	cache = (n - ARRAY_SIZE(events)) / ARRAY_SIZE(accesses);
	access = (n - ARRAY_SIZE(events)) % ARRAY_SIZE(accesses);
	snprintf(event.name, sizeof(event.name), "%s-%s", caches[cache],
		 accesses[access].name);
	event.code.type = PERF_TYPE_HW_CACHE;
	event.code.config[0] = cache | accesses[access].config;
	return event;
}

static bool parse_raw(const char *name, struct event_code *code)
{
	size_t digits;

	if (*name != 'r')
		return false;
	name += strncmp(name, "r0x", 3) ? 1 : 3;
	digits = strspn(name, "0123456789abcdefABCDEF");
	if (!digits || digits > 16 || name[digits])
		return false;

	*code = (struct event_code){
		.type = PERF_TYPE_RAW,
		.config[0] = strtoull(name, NULL, 16),
	};
	return true;
}

bool pmusamp__find_generic(const char *name, struct event_code *code)
{
	for (size_t i = 0; i < NR_GENERIC; i++) {
		const struct generic_event event = nth_generic(i);

		if (!strcasecmp(event.name, name)) {
			*code = event.code;
			return true;
		}
	}
	return parse_raw(name, code);
}

void pmusamp__offer_generic(struct nearest *nearest)
{
	for (size_t i = 0; i < NR_GENERIC; i++) {
		const struct generic_event event = nth_generic(i);

		pmusamp__offer_name(nearest, event.name);
	}
}

/* perf takes others as precise too, and then gives no samples on many CPUs. */
static bool is_precise(uint32_t type, uint64_t config)
{
	const uint64_t event = config & PERF_HW_EVENT_MASK;

	return type == PERF_TYPE_HARDWARE &&
	       (event == PERF_COUNT_HW_CPU_CYCLES ||
		event == PERF_COUNT_HW_INSTRUCTIONS ||
		event == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
		event == PERF_COUNT_HW_BRANCH_MISSES);
}

void pmusamp__list_generic(event_visit_fn *visit, void *data)
{
	struct generic_event first = {};

	for (size_t i = 0; i < NR_GENERIC; i++) {
		const struct generic_event event = nth_generic(i);
		const struct event_code *code = &event.code;
		/* An alias follows the event's first name. */
		const bool is_alias = i && code->type == first.code.type &&
				      code->config[0] == first.code.config[0];
		char description[sizeof("the same as ") + sizeof(first.name)];
		const struct known_event known = {
			.name = event.name,
			.origin = EVENT_GENERIC,
			.type = code->type,
			.description = is_alias ? description : NULL,
			.precise = is_precise(code->type, code->config[0]),
		};

		if (!is_alias)
			first = event;
		snprintf(description, sizeof(description), "the same as %s",
			 first.name);
		visit(&known, data);
	}
}
