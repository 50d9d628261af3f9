// SPDX-License-Identifier: MIT
/* Samples stand for the events between them, even in a program made to mislead. */
#include <math.h>
#include <pthread.h>
#include <sched.h>

#include <kselftest_harness.h>

#include "client.h"
#include "loop.h"
#include "subject.h"
#include "sysctl.h"
#include "trial.h"
#include "workloads/duet.h"

#define SAMPLES 10000U

FIXTURE(bias)
{
	struct trial trial;
	long sample_rate;
};

FIXTURE_VARIANT(bias)
{
	enum trial_path path;
	enum pmusamp_method method;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(bias, batched) { TRIAL_FAST, PMUSAMP_METHOD_BATCH };
FIXTURE_VARIANT_ADD(bias, unbatched) { TRIAL_UNBATCHED, PMUSAMP_METHOD_PRECISE };
/* clang-format on */

FIXTURE_SETUP(bias)
{
	/* A pause in the sampling would shift the lockstep, and hide events. */
	self->sample_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
	/* Whole batches are the hardest case: they have the fewest draws. */
	client_keep_the_cpu();
}

FIXTURE_TEARDOWN(bias)
{
	trial_close(&self->trial);
	sysctl_set_sample_rate(self->sample_rate);
}

static void exec_duet(unsigned int turns)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", turns);
	execlp("duet", "duet", "lockstep", text, NULL);
	_exit(EXIT_FAILURE);
}

/* Samples with a mean period of one turn. Returns the percentage in left(). */
static double read_share(struct trial *trial, enum trial_path path,
			 uint8_t jitter)
{
	const struct subject subject = subject_start(0);
	uint64_t left = 0;
	double share;

	trial_open(trial, (struct trial_plan){ .path = path,
					       .period = DUET_TURN,
					       .jitter = jitter,
					       .seed = 1 });
	client_need(!pmusamp_load_thread(trial->context, subject.pid,
					 PMUSAMP_LOAD_START_ON_EXEC));
	subject_call(&subject, exec_duet, SAMPLES);
	client_need(!subject_finish(&subject));
	client_need(!pmusamp_stop(trial->context));
	trial_collect(trial);

	for (size_t i = 0; i < trial->nr; i++)
		if (trial->samples[i]->ip % 4096 - DUET_LEFT < DUET_ROOM)
			left += trial->samples[i]->period;
	share = 100.0 * left / trial_sum_of_periods(trial);
	ksft_print_msg("%.2f%% in left(), from %zu samples\n", share,
		       trial->nr);
	return share;
}

TEST_F(bias, drawn_periods_read_a_lockstep_right)
{
	const double share =
		read_share(&self->trial, variant->path, PMUSAMP_DEFAULT_JITTER);

	EXPECT_EQ(variant->method, trial_inspect(&self->trial).out_method);
	EXPECT_ALL_DELIVERED(&self->trial);
	/* Five batches, as on Ice Lake, leave the mean period 13% uncertain. */
	EXPECT_LE(SAMPLES * 3 / 4, self->trial.nr);
	EXPECT_GE(SAMPLES * 4 / 3, self->trial.nr);
	EXPECT_TRUE(fabs(share - DUET_LEFT_SHARE) <= 3);
}

TEST_F(bias, a_fixed_period_sees_one_half_alone)
{
	const double share = read_share(&self->trial, variant->path, 0);

	EXPECT_EQ(variant->method, trial_inspect(&self->trial).out_method);
	/* Linux takes the CPU even from a real-time thread, once a second. */
	EXPECT_LE(SAMPLES - STRIDES_RARE, self->trial.nr);
	EXPECT_GE(SAMPLES, self->trial.nr);
	EXPECT_TRUE(fabs(share - DUET_LEFT_SHARE) >= 49);
}

#define NR_THREADS 4U
#define ROUNDS 3U
#define PERIOD 50000ULL
#define LONGEST_PERIOD (PERIOD * (100 + PMUSAMP_DEFAULT_JITTER) / 100)

struct worker {
	pthread_t thread;
	uint64_t periods; /* in a round */
	pid_t tid;
	int judge; /* stock perf's count of this thread alone */
};

static void *work(void *data)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	struct worker *const worker = data;

	worker->judge = client_perf_open(attr, 0, -1);
	worker->tid = gettid();
	for (unsigned int round = 0; round < ROUNDS; round++) {
		loop_run(0, worker->periods * PERIOD);
		sched_yield();
	}
	return NULL;
}

static int64_t sum_of_periods(const struct trial *trial, pid_t tid)
{
	int64_t sum = 0;

	for (size_t i = 0; i < trial->nr; i++)
		if ((pid_t)trial->samples[i]->tid == tid)
			sum += trial->samples[i]->period;
	return sum;
}

TEST_F(bias, each_threads_periods_add_up_to_its_events)
{
	/* From less than a batch in a round to more than one on Skylake. */
	struct worker workers[NR_THREADS] = {
		{ .periods = 1 },
		{ .periods = 20 },
		{ .periods = 150 },
		{ .periods = 500 },
	};
	struct trial *const trial = &self->trial;

	trial_open(trial, (struct trial_plan){ .path = variant->path,
					       .period = PERIOD,
					       .jitter = PMUSAMP_DEFAULT_JITTER,
					       .seed = 1 });
	client_pin(0);
	client_start_thread(trial->context, 0, PMUSAMP_LOAD_INHERIT);
	for (unsigned int i = 0; i < NR_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&workers[i].thread, NULL, work,
					    &workers[i]));
	for (unsigned int i = 0; i < NR_THREADS; i++)
		ASSERT_EQ(0, pthread_join(workers[i].thread, NULL));
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	trial_collect(trial);
	EXPECT_EQ(variant->method, trial_inspect(trial).out_method);

	for (unsigned int i = 0; i < NR_THREADS; i++) {
		const int64_t sum = sum_of_periods(trial, workers[i].tid);
		int64_t events;

		ASSERT_EQ((ssize_t)sizeof(events),
			  read(workers[i].judge, &events, sizeof(events)));
		ksft_print_msg("%lld events, and periods of %lld\n",
			       (long long)events, (long long)sum);
		EXPECT_LE(ROUNDS * workers[i].periods * PERIOD,
			  (uint64_t)events);
		EXPECT_GE(LONGEST_PERIOD, (uint64_t)llabs(events - sum));
	}
}

TEST_HARNESS_MAIN
