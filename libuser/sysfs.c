// SPDX-License-Identifier: MIT
/* What the kernel says about its PMUs. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"

bool pmusamp__read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, line, size - 1);
	close(fd);
	if (length < 0)
		return false;
	line[length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return true;
}

bool pmusamp__read_number(long *number, const char *path)
{
	char line[32];
	char *end;

	if (!pmusamp__read_line(line, sizeof(line), "%s", path))
		return false;
	*number = strtol(line, &end, 10);
	return end != line;
}

static bool read_pmu(const char *devices, const char *name, struct pmu *pmu)
{
	const size_t length = strlen(name);
	char line[16];

	if (length >= sizeof(pmu->name) ||
	    !pmusamp__read_line(line, sizeof(line), "%s/%s/type", devices,
				name))
		return false;

	*pmu = (struct pmu){ .type = strtoul(line, NULL, 10) };
	memcpy(pmu->name, name, length + 1);
	if (pmusamp__read_line(line, sizeof(line), "%s/%s/caps/max_precise",
			       devices, name))
		pmu->max_precise = strtoul(line, NULL, 10);
	return true;
}

static int compare_types(const void *left, const void *right)
{
	const struct pmu *const a = left, *const b = right;

	return (a->type > b->type) - (a->type < b->type);
}

void pmusamp__read_machine(struct machine *machine, const char *devices)
{
	const struct dirent *entry;
	size_t nr_core_types = 0;
	DIR *dir;

	*machine = (struct machine){ .devices = devices };
	if (read_pmu(devices, "cpu", machine->cores)) {
		machine->nr_cores = 1;
		return;
	}

	/* On hybrid CPUs and on Arm, a core PMU is one that lists its CPUs. */
	dir = opendir(devices);
	if (!dir)
		return;
	while (machine->nr_cores < ARRAY_SIZE(machine->cores) &&
	       (entry = readdir(dir))) {
		char cpus[8];

		if (!pmusamp__read_line(cpus, sizeof(cpus), "%s/%s/cpus",
					devices, entry->d_name))
			continue;
		nr_core_types++;
		if (*cpus && read_pmu(devices, entry->d_name,
				      &machine->cores[machine->nr_cores]))
			machine->nr_cores++;
	}
	closedir(dir);

	qsort(machine->cores, machine->nr_cores, sizeof(machine->cores[0]),
	      compare_types);
	for (size_t i = 0; i < machine->nr_cores; i++)
		machine->cores[i].one_core_type = nr_core_types > 1;
}

bool pmusamp__find_pmu(const struct machine *machine, const char *name,
		       struct pmu *pmu)
{
	for (size_t i = 0; i < machine->nr_cores; i++) {
		if (!strcmp(machine->cores[i].name, name)) {
			*pmu = machine->cores[i];
			return true;
		}
	}
	return read_pmu(machine->devices, name, pmu);
}
