// SPDX-License-Identifier: MIT
/* PEBS against the emulated PMU's own total: every record is accounted for. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "family.h"
#include "model.h"
#include "sysctl.h"

#define PERIOD 5003UL
/* Fewer than any buffer holds. */
#define FEW 20U

#define INHERITED_CONTEXT "BATCH_TEST_CONTEXT"

/* About 500 samples for each member. */
static const struct family_work steady = { 1, 500 * PERIOD, false };
static const struct family_work roaming = { 20, 25 * PERIOD, true };
/* A switch for each sample, or nearly. */
static const struct family_work restless = { 200, 3 * PERIOD / 2, false };

FIXTURE(batch)
{
	struct trial trial;
	struct trial_plan plan;
	uint64_t dropped;
	long max_rate;
};

FIXTURE_VARIANT(batch)
{
	enum trial_path path;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(batch, fast) { TRIAL_FAST };
FIXTURE_VARIANT_ADD(batch, hook) { TRIAL_HOOK };
FIXTURE_VARIANT_ADD(batch, unbatched) { TRIAL_UNBATCHED };
/* clang-format on */

FIXTURE_SETUP(batch)
{
	self->plan = (struct trial_plan){
		.path = variant->path,
		.period = PERIOD,
		.jitter = PMUSAMP_DEFAULT_JITTER,
	};
	self->dropped = model_read(MODEL_DROPPED);
	/* A tick that the host delays would throttle, and stop the count. */
	self->max_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
}

FIXTURE_TEARDOWN(batch)
{
	trial_set_fast_paths(true);
	sysctl_set_sample_rate(self->max_rate);
	EXPECT_EQ(self->dropped, model_read(MODEL_DROPPED));
}

static void expect_family(struct __test_metadata *_metadata,
			  const struct trial *trial)
{
	const struct family_verdict verdict = family_judge(trial);

	EXPECT_EQ(0U, verdict.misplaced);
	EXPECT_EQ(0U, verdict.doubled);
	EXPECT_LE(100U, verdict.fewest);
}

static void load_tree(struct trial *trial, const struct subject *head)
{
	client_need(!pmusamp_load_thread(trial->context, head->pid,
					 PMUSAMP_LOAD_INHERIT));
	client_need(!pmusamp_start(trial->context));
}

static void await_end(struct trial *trial)
{
	struct pmusamp_message message;

	do {
		client_need(pmusamp_read_message(trial->context, &message,
						 -1) == 1);
	} while (message.type != PMUSAMP_MESSAGE_END);
}

/* Stock perf counts the same threads, as the judge of the count. */
static int count_with_perf(pid_t pid)
{
	struct perf_event_attr attr =
		client_attr(client_counter("instructions", 0));
	int fd;

	attr.disabled = 0;
	attr.inherit = 1;
	fd = client_perf_open(attr, pid, -1);
	client_need(fd >= 0);
	return fd;
}

static void check_tree(struct __test_metadata *_metadata,
		       struct trial_plan plan, struct family_work work,
		       bool flushes)
{
	const struct subject head = family_prepare(work);
	const int judge = count_with_perf(head.pid);
	uint64_t count, sum;
	struct trial trial;

	trial_open(&trial, plan);
	load_tree(&trial, &head);
	family_start(&head);
	while (flushes && !family_is_done())
		ASSERT_EQ(0, pmusamp_flush(trial.context));
	family_finish(&head);
	await_end(&trial);
	trial_collect(&trial);

	EXPECT_ALL_DELIVERED(&trial);
	expect_family(_metadata, &trial);

	ASSERT_EQ((ssize_t)sizeof(count), read(judge, &count, sizeof(count)));
	EXPECT_EQ(count, trial_count(&trial));
	sum = trial_sum_of_periods(&trial);
	EXPECT_LE(sum, count);
	EXPECT_LE(count,
		  sum + FAMILY_TASKS * PERIOD * (100 + plan.jitter) / 100);
	trial_close(&trial);
}

TEST_F(batch, threads_and_children)
{
	check_tree(_metadata, self->plan, steady, false);
}

TEST_F(batch, threads_that_change_cpus)
{
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	check_tree(_metadata, self->plan, roaming, false);
}

TEST_F(batch, threads_that_switch_often)
{
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	check_tree(_metadata, self->plan, restless, false);
}

TEST_F(batch, flushes_meanwhile)
{
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	check_tree(_metadata, self->plan, steady, true);
}

TEST_F(batch, stopped_samples_add_up)
{
	const struct subject head = family_prepare(roaming);
	struct trial *const trial = &self->trial;

	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	trial_open(trial, self->plan);
	ASSERT_EQ(0, pmusamp_load_thread(trial->context, head.pid,
					 PMUSAMP_LOAD_INHERIT));
	family_start(&head);
	do {
		ASSERT_EQ(0, pmusamp_start(trial->context));
		usleep(1000);
		ASSERT_EQ(0, pmusamp_stop(trial->context));
		usleep(1000);
	} while (!family_is_done());
	/* The members may have done all their work while it ran. */
	subject_call(&head, subject_walk, PERIOD);
	family_finish(&head);
	await_end(trial);
	trial_collect(trial);

	EXPECT_LT(0U, trial->tally.lost_stopped);
	EXPECT_EQ(trial->recorded, trial->nr + trial->tally.lost_stopped);
	EXPECT_EQ(trial->nr, trial->tally.delivered);
	EXPECT_EQ(0U, family_judge(trial).misplaced);
	EXPECT_EQ(0U, family_judge(trial).doubled);
}

static void sample_cpus(struct trial *trial, struct trial_plan plan,
			struct family_work work)
{
	const struct subject head = family_prepare(work);

	trial_open(trial, plan);
	client_need(!pmusamp_load_cpu(trial->context, 0));
	client_need(!pmusamp_load_cpu(trial->context, 1));
	client_need(!pmusamp_start(trial->context));
	family_start(&head);
	family_finish(&head);
	client_need(!pmusamp_stop(trial->context));
	trial_collect(trial);
}

TEST_F(batch, whole_cpus)
{
	struct trial *const trial = &self->trial;
	uint64_t sum;

	sample_cpus(trial, self->plan, roaming);
	EXPECT_ALL_DELIVERED(trial);
	expect_family(_metadata, trial);

	sum = trial_sum_of_periods(trial);
	EXPECT_LE(sum, trial_count(trial));
	EXPECT_LE(trial_count(trial), sum + 2 * (3 * PERIOD / 2));
}

TEST_F(batch, whole_cpus_that_switch_often)
{
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	sample_cpus(&self->trial, self->plan, restless);
	EXPECT_ALL_DELIVERED(&self->trial);
	expect_family(_metadata, &self->trial);
}

static void expect_both_modes(struct __test_metadata *_metadata,
			      const struct trial *trial)
{
	unsigned int in_kernel = 0, mislabelled = 0;

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];
		const bool marked = sample->flags & PMUSAMP_SAMPLE_KERNEL;

		in_kernel += marked;
		mislabelled += marked && loop_of(sample) >= 0;
	}
	EXPECT_ALL_DELIVERED(trial);
	expect_family(_metadata, trial);
	EXPECT_LT(100U, in_kernel);
	EXPECT_EQ(0U, mislabelled);
}

