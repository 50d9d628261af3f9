// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "proc.h"

#define NAME_FIELD 2

bool proc_stat(pid_t pid, enum proc_field field, uint64_t *value)
{
	char path[32], text[2048];
	const char *at;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	/* The name can hold anything, so count from its end. */
	at = strrchr(text, ')');
	for (unsigned int i = NAME_FIELD; at && i < field; i++)
		at = strchr(at + 1, ' ');
	if (at)
		*value = strtoull(at, NULL, 10);
	return at;
}
