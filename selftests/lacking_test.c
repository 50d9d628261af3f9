// SPDX-License-Identifier: MIT
/*
 * On a kernel without ftrace, tracepoints, uprobes and an exported
 * task_work_add(), what needs one of them says so, and the rest works.
 */
#include <fcntl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"

#define FAULTS 300
#define PERIOD 10007
#define RECORDS 20

/* Returns the first error on the way from nothing to a loaded context. */
static int try_load(struct pmusamp_options options,
		    struct pmusamp_counter counter, unsigned int flags)
{
	struct pmusamp_context *context;
	int err = pmusamp_create(&context, &options);

	if (!err)
		err = pmusamp_write_counters(context, &counter, 1);
	return err ? err : pmusamp_load_thread(context, 0, flags);
}

TEST(a_thread_is_sampled_to_its_end)
{
	struct pmusamp_context *const context =
		client_open("default", 0, client_counter("page-faults", 1));
	/* Not a subject, which needs sockets. */
	const pid_t child = fork();
	struct pmusamp_message message;

	if (!child) {
		client_start_self(context);
		subject_fault(FAULTS);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	do {
		ASSERT_EQ(1, pmusamp_read_message(context, &message, -1));
	} while (message.type != PMUSAMP_MESSAGE_END);
	EXPECT_EQ(FAULTS, (int)subject_drain(context, child));
	/* Depending on its layout, the child also faults on its own code. */
	EXPECT_EQ(client_count(context),
		  client_status(context).out_tally.delivered);
}

TEST(pebs_runs_a_record_at_a_time)
{
	struct pmusamp_context *const context =
		client_open("pebs", 0, client_counter("instructions", PERIOD));

	client_start_self(context);
	EXPECT_EQ(PMUSAMP_METHOD_PRECISE, client_method(context));
	while (client_status(context).out_tally.delivered < RECORDS)
		subject_spin(PERIOD);
}

TEST(batches_need_ftrace)
{
	const struct pmusamp_options options = {
		.format = "pebs",
		.flags = PMUSAMP_CREATE_MUST_BATCH,
	};

	EXPECT_REFUSAL(try_load(options, client_counter("instructions", PERIOD),
				0),
		       NO_BATCH, "CONFIG_DYNAMIC_FTRACE_WITH_REGS");
}

TEST(inheritance_needs_tracepoints)
{
	const struct pmusamp_options options = { .format = "default" };

	EXPECT_REFUSAL(try_load(options, client_counter("page-faults", 1),
				PMUSAMP_LOAD_INHERIT),
		       KERNEL_LACKS, "CONFIG_TRACEPOINTS");
}

TEST(probes_need_uprobes)
{
	const struct pmusamp_options options = { .format = "default" };
	struct pmusamp_counter counter = client_counter("page-faults", 1);

	counter.config = PMUSAMP_SW_PROBE;
	counter.config1 = open("/proc/self/exe", O_RDONLY);
	EXPECT_REFUSAL(try_load(options, counter, 0), KERNEL_LACKS,
		       "CONFIG_UPROBES");
}

TEST(lossless_needs_task_work)
{
	const struct pmusamp_options options = {
		.format = "default",
		.flags = PMUSAMP_CREATE_LOSSLESS,
	};

	EXPECT_REFUSAL(try_load(options, client_counter("page-faults", 1), 0),
		       KERNEL_LACKS, "task_work_add");
}

TEST_HARNESS_MAIN
