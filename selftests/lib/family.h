/* SPDX-License-Identifier: MIT */
/* A process with threads and children on two CPUs, each in a loop of its own. */
#ifndef SELFTESTS_FAMILY_H
#define SELFTESTS_FAMILY_H

#include "loop.h"
#include "subject.h"
#include "trial.h"

/* Its members, and the process that makes them. */
#define FAMILY_TASKS (NR_LOOPS + 1U)

struct family_work {
	unsigned int rounds; /* a member yields the CPU after each */
	uint64_t instructions; /* in a round */
	bool roams; /* whether members change CPUs now and then */
};

/* Returns a process that runs no instruction until family_start(). */
struct subject family_prepare(struct family_work work);
void family_start(const struct subject *head);
bool family_is_done(void);

/* Waits until all have exited. */
void family_finish(const struct subject *head);

/**
 * struct family_verdict - what is wrong with a trial's samples of the family
 * @misplaced: samples of one member's loop that name another thread or process
 * @doubled: samples of an instruction that another has too; needs registers
 * @fewest: samples of the member that has the fewest
 */
struct family_verdict {
	unsigned int misplaced;
	unsigned int doubled;
	unsigned int fewest;
};

struct family_verdict family_judge(const struct trial *trial);

#endif /* SELFTESTS_FAMILY_H */
