// SPDX-License-Identifier: MIT
/* The life of a context: targets, states and counts. */
#include <pthread.h>

#include <kselftest_harness.h>

#include "client.h"
#include "subject.h"

#define FAULTS 20U
#define TURNS 200000UL

static struct pmusamp_context *open_faults(void)
{
	return client_open("default", 0, client_counter("page-faults", 1));
}

static enum pmusamp_state state_of(struct pmusamp_context *context)
{
	return client_status(context).out_state;
}

TEST(only_a_running_context_samples)
{
	struct pmusamp_context *const context = open_faults();

	EXPECT_EQ(PMUSAMP_STATE_UNLOADED, state_of(context));
	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));

	for (int round = 0; round < 3; round++) {
		const uint64_t before = client_count(context);

		EXPECT_EQ(PMUSAMP_STATE_STOPPED, state_of(context));
		subject_fault(FAULTS);
		EXPECT_EQ(before, client_count(context));
		EXPECT_EQ(0U, subject_drain(context, 0));

		ASSERT_EQ(0, pmusamp_start(context));
		EXPECT_EQ(PMUSAMP_STATE_RUNNING, state_of(context));
		subject_fault(FAULTS);
		ASSERT_EQ(0, pmusamp_stop(context));
		EXPECT_LE(before + FAULTS, client_count(context));
		EXPECT_EQ(FAULTS, subject_drain(context, gettid()));
	}
	EXPECT_EQ(client_count(context),
		  client_status(context).out_tally.delivered);
}

TEST(unload_and_load_again)
{
	const struct pmusamp_counter counter = client_counter("page-faults", 1);
	struct pmusamp_context *const context = open_faults();

	for (unsigned int round = 1; round <= 3; round++) {
		client_start_self(context);
		subject_fault(FAULTS);
		ASSERT_EQ(0, pmusamp_unload(context));
		subject_fault(FAULTS);

		EXPECT_EQ(PMUSAMP_STATE_UNLOADED, state_of(context));
		EXPECT_EQ(0U, client_status(context).out_nr_targets);
		EXPECT_EQ(FAULTS, subject_drain(context, 0));
		EXPECT_LE(round * FAULTS, client_count(context));
	}

	ASSERT_EQ(0, pmusamp_write_counters(context, &counter, 1));
	EXPECT_EQ(0U, client_count(context));
	EXPECT_EQ(0U, client_status(context).out_tally.taken);
}

TEST(status_tells_contexts_apart)
{
	const struct pmusamp_options seeded = { .seed = 0x123456789abc };
	struct pmusamp_context *first, *second, *third;

	ASSERT_EQ(0, pmusamp_create(&first, &seeded));
	ASSERT_EQ(0, pmusamp_create(&second, NULL));
	ASSERT_EQ(0, pmusamp_create(&third, NULL));
	EXPECT_EQ(seeded.seed, client_status(first).out_seed);
	EXPECT_NE(client_status(second).out_seed,
		  client_status(third).out_seed);
	EXPECT_NE(client_status(first).out_id, client_status(second).out_id);
	EXPECT_EQ(0U, pmusamp_nr_rings(first));
}

struct sibling {
	pthread_barrier_t barrier;
	pid_t tid;
};

static void *fault_when_loaded(void *data)
{
	struct sibling *const sibling = data;

	sibling->tid = gettid();
	pthread_barrier_wait(&sibling->barrier);
	pthread_barrier_wait(&sibling->barrier);
	subject_fault(FAULTS);
	return NULL;
}

