// SPDX-License-Identifier: MIT
/* Guessing what a misspelt name meant. */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "nearest.h"

static int fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

/* Levenshtein's distance. @name has fewer than NEAREST_NAME_BYTES. */
static size_t count_edits(const char *wanted, const char *name, size_t length)
{
	size_t row[NEAREST_NAME_BYTES];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *wanted; wanted++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			const size_t replace =
				diagonal + (fold(*wanted) != fold(name[i - 1]));

			diagonal = row[i];
			row[i] = MIN(replace, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

void pmusamp__offer_name(struct nearest *nearest, const char *name)
{
	const size_t wanted_length = strlen(nearest->wanted);
	const size_t length = strlen(name);
	size_t distance, place = 0;

	if (length >= NEAREST_NAME_BYTES)
		return;
	distance = count_edits(nearest->wanted, name, length);
	if (distance > wanted_length / 5 + 1 &&
	    (wanted_length < 4 || !strcasestr(name, nearest->wanted)))
		return;

	for (size_t i = 0; i < nearest->nr; i++) {
		if (!strcmp(nearest->names[i].name, name))
			return;
		place += nearest->names[i].distance <= distance;
	}
	if (place == NEAREST_NAMES)
		return;

	nearest->nr = MIN(nearest->nr + 1, NEAREST_NAMES);
	for (size_t i = nearest->nr - 1; i > place; i--)
		nearest->names[i] = nearest->names[i - 1];
	memcpy(nearest->names[place].name, name, length + 1);
	nearest->names[place].distance = distance;
}

void pmusamp__offer_files(struct nearest *nearest, const char *devices,
			  const char *pmu, const char *folder)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *dir;

	snprintf(path, sizeof(path), "%s/%s/%s", devices, pmu, folder);
	dir = opendir(path);
	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		/* Also leaves out an event's .scale and .unit. */
		if (!strchr(entry->d_name, '.'))
			pmusamp__offer_name(nearest, entry->d_name);
	}
	closedir(dir);
}

const char *pmusamp__list_nearest(struct nearest *nearest)
{
	char *end = nearest->list;

	*end = '\0';
	for (size_t i = 0; i < nearest->nr; i++) {
		if (i)
			end = stpcpy(end, i + 1 < nearest->nr ? ", " : " or ");
		end = stpcpy(end, nearest->names[i].name);
	}
	return nearest->list;
}
