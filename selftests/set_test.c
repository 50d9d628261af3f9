// SPDX-License-Identifier: MIT
/* Event sets. Estimates rest on time, so this wants a guest with --icount --smp 1. */
#include <math.h>
#include <sched.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"
#include "sysctl.h"

#define MILLISECOND 1000000ULL
#define TURNS 60000000U
#define NR_SETS 4U
#define IN_EACH 3U

/* How late the emulated PMU's interrupt comes. */
#define SKID 6U

#define TOO_SLOW "needs a kernel whose own work is a small part of a turn"

static const struct {
	const char *name;
	double in_a_turn;
} events[IN_EACH] = {
	{ "instructions", SUBJECT_WALK_INSTRUCTIONS },
	{ "branches", 1 },
	{ "L1-dcache-loads", 1 },
};

FIXTURE(sets)
{
	struct pmusamp_context *context;
	struct subject subject;
};

FIXTURE_SETUP(sets)
{
	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	ASSERT_EQ(0, pmusamp_create(&self->context, NULL));
	self->subject = subject_start_quiet();
}

FIXTURE_TEARDOWN(sets)
{
	pmusamp_close(self->context);
}

static int write_set(struct pmusamp_context *context, uint32_t index,
		     uint32_t flags, uint64_t timeout)
{
	const struct pmusamp_set set = { .index = index,
					 .flags = flags,
					 .timeout = timeout };

	return pmusamp_write_sets(context, &set, 1);
}

static struct pmusamp_set read_set(struct pmusamp_context *context,
				   uint32_t index)
{
	struct pmusamp_set set = { .index = index };

	client_need(!pmusamp_read_sets(context, &set, 1));
	return set;
}

/* With a period, the counter ends its set's turn after @overflows. */
static void add(struct pmusamp_context *context, uint32_t index, uint32_t set,
		const char *event, uint64_t period, uint32_t overflows)
{
	struct pmusamp_counter counter = client_counter(event, period);

	counter.set = set;
	counter.switch_after = overflows;
	client_add(context, index, counter);
}

static void walk(FIXTURE_DATA(sets) * self, unsigned int turns)
{
	subject_call(&self->subject, subject_walk, turns);
	subject_settle(&self->subject);
}

/* Twelve events, in one set or in several. */
static void add_too_many(struct pmusamp_context *context, bool in_sets)
{
	for (uint32_t i = 0; i < NR_SETS * IN_EACH; i++) {
		const uint32_t set = in_sets ? i / IN_EACH : 0;

		/* Unequal turns, so that scaling by the number of sets would fail. */
		if (in_sets)
			client_need(!write_set(context, set, 0,
					       (1 + set) * MILLISECOND));
		add(context, i, set, events[i % IN_EACH].name, 0, 0);
	}
}

static double worst_error(struct pmusamp_context *context)
{
	double worst = 0;

	for (uint32_t i = 0; i < NR_SETS * IN_EACH; i++) {
		const struct pmusamp_count count = client_read(context, i);
		const double truth = events[i % IN_EACH].in_a_turn * TURNS;
		const double error = fabs(pmusamp_estimate(&count) / truth - 1);

		client_need(count.out_value && count.out_value < 0.9 * truth);
		worst = fmax(worst, error);
	}
	ksft_print_msg("the worst estimate is %.2f%% off\n", 100 * worst);
	return worst;
}

TEST_F(sets, switched_by_time_give_estimates)
{
	uint64_t active = 0;

	if (kernel_slowdown() > 1)
		SKIP(return, TOO_SLOW);
	add_too_many(self->context, true);
	client_start_thread(self->context, self->subject.pid, 0);
	walk(self, TURNS);
	ASSERT_EQ(0, pmusamp_unload(self->context));
	EXPECT_GT(0.02, worst_error(self->context));

	for (uint32_t i = 0; i < NR_SETS; i++) {
		const struct pmusamp_set set = read_set(self->context, i);
		const uint64_t behind =
			read_set(self->context, 0).out_runs - set.out_runs;

		EXPECT_GE(1U, behind);
		EXPECT_LE((set.out_runs - 1) * set.timeout,
			  set.out_active_time);
		EXPECT_GE(set.out_runs * set.timeout * 11 / 10,
			  set.out_active_time);
		active += set.out_active_time;
	}
	EXPECT_EQ(active, client_read(self->context, 0).out_time_enabled);
}

