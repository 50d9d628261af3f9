// SPDX-License-Identifier: MIT
/* The mistakes that a user of the library can make, and the reason for each. */
#include <fcntl.h>
#include <sys/resource.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"

static int try_create(struct pmusamp_options options)
{
	struct pmusamp_context *context;
	const int err = pmusamp_create(&context, &options);

	pmusamp_close(context);
	return err;
}

#define CREATE(...) try_create((struct pmusamp_options){ __VA_ARGS__ })

/* The first refusal on the way to sampling the caller with @counter. */
static int try_counter(const char *format, struct pmusamp_counter counter)
{
	const struct pmusamp_options options = { .format = format };
	struct pmusamp_context *context;
	int err;

	err = pmusamp_create(&context, &options);
	if (!err)
		err = pmusamp_write_counters(context, &counter, 1);
	if (!err)
		err = pmusamp_load_thread(context, 0, 0);
	pmusamp_close(context);
	return err;
}

static int try_event(const char *format, const char *event, uint64_t period)
{
	return try_counter(format, client_counter(event, period));
}

TEST(format_name)
{
	EXPECT_REFUSAL(CREATE(.format = "pebz"), UNKNOWN_FORMAT, "pebz");
	EXPECT_NE(NULL, strstr(pmusamp_error(), "default"));
	EXPECT_REFUSAL(CREATE(.format = "%s%n\033[2J"), UNKNOWN_FORMAT, "%s%n");
}

TEST(format_argument)
{
	struct pmusamp_fields_arg args[2] = {};

	EXPECT_REFUSAL(CREATE(.format = "default", .arg = args, .arg_size = 3),
		       ARG_SIZE, "3");
	EXPECT_NE(NULL, strstr(pmusamp_error(), "8"));
	EXPECT_REFUSAL(CREATE(.format = "default", .arg = args,
			      .arg_size = 70000),
		       ARG_SIZE, "70000");
	EXPECT_REFUSAL(CREATE(.arg = args, .arg_size = 8), ARG_SIZE, "8");

	args[0].fields = PMUSAMP_FIELD_LATENCY;
	EXPECT_REFUSAL(CREATE(.format = "default", .arg = args, .arg_size = 8),
		       BAD_ARG, "0x10");
}

TEST(ring_sizes)
{
	EXPECT_REFUSAL(CREATE(.format = "default", .ring_bytes = 2048),
		       RING_SIZE, "2048");
	EXPECT_REFUSAL(CREATE(.format = "default", .ring_bytes = 3 << 16),
		       RING_SIZE, "196608");
	EXPECT_REFUSAL(CREATE(.format = "default", .ring_bytes = 1 << 29),
		       RING_SIZE, "536870912");
	EXPECT_REFUSAL(CREATE(.format = "default", .ring_bytes = 1 << 16,
			      .wakeup_bytes = 65537),
		       RING_SIZE, "65537");
	EXPECT_EQ(0, CREATE(.format = "default", .ring_bytes = 1 << 16,
			    .wakeup_bytes = 1 << 16));
}

TEST(locked_memory)
{
	const rlim_t bytes = sysconf(_SC_NPROCESSORS_CONF) * (384 << 10);
	const struct rlimit limit = { bytes, bytes };
	const struct pmusamp_options most = { .format = "default",
					      .ring_bytes = 256 << 10 };
	struct pmusamp_context *first;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	EXPECT_EQ(0, CREATE(.format = "default", .ring_bytes = 1 << 20));

	client_become(CLIENT_USER);
	EXPECT_REFUSAL(CREATE(.format = "default", .ring_bytes = 1 << 20),
		       LOCKED_MEMORY, "RLIMIT_MEMLOCK");

	/* Contexts add up, the default size gives way, and closing refunds. */
	ASSERT_EQ(0, pmusamp_create(&first, &most));
	EXPECT_REFUSAL(try_create(most), LOCKED_MEMORY, "RLIMIT_MEMLOCK");
	EXPECT_EQ(0, CREATE(.format = "default"));
	pmusamp_close(first);
	EXPECT_EQ(0, try_create(most));
}

