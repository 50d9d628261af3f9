// SPDX-License-Identifier: MIT
/* PMUSAMP_SW_PROBE, against the number of calls that the test itself makes. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"

#define CALLS 100U
#define NR_THREADS 4U
#define SELF "/proc/self/exe"

static uintptr_t return_addresses[2];
static void *volatile frame;
static unsigned char first_byte;

static __attribute__((noipa)) void probed(void)
{
	return_addresses[0] = (uintptr_t)__builtin_return_address(0);
}

static __attribute__((noipa)) void *make_calls(void *unused)
{
	/* Asking for the frame's address makes the compiler keep a frame pointer. */
	frame = __builtin_frame_address(0);
	return_addresses[1] = (uintptr_t)__builtin_return_address(0);
	for (unsigned int i = 0; i < CALLS; i++)
		probed();
	frame = NULL;
	return NULL;
}

static unsigned char read_first_byte(void)
{
	return *(const volatile unsigned char *)probed;
}

static __attribute__((constructor)) void start_up(void)
{
	first_byte = read_first_byte();
	if (!getenv("ONLY_CALL"))
		return;
	make_calls(NULL);
	_exit(0);
}

static bool has_breakpoint(void)
{
	return read_first_byte() != first_byte;
}

static struct pmusamp_counter probe(uint64_t period)
{
	return client_probe(probed, period);
}

static void reap(pid_t child)
{
	int status;

	client_need(waitpid(child, &status, 0) == child && !status);
}

static void call_in_thread(void)
{
	pthread_t thread;

	client_need(!pthread_create(&thread, NULL, make_calls, NULL));
	client_need(!pthread_join(thread, NULL));
}

static int call_in_clone(void *unused)
{
	make_calls(NULL);
	return 0;
}

