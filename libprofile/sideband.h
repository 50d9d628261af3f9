/* SPDX-License-Identifier: MIT */
/* Mappings, forks, execs and exits, from a dummy perf event on each CPU. */
#ifndef LIBPROFILE_SIDEBAND_H
#define LIBPROFILE_SIDEBAND_H

#include <linux/perf_event.h>

#include "space.h"

struct sideband_ring {
	int fd, cpu;
	struct perf_event_mmap_page *control;
	size_t mapped_bytes;
};

struct sideband_record;

/* Report every mapping, and not only code. */
#define SIDEBAND_DATA (1U << 0)
/* Report context switches, and nothing else. */
#define SIDEBAND_SWITCHES (1U << 1)

/* Two targets that are no command's pid. */
#define SIDEBAND_EVERYTHING (-1)
#define SIDEBAND_THREADS 0 /* those of sideband_add_thread() */

/* Every record ends with this. */
struct sideband_id {
	uint32_t pid, tid;
	uint64_t time;
};

struct sideband {
	unsigned int flags;
	struct sideband_ring *rings;
	unsigned int nr_rings;
	int *events; /* of added threads, which write to @rings */
	size_t nr_events, events_capacity;
	struct sideband_record *queue; /* read, but not yet applied */
	size_t nr_queued, capacity;
	uint64_t nr_read;
	uint64_t latest; /* the highest time read */
};

/* Follows @pid, with its descendants, from its next exec. */
int sideband_open(struct sideband *sideband, pid_t pid, unsigned int nr_cpus,
		  unsigned int flags);
/* Follows the calling thread alone. */
int sideband_open_self(struct sideband *sideband);
/* Follows a thread and its descendants from now on. -ESRCH if it has gone. */
int sideband_add_thread(struct sideband *sideband, pid_t tid);
/* Undoes the last sideband_add_thread(), which succeeded. */
void sideband_drop_thread(struct sideband *sideband);
void sideband_close(struct sideband *sideband);

/* Hands @visit, in order, at least all that happened before the call. */
int sideband_read(struct sideband *sideband,
		  int (*visit)(struct perf_event_header *record, void *data),
		  void *data);
/* The same, with sideband_apply() as the visitor. */
int sideband_update(struct sideband *sideband, struct space *space);

/* How many records found a ring full. */
uint64_t sideband_lost(const struct sideband *sideband);

/* Applies one record, which ends with its time. */
int sideband_apply(struct space *space, const struct perf_event_header *record);

struct mmap2_record;

/* What a mapping that has just been made holds. The path may be the record's. */
struct image_key sideband_key(const struct mmap2_record *record);

static inline const struct sideband_id *sideband_id(
	const struct perf_event_header *record)
{
	return (const struct sideband_id *)((const char *)record +
					    record->size) -
	       1;
}

static inline uint64_t sideband_time(const struct perf_event_header *record)
{
	return sideband_id(record)->time;
}

#endif /* LIBPROFILE_SIDEBAND_H */
