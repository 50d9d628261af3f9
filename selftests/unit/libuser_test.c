// SPDX-License-Identifier: MIT
/* The parts of libpmusamp that need no module: reasons, options and fields. */
#include <pthread.h>

#include <kselftest_harness.h>
#include <pmusamp/pmusamp.h>

TEST(a_reason_can_quote_the_last_one)
{
	pmusamp_refuse(PMUSAMP_REASON_NO_PEBS, ENODEV, "no\tPEBS");
	EXPECT_EQ(-EINVAL, pmusamp_refuse(PMUSAMP_REASON_BAD_VALUE, EINVAL,
					  "strict: %s", pmusamp_error()));
	EXPECT_STREQ("strict: no\\x09PEBS", pmusamp_error());
	EXPECT_EQ(PMUSAMP_REASON_BAD_VALUE, (int)pmusamp_last_reason()->code);
	EXPECT_EQ(EINVAL, (int)pmusamp_last_reason()->error);
}

TEST(a_long_reason_is_cut_between_escapes)
{
	const size_t room = sizeof(pmusamp_last_reason()->text) - 1;
	char text[1000] = "";

	memset(text, 0x9b, sizeof(text) - 1);
	pmusamp_refuse(PMUSAMP_REASON_BAD_VALUE, EINVAL, "%s", text);
	ASSERT_EQ(room / 4 * 4, strlen(pmusamp_error()));
	EXPECT_STREQ("\\x9b", pmusamp_error() + room / 4 * 4 - 4);
}

static void *refuse_in_thread(void *unused)
{
	pmusamp_refuse(PMUSAMP_REASON_SYSTEM, EIO, "theirs");
	return NULL;
}

TEST(each_thread_has_its_own_reason)
{
	pthread_t thread;

	pmusamp_refuse(PMUSAMP_REASON_SYSTEM, EIO, "ours");
	ASSERT_EQ(0, pthread_create(&thread, NULL, refuse_in_thread, NULL));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_STREQ("ours", pmusamp_error());
}

TEST(options_are_checked_before_the_device_is_opened)
{
	struct {
		struct pmusamp_options options;
		uint64_t later;
	} longer = { .later = 1 };
	struct pmusamp_options *const options = &longer.options;
	struct pmusamp_context *context;

	EXPECT_EQ(-EINVAL, pmusamp_create_sized(&context, options, 4));
	EXPECT_EQ(-E2BIG,
		  pmusamp_create_sized(&context, options, sizeof(longer)));

	options->format = "a_name_of_thirty_two_characters_";
	EXPECT_EQ(-ENOENT, pmusamp_create(&context, options));
	EXPECT_NE(NULL, strstr(pmusamp_error(), options->format));
	EXPECT_EQ(NULL, context);
	pmusamp_close(context);
}

TEST(fields_and_registers)
{
	static const struct {
		struct pmusamp_sample_record sample;
		__u64 words[6];
	} record = {
		.sample.fields = PMUSAMP_FIELD_COOKIE | PMUSAMP_FIELD_LATENCY |
				 PMUSAMP_FIELD_REGISTERS,
		.words = { 7, 200, 1ULL << 0 | 1ULL << 8 | 1ULL << 63 },
	};
	const struct pmusamp_sample_record *const sample = &record.sample;
	const struct pmusamp_sample_record bare = {};
	const __u64 *const words = record.words;

	EXPECT_EQ(words, pmusamp_sample_field(sample, PMUSAMP_FIELD_COOKIE));
	EXPECT_EQ(words + 1,
		  pmusamp_sample_field(sample, PMUSAMP_FIELD_LATENCY));
	EXPECT_EQ(NULL, pmusamp_sample_field(sample, PMUSAMP_FIELD_EARLIEST));
	EXPECT_EQ(NULL, pmusamp_sample_field(sample, sample->fields));
	EXPECT_EQ(NULL, pmusamp_sample_field(sample, 0));

	EXPECT_EQ(words + 3, pmusamp_sample_register(sample, 0));
	EXPECT_EQ(words + 4, pmusamp_sample_register(sample, 8));
	EXPECT_EQ(words + 5, pmusamp_sample_register(sample, 63));
	EXPECT_EQ(NULL, pmusamp_sample_register(sample, 1));
	EXPECT_EQ(NULL, pmusamp_sample_register(sample, 64));
	EXPECT_EQ(NULL, pmusamp_sample_register(&bare, 0));
}

TEST_HARNESS_MAIN
