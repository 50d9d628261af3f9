/* SPDX-License-Identifier: MIT */
/*
 * The address spaces of the sampled processes, with their recent past. A sample
 * can wait in a hardware buffer while its process maps something else in the
 * same place, so a mapping that has been replaced stays, with its lifetime,
 * until space_forget() is told that no such sample is left.
 */
#ifndef LIBPROFILE_SPACE_H
#define LIBPROFILE_SPACE_H

#include "image.h"

#define FOREVER UINT64_MAX
#define RECENT_MAPPINGS 1024

struct mapping {
	uint64_t start, end;
	uint64_t born, died;
	uint64_t bias; /* an address less this is an offset in the image */
	struct image *image;
	struct mapping *next; /* among its process's dead ones */
	uint32_t pid;
	bool writable;
};

struct process;

struct space {
	const struct mapping *recent[RECENT_MAPPINGS]; /* never NULL */
	struct process *processes; /* a list */
	void *by_pid; /* the same in a tree, which no choice of PIDs can slow */
	size_t nr_running; /* processes that have not exited */
	size_t nr_dead; /* mappings and processes that wait to be forgotten */
	size_t nr_mappings; /* live and dead, of all processes */
	uint64_t now; /* the time of the latest change */
	/* These stand for all addresses that have no mapping of their own. */
	struct mapping kernel, hidden, unknown, ambiguous;
	struct images images;
};

int space_init(struct space *space);
void space_free(struct space *space);

/*
 * Changes, which must come in the order of their times. space_map() takes the
 * pid, range, bias, image, writability and birth from @mapping.
 */
int space_map(struct space *space, const struct mapping *mapping);
int space_fork(struct space *space, uint32_t parent, uint32_t pid,
	       uint64_t time);
int space_exec(struct space *space, uint32_t pid, uint64_t time);
void space_exit(struct space *space, uint32_t pid, uint64_t time);

/* Drops what only samples taken before @time could need. */
void space_forget(struct space *space, uint64_t time);

/* Why @image has no names if it is one of the space's stand-ins, or else NULL. */
const char *space_why_unnamed(const struct space *space,
			      const struct image *image);

const struct mapping *space_search(struct space *space, uint32_t pid,
				   uint64_t address, uint64_t earliest,
				   uint64_t latest);

static inline unsigned int space_slot(uint32_t pid, uint64_t address)
{
	return ((uint32_t)(address >> 12) ^ pid) % RECENT_MAPPINGS;
}

/*
 * The mapping that held @address at some moment from @earliest to @latest.
 * &space->unknown if none did, and &space->ambiguous if several that differ did.
 */
static inline const struct mapping *space_find(struct space *space,
					       uint32_t pid, uint64_t address,
					       uint64_t earliest,
					       uint64_t latest)
{
	const struct mapping *mapping = space->recent[space_slot(pid, address)];

	if (unlikely(mapping->pid != pid || address < mapping->start ||
		     address >= mapping->end || earliest < mapping->born ||
		     latest >= mapping->died))
		return space_search(space, pid, address, earliest, latest);
	return mapping;
}

#endif /* LIBPROFILE_SPACE_H */
