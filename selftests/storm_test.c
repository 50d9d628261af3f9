// SPDX-License-Identifier: MIT
/*
 * The shortest periods leave a CPU time for its work. A target and a bystander share
 * one CPU with the test. Run it with --icount, so that an interrupt takes about as
 * long as on a real CPU, and the host's load cannot be seen.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include <kselftest_harness.h>

#include "client.h"
#include "machine.h"
#include "subject.h"
#include "sysctl.h"

#define MAX_PERCENT "/proc/sys/kernel/perf_cpu_time_max_percent"
#define LINUX_PERCENT 25
#define LINUX_RATE 100000

/* A shorter period ends within perf's handler, and that interrupt is lost. */
#define OUTLASTS_HANDLER 256

#define PATIENCE_NS 2000000000ULL
#define ROUNDS 20
#define MAX_CONTEXTS 64

enum traits {
	KERNEL = 1 << 0, /* samples both modes */
	STACKS = 1 << 1,
	WHOLE_CPU = 1 << 2,
	SWITCHES = 1 << 3, /* sets, at every overflow */
	LOW_RATE = 1 << 4, /* is allowed by the administrator */
	THROTTLED = 1 << 5, /* is expected */
};

static volatile unsigned long *rounds;

static void work_for_ever(unsigned int who)
{
	for (;; rounds[who]++) {
		subject_fault(1);
		subject_spin(100);
	}
}

FIXTURE(storm)
{
	long old_percent, old_rate;
};

