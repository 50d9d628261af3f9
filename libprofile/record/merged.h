/* SPDX-License-Identifier: MIT */
/*
 * The totals of the "histogram" format, added up over CPUs and flushes. Each one is
 * also appended to the file as it comes, so the file is rewritten only once it has
 * doubled, and at the end.
 */
#ifndef LIBPROFILE_RECORD_MERGED_H
#define LIBPROFILE_RECORD_MERGED_H

#include "stream.h"

struct merged {
	void *tree;
	bool has_repeats; /* the file has some total more than once */
	uint64_t compact_size; /* of the file, when it was last rewritten */
};

int merged_add(struct recorder *recorder, const struct stream *stream,
	       const struct sample *sample,
	       const struct pmusamp_total_record *total);
/* One sample for each total. */
int merged_write(const struct merged *merged, struct output *output);
void merged_clear(struct merged *merged);

#endif /* LIBPROFILE_RECORD_MERGED_H */