/* Returns whether the child still had the breakpoint after its calls. */
static bool call_in_child(void)
{
	const pid_t child = fork();
	int status;

	if (!child) {
		make_calls(NULL);
		_exit(has_breakpoint());
	}
	client_need(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void call_after_exec(void)
{
	const pid_t child = fork();

	if (!child) {
		/* perf's own uprobe event could be inherited by no such process. */
		client_become(CLIENT_USER);
		setenv("ONLY_CALL", "1", 1);
		if (!fork())
			execl(SELF, SELF, NULL);
		_exit(wait(NULL) < 0);
	}
	reap(child);
}

TEST(counts_while_started_and_leaves_nothing)
{
	const struct pmusamp_counter counter = probe(0);
	struct pmusamp_context *context = client_open(NULL, 0, counter);

	/* Another file takes the descriptor's number. */
	close(counter.config1);
	ASSERT_EQ((int)counter.config1, open("/bin/sh", O_RDONLY));
	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	make_calls(NULL);
	ASSERT_EQ(0, pmusamp_start(context));
	make_calls(NULL);
	ASSERT_EQ(0, pmusamp_stop(context));
	make_calls(NULL);
	EXPECT_EQ(CALLS, client_count(context));
	EXPECT_TRUE(has_breakpoint());
	ASSERT_EQ(0, pmusamp_unload(context));
	EXPECT_FALSE(has_breakpoint());
}

TEST(follows_threads_forks_and_execs)
{
	struct pmusamp_context *context = client_open(NULL, 0, probe(0));

	client_start_thread(context, 0, PMUSAMP_LOAD_INHERIT);
	call_in_thread();
	EXPECT_EQ(CALLS, client_count(context));
	EXPECT_TRUE(call_in_child());
	EXPECT_EQ(2 * CALLS, client_count(context));
	call_after_exec();
	EXPECT_EQ(3 * CALLS, client_count(context));
}

TEST(one_thread_keeps_its_breakpoint_to_itself)
{
	struct pmusamp_context *context = client_open(NULL, 0, probe(0));
	static char stack[1 << 16] __attribute__((aligned(16)));

	client_start_self(context);
	call_in_thread();
	EXPECT_FALSE(call_in_child());
	/* A process in the same memory must not take the breakpoint away. */
	reap(clone(call_in_clone, stack + sizeof(stack),
		   CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
	EXPECT_EQ(0, client_count(context));
	make_calls(NULL);
	EXPECT_EQ(CALLS, client_count(context));
}

TEST(plants_in_each_target_and_no_other)
{
	struct pmusamp_context *context = client_open(NULL, 0, probe(0));
	pid_t children[2];
	int gate[2];
	char byte;

	ASSERT_EQ(0, pipe(gate));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = fork();
		if (!children[i]) {
			close(gate[1]);
			_exit(read(gate[0], &byte, 1) || make_calls(NULL));
		}
		ASSERT_EQ(0, pmusamp_load_thread(context, children[i], 0));
	}
	ASSERT_EQ(0, pmusamp_start(context));
	EXPECT_FALSE(has_breakpoint());
	close(gate[1]);
	reap(children[0]);
	reap(children[1]);
	EXPECT_EQ(2 * CALLS, client_count(context));
}

TEST(counts_on_a_cpu)
{
	struct pmusamp_context *context = client_open(NULL, 0, probe(0));

	ASSERT_EQ(0, pmusamp_load_cpu(context, 1));
	ASSERT_EQ(0, pmusamp_start(context));
	client_pin(0);
	make_calls(NULL);
	client_pin(1);
	make_calls(NULL);
	call_after_exec();
	EXPECT_EQ(2 * CALLS, client_count(context));
}

TEST(two_contexts_share_a_function)
{
	struct pmusamp_context *first = client_open(NULL, 0, probe(0));
	struct pmusamp_context *second = client_open(NULL, 0, probe(0));

	client_start_self(first);
	client_start_self(second);
	make_calls(NULL);
	EXPECT_EQ(CALLS, client_count(first));
	pmusamp_close(first);
	make_calls(NULL);
	EXPECT_EQ(2 * CALLS, client_count(second));
}

TEST(samples_have_the_callers_stack)
{
	struct pmusamp_context *context =
		client_open("default", PMUSAMP_FIELD_STACK, probe(1));
	struct pile pile;

	client_start_self(context);
	make_calls(NULL);
	pile = pile_of(context);
	ASSERT_EQ(CALLS, pile.nr);
	for (size_t i = 0; i < pile.nr; i++) {
		const struct pmusamp_stack *stack =
			pmusamp_record_stack(pile.records[i]);

		ASSERT_EQ((uintptr_t)probed, pile.samples[i]->ip);
		ASSERT_EQ(PMUSAMP_SAMPLE_EXACT, pile.samples[i]->flags);
		ASSERT_GE(stack->nr_user, 3);
		ASSERT_EQ((uintptr_t)probed, stack->frames[0]);
		ASSERT_EQ(return_addresses[0], stack->frames[1]);
		ASSERT_EQ(return_addresses[1], stack->frames[2]);
	}
}

TEST(each_thread_has_its_own_period)
{
	struct pmusamp_counter counter = probe(30);
	struct pmusamp_context *context;
	struct pile pile;

	/* One ring keeps the samples in order. */
	client_pin(0);
	counter.first_period = 10;
	context = client_open("default", 0, counter);
	client_start_thread(context, 0, PMUSAMP_LOAD_INHERIT);
	for (unsigned int i = 0; i < NR_THREADS; i++)
		call_in_thread();
	pile = pile_of(context);
	/* At calls 10, 40, 70 and 100. */
	ASSERT_EQ(4 * NR_THREADS, pile.nr);
	for (size_t i = 0; i < pile.nr; i++)
		EXPECT_EQ(i % 4 ? 30 : 10, pile.samples[i]->period);
}

static int try_load(struct pmusamp_counter counter)
{
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, NULL));
	return pmusamp_write_counters(context, &counter, 1) ?:
		       pmusamp_load_thread(context, 0, 0);
}

TEST(refusals)
{
	const struct pmusamp_options lossless = {
		.format = "default",
		.flags = PMUSAMP_CREATE_LOSSLESS,
	};
	struct pmusamp_context *context;
	struct pmusamp_counter counter = probe(0);

	counter.config1 = 999;
	EXPECT_REFUSAL(try_load(counter), BAD_VALUE, "999, which is not open");
	counter.config1 = (1ULL << 32) + probe(0).config1;
	EXPECT_REFUSAL(try_load(counter), BAD_VALUE, "not open");
	counter.config1 = open("/", O_RDONLY);
	EXPECT_REFUSAL(try_load(counter), BAD_VALUE, "no regular file");

	counter = probe(0);
	counter.config2 = 1ULL << 63;
	EXPECT_REFUSAL(try_load(counter), BAD_VALUE, "0x8000000000000000");
	counter = probe(0);
	counter.flags = PMUSAMP_COUNTER_KERNEL;
	EXPECT_REFUSAL(try_load(counter), COMBINATION, "user mode");

	counter = probe(1);
	ASSERT_EQ(0, pmusamp_create(&context, &lossless));
	EXPECT_REFUSAL(pmusamp_write_counters(context, &counter, 1),
		       COMBINATION, "lossless");
}

TEST(every_load_needs_the_capability)
{
	const int paranoid = client_set_paranoid(2);
	const pid_t child = fork();
	int status;

	if (!child) {
		const struct pmusamp_counter counter = probe(0);
		struct pmusamp_context *context = client_open(NULL, 0, counter);

		client_need(!pmusamp_load_thread(context, getppid(), 0));
		client_become(CLIENT_USER);
		client_need(refusal_is(pmusamp_load_thread(context, 0, 0),
				       PMUSAMP_REASON_NO_PERMISSION,
				       "CAP_SYS_ADMIN"));
		client_need(refusal_is(try_load(counter),
				       PMUSAMP_REASON_NO_PERMISSION,
				       "CAP_SYS_ADMIN"));
		_exit(has_breakpoint());
	}
	waitpid(child, &status, 0);
	client_set_paranoid(paranoid);
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
