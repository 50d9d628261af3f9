/* SPDX-License-Identifier: MIT */
/* Copies of a context's records, for tests to go through at leisure. */
#ifndef SELFTESTS_PILE_H
#define SELFTESTS_PILE_H

#include <pmusamp/pmusamp.h>

struct pile {
	union {
		const struct pmusamp_record **records;
		const struct pmusamp_sample_record **samples;
		const struct pmusamp_total_record **totals;
	};
	size_t nr;
	size_t bytes;
};

/* Adds all that has been delivered so far. A pile starts zeroed, and is never freed. */
void pile_add(struct pile *pile, struct pmusamp_context *context);

struct pile pile_of(struct pmusamp_context *context);

#endif /* SELFTESTS_PILE_H */