/*
 * A period that ends inside perf's own handler loses its interrupt, and the debug
 * kernel's handler is many times as long. Returns work that suits the period.
 */
static struct family_work plan_kernel_mode(struct trial_plan *plan)
{
	const unsigned int scale = kernel_slowdown();
	struct family_work work = restless;

	plan->event = "instructions:uk";
	plan->period *= scale;
	work.instructions *= scale;
	return work;
}

TEST_F(batch, threads_in_kernel_mode)
{
	const struct subject head =
		family_prepare(plan_kernel_mode(&self->plan));

	/* Interrupts that are counted can feed on themselves. */
	sysctl_set_sample_rate(self->max_rate);
	trial_open(&self->trial, self->plan);
	load_tree(&self->trial, &head);
	family_start(&head);
	family_finish(&head);
	await_end(&self->trial);
	trial_collect(&self->trial);
	expect_both_modes(_metadata, &self->trial);
}

TEST_F(batch, whole_cpus_in_kernel_mode)
{
	const struct family_work work = plan_kernel_mode(&self->plan);

	sysctl_set_sample_rate(self->max_rate);
	self->plan.ring_bytes = 8 << 20;
	sample_cpus(&self->trial, self->plan, work);
	expect_both_modes(_metadata, &self->trial);
}

static void take_a_few(struct trial *trial, struct trial_plan plan)
{
	plan.jitter = 0;
	trial_open(trial, plan);
	client_keep_the_cpu();
	client_start_self(trial->context);
	loop_run(0, FEW * PERIOD);
}

