/* SPDX-License-Identifier: MIT */
/*
 * Whether answers are the model's. Calls that overlap must be linearisable: some
 * order of them, which keeps that of any two that did not overlap, must explain
 * every answer and output. Several orders may, so several states stay possible.
 */
#ifndef SELFTESTS_RANDOM_JUDGE_H
#define SELFTESTS_RANDOM_JUDGE_H

#include "belief.h"

#define MAX_BELIEFS 16

/* The states that a context may be in. None means too many to follow. */
struct beliefs {
	unsigned int nr;
	struct belief each[MAX_BELIEFS];
};

/* Takes @beliefs past the calls, or ends the test as failed. */
void judge(struct beliefs *beliefs, const struct call *calls, unsigned int nr);

#endif /* SELFTESTS_RANDOM_JUDGE_H */
