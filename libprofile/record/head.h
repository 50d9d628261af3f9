/* SPDX-License-Identifier: MIT */
/*
 * The start of the file: perf's header and attributes, and the notes that say what
 * is recorded and how it goes. It never changes size, and each flush rewrites it.
 */
#ifndef LIBPROFILE_RECORD_HEAD_H
#define LIBPROFILE_RECORD_HEAD_H

#include "data/layout.h"
#include "stream.h"

/* The pointers are into @header's allocation. */
struct head {
	struct data_header *header;
	size_t size;
	struct note_run *run;
	struct note_times *times;
	struct note_tally *tallies; /* of every counter, stream after stream */
};

int head_build(struct recorder *recorder);
void head_free(struct head *head);

/* Rewrites the head of @output, which then takes in all that has been written. */
int head_write(const struct recorder *recorder, const struct output *output);

/*
 * features.c: the same, with the sections that follow the data. Their table lies
 * where the next record would go, so this comes last.
 */
int head_write_final(const struct recorder *recorder);

struct perf_event_attr head_attr(const struct recorder *recorder,
				 const struct stream *stream);

#endif /* LIBPROFILE_RECORD_HEAD_H */
