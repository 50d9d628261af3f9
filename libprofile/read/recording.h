/* SPDX-License-Identifier: MIT */
/*
 * Reads a perf.data file, ours or stock perf's, in one pass:
 *
 *	recording_open(), recording_read() or recording_read_hits(),
 *	recording_print_head(), recording_close()
 *
 * Damage is no error: what comes before it is read, and @damage says where it is.
 */
#ifndef LIBPROFILE_READ_RECORDING_H
#define LIBPROFILE_READ_RECORDING_H

#include <linux/perf_event.h>

#include "space.h"

#define DEFAULT_RECORDING "perf.data"

struct recorded_event {
	unsigned int index; /* in @recording->events */
	char *name; /* never NULL once the file has been read */
	struct perf_event_attr attr;
	struct population all;
};

struct recording {
	struct space space; /* its images live until recording_close() */
	struct recorded_event **events; /* some may have no samples */
	size_t nr_events;
	/* A sentence with the offset, or empty. The exit status is EXIT_DAMAGED. */
	char damage[256];
};

/* The samples of one event at one instruction. */
struct hit {
	const struct recorded_event *event;
	struct image *image;
	uint64_t offset; /* as image_locate_code() takes it */
	struct weight weight; /* a part of @event->all */
};

/* "-" is standard input. Errors are negative, with pmusamp's reason set. */
int recording_open(struct recording **recording, const char *path);
/* Accepts NULL. */
void recording_close(struct recording *recording);

/* Reads all samples, and returns the number of hits, in no order. Free *@hits. */
ssize_t recording_read_hits(struct recording *recording, struct hit **hits);

/* After reading: what was sampled of @event and how, and what was lost. */
void recording_print_head(FILE *out, const struct recording *recording,
			  const struct recorded_event *event);

#endif /* LIBPROFILE_READ_RECORDING_H */
