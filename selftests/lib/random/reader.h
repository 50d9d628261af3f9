/* SPDX-License-Identifier: MIT */
/* All that is done to a context's descriptor but ioctls: rings, messages and copies. */
#ifndef SELFTESTS_RANDOM_READER_H
#define SELFTESTS_RANDOM_READER_H

#include <pthread.h>
#include <stdatomic.h>

#include "call.h"
#include "dice.h"

#define MAX_RINGS 64

/**
 * struct reader - of one context. Threads may share it, except to open and close
 * @fd: the context
 * @ring_bytes: 0 without a format
 * @scribbles: it writes all over its mappings, so that their records mean nothing
 * @spares_head: even so, it needs the head, to let waiting threads go
 * @lock: guards the rings' tails
 * @rings: by CPU
 * @samples: that it has found, by counter: in records, or without a format in messages
 * @nr_ends: PMUSAMP_MESSAGE_END that it has read
 */
struct reader {
	int fd;
	uint32_t ring_bytes;
	bool scribbles;
	bool spares_head;
	pthread_mutex_t lock;
	struct pmusamp_ring_control *rings[MAX_RINGS];
	atomic_uint_fast64_t samples[PMUSAMP_MAX_COUNTERS];
	atomic_uint nr_ends;
};

void reader_open(struct reader *reader, struct dice *dice,
		 const struct pmusamp_create *create);

/* Either the descriptor or the mappings go first. */
void reader_close(struct reader *reader, struct dice *dice);

void reader_drain(struct reader *reader);

/* Takes all messages, after waiting for the first, and answers any request. */
void reader_listen(struct reader *reader, int timeout_ms);

/* Maps, scribbles, reads, polls or copies the descriptor, rightly or wrongly. */
void reader_fidget(struct reader *reader, struct dice *dice, bool alone);

#endif /* SELFTESTS_RANDOM_READER_H */
