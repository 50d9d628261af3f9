/* SPDX-License-Identifier: MIT */
/* Small things that every file needs. */
#ifndef LIBPROFILE_UTIL_H
#define LIBPROFILE_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <pmusamp/pmusamp.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline int refuse_memory(void)
{
	pmusamp_refuse(PMUSAMP_REASON_NO_MEMORY, ENOMEM,
		       "there is no memory left for the profile");
	return -ENOMEM;
}

/* For the system call that has just failed. */
static inline int refuse_system(const char *action)
{
	const int error = errno;

	return pmusamp_refuse(PMUSAMP_REASON_SYSTEM, error, "cannot %s: %s",
			      action, strerror(error));
}

/* The order of two numbers, for qsort(). */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline int compare_pointers(const void *a, const void *b)
{
	return compare_u64((uintptr_t)a, (uintptr_t)b);
}

/*
 * Makes room for @needed items. Returns the array, which may have moved, or
 * NULL with the old one intact.
 */
static inline void *reserve(void *array, size_t *capacity, size_t needed,
			    size_t item_size)
{
	if (array && needed <= *capacity)
		return array;
	needed = MAX(2 * needed, 16);
	array = reallocarray(array, needed, item_size);
	if (array)
		*capacity = needed;
	return array;
}

#endif /* LIBPROFILE_UTIL_H */
