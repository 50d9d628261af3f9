// SPDX-License-Identifier: MIT
/* Lossless mode, always with the smallest ring. */
#include <linux/capability.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "client.h"
#include "model.h"
#include "refusal.h"
#include "subject.h"

#define THREADS 8U
#define FAULTS 400U

static struct pmusamp_context *open_with(const char *format, uint32_t flags,
					 struct pmusamp_counter counter)
{
	const struct pmusamp_options options = {
		.format = format,
		.flags = flags,
		.ring_bytes = getpagesize(),
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	client_add(context, 0, counter);
	return context;
}

static struct pmusamp_context *open_faults(uint32_t flags)
{
	return open_with("default", flags, client_counter("page-faults", 1));
}

static void *fault(void *nr)
{
	subject_fault((uintptr_t)nr);
	return NULL;
}

static void *walk(void *turns)
{
	subject_walk((uintptr_t)turns);
	return NULL;
}

static void run_threads_and_exit(void *(*work)(void *amount), uintptr_t amount)
{
	pthread_t threads[THREADS];

	for (unsigned int i = 0; i < THREADS; i++)
		client_need(!pthread_create(&threads[i], NULL, work,
					    (void *)amount));
	for (unsigned int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

static void fault_in_threads(unsigned int nr)
{
	run_threads_and_exit(fault, nr);
}

static void walk_in_threads(unsigned int turns)
{
	run_threads_and_exit(walk, turns);
}

struct seen {
	uint64_t samples;
	uint64_t faults;
};

static int count(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	struct seen *const seen = data;

	seen->samples++;
	seen->faults += subject_faulted_at(sample->ip);
	return 0;
}

/* Until the ring has filled, and then for several of a waiting thread's naps. */
static void stall(struct pmusamp_context *context)
{
	while (!client_status(context).out_wait_time &&
	       !client_status(context).out_tally.lost_full)
		usleep(1000);
	usleep(300000);
}

/* Stalls at the first message, and then reads to the end. */
static struct seen read_late(struct pmusamp_context *context,
			     void (*work)(unsigned int amount),
			     unsigned int amount)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_message message;
	struct seen seen = {};

	client_start_thread(context, subject.pid, PMUSAMP_LOAD_INHERIT);
	subject_order(&subject, work, amount);
	do {
		client_need(pmusamp_read_message(context, &message, -1) == 1);
		if (!seen.samples)
			stall(context);
		client_need(pmusamp_drain(context, count, &seen) >= 0);
	} while (message.type != PMUSAMP_MESSAGE_END);
	client_need(!subject_finish(&subject));
	return seen;
}

TEST(without_it_a_late_reader_loses_samples)
{
	struct pmusamp_context *const context = open_faults(0);

	EXPECT_GT(THREADS * FAULTS,
		  read_late(context, fault_in_threads, FAULTS).faults);
	EXPECT_LT(0U, client_status(context).out_tally.lost_full);
	EXPECT_EQ(0U, client_status(context).out_waits);
}

TEST(every_software_event_arrives)
{
	struct pmusamp_context *const context =
		open_faults(PMUSAMP_CREATE_LOSSLESS);
	const struct seen seen = read_late(context, fault_in_threads, FAULTS);
	const struct pmusamp_status status = client_status(context);

	EXPECT_EQ(THREADS * FAULTS, seen.faults);
	EXPECT_EQ(client_count(context), seen.samples);
	EXPECT_EQ(status.out_tally.taken, seen.samples);
	EXPECT_LT(0U, status.out_waits);
	EXPECT_LT(0U, status.out_wait_time);
}

TEST(every_pebs_record_arrives)
{
	struct pmusamp_context *context;
	uint64_t records;
	struct seen seen;

	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	context = open_with("pebs", PMUSAMP_CREATE_LOSSLESS,
			    client_counter("instructions", 10007));
	records = model_read(MODEL_RECORDS);
	seen = read_late(context, walk_in_threads, 1000000);
	EXPECT_EQ(model_read(MODEL_RECORDS) - records, seen.samples);
	EXPECT_LT(2000U, seen.samples);
	EXPECT_EQ(PMUSAMP_METHOD_PRECISE, client_method(context));
}

static void hold_up(struct pmusamp_context *context,
		    const struct subject *subject)
{
	client_start_thread(context, subject->pid, 0);
	subject_order(subject, subject_fault, 10 * FAULTS);
	while (!client_status(context).out_wait_time)
		usleep(1000);
}

/* In these, a subject that went on waiting would run into the harness's limit. */

TEST(a_waiting_thread_can_be_killed)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const context =
		open_faults(PMUSAMP_CREATE_LOSSLESS);

	hold_up(context, &subject);
	ASSERT_EQ(0, kill(subject.pid, SIGTERM));
	EXPECT_EQ(SIGTERM, subject_finish(&subject));
	EXPECT_EQ(0U, client_status(context).out_tally.lost_full);
}

TEST(unloading_or_closing_lets_it_go)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const first =
		open_faults(PMUSAMP_CREATE_LOSSLESS);
	struct pmusamp_context *const second =
		open_faults(PMUSAMP_CREATE_LOSSLESS);

