/* SPDX-License-Identifier: GPL-2.0 */
/* Periods, drawn evenly from either side of their mean. */
#ifndef PMUSAMP_BASE_PERIOD_H
#define PMUSAMP_BASE_PERIOD_H

#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/math64.h>
#include <linux/types.h>

#define PMUSAMP_PRIME_BITS 7

/**
 * struct pmusamp_periods - what periods are drawn from
 * @low: the shortest
 * @high: the longest
 * @primes: if not NULL, the only 2^PMUSAMP_PRIME_BITS that can be drawn
 */
struct pmusamp_periods {
	u64 low;
	u64 high;
	u32 *primes;
};

/* @mean is below 2^62, and @jitter is a percentage below 100. */
static inline struct pmusamp_periods pmusamp_periods_around(u64 mean,
							    unsigned int jitter)
{
	const u64 reach = mul_u64_u32_div(mean, jitter, 100);

	return (struct pmusamp_periods){ mean - reach, mean + reach };
}

/*
 * Keeps the draws to primes, times @granule, where the range has any: a whole
 * batch shares one draw, and a factor in common with a loop would bias it.
 * Periods must be below 2^31. Process context.
 */
int pmusamp_periods_use_primes(struct pmusamp_periods *periods, u32 granule);
void pmusamp_periods_free(struct pmusamp_periods *periods);

/* Each bit of the result depends on all of @word's: MurmurHash3's last step. */
static inline u32 pmusamp_scramble(u32 word)
{
	word = (word ^ word >> 16) * 0x85ebca6b;
	word = (word ^ word >> 13) * 0xc2b2ae35;
	return word ^ word >> 16;
}

/* The next period of a stream, whose whole state is *@stream. Any context. */
static inline u64 pmusamp_draw(const struct pmusamp_periods *periods,
			       u32 *stream)
{
	u32 random;

	if (periods->low == periods->high)
		return periods->low;

	*stream += GOLDEN_RATIO_32;
	random = pmusamp_scramble(*stream);
	if (periods->primes)
		return periods->primes[random >> (32 - PMUSAMP_PRIME_BITS)];
	return periods->low +
	       mul_u64_u32_shr(periods->high - periods->low + 1, random, 32);
}

#endif /* PMUSAMP_BASE_PERIOD_H */
