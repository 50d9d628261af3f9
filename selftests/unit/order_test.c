// SPDX-License-Identifier: MIT
/* The reader's order of records, with so little memory that it must spill. */
#include <kselftest_harness.h>

#include "read/order.h"

#define RECORDS 20000
#define RINGS 4

struct numbered {
	struct perf_event_header header;
	uint64_t time, number;
	char filler[1000];
};

struct receiver {
	bool seen[RECORDS];
	size_t nr, mistakes;
	struct numbered last, last_change; /* the latest of all, and of those */
};

static bool comes_before(const struct numbered *a, const struct numbered *b)
{
	return (compare_u64(a->time, b->time) ?:
			compare_u64(a->number, b->number)) < 0;
}

/* Only samples may pass each other. */
static int receive(void *data, const struct perf_event_header *header)
{
	const bool is_change = header->type != PERF_RECORD_SAMPLE;
	struct receiver *receiver = data;
	struct numbered record = {};

	memcpy(&record, header, header->size);
	receiver->mistakes += receiver->seen[record.number];
	receiver->mistakes += comes_before(
		&record, is_change ? &receiver->last : &receiver->last_change);
	receiver->seen[record.number] = true;
	receiver->nr++;
	if (is_change)
		receiver->last_change = record;
	if (comes_before(&receiver->last, &record))
		receiver->last = record;
	return 0;
}

FIXTURE(rings)
{
	struct receiver receiver;
	struct order order;
};

FIXTURE_VARIANT(rings)
{
	size_t memory;
	unsigned int longest; /* records from one ring in one round */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(rings, in_memory) {
	.memory = ORDER_MEMORY,
	.longest = 50,
};

FIXTURE_VARIANT_ADD(rings, some_rounds_spill) {
	.memory = 65536,
	.longest = 50,
};

FIXTURE_VARIANT_ADD(rings, many_runs_in_a_round) {
	.memory = 100000,
	.longest = 3000,
};

/* clang-format on */

FIXTURE_SETUP(rings)
{
	self->order = (struct order){ .deliver = receive,
				      .data = &self->receiver,
				      .memory = variant->memory };
	srandom(1);
}

FIXTURE_TEARDOWN(rings)
{
	order_free(&self->order);
}

/* A ring lags as far as it may: to the latest time of the round before the last. */
TEST_F(rings, every_record_comes_once_and_in_order)
{
	uint64_t floor = 1, previous = 1, latest = 1;
	size_t number = 0;

	for (unsigned int ring = 1; number < RECORDS; ring++) {
		uint64_t time = floor;

		for (long left = random() % variant->longest;
		     left-- && number < RECORDS; number++) {
			struct numbered record = { .number = number };

			record.header.type = random() % 100 ?
						     PERF_RECORD_SAMPLE :
						     PERF_RECORD_MMAP2;
			record.header.size = sizeof(record) -
					     random() % sizeof(record.filler);
			time += random() % 3;
			record.time = time;
			latest = MAX(latest, time);
			ASSERT_EQ(0, order_add(&self->order, &record.header,
					       time));
		}
		if (ring % RINGS)
			continue;
		ASSERT_EQ(0, order_end_round(&self->order));
		floor = previous;
		previous = latest;
	}
	ASSERT_EQ(0, order_finish(&self->order));
	EXPECT_EQ(RECORDS, self->receiver.nr);
	EXPECT_EQ(0, self->receiver.mistakes);
	EXPECT_EQ(variant->memory < ORDER_MEMORY, !!self->order.spill);
}

TEST(a_missing_directory_is_named)
{
	struct perf_event_header record = { PERF_RECORD_SAMPLE, 0, 8 };
	struct order order = { .memory = sizeof(record) };

	setenv("TMPDIR", "/nonexistent", 1);
	EXPECT_EQ(0, order_add(&order, &record, 1));
	EXPECT_EQ(-ENOENT, order_add(&order, &record, 2));
	EXPECT_NE(NULL, strstr(pmusamp_last_reason()->text, "/nonexistent"));
	order_free(&order);
}

TEST_HARNESS_MAIN
