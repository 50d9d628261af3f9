/* SPDX-License-Identifier: MIT */
/*
 * Processes to be targets. They are born of a process that was forked before any
 * context, so they inherit no descriptor, mapping or counter. Nobody has to wait
 * for one, since lossless mode may be holding it.
 */
#ifndef SELFTESTS_RANDOM_ACTOR_H
#define SELFTESTS_RANDOM_ACTOR_H

#include <semaphore.h>
#include <stdbool.h>
#include <sys/types.h>

enum order {
	ORDER_WORK,
	ORDER_WORK_WITH_THREAD,
	ORDER_WORK_WITH_CHILD,
	/* These end the actor. */
	ORDER_EXIT,
	ORDER_EXEC,
};

/* In shared memory. One thread at a time may direct it. */
struct actor {
	pid_t pid;
	int pidfd;
	bool busy;
	enum order order;
	sem_t ordered;
	sem_t done;
};

/* Before any thread or context is made. They die with the caller. */
struct actor *actors_start(unsigned int nr);

/* It must not be busy. */
void actor_order(struct actor *actor, enum order order);

/* Waits a moment for it to finish its order, or to be gone if that ends it. */
bool actor_is_busy(struct actor *actor, int timeout_ms);

/* Puts a new process in the place of one that has gone. */
void actor_replace(struct actor *actor);

/* What actors do: some of every event, and calls of actor_probed(). */
void actor_work(void);
void actor_probed(void);

#endif /* SELFTESTS_RANDOM_ACTOR_H */
