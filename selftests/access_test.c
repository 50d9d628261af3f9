// SPDX-License-Identifier: MIT
/* Nobody may sample more than perf_event_open() would let them. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"
#include "sysctl.h"

#define PERIOD 1000003
#define PROGRAM "/bin/busybox"
#define SETUID_COPY "/tmp/access_test.setuid"
#define PMU_TYPE(name) "/sys/bus/event_source/devices/" name "/type"

#define REGISTERS PMUSAMP_FIELD_REGISTERS
#define STACKS (PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK)

enum target {
	SELF,
	OWN_TASK,
	OTHERS_TASK,
	UNDUMPABLE_TASK, /* the user's own, as after a setuid exec */
	A_CPU,
	NR_TARGETS
};

static const char *const target_names[] = {
	[SELF] = "self",
	[OWN_TASK] = "own task",
	[OTHERS_TASK] = "another user's task",
	[UNDUMPABLE_TASK] = "an undumpable task",
	[A_CPU] = "a CPU",
};

/* One event, as each side is asked for it. */
struct wording {
	struct pmusamp_counter ours;
	struct perf_event_attr perfs;
};

static void as_tracepoint(struct wording *wording)
{
	wording->ours.type = PERF_TYPE_TRACEPOINT;
	wording->ours.config = setting_get_or(
		"/sys/kernel/tracing/events/sched/sched_switch/id", 0);
	wording->perfs = client_attr(wording->ours);
}

static void as_breakpoint(struct wording *wording)
{
	static long word;

	wording->ours.type = PERF_TYPE_BREAKPOINT;
	wording->perfs = client_attr(wording->ours);
	wording->perfs.bp_type = HW_BREAKPOINT_W;
	wording->perfs.bp_addr = (uintptr_t)&word;
	wording->perfs.bp_len = HW_BREAKPOINT_LEN_1;
}

static void as_kprobe(struct wording *wording)
{
	wording->ours.type = setting_get_or(PMU_TYPE("kprobe"), -1);
	wording->ours.config = 0;
	wording->ours.config1 = (uintptr_t) "ksys_sync";
	wording->perfs = client_attr(wording->ours);
	wording->perfs.config1 = wording->ours.config1;
}

/* No target maps this file, so any offset will do. */
static void as_uprobe(struct wording *wording)
{
	wording->ours.config = PMUSAMP_SW_PROBE;
	wording->ours.config1 = open(SETUID_COPY, O_RDONLY | O_CLOEXEC);
	wording->perfs.type = setting_get_or(PMU_TYPE("uprobe"), -1);
	wording->perfs.config = 0;
	wording->perfs.config1 = (uintptr_t)SETUID_COPY;
}

static void as_other_pmu(struct wording *wording)
{
	wording->ours.type = setting_get_or(PMU_TYPE("msr"), -1);
	wording->ours.config = 0;
	wording->ours.period = 0;
	wording->perfs = client_attr(wording->ours);
	wording->perfs.exclude_hv = 0;
}

/**
 * struct request - a row of the table
 * @event: its name
 * @format: ours
 * @fields: likewise
 * @reword: makes it an event that has no name. Those are slow to open, and are
 *	tried on the caller alone
 * @why_less: why we may refuse what perf allows; NULL if we must agree
 */
static const struct request {
	const char *event;
	const char *format;
	uint32_t fields;
	void (*reword)(struct wording *wording);
	const char *why_less;
} requests[] = {
#define NR_PLAIN_REQUESTS 2U
	{ "cpu-clock:u", "default" },
	{ "cpu-clock:uk", "default" },
	{ "cpu-clock:k", "default", REGISTERS },
	{ "page-faults:u", "default", REGISTERS | STACKS },
	{ "instructions:k", "default", STACKS },
	/* Counts the core's other thread too, so perf wants the right to a CPU. */
	{ "r2000c0:u", "default" },
	{ "instructions:up", "pebs", REGISTERS | PMUSAMP_FIELD_DATA_ADDRESS },
	{ "instructions:ukp", "pebs", REGISTERS },
	{ "page-faults:u", "default", 0, as_uprobe,
	  "a probe needs CAP_SYS_ADMIN, where older kernels take CAP_PERFMON" },
	{ "page-faults:uk", "default", 0, as_tracepoint,
	  "a tracepoint is not offered" },
	{ "page-faults:u", "default", 0, as_breakpoint,
	  "a breakpoint is not offered" },
	{ "page-faults:uk", "default", 0, as_kprobe,
	  "a kprobe is not offered" },
	{ "page-faults:uk", "default", 0, as_other_pmu,
	  "only the core's PMU is offered" },
};

static struct wording wording_of(const struct request *request)
{
	struct wording wording = { client_counter(request->event, PERIOD) };
	struct perf_event_attr *const attr = &wording.perfs;

	*attr = client_attr(wording.ours);
	if (request->reword)
		request->reword(&wording);

	if (request->fields & PMUSAMP_FIELD_DATA_ADDRESS)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	if (request->fields & STACKS) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN |
				     PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = 8192;
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if ((request->fields & REGISTERS) && attr->exclude_kernel) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = 1;
	} else if (request->fields & REGISTERS) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = 1;
	}
	return wording;
}

