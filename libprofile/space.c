// SPDX-License-Identifier: MIT
#include <search.h>

#include "space.h"

/*
 * How far two CPUs' clocks can be apart, in nanoseconds: a timer tick, where
 * the TSC is unstable.
 */
#define CLOCK_SLACK 10000000

struct process {
	struct process *next;
	uint32_t pid;
	uint32_t threads;
	uint64_t exited; /* when @threads fell to 0 */
	struct mapping **live; /* by address, and disjoint */
	size_t nr_live, capacity;
	struct mapping *dead;
};

static void clear_recent(struct space *space)
{
	/* Its range is empty, so that nothing matches it. */
	for (size_t i = 0; i < RECENT_MAPPINGS; i++)
		space->recent[i] = &space->unknown;
}

static bool stand_in(struct space *space, struct mapping *mapping,
		     enum image_kind kind, const char *name)
{
	const struct image_key key = { .kind = kind, .path = name };

	mapping->image = images_get(&space->images, &key, 0);
	return mapping->image;
}

int space_init(struct space *space)
{
	memset(space, 0, sizeof(*space));
	clear_recent(space);
	if (stand_in(space, &space->kernel, IMAGE_KERNEL, "[kernel]") &&
	    stand_in(space, &space->hidden, IMAGE_MEMORY, "[kernel entry]") &&
	    stand_in(space, &space->unknown, IMAGE_MEMORY, "[unknown]") &&
	    stand_in(space, &space->ambiguous, IMAGE_MEMORY, "[ambiguous]"))
		return 0;
	return refuse_memory();
}

static int compare_pids(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return compare_u64(a->pid, b->pid);
}

static struct process *find_process(const struct space *space, uint32_t pid)
{
	const struct process key = { .pid = pid };
	struct process **found = tfind(&key, &space->by_pid, compare_pids);

	return found ? *found : NULL;
}

/* Finds or adds a process, which has evidently not exited. */
static struct process *running_process(struct space *space, uint32_t pid)
{
	struct process *process = find_process(space, pid);

	if (!process) {
		process = calloc(1, sizeof(*process));
		if (!process)
			return NULL;
		process->pid = pid;
		if (!tsearch(process, &space->by_pid, compare_pids)) {
			free(process);
			return NULL;
		}
		process->next = space->processes;
		space->processes = process;
	} else if (!process->threads) {
		space->nr_dead--;
	}
	if (!process->threads) {
		process->threads = 1;
		space->nr_running++;
	}
	return process;
}

