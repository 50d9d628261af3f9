// SPDX-License-Identifier: MIT
/*
 * The 95% intervals that a profile prints, over many seeds, against the truth. With
 * --icount --smp 1, a seed nearly always gives the same samples again.
 */
#include <math.h>

#include <kselftest_harness.h>
#include <pmusamp/profile.h>

#include "client.h"
#include "sysctl.h"
#include "trial.h"
#include "workloads/duet.h"

#define RUNS 100
#define LEAST_COVERED 90
#define NORMAL_95 1.96

/*
 * The most that the mean interval may exceed what the estimates' spread calls for.
 * A hundred runs give that spread to within 14%, and Student's t adds 7% to an
 * interval from thirty batches, as Skylake has in a run. Ice Lake has five, for
 * which it adds half.
 */
#define MOST_EXCESS 1.25
#define MOST_EXCESS_OF_FEW 1.75

FIXTURE(intervals)
{
	struct trial idle;
	long sample_rate;
};

FIXTURE_VARIANT(intervals)
{
	const char *order;
	const char *function;
	double truth;
	enum pmusamp_batching batching;
	const char *turns; /* one sample for each */
};

/* An emulated interrupt is slow, so the unbatched runs are short. */
/* clang-format off */
FIXTURE_VARIANT_ADD(intervals, lockstep_batched) {
	"lockstep", "left", DUET_LEFT_SHARE, PMUSAMP_BATCH_ON, "10000" };
FIXTURE_VARIANT_ADD(intervals, random_batched) {
	"random", "rare", DUET_RARE_SHARE, PMUSAMP_BATCH_ON, "10000" };
FIXTURE_VARIANT_ADD(intervals, lockstep_unbatched) {
	"lockstep", "left", DUET_LEFT_SHARE, PMUSAMP_BATCH_OFF, "500" };
FIXTURE_VARIANT_ADD(intervals, random_unbatched) {
	"random", "rare", DUET_RARE_SHARE, PMUSAMP_BATCH_OFF, "500" };
/* clang-format on */

FIXTURE_SETUP(intervals)
{
	self->sample_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
	/* A user of batches that stays spares each run the patching of the kernel. */
	trial_open(&self->idle, (struct trial_plan){ .period = DUET_TURN });
	ASSERT_EQ(0, pmusamp_load_thread(self->idle.context, 0, 0));
	/* A switch would cut a batch short, and bring the next draw forward. */
	client_pin(0);
	client_keep_the_cpu();
}

FIXTURE_TEARDOWN(intervals)
{
	trial_close(&self->idle);
	sysctl_set_sample_rate(self->sample_rate);
}

struct row {
	double share, low, high; /* percentages */
	bool rough; /* the report says that the batches were few */
};

static struct row find_row(FILE *report, const char *function)
{
	char line[256], name[64];
	struct row row = {};

	rewind(report);
	do {
		client_need(fgets(line, sizeof(line), report));
		row.rough |= !!strstr(line, "Intervals: rough");
	} while (sscanf(line, "%lf%% %lf-%lf%% %*u %63s", &row.share, &row.low,
			&row.high, name) != 4 ||
		 strcmp(name, function) != 0);
	return row;
}

static struct row run(const FIXTURE_VARIANT(intervals) * variant, uint64_t seed)
{
	const struct pmusamp_profile_options options = {
		.event = "instructions",
		.period = DUET_TURN,
		.seed = seed,
		.flags = PMUSAMP_PROFILE_STRICT,
		.batching = variant->batching,
	};
	char *const argv[] = { "duet", (char *)variant->order,
			       (char *)variant->turns, NULL };
	FILE *const report = tmpfile();
	struct pmusamp_profile *profile;
	struct row row;

	client_need(report && !pmusamp_profile_create(&profile, &options));
	client_need(!pmusamp_profile_run(profile, argv));
	client_need(!pmusamp_profile_exit_status(profile));
	client_need(!pmusamp_profile_print(profile, report));
	pmusamp_profile_close(profile);
	row = find_row(report, variant->function);
	fclose(report);
	return row;
}

TEST_F(intervals, hold_the_truth_and_no_more)
{
	double half_width = 0, squares = 0, needed;
	int covered = 0, rough = 0;

	for (int seed = 1; seed <= RUNS; seed++) {
		const struct row row = run(variant, seed);

		covered += row.low <= variant->truth &&
			   variant->truth <= row.high;
		rough += row.rough;
		half_width += (row.high - row.low) / 2 / RUNS;
		squares += pow(row.share - variant->truth, 2);
	}
	needed = NORMAL_95 * sqrt(squares / RUNS);
	ksft_print_msg(
		"%d of %d hold the truth; half-width %.3f, needed %.3f\n",
		covered, RUNS, half_width, needed);
	EXPECT_LE(LEAST_COVERED, covered);
	EXPECT_TRUE(half_width / needed <=
		    (rough > RUNS / 2 ? MOST_EXCESS_OF_FEW : MOST_EXCESS));
}

TEST_HARNESS_MAIN
