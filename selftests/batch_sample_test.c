// SPDX-License-Identifier: MIT
/* What batches make of a sample: its period and its time, and when they pause. */
#include <sched.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include <kselftest_harness.h>

#include "client.h"
#include "loop.h"
#include "refusal.h"
#include "sysctl.h"
#include "trial.h"

#define PERIOD 5003UL

FIXTURE(samples)
{
	struct trial trial;
	struct trial_plan plan;
	long max_rate;
};

FIXTURE_VARIANT(samples)
{
	enum trial_path path;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(samples, fast) { TRIAL_FAST };
FIXTURE_VARIANT_ADD(samples, hook) { TRIAL_HOOK };
FIXTURE_VARIANT_ADD(samples, unbatched) { TRIAL_UNBATCHED };
/* clang-format on */

FIXTURE_SETUP(samples)
{
	self->plan = (struct trial_plan){
		.path = variant->path,
		.period = PERIOD,
		.jitter = PMUSAMP_DEFAULT_JITTER,
		.fields = PMUSAMP_FIELD_REGISTERS,
	};
	self->max_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
	client_pin(1);
}

FIXTURE_TEARDOWN(samples)
{
	trial_set_fast_paths(true);
	sysctl_set_sample_rate(self->max_rate);
}

/* Takes this CPU away from its caller again and again. */
static pid_t start_rival(void)
{
	const struct sched_param priority = { .sched_priority = 1 };
	const pid_t rival = fork();

	client_need(rival >= 0);
	if (rival)
		return rival;
	client_need(!sched_setscheduler(0, SCHED_FIFO, &priority));
	for (int i = 0; i < 200; i++)
		usleep(1000);
	_exit(0);
}

static unsigned int count_draws(const struct trial *trial)
{
	unsigned int draws = 1;

	for (size_t i = 1; i < trial->nr; i++)
		draws += trial->samples[i]->period !=
			 trial->samples[i - 1]->period;
	return draws;
}

static void expect_true_periods(struct __test_metadata *_metadata,
				const struct trial *trial)
{
	const struct strides strides = trial_strides(trial);
	unsigned int out_of_range = 0;

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];

		out_of_range += sample->period < PERIOD - PERIOD / 2 ||
				sample->period > PERIOD + PERIOD / 2;
	}
	EXPECT_ALL_DELIVERED(trial);
	EXPECT_EQ(0U, out_of_range);
	EXPECT_LT(trial->nr / 2, strides.nr);
	EXPECT_GE(STRIDES_RARE, strides.wrong + strides.skipped);
}

TEST_F(samples, periods_are_true_and_redrawn)
{
	trial_run(&self->trial, self->plan, 5000);
	expect_true_periods(_metadata, &self->trial);
	EXPECT_LE(self->trial.tally.interrupts * 3 / 4,
		  count_draws(&self->trial));
	EXPECT_LE(6U, count_draws(&self->trial));
}

/* Its buffer never fills, so no interrupt comes to draw a period. */
TEST_F(samples, periods_are_redrawn_at_switches)
{
	struct trial *const trial = &self->trial;

	trial_open(trial, self->plan);
	client_start_self(trial->context);
	for (int i = 0; i < 100; i++) {
		loop_run(0, 10 * PERIOD);
		usleep(1000);
	}
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	trial_collect(trial);
	EXPECT_ALL_DELIVERED(trial);
	EXPECT_LE(50U, count_draws(trial));
}

TEST_F(samples, periods_are_true_across_switches)
{
	struct trial *const trial = &self->trial;
	pid_t rival;

	trial_open(trial, self->plan);
	client_start_self(trial->context);
	rival = start_rival();
	loop_run(0, 4000 * PERIOD);
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	trial_collect(trial);
	expect_true_periods(_metadata, trial);
	ASSERT_EQ(rival, waitpid(rival, NULL, 0));
}

/* perf's default clock, from the figures that stock perf gives user space. */
static uint64_t perf_now(void)
{
	static const struct perf_event_mmap_page *page;
	uint64_t tsc;

	if (!page) {
		const int fd = client_perf_open(
			client_attr(client_counter("instructions", 0)), 0, -1);

		page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
		client_need(page != MAP_FAILED && page->cap_user_time_zero);
	}
	tsc = __rdtsc();
	return page->time_zero + (tsc >> page->time_shift) * page->time_mult +
	       ((tsc & ((1ULL << page->time_shift) - 1)) * page->time_mult >>
		page->time_shift);
}