TEST(descriptors)
{
	const int lowest = open("/dev/null", O_RDONLY);
	struct rlimit limit = { lowest + 1, lowest + 1 };

	/* One for the device, and none for the context. */
	ASSERT_EQ(0, close(lowest));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
	EXPECT_REFUSAL(try_create((struct pmusamp_options){}), NO_DESCRIPTOR,
		       "descriptor");
}

TEST(no_pebs)
{
	if (client_perf_has("instructions:p"))
		SKIP(return, "needs a CPU without PEBS");
	EXPECT_REFUSAL(try_event("pebs", "instructions", 100003), NO_PEBS,
		       "default");
}

TEST(no_pmu)
{
	struct pmusamp_counter counter;

	if (client_perf_has("instructions"))
		SKIP(return, "needs a CPU without a PMU");
	EXPECT_REFUSAL(try_event("default", "instructions", 100003), NO_PMU,
		       "clock");
	EXPECT_REFUSAL(pmusamp_encode_event("INST_RETIRED:ANY_P",
					    PMUSAMP_COUNTER_USER, &counter, 1),
		       NO_PMU, "INST_RETIRED:ANY_P");
}

TEST(events)
{
	struct pmusamp_counter counter;

	EXPECT_REFUSAL(pmusamp_encode_event("instrucions", PMUSAMP_COUNTER_USER,
					    &counter, 1),
		       UNKNOWN_EVENT, "instrucions");

	counter = client_counter("page-faults", 1);
	counter.config = 0x777;
	EXPECT_REFUSAL(try_counter("default", counter), UNSUPPORTED_EVENT,
		       "0x777");

	counter.type = PERF_TYPE_TRACEPOINT;
	EXPECT_REFUSAL(try_counter("default", counter), UNSUPPORTED_EVENT, "2");
}

TEST(events_that_pebs_cannot_sample)
{
	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	EXPECT_REFUSAL(try_event("pebs", "cpu-clock", 1000000), NOT_PRECISE,
		       "counter 0");
}

TEST(periods)
{
	struct pmusamp_counter counter = client_counter("cpu-clock", 15000);

	EXPECT_REFUSAL(try_event("default", "cpu-clock", 9999), BAD_PERIOD,
		       "9999");
	EXPECT_EQ(0, try_event("default", "cpu-clock", 10000));
	EXPECT_REFUSAL(try_event("default", "page-faults", UINT64_MAX),
		       BAD_PERIOD, "18446744073709551615");

	/* The mean is fine, and the shortest draw is not. */
	counter.jitter = 50;
	EXPECT_REFUSAL(try_counter("default", counter), BAD_PERIOD, "15000");
}

TEST(hardware_periods)
{
	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	EXPECT_REFUSAL(try_event("default", "instructions", 1), BAD_PERIOD,
		       "1");
	EXPECT_REFUSAL(try_event("pebs", "instructions", 1U << 31), BAD_PERIOD,
		       "2147483648");
	EXPECT_EQ(0, try_event("pebs", "instructions", (1U << 31) - 1));
}

TEST(counter_fields)
{
	const struct pmusamp_counter good = client_counter("page-faults", 1000);
	struct pmusamp_counter bad;

	bad = good;
	bad.index = PMUSAMP_MAX_COUNTERS;
	EXPECT_REFUSAL(try_counter("default", bad), LIMIT, "64");
	bad = good;
	bad.jitter = PMUSAMP_MAX_JITTER + 1;
	EXPECT_REFUSAL(try_counter("default", bad), LIMIT, "91");
	bad = good;
	bad.precise = 7;
	EXPECT_REFUSAL(try_counter("default", bad), BAD_VALUE, "7");
	bad = good;
	bad.flags = 0;
	EXPECT_REFUSAL(try_counter("default", bad), BAD_VALUE, "counter 0");
	bad = good;
	bad.flags |= 1U << 30;
	EXPECT_REFUSAL(try_counter("default", bad), UNKNOWN_BITS, "0x40000000");
	bad = good;
	bad.reserved = 1;
	EXPECT_REFUSAL(try_counter("default", bad), UNKNOWN_BITS, "reserved");
}

