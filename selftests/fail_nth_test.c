// SPDX-License-Identifier: MIT
/*
 * Each allocation and user copy of each call fails in turn, for each kind of
 * context. The guest's init looks for leaked memory afterwards.
 */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "client.h"
#include "fail_nth.h"
#include "refusal.h"
#include "story.h"

/* The module keeps its hooks for two seconds after their last user. */
#define HOOKS_LINGER_US 2300000

#define NR_SAVED_SETS 2

/* What a refused call must leave as it was. */
struct snapshot {
	long contexts;
	long buffer_bytes;
	long references;
	long free_fd;
	long state;
	long nr_targets;
	long counter_refusals[STORY_COUNTERS];
	long methods[STORY_COUNTERS];
	long set_refusals[NR_SAVED_SETS];
};

static long read_number(const char *path)
{
	FILE *const file = fopen(path, "re");
	long number;

	client_need(file && fscanf(file, "%ld", &number) == 1 && !fclose(file));
	return number;
}

static long try_entry(int fd, unsigned int request, void *entry, size_t size)
{
	struct pmusamp_vector vector = { .entries = (uintptr_t)entry,
					 .nr_entries = 1,
					 .entry_size = size };

	return raw_call(fd, request, &vector, sizeof(vector));
}

/* @fd is a context, or -1. */
static struct snapshot take_snapshot(int fd)
{
	struct pmusamp_status status = {};
	struct snapshot snapshot = {
		.contexts = read_number("/sys/kernel/pmusamp/contexts"),
		.buffer_bytes = read_number("/sys/kernel/pmusamp/buffer_bytes"),
		.references = read_number("/sys/module/pmusamp/refcnt"),
		.free_fd = dup(STDIN_FILENO),
	};

	close(snapshot.free_fd);
	if (fd < 0)
		return snapshot;
	client_need(!raw_call(fd, PMUSAMP_STATUS, &status, sizeof(status)));
	snapshot.state = status.out_state;
	snapshot.nr_targets = status.out_nr_targets;
	for (int i = 0; i < STORY_COUNTERS; i++) {
		struct pmusamp_inspect inspect = { .index = i };
		struct pmusamp_count count = { .index = i };

		snapshot.counter_refusals[i] = try_entry(
			fd, PMUSAMP_READ_COUNTERS, &count, sizeof(count));
		snapshot.methods[i] =
			raw_call(fd, PMUSAMP_INSPECT_COUNTER, &inspect, sizeof(inspect)) ?:
				(long)inspect.out_method;
	}
	for (int i = 0; i < NR_SAVED_SETS; i++) {
		struct pmusamp_set set = { .index = i };

		snapshot.set_refusals[i] =
			try_entry(fd, PMUSAMP_READ_SETS, &set, sizeof(set));
	}
	return snapshot;
}

static bool is_unchanged(const struct snapshot *before, int fd)
{
	const struct snapshot now = take_snapshot(fd);

	return !memcmp(before, &now, sizeof(now));
}

static bool is_hooked(void)
{
	FILE *const file = fopen("/sys/kernel/tracing/enabled_functions", "re");
	bool found = false;
	char line[256];

	client_need(file);
	while (fgets(line, sizeof(line), file))
		found |= !!strstr(line, "perf_event_output");
	fclose(file);
	return found;
}

static bool hooks_go(void)
{
	for (int tries = 0; tries < 600 && is_hooked(); tries++)
		usleep(200000);
	return !is_hooked();
}

/* Locked memory that is not refunded then has a later CREATE refused. */
static void limit_locked_memory(rlim_t bytes)
{
	const struct rlimit limit = { bytes, bytes };

	client_need(!setrlimit(RLIMIT_MEMLOCK, &limit));
}

/* So that quotas and locked memory are charged. Only a probe needs CAP_SYS_ADMIN. */
static void give_up_exemptions(const struct recipe *recipe)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];

	client_need(!syscall(SYS_capget, &header, capabilities));
	capabilities[0].effective &=
		~(CAP_TO_MASK(CAP_IPC_LOCK) | CAP_TO_MASK(CAP_SYS_RESOURCE));
	if (recipe->event)
		capabilities[0].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	client_need(!syscall(SYS_capset, &header, capabilities));
}

struct outcomes {
	unsigned int no_memory;
	unsigned int bad_address;
	unsigned int unheard; /* the copy that says where the reason goes */
	unsigned int survived;
};

