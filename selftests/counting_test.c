// SPDX-License-Identifier: MIT
/* Exact counts of a known loop, on every kind of target. */
#include <sys/mman.h>
#include <sys/resource.h>

#include <kselftest_harness.h>

#include "client.h"
#include "subject.h"

#define TURNS 1000000U

enum {
	INSTRUCTIONS,
	BRANCHES,
	LOADS,
	NR_EVENTS
};

enum kind {
	SELF,
	TASK,
	TREE,
	CPU
};

FIXTURE(target)
{
	struct pmusamp_context *context;
	struct subject subject;
};

FIXTURE_VARIANT(target)
{
	enum kind kind;
	uint64_t loops;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(target, self) { SELF, 1 };
FIXTURE_VARIANT_ADD(target, task) { TASK, 1 };
FIXTURE_VARIANT_ADD(target, tree) { TREE, 3 };
FIXTURE_VARIANT_ADD(target, cpu) { CPU, 1 };
/* clang-format on */

FIXTURE_SETUP(target)
{
	struct pmusamp_context *context;

	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	context = client_open(NULL, 0, client_counter("instructions", 0));
	client_add(context, BRANCHES, client_counter("branches", 0));
	client_add(context, LOADS, client_counter("L1-dcache-loads", 0));
	self->context = context;

	/* The CPU is watched from another. */
	client_pin(1);
	self->subject = subject_start_quiet();
	client_pin(0);
	if (variant->kind == CPU)
		client_need(!pmusamp_load_cpu(context, 1));
	else
		client_need(!pmusamp_load_thread(
			context, variant->kind == SELF ? 0 : self->subject.pid,
			variant->kind == TREE ? PMUSAMP_LOAD_INHERIT : 0));
}

FIXTURE_TEARDOWN(target)
{
	pmusamp_close(self->context);
}

static void fork_and_walk(unsigned int generations, unsigned int turns)
{
	unsigned int depth = 0;

	while (depth < generations && !fork())
		depth++;
	subject_walk(turns);
	client_need(depth == generations || wait(NULL) > 0);
	if (depth)
		_exit(0);
}

static void walk_in_three_generations(unsigned int turns)
{
	fork_and_walk(2, turns);
}

static __attribute__((noipa)) void count_walk(FIXTURE_DATA(target) * self,
					      enum kind kind,
					      unsigned int turns,
					      uint64_t *counts)
{
	for (unsigned int i = 0; i < NR_EVENTS; i++)
		counts[i] = -client_read(self->context, i).out_value;

	client_need(!pmusamp_start(self->context));
	if (kind == SELF) {
		subject_walk(turns);
	} else {
		subject_call(&self->subject,
			     kind == TREE ? walk_in_three_generations :
					    subject_walk,
			     turns);
		subject_settle(&self->subject);
	}
	client_need(!pmusamp_stop(self->context));

	for (unsigned int i = 0; i < NR_EVENTS; i++)
		counts[i] += client_read(self->context, i).out_value;
}

/* What surrounds the loop is the same each time, and cancels out. */
TEST_F(target, twice_the_turns_less_once_is_exact)
{
	const uint64_t turns = variant->loops * TURNS;
	uint64_t once[NR_EVENTS], twice[NR_EVENTS];

	count_walk(self, variant->kind, 1,
		   once); /* binds the C library's functions */
	count_walk(self, variant->kind, TURNS, once);
	count_walk(self, variant->kind, 2 * TURNS, twice);
	EXPECT_EQ(SUBJECT_WALK_INSTRUCTIONS * turns,
		  twice[INSTRUCTIONS] - once[INSTRUCTIONS]);
	EXPECT_EQ(turns, twice[BRANCHES] - once[BRANCHES]);
	EXPECT_EQ(turns, twice[LOADS] - once[LOADS]);
}

static volatile bool *spinning; /* shared with the subject */

/* A stop, by ptrace or by a signal, would count as a voluntary switch. */
static __attribute__((noipa)) long switches_while(bool spin)
{
	struct rusage before, after;

	client_need(!getrusage(RUSAGE_THREAD, &before));
	*spinning = spin;
	while (*spinning)
		;
	client_need(!getrusage(RUSAGE_THREAD, &after));
	return after.ru_nvcsw - before.ru_nvcsw;
}

static void spin_unstopped(unsigned int unused)
{
	/* So would a page fault that waits for the parent's on the same page. */
	switches_while(false);
	client_need(!switches_while(true));
}

TEST(a_running_target_is_never_stopped)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("task-clock", 0));
	struct subject subject;

	spinning = mmap(NULL, sizeof(*spinning), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_TRUE(spinning != MAP_FAILED);
	subject = subject_start(0);
	subject_order(&subject, spin_unstopped, 0);
	while (!*spinning)
		usleep(1000);

	for (int inherit = 0; inherit <= 1; inherit++) {
		const uint64_t before = client_count(context);

		client_start_thread(context, subject.pid,
				    inherit ? PMUSAMP_LOAD_INHERIT : 0);
		while (client_count(context) == before)
			usleep(1000);
		ASSERT_EQ(0, pmusamp_stop(context));
		ASSERT_EQ(0, pmusamp_unload(context));
	}
	*spinning = false;
	EXPECT_EQ(0, subject_finish(&subject));
}

TEST(values_and_times_are_wider_than_32_bits)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("cpu-clock", 0));
	struct pmusamp_count count;

	ASSERT_EQ(0, pmusamp_load_cpu(context, 0));
	ASSERT_EQ(0, pmusamp_start(context));
	usleep(4400000);
	count = client_read(context, 0);
	EXPECT_LT(UINT32_MAX, count.out_value);
	EXPECT_LT(UINT32_MAX, count.out_time_running);
}

TEST_HARNESS_MAIN
