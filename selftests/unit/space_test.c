// SPDX-License-Identifier: MIT
/* Which mapping held an address, across mmap, fork, exec and exit. */
#include <kselftest_harness.h>

#include "../../libprofile/totals.h"

#define SECONDS(n) ((n)*1000000000ULL)
#define PARENT 100
/* In the parent's slots of the cache. */
#define CHILD (PARENT + RECENT_MAPPINGS)

FIXTURE(spaces)
{
	struct space space;
};

FIXTURE_SETUP(spaces)
{
	ASSERT_EQ(0, space_init(&self->space));
}

FIXTURE_TEARDOWN(spaces)
{
	space_free(&self->space);
}

static struct image *image_of(struct space *space, const char *name)
{
	const struct image_key key = { .kind = IMAGE_MEMORY, .path = name };

	return images_get(&space->images, &key, 0);
}

static int map(struct space *space, uint32_t pid, int second, uint64_t start,
	       uint64_t end, const char *name)
{
	const struct mapping mapping = {
		.pid = pid,
		.start = start,
		.end = end,
		.born = SECONDS(second),
		.bias = start,
		.image = image_of(space, name),
		.writable = true,
	};

	return space_map(space, &mapping);
}

static const char *between(struct space *space, uint32_t pid, int from, int to,
			   uint64_t address)
{
	return space_find(space, pid, address, SECONDS(from), SECONDS(to))
		->image->key.path;
}

static const char *at(struct space *space, uint32_t pid, int second,
		      uint64_t address)
{
	return between(space, pid, second, second, address);
}

TEST_F(spaces, a_mapping_in_the_middle_splits_another)
{
	struct space *space = &self->space;

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x4000, "old"));
	EXPECT_STREQ("old", at(space, PARENT, 15, 0x2000));
	ASSERT_EQ(0, map(space, PARENT, 20, 0x2000, 0x3000, "new"));

	EXPECT_STREQ("[unknown]", at(space, PARENT, 25, 0xfff));
	EXPECT_STREQ("old", at(space, PARENT, 25, 0x1fff));
	EXPECT_STREQ("new", at(space, PARENT, 25, 0x2000));
	EXPECT_STREQ("new", at(space, PARENT, 25, 0x2fff));
	EXPECT_STREQ("old", at(space, PARENT, 25, 0x3000));
	EXPECT_STREQ("[unknown]", at(space, PARENT, 25, 0x4000));
	/* The upper part keeps its place in the image. */
	EXPECT_EQ(0x1000U,
		  space_find(space, PARENT, 0x3000, SECONDS(25), SECONDS(25))
			  ->bias);
}

TEST_F(spaces, a_late_sample_finds_the_mapping_of_its_time)
{
	struct space *space = &self->space;

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x3000, "old"));
	ASSERT_EQ(0, map(space, PARENT, 20, 0x1000, 0x2000, "new"));

	EXPECT_STREQ("new", at(space, PARENT, 25, 0x1000));
	EXPECT_STREQ("old", at(space, PARENT, 15, 0x1000));
	EXPECT_STREQ("[unknown]", at(space, PARENT, 5, 0x1000));
	/* A record without a time is in doubt only where something changed. */
	EXPECT_STREQ("[ambiguous]", between(space, PARENT, 15, 25, 0x1000));
	EXPECT_STREQ("old", between(space, PARENT, 15, 25, 0x2000));
	EXPECT_STREQ("old", between(space, PARENT, 5, 15, 0x1000));
}

TEST_F(spaces, a_child_has_a_copy_until_it_calls_exec)
{
	struct space *space = &self->space;

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x3000, "shell"));
	ASSERT_EQ(0, space_fork(space, PARENT, CHILD, SECONDS(20)));
	ASSERT_EQ(0, map(space, PARENT, 21, 0x5000, 0x6000, "later"));
	ASSERT_EQ(0, space_exec(space, CHILD, SECONDS(30)));
	ASSERT_EQ(0, map(space, CHILD, 31, 0x1000, 0x2000, "app"));

	EXPECT_STREQ("shell", at(space, PARENT, 35, 0x1000));
	EXPECT_STREQ("app", at(space, CHILD, 35, 0x1000));
	EXPECT_STREQ("shell", at(space, CHILD, 25, 0x1000));
	EXPECT_STREQ("[unknown]", at(space, CHILD, 25, 0x5000));
	EXPECT_STREQ("[unknown]", at(space, CHILD, 35, 0x2000));
}

TEST_F(spaces, a_process_ends_with_its_last_thread)
{
	struct space *space = &self->space;

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x2000, "app"));
	ASSERT_EQ(0, space_fork(space, PARENT, PARENT, SECONDS(20)));
	space_exit(space, PARENT, SECONDS(30));
	space_forget(space, SECONDS(31));
	EXPECT_EQ(1U, space->nr_running);
	EXPECT_STREQ("app", at(space, PARENT, 35, 0x1000));

	space_exit(space, PARENT, SECONDS(40));
	space_forget(space, SECONDS(39));
	EXPECT_EQ(0U, space->nr_running);
	EXPECT_STREQ("app", at(space, PARENT, 39, 0x1000));

	space_forget(space, SECONDS(41));
	EXPECT_EQ(0U, space->nr_dead);
	EXPECT_STREQ("[unknown]", at(space, PARENT, 39, 0x1000));
}

