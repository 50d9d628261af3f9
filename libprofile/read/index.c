// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#include "index.h"

#define FIRST_SLOTS 16

static void place(struct index *index, void *entry, size_t key_size)
{
	size_t slot = index_slot(index, entry, key_size);

	while (index->slots[slot])
		slot = (slot + 1) & index->mask;
	index->slots[slot] = entry;
}

static bool grow(struct index *index, size_t key_size)
{
	const size_t nr = MAX(2 * (index->mask + 1), FIRST_SLOTS);
	void **slots = calloc(nr, sizeof(void *));

	if (!slots)
		return false;
	free(index->slots);
	index->slots = slots;
	index->mask = nr - 1;
	for (size_t i = 0; i < index->nr; i++)
		place(index, index->entries[i], key_size);
	return true;
}

void *index_add(struct index *index, const void *key, size_t key_size,
		size_t entry_size)
{
	void **entries = reserve(index->entries, &index->capacity,
				 index->nr + 1, sizeof(void *));
	void *entry;

	if (!entries)
		return NULL;
	index->entries = entries;
	if (index->nr >= index->mask / 2 && !grow(index, key_size))
		return NULL;
	entry = calloc(1, entry_size);
	if (!entry)
		return NULL;
	entries[index->nr++] = memcpy(entry, key, key_size);
	place(index, entry, key_size);
	return entry;
}

void index_free(struct index *index)
{
	for (size_t i = 0; i < index->nr; i++)
		free(index->entries[i]);
	free(index->entries);
	free(index->slots);
	memset(index, 0, sizeof(*index));
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *strings_get(struct strings *strings, const char *text)
{
	char **found = tfind(text, &strings->tree, compare_texts);
	char *copy;

	if (found)
		return *found;
	copy = strdup(text);
	if (copy && tsearch(copy, &strings->tree, compare_texts))
		return copy;
	free(copy);
	return NULL;
}

const char *strings_format(struct strings *strings, const char *format, ...)
{
	const char *kept;
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return NULL;
	kept = strings_get(strings, text);
	free(text);
	return kept;
}

void strings_free(struct strings *strings)
{
	tdestroy(strings->tree, free);
	strings->tree = NULL;
}
