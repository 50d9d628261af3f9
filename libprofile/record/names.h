/* SPDX-License-Identifier: MIT */
/*
 * Finds the name of each sampled address while its file is still the one that was
 * mapped, and stores every name once.
 *
 * Looking a name up is dear, so a cache holds the addresses that have been dealt
 * with. Each is salted with its process and the time of that one's last change of
 * mappings, so that no change needs the cache cleared.
 */
#ifndef LIBPROFILE_RECORD_NAMES_H
#define LIBPROFILE_RECORD_NAMES_H

#include "space.h"
#include "stream.h"

#define SEEN_SLOTS 0x10000
#define CHANGE_SLOTS 1024

/* Those of processes are odd. */
#define NO_SALT 0
#define KERNEL_SALT 2

struct new_name;

struct names {
	struct space *space;
	uint64_t *seen;
	uint64_t changed[CHANGE_SLOTS]; /* by pid */
	uint64_t in_main; /* the last salted address that was found to be */
	void *known; /* a tree of the symbols and troubled images so far */
	struct new_name *unwritten;
	size_t nr_unwritten, capacity;
};

int names_init(struct names *names, struct space *space);
void names_free(struct names *names);

static inline void names_note_change(struct names *names, uint32_t pid,
				     uint64_t time)
{
	uint64_t *changed = &names->changed[pid % CHANGE_SLOTS];

	*changed = MAX(*changed, time);
}

/* NO_SALT for a sample that may be older than its process's mappings. */
static inline uint64_t names_salt(const struct names *names, uint32_t pid,
				  uint64_t earliest)
{
	const uint64_t changed = names->changed[pid % CHANGE_SLOTS];

	if (earliest <= changed)
		return NO_SALT;
	return (changed * 0x9e3779b97f4a7c15ULL + pid) * 0xbf58476d1ce4e5b9ULL |
	       1;
}

static inline bool names_has(const uint64_t *seen, uint64_t salted)
{
	return seen[salted % SEEN_SLOTS] == salted;
}

/* Deals with all its addresses, and marks it if its own is ambiguous. */
int names_see_sample(struct names *names, struct sample *sample);

/*
 * Whether a stack ends with main()'s caller. The C library has no frame pointers,
 * so that is as whole as a chain of them can be.
 */
bool names_reach_main(struct names *names, const struct sample *sample);

/* Writes the names that have been found since the last call. */
int names_write(struct names *names, struct output *output);

#endif /* LIBPROFILE_RECORD_NAMES_H */