TEST(a_vector_applies_whole_or_not_at_all)
{
	struct pmusamp_counter counters[] = {
		client_counter("page-faults", 0),
		client_counter("page-faults", 0),
		client_counter("cpu-clock", 7),
	};
	struct pmusamp_count counts[] = {
		{ .index = 0, .out_value = UINT64_MAX },
		{ .index = 1 },
	};
	struct pmusamp_context *const context =
		client_open("default", 0, counters[0]);
	uint64_t faults;

	client_start_self(context);
	subject_fault(5);
	ASSERT_EQ(0, pmusamp_unload(context));
	faults = client_count(context);
	ASSERT_LE(5U, faults);

	counters[1].index = 1;
	counters[2].index = 2;
	EXPECT_REFUSAL(pmusamp_write_counters(context, counters, 3), BAD_PERIOD,
		       "counter 2");
	EXPECT_EQ(faults, client_count(context));
	EXPECT_REFUSAL(pmusamp_read_counters(context, counts, 2), NO_COUNTER,
		       "counter 1");
	EXPECT_EQ(UINT64_MAX, counts[0].out_value);
}

TEST(a_load_applies_whole_or_not_at_all)
{
	struct pmusamp_counter bad = client_counter("page-faults", 0);
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("page-faults", 0));

	/* Only perf can tell that this cache does not exist. */
	bad.index = 1;
	bad.type = PERF_TYPE_HW_CACHE;
	bad.config = PERF_COUNT_HW_CACHE_L1I | PERF_COUNT_HW_CACHE_OP_WRITE
						       << 8;
	ASSERT_EQ(0, pmusamp_write_counters(context, &bad, 1));
	ASSERT_GT(0, pmusamp_load_thread(context, 0, 0));
	EXPECT_EQ(PMUSAMP_STATE_UNLOADED,
		  (int)client_status(context).out_state);
	EXPECT_EQ(0U, client_status(context).out_nr_targets);
}

TEST(counters_that_are_missing)
{
	const struct pmusamp_counter counter = client_counter("page-faults", 1);
	struct pmusamp_context *context;
	struct pmusamp_inspect inspect;

	ASSERT_EQ(0, pmusamp_create(&context, NULL));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_COUNTER,
		       "counter");
	EXPECT_REFUSAL(pmusamp_inspect_counter(context, 9, &inspect),
		       NO_COUNTER, "9");
	EXPECT_REFUSAL(pmusamp_write_counters(context, &counter, 0), BAD_VALUE,
		       "0");
	EXPECT_REFUSAL(pmusamp_write_counters(context, &counter, 65), LIMIT,
		       "65");
}

TEST(targets)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("page-faults", 0));
	const struct subject gone = subject_start(0);
	char pid[16];

	subject_finish(&gone);
	snprintf(pid, sizeof(pid), "%d", gone.pid);
	EXPECT_REFUSAL(pmusamp_load_thread(context, gone.pid, 0), NO_TARGET,
		       pid);
	EXPECT_REFUSAL(pmusamp_load_thread(context, -7, 0), BAD_VALUE, "-7");
	EXPECT_REFUSAL(pmusamp_load_cpu(context, 9999), NO_TARGET,
		       "CPU 9999 does not exist");
	EXPECT_REFUSAL(pmusamp_load_cpu(context, -1), NO_TARGET, "CPU -1");

	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	snprintf(pid, sizeof(pid), "%d", getpid());
	EXPECT_REFUSAL(pmusamp_load_thread(context, getpid(), 0),
		       ALREADY_LOADED, pid);
	EXPECT_REFUSAL(pmusamp_load_cpu(context, 1), COMBINATION, "twice");
	ASSERT_EQ(0, pmusamp_unload(context));
	ASSERT_EQ(0, pmusamp_load_cpu(context, 1));
	EXPECT_REFUSAL(pmusamp_load_cpu(context, 1), ALREADY_LOADED, "CPU 1");
}