TEST(another_thread)
{
	struct pmusamp_context *const context = open_faults();
	const struct pmusamp_record *record;
	struct sibling sibling;
	pthread_t thread;

	client_pin(1);
	pthread_barrier_init(&sibling.barrier, NULL, 2);
	ASSERT_EQ(0,
		  pthread_create(&thread, NULL, fault_when_loaded, &sibling));
	pthread_barrier_wait(&sibling.barrier);
	ASSERT_EQ(0, pmusamp_load_thread(context, sibling.tid, 0));
	ASSERT_EQ(0, pmusamp_start(context));
	pthread_barrier_wait(&sibling.barrier);
	subject_fault(FAULTS);
	pthread_join(thread, NULL);

	ASSERT_LT(0U, pmusamp_ring_peek(context, 1, &record));
	const struct pmusamp_sample_record *const sample = (const void *)record;

	EXPECT_EQ(getpid(), (pid_t)sample->pid);
	EXPECT_EQ(sibling.tid, (pid_t)sample->tid);
	EXPECT_EQ(1, sample->cpu);
	EXPECT_EQ(FAULTS, subject_drain(context, 0));
}

TEST(a_cpu)
{
	struct pmusamp_context *const context = open_faults();

	ASSERT_EQ(0, pmusamp_load_cpu(context, 1));
	ASSERT_EQ(0, pmusamp_start(context));
	for (int cpu = 0; cpu <= 1; cpu++) {
		struct subject subject;

		client_pin(cpu);
		subject = subject_start(0);
		subject_call(&subject, subject_fault, FAULTS);
		EXPECT_EQ(cpu * FAULTS, subject_drain(context, subject.pid));
		subject_finish(&subject);
	}
	EXPECT_EQ(0U, client_status(context).out_nr_ended);
}

TEST(several_targets_and_a_late_one)
{
	const struct subject early = subject_start(0), late = subject_start(0);
	struct pmusamp_context *const context = open_faults();

	ASSERT_EQ(0, pmusamp_load_thread(context, early.pid, 0));
	client_start_self(context);
	subject_call(&early, subject_fault, FAULTS);
	subject_call(&late, subject_fault, FAULTS);
	subject_fault(FAULTS);
	EXPECT_EQ(2 * FAULTS, subject_drain(context, 0));

	ASSERT_EQ(0, pmusamp_load_thread(context, late.pid, 0));
	subject_call(&late, subject_fault, FAULTS);
	EXPECT_EQ(FAULTS, subject_drain(context, late.pid));
	EXPECT_EQ(3U, client_status(context).out_nr_targets);
	subject_finish(&early);
	subject_finish(&late);
}

static void exec_true(unsigned int unused)
{
	execlp("true", "true", NULL);
	_exit(EXIT_FAILURE);
}

TEST(start_at_exec)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const context = open_faults();

	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid,
					 PMUSAMP_LOAD_START_ON_EXEC));
	EXPECT_EQ(PMUSAMP_STATE_RUNNING, state_of(context));
	subject_call(&subject, subject_fault, FAULTS);
	EXPECT_EQ(0U, client_count(context));

	subject_call(&subject, exec_true, 0);
	ASSERT_EQ(0, subject_finish(&subject));
	EXPECT_LT(0U, client_count(context));
	EXPECT_EQ(client_count(context),
		  client_status(context).out_tally.delivered);
}

static void *fault_in_thread(void *nr)
{
	subject_fault((uintptr_t)nr);
	return NULL;
}

/* Faults in a thread, in a child and in the child's thread. */
static void fault_in_family(unsigned int nr)
{
	const pid_t child = fork();
	pthread_t thread;

	client_need(child >= 0);
	client_need(!pthread_create(&thread, NULL, fault_in_thread,
				    (void *)(uintptr_t)nr));
	pthread_join(thread, NULL);
	if (!child) {
		subject_fault(nr);
		_exit(0);
	}
	client_need(waitpid(child, NULL, 0) == child);
}

