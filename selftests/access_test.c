// SPDX-License-Identifier: MIT
/* A user may sample exactly what perf_event_open() would let them. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "client.h"
#include "subject.h"

#define PERIOD 1000003
#define SETUID_COPY "/tmp/access_test.setuid"

enum target {
	SELF,
	OWN_TASK,
	OTHERS_TASK,
	A_CPU,
	NR_TARGETS
};

static const char *const target_names[] = {
	[SELF] = "self",
	[OWN_TASK] = "own task",
	[OTHERS_TASK] = "another user's task",
	[A_CPU] = "a CPU",
};

static const struct request {
	const char *event;
	const char *format;
	uint32_t fields;
} requests[] = {
	{ "cpu-clock:u", "default", 0 },
	{ "cpu-clock:uk", "default", 0 },
	{ "cpu-clock:k", "default", PMUSAMP_FIELD_REGISTERS },
	{ "instructions:u", "default", PMUSAMP_FIELD_REGISTERS },
	{ "instructions:k", "default", 0 },
	{ "instructions:up", "pebs", PMUSAMP_FIELD_REGISTERS },
	{ "instructions:ukp", "pebs", 0 },
};

FIXTURE(paranoid)
{
	int old_level;
};

FIXTURE_VARIANT(paranoid)
{
	int level;
	/* Of three modes on four targets, those open to an ordinary user. */
	unsigned int open_to_users;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(paranoid, minus_1) { -1, 9 };
FIXTURE_VARIANT_ADD(paranoid, 0) { 0, 9 };
FIXTURE_VARIANT_ADD(paranoid, 1) { 1, 6 };
FIXTURE_VARIANT_ADD(paranoid, 2) { 2, 2 };
FIXTURE_VARIANT_ADD(paranoid, 3) { 3, 0 };
/* clang-format on */

FIXTURE_SETUP(paranoid)
{
	self->old_level = client_set_paranoid(variant->level);
}

/* In the parent, which is still root. */
FIXTURE_TEARDOWN_PARENT(paranoid)
{
	client_set_paranoid(self->old_level);
}

static bool perf_allows(const struct request *request, pid_t tid, int cpu)
{
	struct perf_event_attr attr =
		client_attr(client_counter(request->event, PERIOD));
	int fd;

	if (request->fields & PMUSAMP_FIELD_REGISTERS) {
		attr.sample_type |= PERF_SAMPLE_REGS_INTR;
		attr.sample_regs_intr = 1;
	}
	fd = client_perf_open(attr, tid, cpu);
	client_need(fd >= 0 || errno == EACCES || errno == EPERM);
	return fd >= 0 && !close(fd);
}

static bool we_allow(struct pmusamp_context *context, pid_t tid, int cpu)
{
	const int err = cpu < 0 ? pmusamp_load_thread(context, tid, 0) :
				  pmusamp_load_cpu(context, cpu);

	client_need(!err || pmusamp_last_reason()->code ==
				    PMUSAMP_REASON_NO_PERMISSION);
	client_need(err || !pmusamp_unload(context));
	return !err;
}

struct verdicts {
	unsigned int differing;
	unsigned int clocks_allowed;
};

static struct verdicts compare_with_perf(uid_t uid)
{
	const struct subject own = subject_start(uid);
	const struct subject others = subject_start(CLIENT_OTHER_USER);
	const pid_t tids[NR_TARGETS] = { 0, own.pid, others.pid, -1 };
	bool possible[ARRAY_SIZE(requests)];
	struct verdicts verdicts = {};

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		possible[i] = client_perf_has(requests[i].event);
	if (uid)
		client_become(uid);

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		const struct request *const request = &requests[i];
		struct pmusamp_context *context;