/* A CPU's other work makes the loop unsteady, so judge the shortest of three runs. */
TEST_F(sets, work_on_a_cpu)
{
	uint64_t shortest = UINT64_MAX;
	double error = 1;

	if (kernel_slowdown() > 1)
		SKIP(return, TOO_SLOW);
	for (int run = 0; run < 3; run++) {
		struct pmusamp_context *context;
		uint64_t took;

		ASSERT_EQ(0, pmusamp_create(&context, NULL));
		add_too_many(context, true);
		ASSERT_EQ(0, pmusamp_load_cpu(context, 0));
		ASSERT_EQ(0, pmusamp_start(context));
		subject_call(&self->subject, subject_walk, TURNS);
		ASSERT_EQ(0, pmusamp_stop(context));
		took = client_read(context, 0).out_time_enabled;
		ksft_print_msg("the run took %.2f ms\n",
			       (double)took / MILLISECOND);
		if (took < shortest) {
			shortest = took;
			error = worst_error(context);
		}
		pmusamp_close(context);
	}
	EXPECT_GT(0.02, error);
}

TEST_F(sets, a_tree_gets_estimates_without_them)
{
	if (kernel_slowdown() > 1)
		SKIP(return, TOO_SLOW);
	add_too_many(self->context, false);
	client_start_thread(self->context, self->subject.pid,
			    PMUSAMP_LOAD_INHERIT);
	walk(self, TURNS);
	EXPECT_GT(0.02, worst_error(self->context));
}

TEST_F(sets, stand_still_while_stopped)
{
	struct pmusamp_set before;

	add_too_many(self->context, true);
	client_start_thread(self->context, self->subject.pid, 0);
	walk(self, 5000000);
	ASSERT_EQ(0, pmusamp_stop(self->context));
	before = read_set(self->context, 1);
	walk(self, 5000000);
	EXPECT_EQ(before.out_runs, read_set(self->context, 1).out_runs);
	EXPECT_EQ(before.out_active_time,
		  read_set(self->context, 1).out_active_time);

	ASSERT_EQ(0, pmusamp_start(self->context));
	walk(self, 5000000);
	EXPECT_LT(before.out_runs, read_set(self->context, 1).out_runs);
}

TEST_F(sets, switched_by_overflow_take_turns)
{
	const uint64_t period = 100000;
	const struct sched_param idle = {};
	struct pmusamp_message message;

	/* Or the worker that switches may have to wait for the end of a slice. */
	ASSERT_EQ(0, sched_setscheduler(self->subject.pid, SCHED_IDLE, &idle));
	ASSERT_EQ(0, write_set(self->context, 7, 0, 0));
	add(self->context, 0, 0, "branches", period, 3);
	add(self->context, 1, 7, "branches", period, 1);
	client_start_thread(self->context, self->subject.pid, 0);
	walk(self, 10 * (4 * period) + period / 2);

	EXPECT_EQ(11U, read_set(self->context, 0).out_runs);
	EXPECT_EQ(10U, read_set(self->context, 7).out_runs);
	EXPECT_EQ(10U, client_read(self->context, 1).out_value / period);
	EXPECT_EQ(30U, client_read(self->context, 0).out_value / period);
	EXPECT_EQ(0, pmusamp_read_message(self->context, &message, 0));
}

/* Set 0 has both rules, and gives way to a set that lasts. */
static uint64_t branches_in_set_0(FIXTURE_DATA(sets) * self, uint64_t timeout,
				  uint64_t period)
{
	client_need(!write_set(self->context, 0, 0, timeout));
	client_need(!write_set(self->context, 1, 0, 0));
	add(self->context, 0, 0, "branches", period, 1);
	client_start_thread(self->context, self->subject.pid, 0);
	walk(self, 3000000);
	client_need(!pmusamp_unload(self->context));
	client_need(read_set(self->context, 1).out_runs == 1);
	return client_count(self->context);
}

