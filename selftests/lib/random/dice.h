/* SPDX-License-Identifier: MIT */
/* Draws that a seed repeats, on any machine. A thread has dice of its own. */
#ifndef SELFTESTS_RANDOM_DICE_H
#define SELFTESTS_RANDOM_DICE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct dice {
	unsigned short state[3];
};

/* Neighbouring seeds must not start alike. */
static inline struct dice dice_from(uint64_t seed)
{
	const uint64_t spread = seed * 0x9e3779b97f4a7c15;

	return (struct dice){ { spread >> 16, spread >> 32, spread >> 48 } };
}

static inline uint32_t dice_word(struct dice *dice)
{
	return jrand48(dice->state);
}

static inline uint32_t dice_below(struct dice *dice, uint32_t limit)
{
	return (uint64_t)dice_word(dice) * limit >> 32;
}

static inline bool dice_one_in(struct dice *dice, uint32_t odds)
{
	return !dice_below(dice, odds);
}

/* @value one time in @odds, else 0. */
static inline uint64_t dice_maybe(struct dice *dice, uint32_t odds,
				  uint64_t value)
{
	return dice_one_in(dice, odds) ? value : 0;
}

/* One of the numbers that follow. */
#define DICE_PICK(dice, ...)                            \
	((const uint64_t[]){ __VA_ARGS__ })[dice_below( \
		dice,                                   \
		sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))]

#endif /* SELFTESTS_RANDOM_DICE_H */