		if (!possible[i])
			continue;
		context = client_open(request->format, request->fields,
				      client_counter(request->event, PERIOD));
		for (enum target target = 0; target < NR_TARGETS; target++) {
			const int cpu = target == A_CPU ? 0 : -1;
			const bool perf =
				perf_allows(request, tids[target], cpu);
			const bool ours = we_allow(context, tids[target], cpu);

			if (perf != ours)
				ksft_print_msg(
					"%s on %s: perf %d, pmusamp %d\n",
					request->event, target_names[target],
					perf, ours);
			verdicts.differing += perf != ours;
			verdicts.clocks_allowed +=
				ours && strstr(request->event, "clock");
		}
		pmusamp_close(context);
	}
	subject_finish(&own);
	subject_finish(&others);
	return verdicts;
}

TEST_F_TIMEOUT(paranoid, an_ordinary_user, 120)
{
	const struct verdicts verdicts = compare_with_perf(CLIENT_USER);

	EXPECT_EQ(0U, verdicts.differing);
	EXPECT_EQ(variant->open_to_users, verdicts.clocks_allowed);
}

TEST_F_TIMEOUT(paranoid, root, 120)
{
	const struct verdicts verdicts = compare_with_perf(0);

	EXPECT_EQ(0U, verdicts.differing);
	EXPECT_EQ(3U * NR_TARGETS, verdicts.clocks_allowed);
}

/* The level that lets users watch their own threads, in user mode alone. */
FIXTURE(user)
{
	int old_level;
};

FIXTURE_SETUP(user)
{
	self->old_level = client_set_paranoid(2);
}

FIXTURE_TEARDOWN_PARENT(user)
{
	client_set_paranoid(self->old_level);
	unlink(SETUID_COPY);
}

static bool denied(int err, const char *echo, const char *cure)
{
	if (err == -EACCES && strstr(pmusamp_error(), echo) &&
	    strstr(pmusamp_error(), cure))
		return true;
	ksft_print_msg("%d: %s\n", err, pmusamp_error());
	return false;
}

TEST_F(user, a_denial_names_its_cause)
{
	const struct subject others = subject_start(CLIENT_OTHER_USER);
	struct pmusamp_counter counter = client_counter("cpu-clock:k", 0);
	struct pmusamp_context *context;

	client_become(CLIENT_USER);
	context = client_open(NULL, 0, counter);
	EXPECT_TRUE(denied(pmusamp_load_thread(context, 0, 0), "paranoid is 2",
			   "paranoid=1"));
	EXPECT_TRUE(
		denied(pmusamp_load_cpu(context, 0), "CPU 0", "paranoid=0"));

	/* The proof follows the counters as they are now. */
	counter.flags = PMUSAMP_COUNTER_USER;
	ASSERT_EQ(0, pmusamp_write_counters(context, &counter, 1));
	EXPECT_TRUE(denied(pmusamp_load_thread(context, others.pid, 0),
			   "uid 1001", "that user"));
	EXPECT_EQ(0, pmusamp_load_thread(context, 0, 0));
	subject_finish(&others);
}

static bool is_kernel_address(uint64_t value)
{
	/* Small negative numbers are system calls' errors, and masks. */
	if (sizeof(long) == 4)
		return value >= 0xc0000000 && value < 0xfff00000;
	return value >> 48 == 0xffff && value < 0xfffffffffff00000;
}

struct exposure {
	unsigned int samples;
	unsigned int hidden;
	unsigned int leaks;
};

static int look_for_leaks(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	const bool hidden = sample->flags & PMUSAMP_SAMPLE_HIDDEN;
	struct exposure *const exposure = data;

	exposure->samples++;
	exposure->hidden += hidden;
	exposure->leaks +=
		hidden ? sample->ip != 0 :
			 is_kernel_address(sample->ip) ||
				 (sample->flags & PMUSAMP_SAMPLE_KERNEL);
	for (unsigned int reg = 0; reg < 64; reg++) {
		const __u64 *const value = pmusamp_sample_register(sample, reg);

		if (value)
			exposure->leaks += hidden ? *value != 0 :
						    is_kernel_address(*value);
	}
	return 0;
}

