/* SPDX-License-Identifier: MIT */
/* Work whose events are known exactly, and a process that does it on demand. */
#ifndef SELFTESTS_SUBJECT_H
#define SELFTESTS_SUBJECT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <pmusamp/pmusamp.h>

/*
 * Takes exactly @nr page faults at addresses for which subject_faulted_at()
 * holds. Sampled with a period of 1, they give known samples without a PMU.
 */
void subject_fault(unsigned int nr);
bool subject_faulted_at(uint64_t ip);

/* Drains the rings, and counts those faults of thread @tid, or of all if 0. */
unsigned int subject_drain(struct pmusamp_context *context, pid_t tid);

/* The linker marks the end of the code that faults. */
extern const char __stop_subject_text[];

#define SUBJECT_TURN_INSTRUCTIONS 2

/* Runs a loop for @turns, which must not be 0. */
void subject_spin(unsigned long turns);

#define SUBJECT_WALK_INSTRUCTIONS 3

/* The same with a load in each turn, beside the one branch. */
void subject_walk(unsigned int turns);

/* A child that waits for orders, and dies with its parent. */
struct subject {
	pid_t pid;
	int socket;
};

struct subject subject_start(uid_t uid);

/* Has it call a function, and waits until that has returned or called exec. */
void subject_call(const struct subject *subject,
		  void (*function)(unsigned int argument),
		  unsigned int argument);

/* The same without waiting; subject_wait() must follow. */
void subject_order(const struct subject *subject,
		   void (*function)(unsigned int argument),
		   unsigned int argument);
void subject_wait(const struct subject *subject);

/* Starts one that takes no page fault unasked, and waits until it sleeps. */
struct subject subject_start_quiet(void);

/* Waits until it sleeps, so that it runs nothing more before its next order. */
void subject_settle(const struct subject *subject);

/* Has it exit, unless it has called exec, and returns its wait status. */
int subject_finish(const struct subject *subject);

#endif /* SELFTESTS_SUBJECT_H */