TEST_F(spaces, a_pid_can_be_used_again)
{
	struct space *space = &self->space;

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x2000, "shell"));
	ASSERT_EQ(0, map(space, CHILD, 11, 0x1000, 0x2000, "first"));
	space_exit(space, CHILD, SECONDS(20));
	ASSERT_EQ(0, space_fork(space, PARENT, CHILD, SECONDS(30)));

	EXPECT_STREQ("first", at(space, CHILD, 15, 0x1000));
	space_forget(space, SECONDS(31));
	EXPECT_STREQ("shell", at(space, CHILD, 35, 0x1000));
	EXPECT_EQ(2U, space->nr_running);
	EXPECT_EQ(0U, space->nr_dead);
	EXPECT_EQ(2U, space->nr_mappings);
}

TEST_F(spaces, bss_belongs_to_its_file_and_the_heap_does_not)
{
	struct space *space = &self->space;

	image_of(space, "app")->extent = 0x1800;
	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x2000, "app"));
	ASSERT_EQ(0, map(space, PARENT, 11, 0x2000, 0x9000, "[heap]"));
	EXPECT_STREQ("app", at(space, PARENT, 15, 0x27ff));
	EXPECT_STREQ("[heap]", at(space, PARENT, 15, 0x2800));
}

TEST_F(spaces, addresses_do_not_wrap_around)
{
	struct space *space = &self->space;

	image_of(space, "top")->extent = 0x2000;
	ASSERT_EQ(0, map(space, PARENT, 10, -0x1000ULL, UINT64_MAX, "top"));
	ASSERT_EQ(0, map(space, PARENT, 11, 0, 0x1000, "bottom"));
	ASSERT_EQ(0, map(space, PARENT, 12, UINT64_MAX, UINT64_MAX, "empty"));
	EXPECT_STREQ("bottom", at(space, PARENT, 15, 0));
	EXPECT_STREQ("top", at(space, PARENT, 15, UINT64_MAX - 1));
	EXPECT_STREQ("[unknown]", at(space, PARENT, 15, UINT64_MAX));

	ASSERT_EQ(0, space_exec(space, PARENT, SECONDS(20)));
	space_forget(space, SECONDS(21));
	EXPECT_EQ(0U, space->nr_mappings);
}

/* The oracle is an array with an owner for each page at each step. */
TEST_F(spaces, random_mappings_agree_with_a_page_table)
{
	static const char *const names[] = { "[unknown]", "a", "b", "c", "d" };
	static unsigned char owner[200][64];
	unsigned short seed[3] = { 1, 2, 3 };
	struct space *space = &self->space;

	for (int step = 1; step < 200; step++) {
		const int first = nrand48(seed) % 56;
		const int pages = 1 + nrand48(seed) % 8;
		const int name = 1 + nrand48(seed) % 4;

		memcpy(owner[step], owner[step - 1], sizeof(*owner));
		memset(owner[step] + first, name, pages);
		ASSERT_EQ(0, map(space, PARENT, 2 * step, first * 4096ULL,
				 (first + pages) * 4096ULL, names[name]));
	}
	space_forget(space, SECONDS(100));
	for (int step = 50; step < 200; step++)
		for (int page = 0; page < 64; page++)
			ASSERT_STREQ(names[owner[step][page]],
				     at(space, PARENT, 2 * step + 1,
					page * 4096ULL));
}

static struct pmusamp_sample_record sample(uint32_t pid, uint64_t ip,
					   uint64_t period, unsigned int flags)
{
	return (struct pmusamp_sample_record){
		.record = { PMUSAMP_RECORD_SAMPLE,
			    sizeof(struct pmusamp_sample_record) },
		.flags = flags,
		.pid = pid,
		.ip = ip,
		.time = SECONDS(20),
		.period = period,
	};
}

static uint64_t events_at(struct space *space, const char *name,
			  uint64_t offset)
{
	return weight_events(
		&sites_get(&image_of(space, name)->sites, offset)->weight);
}

TEST_F(spaces, samples_add_up_by_image_and_offset)
{
	const unsigned int flags = PMUSAMP_SAMPLE_BATCHED |
				   PMUSAMP_SAMPLE_EXACT;
	const struct {
		struct pmusamp_sample_record first[2];
		struct pmusamp_record foreign;
		struct pmusamp_sample_record rest[4];
	} ring = {
		{ sample(PARENT, 0x1010, 7, flags),
		  sample(PARENT, 0x1020, 7, flags) },
		{ PMUSAMP_RECORD_PRIVATE, sizeof(struct pmusamp_record) },
		{ sample(PARENT, 0x1010, 7, flags),
		  sample(CHILD, 0x7010, 100, flags),
		  sample(CHILD, 0x1010, 100, flags),
		  sample(CHILD, 0, 1000, PMUSAMP_SAMPLE_HIDDEN) },
	};
	struct space *space = &self->space;
	struct totals totals = {};
	struct batch batch = {};

	ASSERT_EQ(0, map(space, PARENT, 10, 0x1000, 0x2000, "lib"));
	ASSERT_EQ(0, map(space, CHILD, 11, 0x7000, 0x8000, "lib"));
	ASSERT_EQ(0, totals_add(&totals, space, &batch, &ring.first->record,
				sizeof(ring)));

	EXPECT_EQ(114U, events_at(space, "lib", 0x10));
	EXPECT_EQ(7U, events_at(space, "lib", 0x20));
	EXPECT_EQ(100U, events_at(space, "[unknown]", 0x1010));
	EXPECT_EQ(1000U, events_at(space, "[kernel entry]", 0));
	EXPECT_EQ(1221U, weight_events(&totals.all.weight));
	EXPECT_EQ(6U, totals.all.weight.samples);
	EXPECT_EQ(5U, totals.exact);
	EXPECT_EQ(2U, totals.all.batches);
}

TEST_HARNESS_MAIN