/* A millisecond is a third of a million turns, less the kernel's work. */
TEST_F(sets, switch_by_whichever_rule_comes_first)
{
	if (kernel_slowdown() > 1)
		SKIP(return, TOO_SLOW);
	EXPECT_EQ(1U,
		  branches_in_set_0(self, 5 * MILLISECOND, 100000) / 100000);
	EXPECT_EQ(3U, branches_in_set_0(self, MILLISECOND, 2000000) / 100000);
}

/* Set 1 is to count the instructions that follow the first million. */
static void start_cascade(FIXTURE_DATA(sets) * self, uint32_t flags,
			  struct pmusamp_context *witness)
{
	client_need(!write_set(self->context, 0, flags, 0));
	client_need(!write_set(self->context, 1, 0, 0));
	add(self->context, 0, 0, "instructions", 250000, 4);
	add(self->context, 1, 1, "instructions", 0, 0);
	client_start_thread(self->context, self->subject.pid, 0);
	client_start_thread(witness, self->subject.pid, 0);
}

TEST_F(sets, an_exact_cascade_misses_nothing)
{
	struct pmusamp_context *const witness =
		client_open(NULL, 0, client_counter("instructions", 0));
	uint64_t before, after;

	start_cascade(self, PMUSAMP_SET_EXACT, witness);
	walk(self, 300000);
	EXPECT_EQ(client_count(witness), client_count(self->context));
	EXPECT_EQ(0U, client_read(self->context, 1).out_value);
	EXPECT_EQ(0U, client_read(self->context, 1).out_time_running);

	walk(self, 1000000);
	before = client_count(self->context);
	after = client_read(self->context, 1).out_value;
	EXPECT_LE(1000000U, before);
	EXPECT_GE(1000000U + SKID, before);
	EXPECT_EQ(client_count(witness), before + after);
	EXPECT_EQ(1U, read_set(self->context, 0).out_runs);
	EXPECT_EQ(1U, read_set(self->context, 1).out_runs);
	EXPECT_LT(read_set(self->context, 0).out_active_time,
		  read_set(self->context, 1).out_active_time);
}

static void outrank_the_worker(unsigned int unused)
{
	const struct sched_param param = { .sched_priority = 1 };

	client_need(!sched_setscheduler(0, SCHED_FIFO, &param));
}

/* The worker cannot run until the subject sleeps. */
static uint64_t cascade_with_a_late_worker(FIXTURE_DATA(sets) * self,
					   uint32_t flags)
{
	struct pmusamp_context *const witness =
		client_open(NULL, 0, client_counter("instructions", 0));
	uint64_t before;

	subject_call(&self->subject, outrank_the_worker, 0);
	subject_settle(&self->subject);
	start_cascade(self, flags, witness);
	walk(self, 1000000);
	walk(self, 1000000);
	before = client_count(self->context);
	client_need(client_count(witness) ==
		    before + client_read(self->context, 1).out_value);
	return before;
}

TEST_F(sets, an_exact_cascade_does_not_depend_on_the_worker)
{
	EXPECT_GE(1000000U + SKID,
		  cascade_with_a_late_worker(self, PMUSAMP_SET_EXACT));
}

TEST_F(sets, a_plain_cascade_does)
{
	EXPECT_LT(2000000U, cascade_with_a_late_worker(self, 0));
}

static void exec_true(unsigned int unused)
{
	execlp("true", "true", NULL);
	_exit(EXIT_FAILURE);
}

