// SPDX-License-Identifier: MIT
/* Lists of events and CPUs, and probes' offsets against where functions really are. */
#include <dlfcn.h>

#include <kselftest_harness.h>

#include "event.h"
#include "targets.h"

/* ns::next(), ns::next(int, int) and ns::name[abi:cxx11]() */
#define next_of_none _ZN2ns4nextEv
#define next_of_two _ZN2ns4nextEii
#define tagged _ZN2ns4nameB5cxx11Ev

int next_of_none(void)
{
	return 1;
}

int next_of_two(int a, int b)
{
	return a + b;
}

int tagged(void)
{
	return 3;
}

/* Whether the counter has the function's offset. */
static bool points_at(const struct pmusamp_counter *counter,
		      const void *function)
{
	Dl_info info;

	/* In a shared object or a PIE, code lies in memory as it does in the file. */
	return dladdr(function, &info) &&
	       counter->config2 ==
		       (uintptr_t)function - (uintptr_t)info.dli_fbase;
}

static int encode(const char *name, struct pmusamp_counter *counters,
		  size_t max)
{
	const struct program self = { .pid = getpid() };
	const int nr =
		event_encode(name, PMUSAMP_COUNTER_USER, &self, counters, max);

	if (nr > 0)
		event_release(counters, nr);
	return nr;
}

static bool finds(const char *name, const void *function)
{
	struct pmusamp_counter counter;

	return encode(name, &counter, 1) == 1 && points_at(&counter, function);
}

TEST(colons_of_a_name_are_not_those_of_a_file)
{
	EXPECT_TRUE(finds("probe:ns::next(int, int)", next_of_two));
	EXPECT_TRUE(finds("probe:probe_name_test:ns::next():u", next_of_none));
	EXPECT_TRUE(finds("probe:_ZN2ns4nextEii", next_of_two));
	EXPECT_TRUE(finds("probe:ns::name[abi:cxx11]", tagged));
	EXPECT_TRUE(finds("probe:libc:getppid", dlsym(RTLD_NEXT, "getppid")));
}

TEST(overloads_have_a_counter_each)
{
	struct pmusamp_counter counters[2];

	ASSERT_EQ(2, encode("probe:ns::next", counters, 2));
	EXPECT_TRUE(points_at(&counters[0], next_of_none) ||
		    points_at(&counters[1], next_of_none));
	EXPECT_TRUE(points_at(&counters[0], next_of_two) ||
		    points_at(&counters[1], next_of_two));
	EXPECT_EQ(-E2BIG, encode("probe:ns::next", counters, 1));
	EXPECT_NE(NULL, strstr(pmusamp_error(), "means 2 functions"));
}

TEST(commas_part_only_whole_names)
{
	char text[] =
		"cs,cpu/event=1,umask=2/u,probe:/bin/app:f(int, int),probe:./a:g,cycles";
	char *list = text;

	EXPECT_STREQ("cs", event_next_name(&list));
	EXPECT_STREQ("cpu/event=1,umask=2/u", event_next_name(&list));
	EXPECT_STREQ("probe:/bin/app:f(int, int)", event_next_name(&list));
	EXPECT_STREQ("probe:./a:g", event_next_name(&list));
	EXPECT_STREQ("cycles", event_next_name(&list));
	EXPECT_EQ(NULL, event_next_name(&list));
}

TEST(cpu_lists)
{
	static const char *const bad[] = { "",	     "1,",
					   "-1",     "1-",
					   "3-2",    "1 2",
					   "0-8192", "99999999999999999999" };
	static const int wanted[] = { 0, 2, 3, 4, 8191 };
	struct cpu_list list;

	ASSERT_EQ(0, targets_parse_cpus(&list, "8191,2-4,0,3"));
	ASSERT_EQ(ARRAY_SIZE(wanted), list.nr);
	EXPECT_EQ(0, memcmp(wanted, list.cpus, sizeof(wanted)));
	free(list.cpus);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, targets_parse_cpus(&list, bad[i]));
}

TEST_HARNESS_MAIN
