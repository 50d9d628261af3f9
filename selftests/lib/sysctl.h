/* SPDX-License-Identifier: MIT */
/* The guest's settings: under /proc/sys/kernel, or in any file of one number. */
#ifndef SELFTESTS_SYSCTL_H
#define SELFTESTS_SYSCTL_H

#include <stdbool.h>

long setting_get_or(const char *path, long if_absent);

/* Returns what it was. */
long setting_swap(const char *path, long value);

/* Returns whether Linux accepted it. */
bool sysctl_set(const char *name, long value);

/* A rate at which perf throttles nothing. */
#define SYSCTL_AMPLE_RATE 10000000

/* Sets kernel.perf_event_max_sample_rate, and returns what it was. */
long sysctl_set_sample_rate(long rate);

/* A bound on how many times slower this kernel's code is than Debian's. */
unsigned int kernel_slowdown(void);

#endif /* SELFTESTS_SYSCTL_H */
