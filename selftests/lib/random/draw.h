/* SPDX-License-Identifier: MIT */
/*
 * Inventing calls. Most are sound, and then some are spoiled in one way or more.
 * Nothing here says what the answer should be.
 */
#ifndef SELFTESTS_RANDOM_DRAW_H
#define SELFTESTS_RANDOM_DRAW_H

#include "belief.h"
#include "dice.h"

/* draw.c */

/* Any call, but more often one that takes the context further. */
enum call_kind draw_kind(struct dice *dice, const struct belief *belief);

void draw_call(struct dice *dice, const struct belief *belief,
	       enum call_kind kind, bool alone, struct call *call);

/* draw_entries.c */

/* Fills a vector. */
void draw_entries(struct dice *dice, const struct belief *belief,
		  struct call *call);

/* Mostly one that has been written. */
uint32_t draw_counter_index(struct dice *dice, const struct belief *belief);

#endif /* SELFTESTS_RANDOM_DRAW_H */