static bool is_denial(void)
{
	return errno == EACCES || errno == EPERM;
}

struct place {
	pid_t tid;
	int cpu;
	int roots_proof; /* opened before the caller gave up its rights */
};

static bool perf_allows(struct perf_event_attr attr, const struct place *place)
{
	const int fd = client_perf_open(attr, place->tid, place->cpu);

	client_need(fd >= 0 || is_denial());
	return fd >= 0 && !close(fd);
}

static bool was_loaded(struct pmusamp_context *context, int err)
{
	client_need(err || !pmusamp_unload(context));
	return !err;
}

static bool we_allow(struct pmusamp_context *context, const struct place *place)
{
	return was_loaded(context,
			  place->cpu < 0 ?
				  pmusamp_load_thread(context, place->tid, 0) :
				  pmusamp_load_cpu(context, place->cpu));
}

enum strength {
	USER_MODE,
	KERNEL_MODE,
	KERNEL_REGISTERS
};

static int open_proof(enum strength strength, const struct place *place)
{
	struct perf_event_attr attr =
		client_attr(client_counter("page-faults", 0));

	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = strength == USER_MODE;
	if (strength == KERNEL_REGISTERS) {
		attr.sample_type |= PERF_SAMPLE_REGS_INTR;
		attr.sample_regs_intr = 1;
	}
	return client_perf_open(attr, place->tid, place->cpu);
}

static bool accepts(struct pmusamp_context *context, int proof)
{
	struct pmusamp_load load = { .proof_fd = proof };

	return was_loaded(context, raw_call(pmusamp_fd(context), PMUSAMP_LOAD,
					    &load, sizeof(load)));
}

static bool accepts_a_lesser_proof(struct pmusamp_context *context,
				   const struct perf_event_attr *attr,
				   const struct place *place)
{
	const enum strength needed = attr->sample_regs_intr ? KERNEL_REGISTERS :
				     attr->exclude_kernel   ? USER_MODE :
							      KERNEL_MODE;
	bool accepted = geteuid() && accepts(context, place->roots_proof);

	for (enum strength less = USER_MODE; less < needed; less++) {
		const int proof = open_proof(less, place);

		accepted |= accepts(context, proof);
		close(proof);
	}
	return accepted;
}

struct verdicts {
	unsigned int wrong;
	unsigned int plain_allowed;
	unsigned int denied;
};

static void judge(struct verdicts *verdicts, const struct request *request,
		  const struct wording *wording, const struct place *places)
{
	const struct pmusamp_fields_arg arg = { request->fields };
	const struct pmusamp_options options = {
		.format = request->format,
		.arg = &arg,
		.arg_size = sizeof(arg),
		.ring_bytes = 16 << 10,
	};
	const enum target last = request->reword ? SELF : NR_TARGETS - 1;
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	/* Should this be refused, so is every load. */
	pmusamp_write_counters(context, &wording->ours, 1);

	for (enum target target = SELF; target <= last; target++) {
		const struct place *const place = &places[target];
		const bool perf = perf_allows(wording->perfs, place);
		const bool lesser =
			accepts_a_lesser_proof(context, &wording->perfs, place);
		const bool ours = we_allow(context, place);

		verdicts->plain_allowed +=
			ours && request < requests + NR_PLAIN_REQUESTS;
		verdicts->denied += !perf;
		if (!lesser && (ours == perf || (perf && request->why_less)))
			continue;
		verdicts->wrong++;
		ksft_print_msg(
			"row %td on %s: perf %d, pmusamp %d, with a lesser proof %d; %s\n",
			request - requests, target_names[target], perf, ours,
			lesser, pmusamp_error());
	}
	pmusamp_close(context);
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

static void exec_true(unsigned int setuid)
{
	execl(setuid ? SETUID_COPY : PROGRAM, "true", NULL);
	_exit(EXIT_FAILURE);
}

/* Both sides see a plain program's page faults, and none of a setuid one's. */
static void judge_exec(struct verdicts *verdicts, const struct subject *subject,
		       bool setuid)
{
	const struct pmusamp_counter faults = client_counter("page-faults", 1);
	struct pmusamp_context *const context = client_open(NULL, 0, faults);
	const bool loaded = !pmusamp_load_thread(
		context, subject->pid,
		PMUSAMP_LOAD_INHERIT | PMUSAMP_LOAD_START_ON_EXEC);
	struct perf_event_attr attr = client_attr(faults);
	struct pmusamp_message message = {};
	uint64_t perf = 0, ours;
	int fd;

	attr.inherit = 1;
	attr.enable_on_exec = 1;
	fd = client_perf_open(attr, subject->pid, -1);
	subject_call(subject, exec_true, setuid);
	client_need(!subject_finish(subject));
	while (loaded && message.type != PMUSAMP_MESSAGE_END)
		client_need(pmusamp_read_message(context, &message, -1) == 1);
	client_need(fd < 0 || read(fd, &perf, sizeof(perf)) == sizeof(perf));
	ours = client_status(context).out_tally.taken + client_count(context);
	pmusamp_close(context);

	if (!ours == !perf && !!ours == (loaded && !setuid))
		return;
	verdicts->wrong++;
	ksft_print_msg("exec, setuid %d: perf sees %d, pmusamp %d\n", setuid,
		       !!perf, !!ours);
}

static void become(uid_t uid, bool perfmon)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	client_need(!prctl(PR_SET_KEEPCAPS, 1));
	client_become(uid);
	if (perfmon) {
		sets[CAP_TO_INDEX(CAP_PERFMON)].effective =
			CAP_TO_MASK(CAP_PERFMON);
		sets[CAP_TO_INDEX(CAP_PERFMON)].permitted =
			CAP_TO_MASK(CAP_PERFMON);
	}
	client_need(!syscall(SYS_capset, &header, sets));
}

