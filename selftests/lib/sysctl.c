// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "client.h"
#include "sysctl.h"

#define KERNEL "/proc/sys/kernel/"
#define MAX_RATE KERNEL "perf_event_max_sample_rate"
#define MAX_PERCENT KERNEL "perf_cpu_time_max_percent"

long setting_get_or(const char *path, long if_absent)
{
	FILE *const file = fopen(path, "r");
	long value;

	if (!file)
		return if_absent;
	client_need(fscanf(file, "%ld", &value) == 1 && !fclose(file));
	return value;
}

static bool setting_set(const char *path, long value)
{
	FILE *const file = fopen(path, "w");

	client_need(file);
	fprintf(file, "%ld\n", value);
	return !fclose(file);
}

long setting_swap(const char *path, long value)
{
	const long old = setting_get_or(path, 0);

	client_need(setting_set(path, value));
	return old;
}

bool sysctl_set(const char *name, long value)
{
	char path[128];

	snprintf(path, sizeof(path), KERNEL "%s", name);
	return setting_set(path, value);
}

/* Linux refuses a new rate while it is told never to lower it. */
long sysctl_set_sample_rate(long rate)
{
	const long percent = setting_swap(MAX_PERCENT, 99);
	const long old = setting_swap(MAX_RATE, rate);

	setting_swap(MAX_PERCENT, percent);
	return old;
}

/* Of the lab's kernels, only the debug one has kmemleak. */
unsigned int kernel_slowdown(void)
{
	return access("/sys/kernel/debug/kmemleak", F_OK) ? 1 : 20;
}
