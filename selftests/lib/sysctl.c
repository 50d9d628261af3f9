// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "client.h"
#include "sysctl.h"

#define MAX_RATE "perf_event_max_sample_rate"
#define MAX_PERCENT "perf_cpu_time_max_percent"

long setting_get_or(const char *path, long if_absent)
{
	FILE *const file = fopen(path, "r");
	long value;

	if (!file)
		return if_absent;
	client_need(fscanf(file, "%ld", &value) == 1 && !fclose(file));
	return value;
}

long setting_swap(const char *path, long value)
{
	const long old = setting_get_or(path, 0);
	FILE *const file = fopen(path, "w");

	client_need(file && fprintf(file, "%ld\n", value) > 0 && !fclose(file));
	return old;
}

static FILE *open_setting(const char *name, const char *mode)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	file = fopen(path, mode);
	client_need(file);
	return file;
}

static long get(const char *name)
{
	FILE *const file = open_setting(name, "r");
	long value;

	client_need(fscanf(file, "%ld", &value) == 1 && !fclose(file));
	return value;
}

bool sysctl_set(const char *name, long value)
{
	FILE *const file = open_setting(name, "w");

	fprintf(file, "%ld\n", value);
	return !fclose(file);
}

/* Linux refuses a new rate while it is told never to lower it. */
long sysctl_set_sample_rate(long rate)
{
	const long percent = get(MAX_PERCENT), old = get(MAX_RATE);

	client_need(sysctl_set(MAX_PERCENT, 99) && sysctl_set(MAX_RATE, rate) &&
		    sysctl_set(MAX_PERCENT, percent));
	return old;
}
