// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>

#include "machine.h"

#define DEVICES "/sys/bus/event_source/devices/"
#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq/"
#define FIRST_EXACT_RECORD_FORMAT 2

static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool done;

	if (!file)
		return false;
	done = fgets(line, size, file);
	fclose(file);
	return done;
}

unsigned int machine_core_types(struct core_type types[PMUSAMP_MAX_CORE_TYPES])
{
	unsigned int nr = 0;
	glob_t found;
	char line[16];

	if (glob(DEVICES "cpu_*/type", 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc && nr < PMUSAMP_MAX_CORE_TYPES;
	     i++) {
		const char *name = found.gl_pathv[i] + strlen(DEVICES);

		if (!read_line(found.gl_pathv[i], line, sizeof(line)))
			continue;
		snprintf(types[nr].name, sizeof(types[nr].name), "%.*s",
			 (int)strcspn(name, "/"), name);
		types[nr++].pmu = strtoul(line, NULL, 10);
	}
	globfree(&found);
	return nr;
}

unsigned int machine_precision(void)
{
	static const char key[] = " record=fmt";
	const char *found = NULL;
	char line[256];
	long format;

	if (read_line("/sys/kernel/pmusamp/formats/pebs", line, sizeof(line)))
		found = strstr(line, key);
	format = found ? strtol(found + strlen(key), NULL, 10) : 0;
	return format >= FIRST_EXACT_RECORD_FORMAT ? 2 : 1;
}

static uint64_t speed_in_cpuinfo(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	uint64_t megahertz = 0;
	char line[256];

	if (!file)
		return 0;
	while (!megahertz && fgets(line, sizeof(line), file))
		if (!strncmp(line, "cpu MHz", 7) && strchr(line, ':'))
			megahertz = strtoull(strchr(line, ':') + 1, NULL, 10);
	fclose(file);
	return megahertz * 1000000;
}

uint64_t machine_cycles_per_second(void)
{
	char line[32];

	if (read_line(CPUFREQ "base_frequency", line, sizeof(line)) ||
	    read_line(CPUFREQ "cpuinfo_max_freq", line, sizeof(line)))
		return strtoull(line, NULL, 10) * 1000;
	return speed_in_cpuinfo();
}

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

#define FAMILY_BITS 0x0ff00f00 /* extended and base */
#define FAMILY_15 0x00000f00

bool machine_is_netburst(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_is("intel") &&
	       __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
	       (eax & FAMILY_BITS) == FAMILY_15;
}
#else
bool machine_is_netburst(void)
{
	return false;
}
#endif