	hold_up(first, &subject);
	ASSERT_EQ(0, pmusamp_unload(first));
	subject_wait(&subject);
	EXPECT_LT(0U, client_status(first).out_waits);

	hold_up(second, &subject);
	pmusamp_close(second);
	subject_wait(&subject);
	EXPECT_EQ(0, subject_finish(&subject));
}

/* The context stays open, here and in the subject, and the reader stays a zombie. */
TEST(it_goes_on_if_the_reader_dies)
{
	struct pmusamp_context *const context =
		open_faults(PMUSAMP_CREATE_LOSSLESS);
	const struct subject subject = subject_start(0);

	if (!fork()) {
		hold_up(context, &subject);
		raise(SIGKILL);
	}
	subject_wait(&subject);
	EXPECT_LT(0U, client_status(context).out_waits);
	EXPECT_LT(0U, client_status(context).out_tally.lost_full);
	EXPECT_EQ(0, subject_finish(&subject));
}

static void drop_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	client_need(!syscall(SYS_capget, &header, data));
	data[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	client_need(!syscall(SYS_capset, &header, data));
}

TEST(it_needs_the_right_to_signal)
{
	const struct subject subject = subject_start(CLIENT_USER);

	drop_capability(CAP_KILL);
	EXPECT_REFUSAL(pmusamp_load_thread(open_faults(PMUSAMP_CREATE_LOSSLESS),
					   subject.pid, 0),
		       NO_PERMISSION, "signal");
	EXPECT_EQ(0, pmusamp_load_thread(open_faults(0), subject.pid, 0));
	subject_finish(&subject);
}

TEST(a_target_that_changes_its_user_is_let_go)
{
	const struct subject subject = subject_start(0);
	struct pmusamp_context *const context =
		open_faults(PMUSAMP_CREATE_LOSSLESS);

	drop_capability(CAP_KILL);
	client_start_thread(context, subject.pid, 0);
	subject_call(&subject, client_become, CLIENT_USER);
	subject_call(&subject, subject_fault, FAULTS);
	EXPECT_EQ(0U, client_status(context).out_waits);
	EXPECT_LT(0U, client_status(context).out_tally.lost_full);
	subject_finish(&subject);
}

TEST(what_cannot_wait_is_refused)
{
	const struct pmusamp_options no_format = {
		.flags = PMUSAMP_CREATE_LOSSLESS
	};
	const struct pmusamp_counter kernel =
		client_counter("cpu-clock:k", 1000000);
	struct pmusamp_context *context = open_faults(PMUSAMP_CREATE_LOSSLESS);

	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), COMBINATION,
		       "reader");
	EXPECT_REFUSAL(pmusamp_load_cpu(context, 0), COMBINATION, "CPU 0");
	EXPECT_REFUSAL(pmusamp_write_counters(context, &kernel, 1), COMBINATION,
		       "kernel");
	EXPECT_REFUSAL(pmusamp_create(&context, &no_format), COMBINATION,
		       "format");
}

TEST_HARNESS_MAIN
