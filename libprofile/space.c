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
	void *live; /* a tree of disjoint mappings */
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

/* Ranges that overlap count as equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

/* Any one of the live mappings that reach into @start to @end, or NULL. */
static struct mapping *live_within(const struct process *process,
				   uint64_t start, uint64_t end)
{
	const struct mapping key = { .start = start, .end = end };
	struct mapping **found = tfind(&key, &process->live, compare_ranges);

	return found ? *found : NULL;
}

/* At the last address the range wraps and finds nothing, as no mapping holds it. */
static const struct mapping *live_at(const struct process *process,
				     uint64_t address)
{
	return live_within(process, address, address + 1);
}

static void bury(struct space *space, struct process *process,
		 struct mapping *mapping)
{
	tdelete(mapping, &process->live, compare_ranges);
	mapping->died = space->now;
	mapping->next = process->dead;
	process->dead = mapping;
	space->nr_dead++;
}

static void bury_all(struct space *space, struct process *process)
{
	struct mapping *mapping;

	while ((mapping = live_within(process, 0, UINT64_MAX)))
		bury(space, process, mapping);
}

/* Gives @process the part of @model from @start to @end, where it has nothing. */
static int insert(struct space *space, struct process *process,
		  const struct mapping *model, uint64_t start, uint64_t end)
{
	struct mapping *mapping;

	if (start >= end)
		return 0;
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return refuse_memory();

	*mapping = *model;
	mapping->pid = process->pid;
	mapping->start = start;
	mapping->end = end;
	mapping->born = space->now;
	mapping->died = FOREVER;
	if (!tsearch(mapping, &process->live, compare_ranges)) {
		free(mapping);
		return refuse_memory();
	}
	space->nr_mappings++;
	return 0;
}

/* perf reports no unmapping: a range is freed when something else takes it. */
static int vacate(struct space *space, struct process *process, uint64_t start,
		  uint64_t end)
{
	struct mapping *old;
	int err = 0;

	while (!err && (old = live_within(process, start, end))) {
		bury(space, process, old);
		err = insert(space, process, old, old->start, start) ?:
			      insert(space, process, old, end, old->end);
	}
	return err;
}

/* .bss is anonymous memory that carries on from a file's writable data. */
static const struct mapping *bss_owner(const struct process *process,
				       const struct mapping *mapping)
{
	const struct mapping *below;

	if (mapping->image->key.kind != IMAGE_MEMORY)
		return NULL;
	below = live_at(process, mapping->start - 1);
	if (!below || !below->writable ||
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
		start += MIN(mapping->end - start,
			     owner->image->extent - (start - owner->bias));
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
	bury_all(space, process);
	return 0;
}

struct inheritance {
	struct space *space;
	struct process *child;
	int err;
};

static void inherit(const void *node, VISIT visit, void *data)
{
	const struct mapping *mapping = *(struct mapping *const *)node;
	struct inheritance *to = data;

	if ((visit == postorder || visit == leaf) && !to->err)
		to->err = insert(to->space, to->child, mapping, mapping->start,
				 mapping->end);
}

int space_fork(struct space *space, uint32_t parent, uint32_t pid,
	       uint64_t time)
{
	struct process *from = find_process(space, parent);
	struct inheritance to = { .space = space };

	if (pid == parent) {
		if (from && from->threads)
			from->threads++;
		return 0;
	}

	/* The number may have been another process's. */
	to.err = space_exec(space, pid, time);
	to.child = find_process(space, pid);
	if (from)
		twalk_r(from->live, inherit, &to);
	return to.err;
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
	bury_all(space, process);
	forget_mappings(space, process, FOREVER);
	tdelete(process, &space->by_pid, compare_pids);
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
	const struct mapping *found = live_at(process, address), *old;

	if (found && found->born > latest)
		found = NULL;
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
