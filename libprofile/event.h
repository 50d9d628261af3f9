/* SPDX-License-Identifier: MIT */
/* Every name that -e takes: those of libpmusamp, and probe:[FILE:]SYMBOL. */
#ifndef LIBPROFILE_EVENT_H
#define LIBPROFILE_EVENT_H

#include "probe/program.h"

/*
 * As pmusamp_encode_event(). A probe is looked for in @program, and has a counter
 * for each function of that name. Its counters hold a descriptor, so call
 * event_release() once they have been loaded for the last time.
 */
int event_encode(const char *name, unsigned int modes,
		 const struct program *program,
		 struct pmusamp_counter *counters, size_t max);
void event_release(const struct pmusamp_counter *counters, size_t nr);

bool event_is_probe(const struct pmusamp_counter *counter);
bool event_is_clock(const struct pmusamp_counter *counter);
/* The type of the PMU of a counter with PMUSAMP_COUNTER_ONE_CORE_TYPE. */
uint32_t event_core_pmu(const struct pmusamp_counter *counter);

/*
 * Cuts the first name off a list such as "cycles,cpu/event=0xc0,umask=0/u", as
 * strsep() would.
 */
char *event_next_name(char **list);

/*
 * Asks perf whether this user may count in @modes, on the calling thread or, unless
 * @cpu is -1, on a CPU. Gives 0 or perf's negative errno, and leaves no reason.
 */
int event_try_modes(unsigned int modes, int cpu);

/* Whether no core type here has the event. False if perf will not tell this user. */
bool event_is_absent(const char *name);

#endif /* LIBPROFILE_EVENT_H */
