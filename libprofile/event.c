// SPDX-License-Identifier: MIT
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "event.h"
#include "probe/probe.h"

static bool names_probe(const char *name)
{
	return !strncmp(name, PROBE_PREFIX, strlen(PROBE_PREFIX));
}

int event_encode(const char *name, unsigned int modes,
		 const struct program *program,
		 struct pmusamp_counter *counters, size_t max)
{
	if (names_probe(name))
		return probe_encode(name, program, counters, max);
	if (*name == '{')
		return pmusamp_refuse(
			PMUSAMP_REASON_COMBINATION, EOPNOTSUPP,
			"\"%.64s\" begins a group, and a module cannot open groups of events; leave out the braces",
			name);
	return pmusamp_encode_event(name, modes, counters, max);
}

void event_release(const struct pmusamp_counter *counters, size_t nr)
{
	/* The counters of one probe share a descriptor. */
	if (nr && event_is_probe(counters))
		close((int)counters->config1);
}

bool event_is_probe(const struct pmusamp_counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       counter->config == PMUSAMP_SW_PROBE;
}

bool event_is_clock(const struct pmusamp_counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       (counter->config == PERF_COUNT_SW_CPU_CLOCK ||
		counter->config == PERF_COUNT_SW_TASK_CLOCK);
}

uint32_t event_core_pmu(const struct pmusamp_counter *counter)
{
	if (counter->type == PERF_TYPE_HARDWARE ||
	    counter->type == PERF_TYPE_HW_CACHE)
		return counter->config >> PERF_PMU_TYPE_SHIFT;
	return counter->type;
}

/* Commas also part a PMU's terms, and a C++ function's parameters. */
static size_t name_length(const char *list)
{
	const bool is_probe = names_probe(list);
	const char *at = list;

	for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
		if (is_probe)
			depth += (*at == '(') - (*at == ')');
		else if (*at == '/')
			depth = !depth;
	}
	return at - list;
}

char *event_next_name(char **list)
{
	char *const name = *list;
	size_t length;

	if (!name)
		return NULL;
	length = name_length(name);
	*list = name[length] ? name + length + 1 : NULL;
	name[length] = '\0';
	return name;
}

static int try_counter(const struct pmusamp_counter *counter, int cpu)
{
	struct perf_event_attr attr = {
		.type = counter->type,
		.size = sizeof(attr),
		.config = counter->config,
		.config1 = counter->config1,
		.config2 = counter->config2,
		.disabled = 1,
		.exclude_user = !(counter->flags & PMUSAMP_COUNTER_USER),
		.exclude_kernel = !(counter->flags & PMUSAMP_COUNTER_KERNEL),
		.exclude_hv = 1,
		.exclude_guest = 1,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attr,
				    cpu < 0 ? 0 : -1, cpu, -1,
				    PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

int event_try_modes(unsigned int modes, int cpu)
{
	const struct pmusamp_counter dummy = {
		.flags = modes,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	};

	return try_counter(&dummy, cpu);
}

bool event_is_absent(const char *name)
{
	struct pmusamp_counter counters[PMUSAMP_MAX_CORE_TYPES];
	const int nr = pmusamp_encode_event(name, PMUSAMP_COUNTER_USER,
					    counters, ARRAY_SIZE(counters));

	for (int i = 0; i < nr; i++) {
		const int err = try_counter(&counters[i], -1);

		if (err != -ENOENT && err != -ENODEV && err != -EOPNOTSUPP &&
		    err != -EINVAL)
			return false;
	}
	return true;
}