TEST(threads_and_children_are_followed_on_request)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const alone = open_faults();
	struct pmusamp_context *const family = open_faults();

	ASSERT_EQ(0, pmusamp_load_thread(alone, subject.pid, 0));
	ASSERT_EQ(0, pmusamp_load_thread(family, subject.pid,
					 PMUSAMP_LOAD_INHERIT));
	ASSERT_EQ(0, pmusamp_start(alone));
	ASSERT_EQ(0, pmusamp_start(family));
	subject_call(&subject, fault_in_family, FAULTS);
	subject_finish(&subject);

	EXPECT_EQ(0U, subject_drain(alone, 0));
	EXPECT_EQ(3 * FAULTS, subject_drain(family, 0));
	EXPECT_EQ(client_count(family),
		  client_status(family).out_tally.delivered);
}

TEST(a_child_born_while_stopped_is_sampled_after_the_start)
{
	struct pmusamp_context *const context = open_faults();
	struct subject child;

	ASSERT_EQ(0, pmusamp_load_thread(context, 0, PMUSAMP_LOAD_INHERIT));
	ASSERT_EQ(0, pmusamp_start(context));
	ASSERT_EQ(0, pmusamp_stop(context));
	child = subject_start(0);
	subject_call(&child, subject_fault, FAULTS);
	EXPECT_EQ(0U, subject_drain(context, 0));
	EXPECT_LE(FAULTS, client_status(context).out_tally.lost_stopped);

	ASSERT_EQ(0, pmusamp_start(context));
	subject_call(&child, subject_fault, FAULTS);
	EXPECT_EQ(FAULTS, subject_drain(context, child.pid));
	subject_finish(&child);
}

TEST(mask_and_restart)
{
	struct pmusamp_counter counter = client_counter("page-faults", 1);
	const struct subject subject = subject_start(0);
	struct pmusamp_context *context;
	struct pmusamp_message message;

	counter.flags |= PMUSAMP_COUNTER_MASK;
	context = client_open("default", 0, counter);
	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid, 0));
	ASSERT_EQ(0, pmusamp_start(context));

	for (unsigned int round = 1; round <= 3; round++) {
		struct pmusamp_tally tally;

		subject_call(&subject, subject_fault, FAULTS);
		ASSERT_EQ(1, pmusamp_read_message(context, &message, -1));
		EXPECT_EQ(PMUSAMP_MESSAGE_OVERFLOW, (int)message.type);
		EXPECT_EQ(PMUSAMP_MESSAGE_MASKED, message.flags);
		EXPECT_EQ(PMUSAMP_STATE_MASKED, state_of(context));

		tally = client_status(context).out_tally;
		EXPECT_EQ(round, tally.delivered);
		EXPECT_EQ(client_count(context) - round, tally.lost_masked);
		ASSERT_EQ(0, pmusamp_restart(context));
		EXPECT_EQ(PMUSAMP_STATE_RUNNING, state_of(context));
	}
	subject_finish(&subject);
}

TEST(a_flush_brings_a_partial_batch)
{
	const uint64_t period = TURNS * SUBJECT_TURN_INSTRUCTIONS / 10;
	struct pmusamp_context *context;

	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	context =
		client_open("pebs", 0, client_counter("instructions", period));
	client_start_self(context);
	subject_spin(TURNS + TURNS / 20);
	ASSERT_EQ(0, pmusamp_flush(context));
	EXPECT_EQ(10U, client_status(context).out_tally.delivered);
	EXPECT_EQ(PMUSAMP_STATE_RUNNING, state_of(context));
}

static __attribute__((noipa)) uint64_t count_spin(
	struct pmusamp_context *context, unsigned long turns)
{
	const uint64_t before = client_count(context);

	client_need(!pmusamp_start(context));
	subject_spin(turns);
	client_need(!pmusamp_stop(context));
	return client_count(context) - before;
}

/* What surrounds the loop is the same each time, and cancels out. */
static uint64_t count_turns(const char *format, uint64_t period,
			    unsigned int flags)
{
	struct pmusamp_context *const context =
		client_open(format, 0, client_counter("instructions", period));
	uint64_t once, twice;

	client_need(!pmusamp_load_thread(context, 0, flags));
	count_spin(context, 1); /* binds the C library's functions */
	once = count_spin(context, TURNS);
	twice = count_spin(context, 2 * TURNS);
	pmusamp_close(context);
	return twice - once;
}

