// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "proc.h"

#define NAME_FIELD 2
#define PF_EXITING 0x4 /* among PROC_FLAGS */

/* The start of a file in /proc/PID, as a string. */
static bool read_text(pid_t pid, const char *name, char *text, size_t size)
{
	char path[48];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	text[fread(text, 1, size - 1, file)] = '\0';
	fclose(file);
	return *text;
}

bool proc_stat(pid_t pid, enum proc_field field, uint64_t *value)
{
	char text[2048];
	const char *at;

	if (!read_text(pid, "stat", text, sizeof(text)))
		return false;

	/* The name can hold anything, so count from its end. */
	at = strrchr(text, ')');
	for (unsigned int i = NAME_FIELD; at && i < field; i++)
		at = strchr(at + 1, ' ');
	if (at)
		*value = strtoull(at, NULL, 10);
	return at;
}

bool proc_is_running(pid_t pid)
{
	uint64_t flags;

	return proc_stat(pid, PROC_FLAGS, &flags) && !(flags & PF_EXITING);
}

pid_t proc_process_of(pid_t tid)
{
	static const char key[] = "\nTgid:";
	const char *found = NULL;
	char text[512];

	if (read_text(tid, "status", text, sizeof(text)))
		found = strstr(text, key);
	return found ? (pid_t)strtol(found + strlen(key), NULL, 10) : tid;
}

bool proc_name(pid_t tid, char name[PROC_NAME_BYTES])
{
	char text[PROC_NAME_BYTES + 1];

	if (!read_text(tid, "comm", text, sizeof(text)))
		return false;
	/* Less the newline, or the end of a kernel thread's longer name. */
	text[strlen(text) - 1] = '\0';
	memset(name, 0, PROC_NAME_BYTES);
	memcpy(name, text, strlen(text) + 1);
	return true;
}