static bool is_clean_refusal(const struct story *story, enum step step,
			     struct outcomes *outcomes)
{
	const struct pmusamp_reason *const reason = &story->reason;

	if (step_is_ioctl(step) && !reason->code)
		return story->error == EFAULT && ++outcomes->unheard <= 2;
	outcomes->no_memory += story->error == ENOMEM;
	outcomes->bad_address += story->error == EFAULT;
	if (!step_is_ioctl(step))
		return story->error == ENOMEM || story->error == EFAULT;
	return refusal_is_sound(reason, story->error) &&
	       (reason->code == PMUSAMP_REASON_NO_MEMORY ||
		reason->code == PMUSAMP_REASON_BAD_ADDRESS);
}

/* Ends with the step done. With @cold, each attempt finds no hook in place. */
static void fail_each(struct __test_metadata *_metadata, struct story *story,
		      enum step step, bool cold)
{
	struct outcomes outcomes = {};
	unsigned int repeated = 0;

	for (unsigned int nth = 1;; nth++) {
		const struct snapshot before = take_snapshot(story->fd);

		if (cold)
			usleep(HOOKS_LINGER_US);
		if (!story_try(story, step, nth))
			break;
		if (!story->error) {
			outcomes.survived++;
			story_undo(story, step);
			/* An incidental allocation, of a new slab, may have taken its turn. */
			if (repeated != nth)
				repeated = nth--;
			continue;
		}
		EXPECT_TRUE(is_clean_refusal(story, step, &outcomes))
		TH_LOG("failure %u of %s: errno %d, reason %u: %s", nth,
		       step_name(step), story->error, story->reason.code,
		       story->reason.text);
		ASSERT_TRUE(is_unchanged(&before, story->fd))
		TH_LOG("failure %u of %s has changed something", nth,
		       step_name(step));
	}
	ASSERT_EQ(0, story->error)
	TH_LOG("%s: %s", step_name(step), story->reason.text);

	printf("# %s: %u without memory, %u bad copies, %u survived\n",
	       step_name(step), outcomes.no_memory,
	       outcomes.bad_address + outcomes.unheard, outcomes.survived);
	EXPECT_TRUE(outcomes.no_memory || step == STEP_READ_MESSAGE);
	EXPECT_TRUE(outcomes.bad_address || step == STEP_MAP);
}

static bool can_inject;

static __attribute__((constructor)) void prepare_injection(void)
{
	can_inject = fail_nth_prepare();
}

#define NO_INJECTION "this kernel has no fault injection"

FIXTURE(context)
{
	int paranoid;
};

