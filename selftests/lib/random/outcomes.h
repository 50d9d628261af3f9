/* SPDX-License-Identifier: MIT */
/* What a run has met, so that one which passes by meeting nothing fails. Any thread. */
#ifndef SELFTESTS_RANDOM_OUTCOMES_H
#define SELFTESTS_RANDOM_OUTCOMES_H

#include "call.h"

enum sighting {
	SEEN_OVERLAPPING_CALL,
	SEEN_MAPPING,
	SEEN_REFUSED_MAPPING,
	SEEN_SCRIBBLE,
	SEEN_DUP,
	SEEN_REFUSED_READ,
	SEEN_OVERFLOW_MESSAGE,
	SEEN_END_MESSAGE,
	SEEN_AUDIT,
	/* What audits have found. */
	SEEN_CLOCK_SAMPLE,
	SEEN_SOFTWARE_SAMPLE,
	SEEN_INTERRUPT_SAMPLE,
	SEEN_PRECISE_SAMPLE,
	SEEN_BATCH_SAMPLE,
	SEEN_COUNTED_SAMPLE,
	SEEN_LOST_FULL,
	SEEN_LOST_MASKED,
	SEEN_LOST_STOPPED,
	SEEN_WAIT,
	NR_SIGHTINGS
};

void outcomes_note(enum sighting sighting, uint64_t times);
void outcomes_note_call(const struct call *call);

uint64_t outcomes_nr_calls(void);
uint64_t outcomes_nr_seen(enum sighting sighting);

/* Whether all has occurred that the calls are drawn to bring about. */
bool outcomes_are_complete(void);

void outcomes_print(void);

const char *outcome_name(enum pmusamp_reason_code code);

/* Ends the test as failed. */
_Noreturn void outcomes_fail(const char *format, ...)
	__attribute__((format(printf, 1, 2)));

#endif /* SELFTESTS_RANDOM_OUTCOMES_H */
