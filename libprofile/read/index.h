/* SPDX-License-Identifier: MIT */
/*
 * A hash table of entries that start with their key. Entries never move, and
 * are listed in the order of their arrival, so no output depends on hashing.
 */
#ifndef LIBPROFILE_READ_INDEX_H
#define LIBPROFILE_READ_INDEX_H

#include "util.h"

/* All zeros is an empty index. */
struct index {
	void **entries;
	size_t nr, capacity;
	void **slots;
	size_t mask;
};

/*
 * A key is a whole number of uintptr_t, without padding. Its size, and an
 * entry's, must be the same in every call.
 */
void *index_add(struct index *index, const void *key, size_t key_size,
		size_t entry_size);
void index_free(struct index *index);

static inline size_t index_slot(const struct index *index, const void *key,
				size_t key_size)
{
	/* The address differs from run to run, so no file can aim at a slot. */
	uint64_t hash = (uintptr_t)index->slots;
	uintptr_t word;

	for (size_t at = 0; at < key_size; at += sizeof(word)) {
		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (size_t)(hash * 0x9e3779b97f4a7c15ULL >> 32) & index->mask;
}

static inline void *index_find(const struct index *index, const void *key,
			       size_t key_size)
{
	size_t slot = index_slot(index, key, key_size);
	void *entry;

	if (unlikely(!index->slots))
		return NULL;
	while ((entry = index->slots[slot]) &&
	       memcmp(entry, key, key_size) != 0)
		slot = (slot + 1) & index->mask;
	return entry;
}

/* A new entry is zero after its key. NULL if memory has run out. */
static inline void *index_get(struct index *index, const void *key,
			      size_t key_size, size_t entry_size)
{
	return index_find(index, key, key_size) ?:
		       index_add(index, key, key_size, entry_size);
}

/* One copy of each text, so that its address can stand for it in a key. */
struct strings {
	void *tree;
};

const char *strings_get(struct strings *strings, const char *text);
const char *strings_format(struct strings *strings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void strings_free(struct strings *strings);

#endif /* LIBPROFILE_READ_INDEX_H */