FIXTURE_VARIANT(storm)
{
	const char *event; /* NULL: the CPU's PEBS */
	enum traits traits;
	unsigned int nr_contexts;
	unsigned int nr_counters; /* in each */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(storm, clock) { "cpu-clock", KERNEL | STACKS | WHOLE_CPU, 1, 1 };
FIXTURE_VARIANT_ADD(storm, clock_low_rate) { "task-clock", KERNEL | LOW_RATE | THROTTLED, 1, 1 };
FIXTURE_VARIANT_ADD(storm, clocks) { "cpu-clock", KERNEL | WHOLE_CPU, 8, 1 };
FIXTURE_VARIANT_ADD(storm, user_clocks) { "task-clock", 0, 4, 64 };
FIXTURE_VARIANT_ADD(storm, faults) { "page-faults", KERNEL | STACKS, 4, 64 };
FIXTURE_VARIANT_ADD(storm, switches) {
	"context-switches", KERNEL | STACKS | WHOLE_CPU | SWITCHES, 4, 1
};
FIXTURE_VARIANT_ADD(storm, counter) { "instructions", THROTTLED, 1, 1 };
FIXTURE_VARIANT_ADD(storm, counter_switches) { "instructions", SWITCHES, 1, 1 };
FIXTURE_VARIANT_ADD(storm, counters) {
	"instructions", KERNEL | STACKS | WHOLE_CPU | THROTTLED, 16, 1
};
FIXTURE_VARIANT_ADD(storm, counters_shortest) { "instructions", KERNEL | WHOLE_CPU, 16, 1 };
FIXTURE_VARIANT_ADD(storm, pebs) { NULL, STACKS | THROTTLED, 1, 1 };
FIXTURE_VARIANT_ADD(storm, pebs_kernel) { NULL, KERNEL | STACKS | WHOLE_CPU | THROTTLED, 1, 1 };
FIXTURE_VARIANT_ADD(storm, batches) { NULL, 0, 1, 1 };
FIXTURE_VARIANT_ADD(storm, batches_kernel) { NULL, KERNEL | WHOLE_CPU, 1, 1 };
FIXTURE_VARIANT_ADD(storm, many_batches) { NULL, KERNEL | THROTTLED, 16, 1 };
/* clang-format on */

/* As Linux has them outside the lab. */
FIXTURE_SETUP(storm)
{
	self->old_rate = sysctl_set_sample_rate(
		variant->traits & LOW_RATE ? LINUX_RATE / 100 : LINUX_RATE);
	self->old_percent = setting_swap(MAX_PERCENT, LINUX_PERCENT);
}

FIXTURE_TEARDOWN_PARENT(storm)
{
	setting_swap(MAX_PERCENT, self->old_percent);
	sysctl_set_sample_rate(self->old_rate);
}

static struct pmusamp_counter fastest_counter(const FIXTURE_VARIANT(storm) *
					      row)
{
	const bool netburst = client_is_on_netburst();
	const char *const pebs = netburst ? "front_end_event:NBOGUS" :
					    "instructions";
	struct pmusamp_counter counter = client_counter(row->event ?: pebs, 2);

	counter.precise = !row->event;
	if (row->traits & KERNEL)
		counter.flags |= PMUSAMP_COUNTER_KERNEL;
	if (counter.type == PERF_TYPE_SOFTWARE)
		counter.period = strstr(row->event, "clock") ? 10000 : 1;
	else if ((row->traits & KERNEL) &&
		 (netburst || row->traits & THROTTLED))
		counter.period = OUTLASTS_HANDLER;
	return counter;
}

static struct pmusamp_context *open_storm(const FIXTURE_VARIANT(storm) * row,
					  pid_t target)
{
	const uint32_t stacks = PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK;
	const struct pmusamp_set second = { .index = 1 };
	/* On the debug kernel, hundreds of clocks leave their target no time. */
	const unsigned int nr_counters = row->nr_counters / kernel_slowdown();
	struct pmusamp_counter counter = fastest_counter(row);
	struct pmusamp_context *const context = client_open(
		"default", row->traits & STACKS ? stacks : 0, counter);

	for (unsigned int i = 1; i < nr_counters; i++)
		client_add(context, i, counter);
	if (row->traits & SWITCHES) {
		client_need(!pmusamp_write_sets(context, &second, 1));
		counter.switch_after = 1;
		for (counter.set = 0; counter.set < 2; counter.set++)
			client_add(context, counter.set, counter);
	}
	client_need(row->traits & WHOLE_CPU ?
			    !pmusamp_load_cpu(context, 0) :
			    !pmusamp_load_thread(context, target, 0));
	return context;
}

static int ignore(const struct pmusamp_record *record, void *data)
{
	return 0;
}

TEST_F(storm, leaves_time_for_work)
{
	struct pmusamp_context *contexts[MAX_CONTEXTS];
	const uint64_t patience = PATIENCE_NS * kernel_slowdown();
	const unsigned int nr = variant->nr_contexts;
	struct subject workers[2];
	struct pmusamp_tally tally;
	uint64_t start;

	client_pin(0);
	rounds = mmap(NULL, 2 * sizeof(*rounds), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (unsigned int i = 0; i < 2; i++)
		workers[i] = subject_start(0);
	for (unsigned int i = 0; i < nr; i++)
		contexts[i] = open_storm(variant, workers[0].pid);
	start = machine_time(CLOCK_MONOTONIC);
	for (unsigned int i = 0; i < nr; i++)
		ASSERT_EQ(0, pmusamp_start(contexts[i]));
	for (unsigned int i = 0; i < 2; i++)
		subject_order(&workers[i], work_for_ever, i);

	do {
		usleep(10000);
		for (unsigned int i = 0; i < nr; i++)
			pmusamp_drain(contexts[i], ignore, NULL);
		tally = client_status(contexts[0]).out_tally;
		ASSERT_GT(patience, machine_time(CLOCK_MONOTONIC) - start);
	} while (rounds[0] < ROUNDS || rounds[1] < ROUNDS || !tally.taken ||
		 ((variant->traits & THROTTLED) && !tally.throttles));

	for (unsigned int i = 0; i < nr; i++)
		ASSERT_EQ(0, pmusamp_stop(contexts[i]));
	TH_LOG("rounds %lu %lu in %lu us; taken %llu throttles %llu time %llu",
	       rounds[0], rounds[1],
	       (machine_time(CLOCK_MONOTONIC) - start) / 1000, tally.taken,
	       tally.throttles, tally.throttled_time);
	EXPECT_EQ(!tally.throttles, !tally.throttled_time);
	for (unsigned int i = 0; i < 2; i++) {
		kill(workers[i].pid, SIGKILL);
		subject_finish(&workers[i]);
	}
}

TEST_HARNESS_MAIN