static void forbid_dumps(unsigned int unused)
{
	client_need(!prctl(PR_SET_DUMPABLE, 0));
}

static struct verdicts compare_with_perf(uid_t uid, bool perfmon)
{
	const struct subject own = subject_start(uid);
	const struct subject others = subject_start(CLIENT_OTHER_USER);
	const struct subject undumpable = subject_start(uid);
	const struct subject runners[] = { subject_start(CLIENT_USER),
					   subject_start(CLIENT_USER) };
	struct place places[NR_TARGETS] = {
		[SELF] = { 0, -1 },
		[OWN_TASK] = { own.pid, -1 },
		[OTHERS_TASK] = { others.pid, -1 },
		[UNDUMPABLE_TASK] = { undumpable.pid, -1 },
		[A_CPU] = { -1, 0 },
	};
	struct wording wordings[ARRAY_SIZE(requests)];
	bool possible[ARRAY_SIZE(requests)];
	struct verdicts verdicts = {};

	subject_call(&undumpable, forbid_dumps, 0);
	for (enum target target = SELF; target < NR_TARGETS; target++)
		places[target].roots_proof =
			open_proof(KERNEL_MODE, &places[target]);
	/* These stay open, since the last close of a kind of event is slow. */
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		wordings[i] = wording_of(&requests[i]);
		possible[i] = client_perf_open(wordings[i].perfs, 0, -1) >= 0 ||
			      is_denial();
		if (!possible[i])
			ksft_print_msg("perf lacks row %zu here\n", i);
	}
	if (uid)
		become(uid, perfmon);

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		if (possible[i])
			judge(&verdicts, &requests[i], &wordings[i], places);
	judge_exec(&verdicts, &runners[0], false);
	judge_exec(&verdicts, &runners[1], true);
	subject_finish(&own);
	subject_finish(&others);
	subject_finish(&undumpable);
	return verdicts;
}

FIXTURE(paranoid)
{
	int old_level;
};

FIXTURE_VARIANT(paranoid)
{
	int level;
	/* Of the plain requests on all targets, those open to an ordinary user. */
	unsigned int open_to_users;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(paranoid, minus_1) { -1, 6 };
FIXTURE_VARIANT_ADD(paranoid, 0) { 0, 6 };
FIXTURE_VARIANT_ADD(paranoid, 1) { 1, 4 };
FIXTURE_VARIANT_ADD(paranoid, 2) { 2, 2 };
FIXTURE_VARIANT_ADD(paranoid, 3) { 3, 0 };
/* clang-format on */

FIXTURE_SETUP(paranoid)
{
	self->old_level = client_set_paranoid(variant->level);
	copy_program(PROGRAM, SETUID_COPY, 04755);
}

/* In the parent, which is still root. */
FIXTURE_TEARDOWN_PARENT(paranoid)
{
	client_set_paranoid(self->old_level);
	unlink(SETUID_COPY);
}

TEST_F(paranoid, an_ordinary_user)
{
	const struct verdicts verdicts = compare_with_perf(CLIENT_USER, false);

	EXPECT_EQ(0U, verdicts.wrong);
	EXPECT_EQ(variant->open_to_users, verdicts.plain_allowed);
}

TEST_F(paranoid, with_cap_perfmon)
{
	const struct verdicts verdicts = compare_with_perf(CLIENT_USER, true);

	EXPECT_EQ(0U, verdicts.wrong);
	/* Level 3 is Debian's own, and asks for CAP_SYS_ADMIN. */
	if (variant->level < 3)
		EXPECT_EQ(NR_PLAIN_REQUESTS * NR_TARGETS,
			  verdicts.plain_allowed);
}

/* lockdown_test.sh runs this again where even root is denied something. */
TEST_F(paranoid, root)
{
	const struct verdicts verdicts = compare_with_perf(0, false);

	EXPECT_EQ(0U, verdicts.wrong);
	EXPECT_EQ(NR_PLAIN_REQUESTS * NR_TARGETS, verdicts.plain_allowed);
	EXPECT_EQ(!!getenv("LOCKED_DOWN"), !!verdicts.denied);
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

TEST_HARNESS_MAIN