#define ROUNDS 150
/* The module reads the TSC and the clock within 2048 ticks of each other. */
#define LATE_NS 2500

TEST_F(samples, times_are_in_order_and_in_bounds)
{
	/* A lone record without a TSC is stamped by its interrupt, which skids. */
	const unsigned int lag = variant->path == TRIAL_UNBATCHED;
	unsigned int backwards = 0, early = 0, late = 0, unbounded = 0;
	struct trial *const trial = &self->trial;
	uint64_t marks[ROUNDS + 2], start, end, last = 0;

	trial_open(trial, self->plan);
	start = perf_now();
	client_start_self(trial->context);
	for (int round = 0; round < ROUNDS; round++) {
		marks[round] = perf_now();
		loop_run(0, 20 * PERIOD);
		if (round % 50 == 0)
			usleep(1000);
	}
	marks[ROUNDS] = perf_now();
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	end = perf_now();
	marks[ROUNDS + 1] = end;
	trial_collect(trial);

	ASSERT_LT(1000U, trial->nr);
	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];
		const __u64 *const earliest =
			pmusamp_sample_field(sample, PMUSAMP_FIELD_EARLIEST);
		const uint64_t from = earliest ? *earliest : sample->time;

		backwards += sample->time + LATE_NS < last;
		last = sample->time;
		unbounded += from < start || from > sample->time ||
			     sample->time > end;
		if (loop_of(sample) < 0)
			continue;
		early += sample->time < marks[loop_round_of(sample) - 1];
		late += from > marks[loop_round_of(sample) + lag] + LATE_NS;
	}
	EXPECT_EQ(0U, backwards);
	EXPECT_EQ(0U, unbounded);
	EXPECT_EQ(0U, early);
	EXPECT_EQ(0U, late);
}

TEST_F(samples, records_for_each_interrupt)
{
	const bool batched = variant->path != TRIAL_UNBATCHED;
	struct trial *const trial = &self->trial;
	unsigned int marked = 0;

	/* Each switch would end a batch. */
	client_keep_the_cpu();
	self->plan.fields = 0;
	trial_run(trial, self->plan, batched ? 10000 : 1000);
	for (size_t i = 0; i < trial->nr; i++)
		marked += !!(trial->samples[i]->flags & PMUSAMP_SAMPLE_BATCHED);
	TH_LOG("%zu records, %llu interrupts", trial->nr,
	       trial->tally.interrupts);

	EXPECT_ALL_DELIVERED(trial);
	EXPECT_EQ(batched ? trial->nr : 0, marked);
	if (batched) {
		EXPECT_EQ(PMUSAMP_METHOD_BATCH,
			  trial_inspect(trial).out_method);
		EXPECT_LE(100 * trial->tally.interrupts, trial->nr);
	} else {
		EXPECT_EQ(PMUSAMP_METHOD_PRECISE,
			  trial_inspect(trial).out_method);
		EXPECT_EQ(trial->nr, trial->tally.interrupts);
	}
}

TEST_F(samples, throttling_is_reported)
{
	struct trial *const trial = &self->trial;

	self->plan.period = 101;
	trial_open(trial, self->plan);
	sysctl_set_sample_rate(1);
	client_start_self(trial->context);
	/* It takes two interrupts within a tick, which a busy host can put off. */
	while (client_status(trial->context).out_tally.throttles < 3)
		loop_run(0, 1000 * self->plan.period);
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	trial_collect(trial);

	EXPECT_LT(0U, trial->tally.throttled_time);
	EXPECT_EQ(trial->recorded, trial->nr + trial->tally.lost_full);
}

static size_t first_in_loop(const struct trial *trial)
{
	size_t i = 0;

	while (i < trial->nr && loop_of(trial->samples[i]) < 0)
		i++;
	return i;
}

