// SPDX-License-Identifier: MIT
/* Shares and their intervals, against published values and by simulation. */
#include <math.h>

#include <kselftest_harness.h>

#include "../../libprofile/interval.h"
#include "../../libprofile/util.h"

/* The harness would compare doubles as integers. */
#define EXPECT_NEAR(wanted, seen, within)                 \
	EXPECT_LE(llround(1e9 * fabs((wanted) - (seen))), \
		  llround(1e9 * (within)))

#define PERIOD 1009

struct trial {
	struct weight part;
	struct population whole;
};

static void add_samples(struct trial *trial, unsigned int group, uint64_t hits,
			uint64_t samples, uint64_t period)
{
	trial->part.samples += hits;
	trial->part.group[group] += hits * period;
	trial->whole.weight.samples += samples;
	trial->whole.weight.group[group] += samples * period;
	trial->whole.squared_periods += (double)(samples * period * period);
}

static void add_batch(struct trial *trial, uint64_t hits, uint64_t samples)
{
	add_samples(trial, trial->whole.batches++ % NR_GROUPS, hits, samples,
		    PERIOD);
}

static struct interval result_of(const struct trial *trial)
{
	return interval_of(&trial->part, &trial->whole);
}

/* The examples of Newcombe, Statistics in Medicine 17 (1998), 857-872. */
TEST(independent_samples_get_wilsons_interval)
{
	static const struct {
		unsigned int hits, samples;
		double low, high;
	} known[] = {
		{ 81, 263, 0.2553, 0.3662 },
		{ 15, 148, 0.0624, 0.1605 },
		{ 0, 20, 0, 0.1611 },
		{ 1, 29, 0.0061, 0.1718 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		struct trial trial = {};
		struct interval interval;

		add_samples(&trial, 0, known[i].hits, known[i].samples, PERIOD);
		interval = result_of(&trial);
		EXPECT_NEAR(known[i].low, interval.low, 0.00005);
		EXPECT_NEAR(known[i].high, interval.high, 0.00005);
	}
}

TEST(no_samples_say_nothing)
{
	const struct trial trial = {};

	EXPECT_NEAR(0, result_of(&trial).low, 0);
	EXPECT_NEAR(1, result_of(&trial).high, 0);
}

/* Kish: (100 * 3 + 100 * 1)^2 / (100 * 9 + 100 * 1) is 160 samples. */
TEST(shares_are_weighted_by_period)
{
	struct trial unequal = {}, equal = {};

	add_samples(&unequal, 0, 100, 100, 3000);
	add_samples(&unequal, 0, 0, 100, 1000);
	add_samples(&equal, 0, 120, 160, PERIOD);
	EXPECT_NEAR(0.75, result_of(&unequal).share, 1e-9);
	EXPECT_NEAR(result_of(&equal).low, result_of(&unequal).low, 1e-9);
	EXPECT_NEAR(result_of(&equal).high, result_of(&unequal).high, 1e-9);
}

TEST(two_batches_that_agree_keep_wilsons_interval)
{
	struct trial batched = {}, single = {};

	for (int i = 0; i < 2; i++)
		add_batch(&batched, 90, 300);
	add_samples(&single, 0, 180, 600, PERIOD);
	EXPECT_NEAR(result_of(&single).low, result_of(&batched).low, 1e-9);
	EXPECT_NEAR(result_of(&single).high, result_of(&batched).high, 1e-9);
}

/* 600 variances of 1/6 make an error of ten samples. */
TEST(many_that_agree_leave_only_their_rounding)
{
	struct trial trial = {};

	for (int i = 0; i < 600; i++)
		add_batch(&trial, 50, 100);
	EXPECT_NEAR(0.5 + 1.96 * 10 / 60000, result_of(&trial).high, 1e-6);
}

/* As on a hybrid CPU, if one core type cannot batch. */
TEST(they_do_not_vouch_for_samples_that_came_singly)
{
	struct trial mixed = {}, single = {};

	for (int i = 0; i < 32; i++)
		add_batch(&mixed, 50, 100);
	add_samples(&mixed, 0, 800, 1600, PERIOD);
	add_samples(&single, 0, 2400, 4800, PERIOD);
	EXPECT_NEAR(result_of(&single).high, result_of(&mixed).high, 1e-9);
}

/* 49% and 51% have a standard error of 1 point; Student's t is 12.706. */
TEST(two_batches_get_students_interval)
{
	struct trial trial = {};

	add_batch(&trial, 490, 1000);
	add_batch(&trial, 510, 1000);
	EXPECT_NEAR(0.5 - 0.12706, result_of(&trial).low, 0.0001);
	EXPECT_NEAR(0.5 + 0.12706, result_of(&trial).high, 0.0001);
}

/* Of 2,000 intervals, how many hold the truth if each batch has its own bias. */
static int coverage(unsigned int batches, bool tell)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int covered = 0;

	for (int i = 0; i < 2000; i++) {
		struct trial trial = {};
		struct interval interval;

		for (unsigned int j = 0; j < batches; j++)
			add_batch(&trial, 50 + nrand48(seed) % 101, 400);
		if (!tell)
			trial.whole.batches = 0;
		interval = result_of(&trial);
		covered += interval.low <= 0.25 && interval.high >= 0.25;
	}
	return covered;
}

