// SPDX-License-Identifier: MIT
/* pmusamp stat: which events to count, and in which modes. */
#include <linux/perf_event.h>

#include "cli.h"
#include "machine.h"
#include "stat.h"

#define BOTH_MODES (PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL)

struct chooser {
	struct stat_events *set;
	const struct program *program;
	unsigned int modes;
};

static const char *const scheduler_defaults[] = { "context-switches",
						  "cpu-migrations" };
static const char *const hardware_defaults[] = { "cycles", "instructions",
						 "branches", "branch-misses" };

static bool is_scheduler_event(const struct pmusamp_counter *counter)
{
	return counter->type == PERF_TYPE_SOFTWARE &&
	       (counter->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		counter->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		counter->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Whether it would count in the kernel too, if this user were allowed to. */
static bool is_narrowed(const char *name, const struct pmusamp_counter *counter)
{
	struct pmusamp_counter wide[PMUSAMP_MAX_CORE_TYPES];

	/* A clock counts time, in whatever mode it is spent. */
	return !event_is_probe(counter) && !event_is_clock(counter) &&
	       pmusamp_encode_event(name, BOTH_MODES, wide, ARRAY_SIZE(wide)) >
		       0 &&
	       wide->flags != counter->flags;
}

static int add_event(struct chooser *chooser, const char *name)
{
	struct pmusamp_counter counters[PMUSAMP_MAX_COUNTERS];
	struct stat_events *set = chooser->set;
	const int nr = event_encode(name, chooser->modes, chooser->program,
				    counters, ARRAY_SIZE(counters));

	if (nr < 0)
		return nr;
	if (set->nr_counters + nr > PMUSAMP_MAX_COUNTERS) {
		event_release(counters, nr);
		return pmusamp_refuse(
			PMUSAMP_REASON_LIMIT, E2BIG,
			"\"%.64s\" makes %u counters, and the most is %u; count the events in several runs",
			name, set->nr_counters + nr, PMUSAMP_MAX_COUNTERS);
	}

	set->events[set->nr_events++] = (struct stat_event){
		.name = name,
		.first = set->nr_counters,
		.nr = nr,
		.narrowed = chooser->modes != BOTH_MODES &&
			    is_narrowed(name, counters),
	};
	for (int i = 0; i < nr; i++) {
		const unsigned int index = set->nr_counters++;

		set->counters[index] = counters[i];
		set->counters[index].index = index;
		set->counts[index].index = index;
	}
	return 0;
}

static int add_hardware_defaults(struct chooser *chooser)
{
	unsigned int nr_added = 0;
	int err = 0;

	if (machine_is_netburst()) {
		cli_say("hardware events are left out, because NetBurst's ordinary counts are unreliable");
		return 0;
	}
	for (size_t i = 0; !err && i < ARRAY_SIZE(hardware_defaults); i++) {
		if (event_is_absent(hardware_defaults[i]))
			continue;
		err = add_event(chooser, hardware_defaults[i]);
		nr_added++;
	}
	if (!nr_added)
		cli_say("hardware events are left out, because Linux found no PMU here");
	return err;
}

static int add_defaults(struct chooser *chooser)
{
	int err = add_event(chooser,
			    chooser->set->on_cpus ? "cpu-clock" : "task-clock");

	for (size_t i = 0; !err && i < ARRAY_SIZE(scheduler_defaults); i++)
		if (chooser->modes & PMUSAMP_COUNTER_KERNEL)
			err = add_event(chooser, scheduler_defaults[i]);
	if (!err)
		err = add_event(chooser, "page-faults");
	return err ?: add_hardware_defaults(chooser);
}

void stat_warn_of_limits(const struct stat_events *set)
{
	bool narrowed = false, has_hardware = false;

	for (unsigned int i = 0; i < set->nr_events; i++) {
		const struct stat_event *event = &set->events[i];
		const struct pmusamp_counter *counter =
			&set->counters[event->first];

		narrowed |= event->narrowed;
		has_hardware |= counter->type != PERF_TYPE_SOFTWARE;
		if (is_scheduler_event(counter) &&
		    !(counter->flags & PMUSAMP_COUNTER_KERNEL))
			cli_say("%s will be 0, because they happen in kernel mode",
				event->name);
	}
	if (narrowed)
		cli_say("counting in user mode alone; for the kernel too, run \"sudo sysctl kernel.perf_event_paranoid=1\", or run as root");
	if (has_hardware && machine_is_netburst())
		cli_say("NetBurst's ordinary counts are unreliable, because Linux's driver writes each counter twice; trust only an event that \"pmusamp record\" samples with PEBS");
}

static unsigned int allowed_modes(void)
{
	/* If both are refused, the load will say why. */
	if (event_try_modes(BOTH_MODES, -1) == -EACCES)
		return PMUSAMP_COUNTER_USER;
	return BOTH_MODES;
}

int stat_choose_events(struct stat_events *set, char *const *names, size_t nr,
		       const struct program *program)
{
	struct chooser chooser = { set, program, allowed_modes() };
	int err = nr ? 0 : add_defaults(&chooser);

	for (size_t i = 0; !err && i < nr; i++)
		err = add_event(&chooser, names[i]);
	return err;
}

void stat_release_events(struct stat_events *set)
{
	for (unsigned int i = 0; i < set->nr_events; i++)
		event_release(&set->counters[set->events[i].first],
			      set->events[i].nr);
}

const struct stat_event *stat_blame(const struct stat_events *set,
				    const char *reason)
{
	static const char word[] = "counter ";
	const char *const number = strstr(reason, word);
	unsigned long index;
	char *end;

	if (!number)
		return NULL;
	index = strtoul(number + strlen(word), &end, 10);
	if (end == number + strlen(word))
		return NULL;
	for (unsigned int i = 0; i < set->nr_events; i++)
		if (index - set->events[i].first < set->events[i].nr)
			return &set->events[i];
	return NULL;
}