TEST(counts_are_exact)
{
	const uint64_t expected = TURNS * SUBJECT_TURN_INSTRUCTIONS;

	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	EXPECT_EQ(expected, count_turns(NULL, 0, 0));
	EXPECT_EQ(expected, count_turns(NULL, 0, PMUSAMP_LOAD_INHERIT));
	EXPECT_EQ(expected, count_turns("default", 50021, 0));
}

static void spin(unsigned int turns)
{
	subject_spin(turns);
}

static struct pmusamp_count count_a_life(unsigned int turns)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("instructions", 0));
	struct pmusamp_count count = {};

	client_need(!pmusamp_load_thread(context, subject.pid, 0));
	client_need(!pmusamp_start(context));
	subject_call(&subject, spin, turns);
	subject_finish(&subject);
	client_need(!pmusamp_read_counters(context, &count, 1));
	pmusamp_close(context);
	return count;
}

TEST(counts_outlive_the_target)
{
	const uint64_t loop = TURNS * SUBJECT_TURN_INSTRUCTIONS;
	struct pmusamp_count count;

	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	count = count_a_life(TURNS);
	EXPECT_LE(loop, count.out_value);
	EXPECT_GT(loop + loop / 20, count.out_value);
	EXPECT_LT(0U, count.out_time_running);
	EXPECT_EQ(count.out_time_enabled, count.out_time_running);
}

TEST(a_ring_wraps_without_tearing_a_record)
{
	const struct pmusamp_fields_arg arg = { PMUSAMP_FIELD_COOKIE };
	const struct pmusamp_options options = {
		.format = "default",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.ring_bytes = getpagesize(),
	};
	struct pmusamp_counter counter = client_counter("page-faults", 1);
	struct pmusamp_context *context;
	unsigned int faults = 0, wrapped = 0;
	struct subject subject;
	size_t position = 0;

	client_pin(0);
	subject = subject_start(0);
	counter.cookie = 0xfeedfacecafef00d;
	ASSERT_EQ(0, pmusamp_create(&context, &options));
	ASSERT_EQ(0, pmusamp_write_counters(context, &counter, 1));
	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid, 0));
	ASSERT_EQ(0, pmusamp_start(context));

	for (int round = 0; round < 20; round++) {
		const struct pmusamp_record *record;

		subject_call(&subject, subject_fault, FAULTS);
		while (pmusamp_ring_peek(context, 0, &record)) {
			const struct pmusamp_sample_record *const sample =
				(const void *)record;

			ASSERT_EQ(sizeof(*sample) + 8, record->size);
			ASSERT_EQ(counter.cookie,
				  *pmusamp_sample_field(sample,
							PMUSAMP_FIELD_COOKIE));
			faults += subject_faulted_at(sample->ip);
			wrapped += position + record->size > options.ring_bytes;
			position =
				(position + record->size) % options.ring_bytes;
			pmusamp_ring_consume(context, 0, record->size);
		}
	}
	EXPECT_EQ(20 * FAULTS, faults);
	EXPECT_LT(0U, wrapped);
	subject_finish(&subject);
}

static int stop_at_a_fault(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;

	return subject_faulted_at(sample->ip) ? -ECANCELED : 0;
}

TEST(a_record_that_the_visitor_refuses_stays_unread)
{
	struct pmusamp_context *const context = open_faults();

	client_start_self(context);
	subject_fault(FAULTS);
	ASSERT_EQ(0, pmusamp_stop(context));
	EXPECT_EQ(-ECANCELED, pmusamp_drain(context, stop_at_a_fault, NULL));
	EXPECT_EQ(FAULTS, subject_drain(context, 0));
	EXPECT_EQ(0, pmusamp_drain(context, stop_at_a_fault, NULL));
}

TEST_HARNESS_MAIN
