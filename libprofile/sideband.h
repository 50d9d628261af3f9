/* SPDX-License-Identifier: MIT */
/* Mappings, forks, execs and exits, from a dummy perf event on each CPU. */
#ifndef LIBPROFILE_SIDEBAND_H
#define LIBPROFILE_SIDEBAND_H

#include <linux/perf_event.h>

#include "space.h"

struct sideband_ring {
	int fd;
	struct perf_event_mmap_page *control;
	size_t mapped_bytes;
};

struct sideband_record;

struct sideband {
	struct sideband_ring *rings;
	unsigned int nr_rings;
	struct sideband_record *queue; /* read, but not yet applied */
	size_t nr_queued, capacity;
	uint64_t nr_read;
	uint64_t latest; /* the highest time read */
};

/* Follows @pid from its next exec. With @data, all its mappings are reported. */
int sideband_open(struct sideband *sideband, pid_t pid, unsigned int nr_cpus,
		  bool data);
void sideband_close(struct sideband *sideband);

/* Applies to @space, in order, at least all that happened before the call. */
int sideband_update(struct sideband *sideband, struct space *space);

/* How many records found a ring full. */
uint64_t sideband_lost(const struct sideband *sideband);

/* Applies one record, which ends with its time. */
int sideband_apply(struct space *space, const struct perf_event_header *record);

static inline uint64_t sideband_time(const struct perf_event_header *record)
{
	return ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 1];
}

#endif /* LIBPROFILE_SIDEBAND_H */
