/* SPDX-License-Identifier: MIT */
/* Mappings, names of threads, forks and exits: into the file and the space. */
#ifndef LIBPROFILE_RECORD_FORWARD_H
#define LIBPROFILE_RECORD_FORWARD_H

#include "data/layout.h"
#include "sideband.h"

struct recorder;

struct forwarder {
	struct sideband sideband;
	struct build_id vdso_id; /* once it has been needed */
	bool attaching; /* records may be older than what /proc has shown */
	uint64_t lost; /* as far as the records themselves have told */
	size_t nr_detached; /* processes that left by a setuid exec */
};

/* Takes all that the kernel has reported. */
int forward_pending(struct recorder *recorder);

/* Room for any record that is made up here, with its struct sideband_id. */
union made_record {
	struct perf_event_header header;
	struct mmap2_record mmap2;
	struct comm_record comm;
	struct task_record task;
	char bytes[sizeof(struct mmap2_record) + PATH_MAX +
		   sizeof(struct sideband_id)];
};

/*
 * Takes a record that is made up, and older than all others. Its size does not
 * yet count the @text that is to end it, if there is one.
 */
int forward_made(struct recorder *recorder, union made_record *record,
		 const char *text);

/* Writes a record that ends with a struct sideband_id, for the event @id. */
int forward_write(struct recorder *recorder,
		  const struct perf_event_header *record, uint64_t id);

#endif /* LIBPROFILE_RECORD_FORWARD_H */
