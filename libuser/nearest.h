/* SPDX-License-Identifier: MIT */
#ifndef LIBUSER_NEAREST_H
#define LIBUSER_NEAREST_H

#include <stddef.h>

#define NEAREST_NAMES 3
#define NEAREST_NAME_BYTES 64

/* The names most like @wanted, best first. Set @wanted and zero the rest. */
struct nearest {
	const char *wanted;
	size_t nr;
	struct near_name {
		char name[NEAREST_NAME_BYTES];
		size_t distance;
	} names[NEAREST_NAMES];
	char list[NEAREST_NAMES * (NEAREST_NAME_BYTES + sizeof(" or "))];
};

/* Keeps @name if it is among the best, and close enough to be meant. */
void pmusamp__offer_name(struct nearest *nearest, const char *name);

/* Offers the name of each file in a folder of a PMU. */
void pmusamp__offer_files(struct nearest *nearest, const char *devices,
			  const char *pmu, const char *folder);

/* "a, b or c" */
const char *pmusamp__list_nearest(struct nearest *nearest);

#endif /* LIBUSER_NEAREST_H */