TEST(no_permission)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("page-faults", 0));

	client_become(CLIENT_USER);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_PERMISSION,
		       "kernel.perf_event_paranoid is 3");
}

static int write_a_counter(struct pmusamp_context *context)
{
	const struct pmusamp_counter counter = client_counter("page-faults", 1);

	return pmusamp_write_counters(context, &counter, 1);
}

static int read_a_counter(struct pmusamp_context *context)
{
	struct pmusamp_count count = {};

	return pmusamp_read_counters(context, &count, 1);
}

static int inspect_a_counter(struct pmusamp_context *context)
{
	struct pmusamp_inspect inspect;

	return pmusamp_inspect_counter(context, 0, &inspect);
}

static int load_init(struct pmusamp_context *context)
{
	return pmusamp_load_thread(context, 1, 0);
}

enum {
	UNLOADED = PMUSAMP_STATE_UNLOADED,
	STOPPED = PMUSAMP_STATE_STOPPED,
	RUNNING = PMUSAMP_STATE_RUNNING,
	MASKED = PMUSAMP_STATE_MASKED,
	NR_STATES,
	REFUSED,
};

static const char *const state_names[] = { "unloaded", "stopped", "running",
					   "masked" };

/* The state after each call, by the state before it. */
static const struct transition {
	const char *name;
	int (*call)(struct pmusamp_context *context);
	unsigned int after[NR_STATES];
} transitions[] = {
	{ "write", write_a_counter, { UNLOADED, REFUSED, REFUSED, REFUSED } },
	{ "read", read_a_counter, { UNLOADED, STOPPED, RUNNING, MASKED } },
	{ "inspect", inspect_a_counter, { UNLOADED, STOPPED, RUNNING, MASKED } },
	{ "load", load_init, { STOPPED, STOPPED, RUNNING, MASKED } },
	{ "start", pmusamp_start, { REFUSED, RUNNING, REFUSED, REFUSED } },
	{ "stop", pmusamp_stop, { REFUSED, REFUSED, STOPPED, STOPPED } },
	{ "restart", pmusamp_restart, { REFUSED, REFUSED, REFUSED, RUNNING } },
	{ "flush", pmusamp_flush, { UNLOADED, STOPPED, RUNNING, MASKED } },
	{ "unload", pmusamp_unload, { REFUSED, UNLOADED, UNLOADED, UNLOADED } },
};

static struct pmusamp_context *open_in_state(const struct subject *subject,
					     unsigned int state)
{
	struct pmusamp_counter counter = client_counter("page-faults", 1);
	struct pmusamp_context *context;

	counter.flags |= PMUSAMP_COUNTER_MASK;
	context = client_open(NULL, 0, counter);
	client_need(!pmusamp_load_thread(context, subject->pid, 0));
	if (state == UNLOADED)
		client_need(!pmusamp_unload(context));
	if (state == RUNNING || state == MASKED)
		client_need(!pmusamp_start(context));
	if (state == MASKED)
		subject_call(subject, subject_fault, 1);
	client_need(client_status(context).out_state == state);
	return context;
}

static bool follows(const struct subject *subject,
		    const struct transition *transition, unsigned int before)
{
	struct pmusamp_context *const context = open_in_state(subject, before);
	const unsigned int expected = transition->after[before];
	const int err = transition->call(context);
	const unsigned int after = client_status(context).out_state;

	pmusamp_close(context);
	if (expected != REFUSED)
		return !err && after == expected;
	return refusal_is(err, PMUSAMP_REASON_WRONG_STATE,
			  state_names[before]) &&
	       after == before;
}

TEST(every_call_in_every_state)
{
	const struct subject subject = subject_start(0);

	/* After this it takes no page fault unasked, which would mask. */
	subject_call(&subject, subject_fault, 1);
	subject_call(&subject, subject_fault, 1);
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		for (unsigned int state = 0; state < NR_STATES; state++) {
			EXPECT_TRUE(follows(&subject, &transitions[i], state))
			TH_LOG("%s while %s", transitions[i].name,
			       state_names[state]);
		}
	}
	subject_finish(&subject);
}

TEST_HARNESS_MAIN
