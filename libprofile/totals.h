/* SPDX-License-Identifier: MIT */
/* Adds samples up by instruction, as they leave the rings. */
#ifndef LIBPROFILE_TOTALS_H
#define LIBPROFILE_TOTALS_H

#include "space.h"

struct totals {
	struct population all;
	uint64_t exact; /* samples with that flag */
};

/* The batch that a ring is in the middle of. All zeros at the start. */
struct batch {
	uint64_t period;
	unsigned int group;
};

/* A batch's samples have one period, so another period starts the next batch. */
static inline void batch_follow(struct batch *batch, struct population *all,
				uint64_t period)
{
	if (period == batch->period)
		return;
	batch->period = period;
	batch->group = all->batches++ % NR_GROUPS;
}

/* Adds @bytes of one ring's records to @totals and to the sites of @space. */
int totals_add(struct totals *totals, struct space *space, struct batch *batch,
	       const struct pmusamp_record *records, size_t bytes);

/* The level in a PMUSAMP_FIELD_DATA_SOURCE. */
enum level level_of(uint64_t data_source);
const char *level_name(enum level level);

#endif /* LIBPROFILE_TOTALS_H */
