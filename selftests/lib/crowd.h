/* SPDX-License-Identifier: MIT */
/*
 * A process that computes, faults, changes CPUs, and makes threads, children and
 * orphans, all at random. Start it before a context, or it will hold that open.
 */
#ifndef SELFTESTS_CROWD_H
#define SELFTESTS_CROWD_H

#include <sys/types.h>

struct crowd {
	pid_t head;
};

struct crowd crowd_start(void);

/* These two do not wait. After its exec, the head only computes. */
void crowd_exec(const struct crowd *crowd);
void crowd_exit(const struct crowd *crowd);

/* Kills all of it, and waits until it has gone. It may have done so already. */
void crowd_finish(struct crowd *crowd);

/* Its members call this often. */
void crowd_probed(void);

#endif /* SELFTESTS_CROWD_H */
