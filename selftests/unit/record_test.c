// SPDX-License-Identifier: MIT
/* The parts of the recorder that no run in a guest is long enough to reach. */
#include <kselftest_harness.h>

#include "record/recorder.h"

/* As perf_event_open(2) lays out IP, TID, TIME, CPU and PERIOD. */
struct plain_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, marks;
	uint64_t period;
};

FIXTURE(file)
{
	struct output output;
};

FIXTURE_SETUP(file)
{
	ASSERT_EQ(0, output_open(&self->output, "/dev/null", 0));
}

FIXTURE_TEARDOWN(file)
{
	output_close(&self->output);
}

TEST_F(file, a_total_too_large_for_its_marks_is_split)
{
	const uint64_t nr = 3ULL * MARK_MAX_SAMPLES + 5;
	const struct sample total = { .ip = 0x1234,
				      .marks = MARK_AMBIGUOUS,
				      .period = nr * 100003 + 7 };
	const struct stream stream = {};
	const struct plain_sample *parts = (const void *)self->output.buffer;
	uint64_t samples = 0, period = 0;

	ASSERT_EQ(0, sample_write(&self->output, &stream, &total, nr));
	ASSERT_EQ(4 * sizeof(*parts), self->output.used);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(total.ip, parts[i].ip);
		EXPECT_EQ(MARK_AMBIGUOUS, parts[i].marks & 0xff);
		samples += marks_samples(parts[i].marks);
		period += parts[i].period;
	}
	EXPECT_EQ(nr, samples);
	EXPECT_EQ(total.period, period);
}

/* These are in files that every later release has to read. */
TEST(notes_keep_their_layout)
{
	EXPECT_EQ(24, sizeof(struct note));
	EXPECT_EQ(52, offsetof(struct note_run, stack_bytes));
	EXPECT_EQ(68, offsetof(struct note_times, outlived));
	EXPECT_EQ(60, offsetof(struct note_counter, jitter));
	EXPECT_EQ(120, offsetof(struct note_tally, throttled_time));
	EXPECT_EQ(28, offsetof(struct note_fallback, code));
	EXPECT_EQ(32, offsetof(struct note_control, action));
	EXPECT_EQ(64, offsetof(struct note_names, build_id));
	EXPECT_EQ(24, offsetof(struct note_name, flags));
}

TEST_HARNESS_MAIN
