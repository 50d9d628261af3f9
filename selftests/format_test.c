// SPDX-License-Identifier: MIT
/* The format of examples/format/, and sysfs. Run with --kmod examples/format. */
#include <fcntl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#include "../examples/format/burst.h"

#define SYSFS "/sys/kernel/pmusamp/"
#define LENGTH 7U

static bool shell(const char *command)
{
	return !system(command); /* NOLINT(cert-env33-c) */
}

static int create_burst(struct pmusamp_context **context, uint32_t length)
{
	const struct burst_arg arg = { length };
	const struct pmusamp_options options = {
		.format = "burst",
		.arg = &arg,
		.arg_size = sizeof(arg),
	};

	return pmusamp_create(context, &options);
}

FIXTURE(burst)
{
	struct pmusamp_context *context;
};

FIXTURE_SETUP(burst)
{
	ASSERT_NE(0, access(SYSFS "formats/burst", F_OK));
}

FIXTURE_TEARDOWN(burst)
{
	pmusamp_close(self->context);
	EXPECT_TRUE(shell(
		"rm -rf /lib/modules /sbin/modprobe; rmmod pmusamp_burst"));
}

TEST_F(burst, appears_in_sysfs_and_is_pinned_by_a_context)
{
	EXPECT_REFUSAL(create_burst(&self->context, LENGTH), UNKNOWN_FORMAT,
		       "burst");
	ASSERT_TRUE(shell("insmod pmusamp_burst.ko"));
	EXPECT_TRUE(shell(
		"grep -qx 'name=burst version=1 status=available arg_bytes=4' " SYSFS
		"formats/burst"));
	EXPECT_REFUSAL(create_burst(&self->context, 0), BAD_ARG,
		       "a burst cannot have 0");

	ASSERT_EQ(0, create_burst(&self->context, LENGTH));
	EXPECT_FALSE(shell("rmmod pmusamp_burst 2>/dev/null"));
}

TEST_F(burst, is_loaded_on_demand)
{
	ASSERT_TRUE(shell(
		"set -e; modules=/lib/modules/$(uname -r); mkdir -p $modules /sbin;"
		"cp pmusamp.ko pmusamp_burst.ko $modules; depmod; ln -s /bin/busybox /sbin/modprobe"));
	ASSERT_EQ(0, create_burst(&self->context, LENGTH));
	EXPECT_EQ(0, access(SYSFS "formats/burst", F_OK));
}

TEST_F(burst, keeps_its_own_records_masks_and_restarts)
{
	struct pmusamp_message message;
	struct subject subject;

	client_pin(1);
	subject = subject_start_quiet();
	client_pin(0);
	ASSERT_TRUE(shell("insmod pmusamp_burst.ko"));
	ASSERT_EQ(0, create_burst(&self->context, LENGTH));
	client_add(self->context, 0, client_counter("page-faults", 1));
	client_start_thread(self->context, subject.pid, 0);

	for (unsigned int round = 1; round <= 3; round++) {
		struct pile pile;

		subject_call(&subject, subject_fault, LENGTH + 3);
		ASSERT_EQ(1, pmusamp_read_message(self->context, &message, -1));
		EXPECT_EQ(PMUSAMP_MESSAGE_MASKED, message.flags);
		EXPECT_EQ(3 * round,
			  client_status(self->context).out_tally.lost_masked);

		pile = pile_of(self->context);
		ASSERT_EQ(LENGTH * sizeof(struct burst_record), pile.bytes);
		for (size_t i = 0; i < pile.nr; i++) {
			const struct burst_record *const record =
				(const void *)pile.records[i];

			EXPECT_EQ(BURST_RECORD, (int)record->record.type);
			EXPECT_TRUE(subject_faulted_at(record->ip));
		}
		/* Stopping ends the masking too. */
		ASSERT_EQ(0, round == 1 ? pmusamp_restart(self->context) :
			     pmusamp_stop(self->context) ?:
					  pmusamp_start(self->context));
	}
	subject_finish(&subject);
}

static unsigned long long number(const char *path)
{
	FILE *const file = fopen(path, "r");
	char line[32];

	client_need(file && fgets(line, sizeof(line), file) && !fclose(file));
	return strtoull(line, NULL, 10);
}

TEST(sysfs_follows_a_context)
{
	const unsigned long long created = number(SYSFS "stats/contexts");
	const unsigned long long taken = number(SYSFS "stats/taken");
	const unsigned long long full = number(SYSFS "stats/lost_full");
	const struct pmusamp_options options = { .format = "default",
						 .ring_bytes = getpagesize() };
	const size_t ring_records =
		getpagesize() / sizeof(struct pmusamp_sample_record);
	struct pmusamp_context *context;
	struct subject subject;

	client_pin(0);
	subject = subject_start_quiet();
	ASSERT_EQ(0, pmusamp_create(&context, &options));
	client_add(context, 0, client_counter("page-faults", 1));
	client_start_thread(context, subject.pid, 0);
	subject_call(&subject, subject_fault, ring_records + 5);
	EXPECT_EQ(1U, number(SYSFS "contexts"));
	EXPECT_EQ(2ULL * getpagesize() * sysconf(_SC_NPROCESSORS_ONLN),
		  number(SYSFS "buffer_bytes"));
	EXPECT_EQ(taken + ring_records + 5, number(SYSFS "stats/taken"));

	pmusamp_close(context);
	EXPECT_EQ(0U, number(SYSFS "contexts") + number(SYSFS "buffer_bytes"));
	EXPECT_EQ(created + 1, number(SYSFS "stats/contexts"));
	EXPECT_EQ(taken + ring_records + 5, number(SYSFS "stats/taken"));
	EXPECT_EQ(full + 5, number(SYSFS "stats/lost_full"));
	subject_finish(&subject);
}

TEST(sysfs_describes_the_module)
{
	EXPECT_EQ(PMUSAMP_VERSION, (int)number(SYSFS "version"));
	EXPECT_EQ(PMUSAMP_MAX_COUNTERS, (int)number(SYSFS "limits/counters"));
	EXPECT_EQ(PMUSAMP_MAX_SETS, (int)number(SYSFS "limits/sets"));
	EXPECT_EQ(PMUSAMP_MAX_TARGETS, (int)number(SYSFS "limits/targets"));
	EXPECT_EQ(PMUSAMP_MAX_WAITERS, (int)number(SYSFS "limits/waiters"));
	EXPECT_EQ(PMUSAMP_MAX_RECORDED, (int)number(SYSFS "limits/recorded"));
	EXPECT_EQ(PMUSAMP_MAX_JITTER, (int)number(SYSFS "limits/jitter"));
	EXPECT_EQ(PMUSAMP_MAX_STACK_DEPTH,
		  (int)number(SYSFS "limits/stack_depth"));
	EXPECT_EQ(PMUSAMP_MAX_TABLE_BYTES, number(SYSFS "limits/table_bytes"));
	EXPECT_EQ(PMUSAMP_MAX_RING_BYTES, number(SYSFS "limits/ring_bytes"));
	if (client_perf_has("instructions:p"))
		EXPECT_TRUE(shell("grep -qx pebs " SYSFS "pmu"));
	if (!client_perf_has("instructions"))
		EXPECT_TRUE(shell("grep -qx none " SYSFS "pmu"));

	client_become(CLIENT_USER);
	EXPECT_EQ(-1, open(SYSFS "stats/taken", O_RDONLY));
}

TEST_HARNESS_MAIN