FIXTURE_VARIANT(context)
{
	struct recipe recipe;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(context, messages) { {
	"", "instructions", PMUSAMP_METHOD_INTERRUPT
} };
FIXTURE_VARIANT_ADD(context, clock) { {
	"default", "cpu-clock", PMUSAMP_METHOD_CLOCK
} };
FIXTURE_VARIANT_ADD(context, recorded_counter) { {
	"default", "instructions", PMUSAMP_METHOD_INTERRUPT,
	.fields = PMUSAMP_FIELD_COUNTERS
} };
FIXTURE_VARIANT_ADD(context, sets) { {
	"default", "instructions", PMUSAMP_METHOD_INTERRUPT,
	.has_sets = true
} };
FIXTURE_VARIANT_ADD(context, stacks) { {
	"pebs", "instructions", PMUSAMP_METHOD_PRECISE,
	.fields = PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK
} };
FIXTURE_VARIANT_ADD(context, lossless) { {
	"default", "instructions", PMUSAMP_METHOD_INTERRUPT,
	.create_flags = PMUSAMP_CREATE_LOSSLESS
} };
FIXTURE_VARIANT_ADD(context, probe) { {
	"default", NULL, PMUSAMP_METHOD_SOFTWARE
} };
FIXTURE_VARIANT_ADD(context, histogram) { {
	"histogram", "instructions", PMUSAMP_METHOD_INTERRUPT
} };
FIXTURE_VARIANT_ADD(context, batches_inherited) { {
	"pebs", "instructions", PMUSAMP_METHOD_BATCH,
	.create_flags = PMUSAMP_CREATE_MUST_BATCH,
	.load_flags = PMUSAMP_LOAD_INHERIT
} };
FIXTURE_VARIANT_ADD(context, batches_on_cpus) { {
	"pebs", "instructions", PMUSAMP_METHOD_BATCH,
	.create_flags = PMUSAMP_CREATE_MUST_BATCH, .on_cpus = true
} };
/* clang-format on */

FIXTURE_SETUP(context)
{
	if (!can_inject)
		SKIP(return, NO_INJECTION);
	self->paranoid = client_set_paranoid(-1);
	give_up_exemptions(&variant->recipe);
}

FIXTURE_TEARDOWN(context)
{
	client_set_paranoid(self->paranoid);
}

TEST_F(context, every_failure_is_a_clean_refusal)
{
	const struct snapshot at_first = take_snapshot(-1);
	struct story story, twin;

	/* The twin keeps the hooks in place, so that the nth failure stays the same one. */
	story_begin(&story, &variant->recipe);
	story_begin(&twin, &variant->recipe);
	story_go_to(&twin, STEP_START);
	limit_locked_memory(
		2 * (take_snapshot(-1).buffer_bytes - at_first.buffer_bytes));

	for (enum step step = 0; step < NR_STEPS; step++) {
		if (!story_has_step(&story, step))
			continue;
		fail_each(_metadata, &story, step, false);
		if (step == STEP_START)
			story_take_samples(&story);
	}
	story_end(&twin);
	story_end(&story);
	EXPECT_TRUE(is_unchanged(&at_first, -1));
	EXPECT_TRUE(hooks_go());
}

/* This load attaches the ftrace hook and every tracepoint's probe. */
TEST(first_load_on_the_machine)
{
	struct story story;

	if (!can_inject)
		SKIP(return, NO_INJECTION);
	story_begin(&story, &_context_batches_inherited_variant.recipe);
	story_go_to(&story, STEP_LOAD);
	fail_each(_metadata, &story, STEP_LOAD, true);
	story_undo(&story, STEP_LOAD);
	story_end(&story);
	EXPECT_TRUE(hooks_go());
}

/* Opens the machine's first hardware event so that perf does without PEBS buffers, or fails. */
static int deprive_perf_of_pebs(void)
{
	const struct perf_event_attr plain =
		client_attr(client_counter("instructions", 100000));
	struct perf_event_attr precise = plain;

	precise.precise_ip = 1;
	for (unsigned int nth = 1;; nth++) {
		int first, second;

		fail_nth_arm(nth);
		first = client_perf_open(plain, 0, -1);
		if (!fail_nth_disarm()) {
			close(first);
			return -1;
		}
		if (first < 0)
			continue;
		second = client_perf_open(precise, 0, -1);
		if (second < 0)
			return first;
		close(second);
		close(first);
	}
}

TEST(pebs_buffers_that_perf_failed_to_allocate)
{
	struct pmusamp_context *context;
	int first;

	if (!can_inject)
		SKIP(return, NO_INJECTION);
	context =
		client_open("pebs", 0, client_counter("instructions", 100000));
	first = deprive_perf_of_pebs();
	if (first < 0)
		SKIP(return,
			   "another hardware event is open, as the watchdog's is");
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_MEMORY,
		       "close all hardware events");

	/* A second failure must not put the blame on the event. */
	for (unsigned int nth = 1;; nth++) {
		int err;

		fail_nth_arm(nth);
		err = pmusamp_load_thread(context, 0, 0);
		if (!fail_nth_disarm())
			break;
		if (err != -EFAULT)
			EXPECT_REFUSAL(err, NO_MEMORY, "memory");
	}
	close(first);
	EXPECT_EQ(0, pmusamp_load_thread(context, 0, 0));
}

TEST(failure_admits_no_counters_that_do_not_fit)
{
	struct pmusamp_counter leader = client_counter("branches", 100000);
	struct pmusamp_context *context;
	unsigned int nr = 1, nth = 1;
	int err;

	if (!can_inject)
		SKIP(return, NO_INJECTION);
	leader.record_mask = 1;
	leader.precise = 1;
	context = client_open("default", PMUSAMP_FIELD_COUNTERS, leader);
	while (!(err = pmusamp_load_thread(context, 0, 0))) {
		ASSERT_EQ(0, pmusamp_unload(context));
		client_add(context, nr++, client_counter("branches", 0));
	}
	EXPECT_REFUSAL(err, NO_ROOM, "");

	do {
		fail_nth_arm(nth++);
		err = pmusamp_load_thread(context, 0, 0);
	} while (fail_nth_disarm() && err);
	EXPECT_REFUSAL(err, NO_ROOM, "");
	EXPECT_LT(nr, nth);
}

TEST_HARNESS_MAIN