TEST_F(sets, only_the_first_starts_at_exec)
{
	ASSERT_EQ(0, write_set(self->context, 0, 0, 100000 * MILLISECOND));
	ASSERT_EQ(0, write_set(self->context, 1, 0, 0));
	add(self->context, 0, 0, "instructions", 0, 0);
	add(self->context, 1, 1, "instructions", 0, 0);
	ASSERT_EQ(0, pmusamp_load_thread(self->context, self->subject.pid,
					 PMUSAMP_LOAD_START_ON_EXEC));
	subject_call(&self->subject, exec_true, 0);
	ASSERT_EQ(0, subject_finish(&self->subject));

	const struct pmusamp_count never = client_read(self->context, 1);

	EXPECT_LT(0U, client_count(self->context));
	EXPECT_EQ(0U, never.out_value);
	EXPECT_TRUE(isnan(pmusamp_estimate(&never)));
}

TEST_F(sets, are_deleted_with_their_counters)
{
	struct pmusamp_count count = { .index = 1 };
	struct pmusamp_set set = { .index = 5 };

	ASSERT_EQ(0, write_set(self->context, 5, 0, 0));
	add(self->context, 0, 0, "instructions", 0, 0);
	add(self->context, 1, 5, "instructions", 0, 0);
	EXPECT_REFUSAL(pmusamp_load_thread(self->context, 0,
					   PMUSAMP_LOAD_INHERIT),
		       COMBINATION, "2 sets");

	ASSERT_EQ(0, pmusamp_delete_set(self->context, 5));
	EXPECT_REFUSAL(pmusamp_read_counters(self->context, &count, 1),
		       NO_COUNTER, "counter 1");
	EXPECT_REFUSAL(pmusamp_read_sets(self->context, &set, 1), NO_SET,
		       "set 5");
	EXPECT_REFUSAL(pmusamp_delete_set(self->context, 5), NO_SET, "set 5");
	EXPECT_REFUSAL(pmusamp_delete_set(self->context, 0), BAD_VALUE,
		       "set 0");
	EXPECT_EQ(0,
		  pmusamp_load_thread(self->context, 0, PMUSAMP_LOAD_INHERIT));
	EXPECT_REFUSAL(write_set(self->context, 1, 0, 0), WRONG_STATE,
		       "stopped");
	EXPECT_REFUSAL(pmusamp_delete_set(self->context, 1), WRONG_STATE,
		       "stopped");
}

TEST_F(sets, are_checked_when_written)
{
	struct pmusamp_context *const context = self->context;
	struct pmusamp_counter counter = client_counter("instructions", 0);
	struct pmusamp_set two[] = { { .index = 1 },
				     { .index = 2, .timeout = 99999 } };

	EXPECT_REFUSAL(pmusamp_write_sets(context, two, 2), BAD_PERIOD,
		       "99999");
	EXPECT_REFUSAL(pmusamp_read_sets(context, two, 1), NO_SET, "set 1");
	EXPECT_REFUSAL(write_set(context, PMUSAMP_MAX_SETS, 0, 0), LIMIT, "32");
	EXPECT_REFUSAL(write_set(context, 1, 0x80, 0), UNKNOWN_BITS, "0x80");
	EXPECT_REFUSAL(write_set(context, 1, PMUSAMP_SET_EXACT, MILLISECOND),
		       COMBINATION, "timeout");
	counter.set = 9;
	EXPECT_REFUSAL(pmusamp_write_counters(context, &counter, 1), NO_SET,
		       "set 9");
}

TEST_F(sets, are_checked_together_when_loaded)
{
	struct pmusamp_context *const context = self->context;

	add(context, 0, 0, "branches", 100000, 1);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), COMBINATION,
		       "no other set");

	ASSERT_EQ(0, write_set(context, 1, PMUSAMP_SET_EXACT, 0));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), COMBINATION,
		       "set 1 is exact");

	ASSERT_EQ(0, write_set(context, 0, PMUSAMP_SET_EXACT, 0));
	ASSERT_EQ(0, write_set(context, 1, 0, MILLISECOND));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), COMBINATION,
		       "set 1 follows");

	ASSERT_EQ(0, write_set(context, 1, 0, 0));
	for (uint32_t i = 1; i < 12; i++)
		add(context, i, 1, "branches", 0, 0);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_ROOM,
		       "12 hardware counters");
}

TEST_HARNESS_MAIN