/* The index of the first live mapping that ends above @address. */
static size_t first_above(const struct process *process, uint64_t address)
{
	size_t low = 0, high = process->nr_live;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (process->live[middle]->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Ends the lives of the mappings from index @first up to @last. */
static void bury(struct space *space, struct process *process, size_t first,
		 size_t last)
{
	if (first == last)
		return;
	for (size_t i = first; i < last; i++) {
		process->live[i]->died = space->now;
		process->live[i]->next = process->dead;
		process->dead = process->live[i];
	}
	memmove(process->live + first, process->live + last,
		(process->nr_live - last) * sizeof(struct mapping *));
	process->nr_live -= last - first;
	space->nr_dead += last - first;
}

/* Gives @process the part of @model from @start to @end, where it has nothing. */
static int insert(struct space *space, struct process *process,
		  const struct mapping *model, uint64_t start, uint64_t end)
{
	const size_t at = first_above(process, start);
	struct mapping **live, *mapping;

	if (start >= end)
		return 0;
	live = reserve(process->live, &process->capacity, process->nr_live + 1,
		       sizeof(struct mapping *));
	if (!live)
		return refuse_memory();
	process->live = live;
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return refuse_memory();

	*mapping = *model;
	mapping->pid = process->pid;
	mapping->start = start;
	mapping->end = end;
	mapping->born = space->now;
	mapping->died = FOREVER;
	memmove(live + at + 1, live + at,
		(process->nr_live++ - at) * sizeof(struct mapping *));
	live[at] = mapping;
	space->nr_mappings++;
	return 0;
}

/* perf reports no unmapping: a range is freed when something else takes it. */
static int vacate(struct space *space, struct process *process, uint64_t start,
		  uint64_t end)
{
	const size_t first = first_above(process, start);
	const struct mapping *low, *high;
	size_t last = first;

	while (last < process->nr_live && process->live[last]->start < end)
		last++;
	if (first == last)
		return 0;
	low = process->live[first];
	high = process->live[last - 1];
	bury(space, process, first, last);
	return insert(space, process, low, low->start, start) ?:
		       insert(space, process, high, end, high->end);
}

/* .bss is anonymous memory that carries on from a file's writable data. */
static const struct mapping *bss_owner(const struct process *process,
				       const struct mapping *mapping)
{
	const size_t at = first_above(process, mapping->start);
	const struct mapping *below;

	if (!process->live || !at || mapping->image->key.kind != IMAGE_MEMORY)
		return NULL;
	below = process->live[at - 1];
	if (below->end != mapping->start || !below->writable ||
	    below->end - below->bias >= below->image->extent)
		return NULL;
	return below;
}

int space_map(struct space *space, const struct mapping *mapping)
{
	struct process *process = running_process(space, mapping->pid);
	const struct mapping *owner;
	uint64_t start = mapping->start;
	int err;

	if (!process)
		return refuse_memory();
	space->now = mapping->born;
	err = vacate(space, process, start, mapping->end);
	if (err)
		return err;

	owner = bss_owner(process, mapping);
	if (owner) {
		start = MIN(mapping->end, owner->bias + owner->image->extent);
		err = insert(space, process, owner, mapping->start, start);
	}
	return err ?: insert(space, process, mapping, start, mapping->end);
}

int space_exec(struct space *space, uint32_t pid, uint64_t time)
{
	struct process *process = running_process(space, pid);

	if (!process)
		return refuse_memory();
	space->now = time;
	process->threads = 1;
	bury(space, process, 0, process->nr_live);
	return 0;
}

int space_fork(struct space *space, uint32_t parent, uint32_t pid,
	       uint64_t time)
{
	struct process *from = find_process(space, parent);
	struct process *child;
	int err;

	if (pid == parent) {
		if (from && from->threads)
			from->threads++;
		return 0;
	}

	/* The number may have been another process's. */
	err = space_exec(space, pid, time);
	child = find_process(space, pid);
	for (size_t i = 0; !err && from && i < from->nr_live; i++)
		err = insert(space, child, from->live[i], from->live[i]->start,
			     from->live[i]->end);
	return err;
}

void space_exit(struct space *space, uint32_t pid, uint64_t time)
{
	struct process *process = find_process(space, pid);

	space->now = time;
	if (!process || !process->threads || --process->threads)
		return;
	process->exited = time;
	space->nr_running--;
	space->nr_dead++;
}

static void forget_mappings(struct space *space, struct process *process,
			    uint64_t time)
{
	struct mapping **link = &process->dead, *mapping;

	while ((mapping = *link)) {
		if (mapping->died > time) {
			link = &mapping->next;
			continue;
		}
		*link = mapping->next;
		free(mapping);
		space->nr_mappings--;
		space->nr_dead--;
	}
}

static void free_process(struct space *space, struct process *process)
{
	bury(space, process, 0, process->nr_live);
	forget_mappings(space, process, FOREVER);
	tdelete(process, &space->by_pid, compare_pids);
	free(process->live);
	free(process);
}

void space_forget(struct space *space, uint64_t time)
{
	struct process **link = &space->processes, *process;

	clear_recent(space);
	while ((process = *link)) {
		if (process->threads || process->exited > time) {
			forget_mappings(space, process, time);
			link = &process->next;
			continue;
		}
		*link = process->next;
		free_process(space, process);
		space->nr_dead--;
	}
}

void space_free(struct space *space)
{
	struct process *process, *next;

	for (process = space->processes; process; process = next) {
		next = process->next;
		free_process(space, process);
	}
	images_free(&space->images);
}

static const struct mapping *search_process(const struct space *space,
					    const struct process *process,
					    uint64_t address, uint64_t earliest,
					    uint64_t latest)
{
	const size_t at = first_above(process, address);
	const struct mapping *found = NULL, *old;

	if (at < process->nr_live && process->live[at]->start <= address &&
	    process->live[at]->born <= latest)
		found = process->live[at];
	if (found && found->born <= earliest)
		return found;

	/* The dead are listed newest first. */
	for (old = process->dead; old && old->died > earliest;
	     old = old->next) {
		if (address < old->start || address >= old->end ||
		    old->born > latest)
			continue;
		if (!found)
			found = old;
		else if (found->image != old->image || found->bias != old->bias)
			return &space->ambiguous;
	}
	return found ?: &space->unknown;
}

const struct mapping *space_search(struct space *space, uint32_t pid,
				   uint64_t address, uint64_t earliest,
				   uint64_t latest)
{
	const struct process *process = find_process(space, pid);
	const struct mapping *found;

	if (!process)
		return &space->unknown;
	found = search_process(space, process, address, earliest, latest);
	/* The address was in use, so if nothing held it a clock was off. */
	if (found == &space->unknown)
		found = search_process(space, process, address,
				       earliest - MIN(earliest, CLOCK_SLACK),
				       latest + CLOCK_SLACK);
	space->recent[space_slot(pid, address)] = found;
	return found;
}

const char *space_why_unnamed(const struct space *space,
			      const struct image *image)
{
	if (image == space->hidden.image)
		return "the interrupt came just after the program had entered the kernel";
	if (image == space->unknown.image)
		return "no mapping is known at these addresses";
	if (image == space->ambiguous.image)
		return "the mapping was replaced during a batch whose records hold no time";
	return NULL;
}