/* Samples a loop that is in the kernel every few instructions. */
static struct exposure sample_system_calls(const char *format)
{
	struct pmusamp_counter counter = client_counter("instructions", 499);
	struct pmusamp_context *context;
	struct exposure exposure = {};

	client_become(CLIENT_USER);
	counter.jitter = 50;
	context = client_open(format, PMUSAMP_FIELD_REGISTERS, counter);
	client_start_self(context);
	while (client_status(context).out_tally.delivered < 200) {
		for (int i = 0; i < 2000; i++)
			getppid();
		client_need(!pmusamp_flush(context));
	}
	client_need(!pmusamp_stop(context));
	pmusamp_drain(context, look_for_leaks, &exposure);
	return exposure;
}

TEST_F_TIMEOUT(user, the_clock_shows_nothing_of_the_kernel, 120)
{
	struct pmusamp_context *context;
	struct exposure exposure = {};

	client_become(CLIENT_USER);
	context = client_open("default", PMUSAMP_FIELD_REGISTERS,
			      client_counter("cpu-clock", PERIOD));
	client_start_self(context);
	while (exposure.samples < 50) {
		getppid();
		subject_spin(5000);
		pmusamp_drain(context, look_for_leaks, &exposure);
	}
	EXPECT_EQ(0U, exposure.leaks);
}

TEST_F_TIMEOUT(user, skid_shows_nothing_of_the_kernel, 120)
{
	struct exposure exposure;

	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	exposure = sample_system_calls("default");
	EXPECT_LT(0U, exposure.hidden);
	EXPECT_LT(exposure.hidden, exposure.samples);
	EXPECT_EQ(0U, exposure.leaks);
}

TEST_F_TIMEOUT(user, pebs_shows_nothing_of_the_kernel, 120)
{
	struct exposure exposure;

	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	exposure = sample_system_calls("pebs");
	EXPECT_LT(exposure.hidden, exposure.samples);
	EXPECT_EQ(0U, exposure.leaks);
}

static void copy_program(const char *from, const char *to, mode_t mode)
{
	const int in = open(from, O_RDONLY), out = creat(to, 0700);
	ssize_t bytes;

	client_need(in >= 0 && out >= 0);
	do {
		bytes = sendfile(out, in, NULL, 1 << 24);
	} while (bytes > 0);
	client_need(!bytes && !fchown(out, CLIENT_OTHER_USER, 0));
	client_need(!fchmod(out, mode) && !close(out) && !close(in));
}

/* The copy only lists its tests, and exits with KSFT_SKIP. */
static void exec_copy(unsigned int unused)
{
	client_need(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0);
	execl(SETUID_COPY, SETUID_COPY, "-l", NULL);
	_exit(EXIT_FAILURE);
}

/* The user-mode page faults that are seen of a program with that mode. */
static uint64_t watch_exec(mode_t mode)
{
	struct pmusamp_context *context;
	struct pmusamp_message message;
	struct subject subject;

	copy_program("/proc/self/exe", SETUID_COPY, mode);
	client_become(CLIENT_USER);
	subject = subject_start(CLIENT_USER);
	context = client_open("default", 0, client_counter("page-faults", 1));
	client_need(!pmusamp_load_thread(context, subject.pid,
					 PMUSAMP_LOAD_INHERIT |
						 PMUSAMP_LOAD_START_ON_EXEC));
	subject_call(&subject, exec_copy, 0);
	client_need(WEXITSTATUS(subject_finish(&subject)) == KSFT_SKIP);
	do {
		client_need(pmusamp_read_message(context, &message, -1) == 1);
	} while (message.type != PMUSAMP_MESSAGE_END);
	return client_status(context).out_tally.taken + client_count(context);
}

TEST_F(user, a_plain_exec_is_sampled)
{
	EXPECT_LT(0U, watch_exec(0755));
}

TEST_F(user, a_setuid_exec_ends_sampling)
{
	EXPECT_EQ(0U, watch_exec(04755));
}

TEST_HARNESS_MAIN