/* The first @nr samples of a round, without their times. */
static void describe_run(enum trial_path path,
			 struct pmusamp_sample_record *samples,
			 uint64_t *positions, size_t nr)
{
	const struct trial_plan plan = {
		.path = path,
		.period = 10 * PERIOD,
		.fields = PMUSAMP_FIELD_REGISTERS | PMUSAMP_FIELD_COOKIE,
	};
	struct trial trial;
	size_t first;

	trial_run(&trial, plan, nr + 2);
	first = first_in_loop(&trial);
	client_need(first + nr <= trial.nr);
	for (size_t i = 0; i < nr; i++) {
		samples[i] = *trial.samples[first + i];
		samples[i].time = 0;
		client_need(loop_has_registers_of(trial.samples[first + i]));
		/* The round differs, and so does nothing else. */
		positions[i] =
			(uint32_t)loop_position_of(trial.samples[first + i]);
	}
	trial_close(&trial);
}

#define COMPARED 800

TEST(fast_paths_change_no_sample)
{
	static struct pmusamp_sample_record fast[COMPARED], hook[COMPARED];
	static uint64_t fast_at[COMPARED], hook_at[COMPARED];

	client_pin(1);
	/* The first run also pays for binding the library's calls. */
	describe_run(TRIAL_HOOK, hook, hook_at, 1);
	describe_run(TRIAL_HOOK, hook, hook_at, COMPARED);
	describe_run(TRIAL_FAST, fast, fast_at, COMPARED);
	EXPECT_EQ(0, memcmp(fast, hook, sizeof(fast)));
	EXPECT_EQ(0, memcmp(fast_at, hook_at, sizeof(fast_at)));
}

FIXTURE(no_ftrace)
{
	struct trial trial;
};

/* Linux refuses while the hook of an earlier context lingers. */
FIXTURE_SETUP(no_ftrace)
{
	while (!sysctl_set("ftrace_enabled", 0)) {
		if (errno == EOPNOTSUPP)
			SKIP(return, "this kernel cannot turn ftrace off");
		usleep(100000);
	}
}

FIXTURE_TEARDOWN(no_ftrace)
{
	EXPECT_TRUE(sysctl_set("ftrace_enabled", 1));
}

TEST_F(no_ftrace, runs_unbatched_and_says_why)
{
	const struct pmusamp_options insisting = {
		.format = "pebs",
		.flags = PMUSAMP_CREATE_MUST_BATCH,
	};
	const struct pmusamp_counter counter =
		client_counter("instructions", PERIOD);
	struct trial_plan plan = { .path = TRIAL_FAST, .period = PERIOD };
	struct pmusamp_context *context;
	struct pmusamp_inspect inspect;
	struct trial *const trial = &self->trial;

	/* Too few interrupts for perf to throttle, however late a tick is. */
	trial_run(trial, plan, 90);
	inspect = trial_inspect(trial);
	EXPECT_LE(90 - STRIDES_RARE, trial->nr);
	EXPECT_ALL_DELIVERED(trial);
	EXPECT_EQ(PMUSAMP_METHOD_PRECISE, inspect.out_method);
	EXPECT_EQ(PMUSAMP_REASON_NO_BATCH, inspect.out_why_unbatched.code);
	EXPECT_NE(NULL, strstr(inspect.out_why_unbatched.text,
			       "kernel.ftrace_enabled=1"));
	trial_close(trial);

	ASSERT_EQ(0, pmusamp_create(&context, &insisting));
	ASSERT_EQ(0, pmusamp_write_counters(context, &counter, 1));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_BATCH, "ftrace");

	/* The cure works, and nobody can then take the hook away. */
	ASSERT_TRUE(sysctl_set("ftrace_enabled", 1));
	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	EXPECT_FALSE(sysctl_set("ftrace_enabled", 0));
}

TEST_F(no_ftrace, cannot_be_while_collisions_are_counted)
{
	const struct trial_plan plan = { .path = TRIAL_UNBATCHED,
					 .period = PERIOD };

	ASSERT_TRUE(sysctl_set("ftrace_enabled", 1));
	trial_run(&self->trial, plan, 1);
	EXPECT_EQ(trial_records_collide(), !sysctl_set("ftrace_enabled", 0));
}

TEST_HARNESS_MAIN
