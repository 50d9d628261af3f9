/* SPDX-License-Identifier: MIT */
#ifndef LIBUSER_SYSFS_H
#define LIBUSER_SYSFS_H

#include <stdbool.h>

#include "base.h"

#define PMU_NAME_BYTES 64

struct pmu {
	char name[PMU_NAME_BYTES];
	uint32_t type;
	uint8_t max_precise;
	bool one_core_type; /* it serves only part of a hybrid CPU */
};

/* The PMUs that are described under @devices. @cores is sorted by type. */
struct machine {
	const char *devices;
	struct pmu cores[PMUSAMP_MAX_CORE_TYPES];
	size_t nr_cores;
};

/* A file's first line, without its newline. False if it cannot be read. */
bool pmusamp__read_line(char *line, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));
bool pmusamp__read_number(long *number, const char *path);

void pmusamp__read_machine(struct machine *machine, const char *devices);

/* Any PMU, core or not. False if there is none of that name. */
bool pmusamp__find_pmu(const struct machine *machine, const char *name,
		       struct pmu *pmu);

#endif /* LIBUSER_SYSFS_H */
