// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>

#include "machine.h"

#define DEVICES "/sys/bus/event_source/devices/"
#define FORMATS "/sys/kernel/pmusamp/formats/"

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

bool machine_has_format(const char *format)
{
	char path[sizeof(FORMATS) + PMUSAMP_NAME_BYTES], line[512];

	snprintf(path, sizeof(path), FORMATS "%s", format);
	return read_line(path, line, sizeof(line)) &&
	       strstr(line, " status=available");
}
