/* SPDX-License-Identifier: MIT */
/* A context that samples with PEBS, and all that it delivered. */
#ifndef SELFTESTS_TRIAL_H
#define SELFTESTS_TRIAL_H

#include <stdbool.h>

#include <pmusamp/pmusamp.h>

/* How records get from the hardware's buffer to the ring. */
enum trial_path {
	TRIAL_FAST, /* batches, with the fast paths */
	TRIAL_HOOK, /* batches, all decoded by perf */
	TRIAL_UNBATCHED,
};

struct trial_plan {
	enum trial_path path;
	const char *event; /* NULL: instructions in user mode */
	uint64_t period;
	uint8_t jitter;
	uint8_t precise;
	uint32_t fields;
	uint32_t ring_bytes; /* 0: ample */
	uint64_t seed;
};

struct trial {
	struct pmusamp_context *context;
	unsigned int nr_counters; /* one for each core type */
	uint64_t records_before;
	/* As of the last trial_collect(); samples are in each ring's order. */
	const struct pmusamp_sample_record **samples;
	size_t nr;
	struct pmusamp_tally tally;
	uint64_t recorded; /* by the model, since trial_open() */
};

/* Whether two counters can share a record on this CPU. */
bool trial_records_collide(void);

void trial_set_fast_paths(bool on);

void trial_open(struct trial *trial, struct trial_plan plan);

/* Adds what the rings hold to the samples. It does not flush. */
void trial_collect(struct trial *trial);

/* Opens it, and samples a round of loop 0 in this thread. Then it is stopped. */
void trial_run(struct trial *trial, struct trial_plan plan,
	       unsigned int periods);

void trial_close(struct trial *trial);

struct pmusamp_inspect trial_inspect(const struct trial *trial);
uint64_t trial_count(const struct trial *trial);
uint64_t trial_sum_of_periods(const struct trial *trial);

/* Nothing was lost, and the samples are as many as the model's records. */
#define EXPECT_ALL_DELIVERED(trial)                                     \
	do {                                                            \
		EXPECT_EQ((trial)->recorded, (trial)->tally.taken);     \
		EXPECT_EQ((trial)->recorded, (trial)->tally.delivered); \
		EXPECT_EQ((trial)->recorded, (trial)->nr);              \
	} while (0)

/**
 * struct strides - the distances between one thread's samples in a round
 * @nr: how many were measured
 * @wrong: those that are not a whole number of periods, or are none at all
 * @skipped: periods that passed without a sample
 * @last: the last position
 */
struct strides {
	unsigned int nr;
	unsigned int wrong;
	unsigned int skipped;
	uint64_t last;
};

/*
 * A thread that is switched out on the one instruction between an overflow and
 * its record gets no record, with perf as with us. Tests make that rare.
 */
#define STRIDES_RARE 3U

void strides_add(struct strides *strides, uint64_t position, uint64_t period);

/* The samples need registers. */
struct strides trial_strides(const struct trial *trial);

#endif /* SELFTESTS_TRIAL_H */