TEST_F(batch, last_batch_at_stop)
{
	take_a_few(&self->trial, self->plan);
	ASSERT_EQ(0, pmusamp_stop(self->trial.context));
	trial_collect(&self->trial);
	EXPECT_LE(FEW, self->trial.nr);
	EXPECT_ALL_DELIVERED(&self->trial);
}

TEST_F(batch, last_batch_at_unload)
{
	take_a_few(&self->trial, self->plan);
	ASSERT_EQ(0, pmusamp_unload(self->trial.context));
	trial_collect(&self->trial);
	EXPECT_LE(FEW, self->trial.nr);
	EXPECT_ALL_DELIVERED(&self->trial);
}

TEST_F(batch, last_batch_at_flush)
{
	take_a_few(&self->trial, self->plan);
	ASSERT_EQ(0, pmusamp_flush(self->trial.context));
	EXPECT_LE(FEW, client_status(self->trial.context).out_tally.delivered);
}

static void loop_and_exit(unsigned int periods)
{
	client_keep_the_cpu();
	loop_run(0, periods * PERIOD);
	_exit(0);
}

TEST_F(batch, last_batch_at_exit)
{
	const struct subject subject = subject_start(getuid());
	struct trial *const trial = &self->trial;

	self->plan.jitter = 0;
	trial_open(trial, self->plan);
	ASSERT_EQ(0, pmusamp_load_thread(trial->context, subject.pid, 0));
	ASSERT_EQ(0, pmusamp_start(trial->context));
	subject_call(&subject, loop_and_exit, FEW);
	await_end(trial);
	trial_collect(trial);

	EXPECT_LE(FEW, trial->nr);
	EXPECT_ALL_DELIVERED(trial);
	for (size_t i = 0; i < trial->nr; i++)
		EXPECT_EQ(subject.pid, (pid_t)trial->samples[i]->tid);
	EXPECT_EQ(0, subject_finish(&subject));
}

/* This program after its exec: it looks at the tally, which flushes nothing. */
static __attribute__((constructor)) void look_after_exec(void)
{
	const char *const fd = getenv(INHERITED_CONTEXT);
	struct pmusamp_status status = { .call.size = sizeof(status) };

	if (fd)
		_exit(ioctl(strtol(fd, NULL, 10), PMUSAMP_STATUS, &status) ||
		      status.out_tally.delivered < FEW);
}

TEST_F(batch, last_batch_at_exec)
{
	/* Long enough that loading the program does not fill a buffer. */
	const uint64_t period = 100 * PERIOD;
	const pid_t child = fork();
	int status;

	if (!child) {
		char fd[16];

		self->plan.period = period;
		self->plan.jitter = 0;
		trial_open(&self->trial, self->plan);
		snprintf(fd, sizeof(fd), "%d",
			 dup(pmusamp_fd(self->trial.context)));
		setenv(INHERITED_CONTEXT, fd, 1);
		client_pin(1);
		client_keep_the_cpu();
		client_start_self(self->trial.context);
		loop_run(0, FEW * period);
		execl("/proc/self/exe", "batch_test", NULL);
		_exit(EXIT_FAILURE);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(batch, a_full_ring)
{
	struct trial *const trial = &self->trial;
	const uint32_t ring_bytes = getpagesize();

	client_pin(1);
	self->plan.ring_bytes = ring_bytes;
	trial_open(trial, self->plan);
	ASSERT_EQ(0, pmusamp_load_thread(trial->context, 0, 0));
	for (unsigned int round = 1; round <= 2; round++) {
		ASSERT_EQ(0, pmusamp_start(trial->context));
		loop_run(0, 2500 * PERIOD);
		ASSERT_EQ(0, pmusamp_stop(trial->context));
		trial_collect(trial);

		ASSERT_LT(0U, trial->nr);
		EXPECT_EQ(round * (ring_bytes / trial->samples[0]->record.size),
			  trial->nr);
		EXPECT_EQ(trial->nr, trial->tally.delivered);
		EXPECT_EQ(trial->recorded, trial->nr + trial->tally.lost_full);
		EXPECT_EQ(trial->recorded, trial->tally.taken);
	}
}

TEST_HARNESS_MAIN
