/* SPDX-License-Identifier: MIT */
/* What kind of CPU this machine has. */
#ifndef LIBPROFILE_MACHINE_H
#define LIBPROFILE_MACHINE_H

#include <time.h>

#include "util.h"

#define NS_PER_SECOND 1000000000ULL

struct core_type {
	char name[PMUSAMP_NAME_BYTES]; /* of its PMU, such as "cpu_atom" */
	uint32_t pmu;
};

/* The core types of a hybrid CPU. Returns how many; 0 for any other CPU. */
unsigned int machine_core_types(struct core_type types[PMUSAMP_MAX_CORE_TYPES]);

bool machine_is_netburst(void);

/* The precise_ip that PEBS gives without the help of branch records. */
unsigned int machine_precision(void);

/* The first CPU's nominal speed, or 0 if Linux does not say. */
uint64_t machine_cycles_per_second(void);

/* In nanoseconds. */
static inline uint64_t machine_time(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

#endif /* LIBPROFILE_MACHINE_H */
