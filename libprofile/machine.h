/* SPDX-License-Identifier: MIT */
/* What kind of CPU this machine has. */
#ifndef LIBPROFILE_MACHINE_H
#define LIBPROFILE_MACHINE_H

#include "util.h"

struct core_type {
	char name[PMUSAMP_NAME_BYTES]; /* of its PMU, such as "cpu_atom" */
	uint32_t pmu;
};

/* The core types of a hybrid CPU. Returns how many; 0 for any other CPU. */
unsigned int machine_core_types(struct core_type types[PMUSAMP_MAX_CORE_TYPES]);

bool machine_is_netburst(void);

#endif /* LIBPROFILE_MACHINE_H */
