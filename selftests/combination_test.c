// SPDX-License-Identifier: MIT
/* What goes with batches, what does not, and what sets keep apart. */
#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#define PERIOD 10007ULL

/* Something that needs an interrupt for each sample. */
FIXTURE(per_sample)
{
	struct subject subject;
};

FIXTURE_VARIANT(per_sample)
{
	const char *echo;
	uint32_t create_flags;
	uint32_t fields;
	uint32_t counter_flags;
	uint32_t switch_after;
	uint64_t record_mask;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(per_sample, stacks) { "call stack", .fields = PMUSAMP_FIELD_STACK };
FIXTURE_VARIANT_ADD(per_sample, recorded_counters) {
	"counters together", .fields = PMUSAMP_FIELD_COUNTERS, .record_mask = 1 << 1
};
FIXTURE_VARIANT_ADD(per_sample, messages) { "message", .counter_flags = PMUSAMP_COUNTER_NOTIFY };
FIXTURE_VARIANT_ADD(per_sample, set_switches) { "switching sets", .switch_after = 1 };
FIXTURE_VARIANT_ADD(per_sample, lossless) { "lossless", .create_flags = PMUSAMP_CREATE_LOSSLESS };
/* clang-format on */

FIXTURE_SETUP(per_sample)
{
	self->subject = subject_start(0);
}

FIXTURE_TEARDOWN(per_sample)
{
	subject_finish(&self->subject);
}

static void add_second_set(struct pmusamp_context *context)
{
	const struct pmusamp_set set = { .index = 1 };

	client_need(!pmusamp_write_sets(context, &set, 1));
}

static struct pmusamp_context *open_with(const FIXTURE_VARIANT(per_sample) *
						 variant,
					 uint32_t flags)
{
	const struct pmusamp_fields_arg arg = { .fields = variant->fields };
	const struct pmusamp_options options = {
		.format = "pebs",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.flags = variant->create_flags | flags,
	};
	struct pmusamp_counter counter = client_counter("instructions", PERIOD);
	struct pmusamp_context *context;

	counter.flags |= variant->counter_flags;
	counter.switch_after = variant->switch_after;
	counter.record_mask = variant->record_mask;
	client_need(!pmusamp_create(&context, &options));
	if (counter.switch_after)
		add_second_set(context);
	client_add(context, 0, counter);
	client_add(context, 1, client_counter("branches", 0));
	return context;
}

TEST_F(per_sample, is_refused_where_batches_are_a_must)
{
	struct pmusamp_context *const context =
		open_with(variant, PMUSAMP_CREATE_MUST_BATCH);

	EXPECT_REFUSAL(pmusamp_load_thread(context, self->subject.pid, 0),
		       NO_BATCH, variant->echo);
}

TEST_F(per_sample, runs_unbatched_elsewhere_and_says_why)
{
	struct pmusamp_context *const context = open_with(variant, 0);
	struct pmusamp_inspect inspect;

	ASSERT_EQ(0, pmusamp_load_thread(context, self->subject.pid, 0));
	ASSERT_EQ(0, pmusamp_inspect_counter(context, 0, &inspect));
	EXPECT_EQ(PMUSAMP_METHOD_PRECISE, inspect.out_method);
	EXPECT_NE(NULL, strstr(inspect.out_why_unbatched.text, variant->echo));
}

TEST(a_first_period_goes_with_batches)
{
	struct pmusamp_counter counter = client_counter("branches", PERIOD);
	const struct subject subject = subject_start_quiet();
	struct pmusamp_context *context;
	struct pile pile;

	counter.first_period = 7 * PERIOD;
	context = client_open("pebs", 0, counter);
	client_start_thread(context, subject.pid, 0);
	subject_call(&subject, subject_walk, 9 * PERIOD + PERIOD / 2);

	pile = pile_of(context);
	EXPECT_EQ(PMUSAMP_METHOD_BATCH, client_method(context));
	ASSERT_EQ(3U, pile.nr);
	EXPECT_EQ(counter.first_period, pile.samples[0]->period);
	EXPECT_EQ(PERIOD, pile.samples[1]->period);
	EXPECT_EQ(PERIOD, pile.samples[2]->period);
	subject_finish(&subject);
}

TEST(a_counter_of_another_set_is_neither_recorded_nor_reset)
{
	struct pmusamp_counter sampler = client_counter("branches", PERIOD);
	struct pmusamp_counter other = client_counter("instructions", 0);
	struct pmusamp_context *const context =
		client_open("default", PMUSAMP_FIELD_COUNTERS, sampler);

	add_second_set(context);
	other.set = 1;
	client_add(context, 1, other);

	sampler.record_mask = 1 << 1;
	client_add(context, 0, sampler);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_COUNTER, "set 0");

	sampler.record_mask = 0;
	sampler.reset_mask = 1 << 1;
	client_add(context, 0, sampler);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_COUNTER, "set 0");
}

TEST(a_refused_load_leaves_the_method_of_the_last)
{
	struct pmusamp_counter recorder =
		client_counter("instructions", PERIOD);
	struct pmusamp_context *const context =
		client_open("pebs", PMUSAMP_FIELD_COUNTERS, recorder);

	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	ASSERT_EQ(0, pmusamp_unload(context));

	/* It would keep the first from batching, if there were such a PMU. */
	recorder.record_mask = 1 << 0;
	recorder.type = INT32_MAX;
	client_add(context, 1, recorder);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), UNSUPPORTED_EVENT,
		       "counter 1");
	EXPECT_EQ(PMUSAMP_METHOD_BATCH, client_method(context));
}

TEST_HARNESS_MAIN