TEST(biased_batches_are_covered_19_times_in_20)
{
	static const unsigned int batches[] = { 5, 12, 32, 320 };

	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		const int covered = coverage(batches[i], true);

		TH_LOG("%u batches: %.1f%%", batches[i], covered / 20.0);
		EXPECT_GE(covered, 1860);
		EXPECT_LE(covered, 1940);
		/* Wilson's alone would not do. */
		EXPECT_LT(coverage(batches[i], false), 1000);
	}
}

#define RUNS 500
#define BATCH 320
#define LOOP 1000

static unsigned int draw_prime(unsigned short seed[3])
{
	for (;;) {
		const unsigned int n = LOOP / 2 + nrand48(seed) % LOOP;
		unsigned int divisor = 2;

		while (divisor * divisor <= n && n % divisor)
			divisor++;
		if (divisor * divisor > n)
			return n;
	}
}

/* A function has the first @length of a loop's instructions. */
static struct interval sample_loop(unsigned short seed[3], unsigned int length,
				   unsigned int batches)
{
	unsigned int at = nrand48(seed) % LOOP;
	struct trial trial = {};

	while (trial.whole.batches < batches) {
		const unsigned int period = draw_prime(seed);
		unsigned int hits = 0;

		for (int i = 0; i < BATCH; i++) {
			at = (at + period) % LOOP;
			hits += at < length;
		}
		add_samples(&trial, trial.whole.batches++ % NR_GROUPS, hits,
			    BATCH, period);
	}
	return result_of(&trial);
}

TEST(a_loop_is_covered_and_no_more)
{
	static const unsigned int lengths[] = { 500, 100, 10 };
	static const unsigned int batches[] = { 6, 15, 100 };
	unsigned short seed[3] = { 1, 2, 3 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths) * ARRAY_SIZE(batches); i++) {
		const unsigned int length = lengths[i / ARRAY_SIZE(batches)];
		const unsigned int nr = batches[i % ARRAY_SIZE(batches)];
		const double truth = (double)length / LOOP;
		double half = 0, variance = 0;
		int covered = 0;

		for (int run = 0; run < RUNS; run++) {
			const struct interval seen =
				sample_loop(seed, length, nr);

			covered += seen.low <= truth && truth <= seen.high;
			half += (seen.high - seen.low) / 2 / RUNS;
			variance += pow(seen.share - truth, 2) / RUNS;
		}
		EXPECT_GE(covered, RUNS * 92 / 100);
		/* Student's t alone adds 0.42 for six batches. */
		EXPECT_NEAR(1, half / (1.96 * sqrt(variance)),
			    nr < 10 ? 0.5 : 0.25);
	}
}

TEST_HARNESS_MAIN
