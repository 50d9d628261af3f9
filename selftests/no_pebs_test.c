// SPDX-License-Identifier: MIT
/* Without PEBS, "default" works and the other formats say why they do not. */
#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"

#define LINE_BYTES 512

static void read_format(const char *name, char *line)
{
	FILE *file;

	snprintf(line, LINE_BYTES, "/sys/kernel/pmusamp/formats/%s", name);
	file = fopen(line, "r");
	client_need(file && fgets(line, LINE_BYTES, file) && !fclose(file));
}

static int count_own(const struct pmusamp_record *record, void *nr)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;

	*(unsigned int *)nr += (pid_t)sample->tid == getpid() && sample->ip &&
			       !(sample->flags & PMUSAMP_SAMPLE_EXACT);
	return 0;
}

TEST(default_samples_the_clock)
{
	struct pmusamp_context *const context =
		client_open("default", 0, client_counter("cpu-clock", 1000000));
	char line[LINE_BYTES];
	unsigned int nr = 0;

	read_format("default", line);
	EXPECT_NE(NULL, strstr(line, " status=available"));

	client_start_self(context);
	while (nr < 50) {
		subject_spin(1000000);
		ASSERT_LE(0, pmusamp_drain(context, count_own, &nr));
	}
	EXPECT_EQ(0U, client_status(context).out_tally.lost_full);
}

TEST(pebs_formats_say_why_not)
{
	static const char *const names[] = { "pebs", "pebs_p4" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct pmusamp_options options = { .format = names[i] };
		struct pmusamp_context *context;
		char line[LINE_BYTES];

		read_format(names[i], line);
		printf("# %s", line);
		EXPECT_NE(NULL, strstr(line, " status=unavailable reason=\""));
		EXPECT_NE(NULL, strstr(line, "'default'"));
		EXPECT_REFUSAL(pmusamp_create(&context, &options), NO_PEBS,
			       "\"default\"");
	}
}

TEST_HARNESS_MAIN
