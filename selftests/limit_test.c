// SPDX-License-Identifier: MIT
/* Each limit at its edge and past it, and that what was held comes back. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"
#include "sysctl.h"

#define PARAMETERS "/sys/module/pmusamp/parameters/"
#define CGROUPS "/tmp/limit_test.cgroups"
#define CGROUP CGROUPS "/limit_test"

/* As docs/limits.md states them. */
#define USER_CONTEXTS 1024
#define USER_EVENTS 65536
#define THREAD_EVENTS 256

FIXTURE(limit)
{
	int old_level;
};

FIXTURE_SETUP(limit)
{
	const struct rlimit files = { 2 * USER_CONTEXTS, 2 * USER_CONTEXTS };

	self->old_level = client_set_paranoid(2);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	ASSERT_EQ(USER_CONTEXTS, setting_get_or(PARAMETERS "user_contexts", 0));
	ASSERT_EQ(USER_EVENTS, setting_get_or(PARAMETERS "user_events", 0));
	ASSERT_EQ(THREAD_EVENTS, setting_get_or(PARAMETERS "thread_events", 0));
}

/* In the parent, which is still root. */
FIXTURE_TEARDOWN_PARENT(limit)
{
	client_set_paranoid(self->old_level);
	setting_swap(PARAMETERS "user_contexts", USER_CONTEXTS);
	setting_swap(PARAMETERS "user_events", USER_EVENTS);
	rmdir(CGROUP);
	umount(CGROUPS);
	rmdir(CGROUPS);
}

static int try_create(const char *format, uint32_t ring_bytes)
{
	const struct pmusamp_options options = { .format = format,
						 .ring_bytes = ring_bytes };
	struct pmusamp_context *context;
	const int err = pmusamp_create(&context, &options);

	pmusamp_close(context);
	return err;
}

/* Counter i is in set i % @nr_sets. */
static struct pmusamp_context *open_counters(unsigned int nr,
					     unsigned int nr_sets)
{
	struct pmusamp_counter counter = client_counter("page-faults", 0);
	struct pmusamp_context *const context = client_open(NULL, 0, counter);

	for (unsigned int i = 1; i < nr_sets; i++) {
		const struct pmusamp_set set = { .index = i };

		client_need(!pmusamp_write_sets(context, &set, 1));
	}
	for (unsigned int i = 1; i < nr; i++) {
		counter.set = i % nr_sets;
		client_add(context, i, counter);
	}
	return context;
}

static void hold_contexts(unsigned int nr)
{
	struct pmusamp_context *context;

	while (nr--)
		client_need(!pmusamp_create(&context, NULL));
}

TEST_F(limit, a_users_contexts)
{
	const struct subject same = subject_start(CLIENT_USER);
	const struct subject other = subject_start(CLIENT_OTHER_USER);
	struct pmusamp_context *last;

	client_become(CLIENT_USER);
	subject_call(&same, hold_contexts, USER_CONTEXTS - 1);
	EXPECT_REFUSAL(try_create("none", 0), UNKNOWN_FORMAT, "none");
	ASSERT_EQ(0, pmusamp_create(&last, NULL));
	EXPECT_REFUSAL(try_create(NULL, 0), LIMIT, "1024");
	EXPECT_NE(NULL, strstr(pmusamp_error(), PARAMETERS "user_contexts"));
	subject_call(&other, hold_contexts, 1);
	EXPECT_EQ(0, subject_finish(&other));

	pmusamp_close(last);
	hold_contexts(1);
	EXPECT_REFUSAL(try_create(NULL, 0), LIMIT, "1024");
	EXPECT_EQ(0, subject_finish(&same));
	EXPECT_EQ(0, try_create(NULL, 0));
}

static void enter_namespace(unsigned int unused)
{
	client_need(!unshare(CLONE_NEWUSER));
}

static void create_as(unsigned int uid)
{
	client_need(!setresuid(uid, uid, uid));
	hold_contexts(1);
	client_need(
		refusal_is(try_create(NULL, 0), PMUSAMP_REASON_LIMIT, "has 2"));
}

TEST_F(limit, a_user_namespace_gives_no_more)
{
	const struct subject inner = subject_start(CLIENT_USER);
	char path[32];
	int map;

	setting_swap(PARAMETERS "user_contexts", 2);
	subject_call(&inner, hold_contexts, 1);
	subject_call(&inner, enter_namespace, 0);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", inner.pid);
	map = open(path, O_WRONLY);
	ASSERT_LT(0, dprintf(map, "0 100000 1\n"));
	subject_call(&inner, create_as, 0);
	EXPECT_EQ(0, subject_finish(&inner));
}

TEST_F(limit, a_users_events)
{
	const struct subject target = subject_start(CLIENT_USER);
	struct pmusamp_context *wide, *sets, *one, *broken;
	struct pmusamp_counter unknown = client_counter("page-faults", 0);

	/* Two targets of three counters; two counters and the timer of their sets. */
	setting_swap(PARAMETERS "user_events", 2 * 3 + 3);
	client_become(CLIENT_USER);
	wide = open_counters(3, 1);
	sets = open_counters(2, 2);
	one = open_counters(1, 1);
	unknown.type = 9999;
	broken = client_open(NULL, 0, unknown);

	ASSERT_NE(0, pmusamp_load_thread(broken, 0, 0));
	ASSERT_EQ(0, pmusamp_load_thread(wide, 0, 0));
	ASSERT_EQ(0, pmusamp_load_thread(wide, target.pid, 0));
	ASSERT_EQ(0, pmusamp_load_thread(sets, 0, 0));
	EXPECT_REFUSAL(pmusamp_load_thread(one, 0, 0), LIMIT, "has 9");
	EXPECT_NE(NULL, strstr(pmusamp_error(), PARAMETERS "user_events"));

	ASSERT_EQ(0, pmusamp_unload(sets));
	EXPECT_EQ(0, pmusamp_load_thread(one, 0, 0));
	EXPECT_REFUSAL(pmusamp_load_thread(sets, 0, 0), LIMIT, "has 7");
	pmusamp_close(wide);
	EXPECT_EQ(0, pmusamp_load_thread(sets, 0, 0));
	EXPECT_EQ(0, pmusamp_load_thread(sets, target.pid, 0));
	subject_finish(&target);
}

static struct pmusamp_context *fill_this_thread(void)
{
	struct pmusamp_context *context;

	for (int i = 0; i < THREAD_EVENTS / PMUSAMP_MAX_COUNTERS; i++) {
		context = open_counters(PMUSAMP_MAX_COUNTERS, 1);
		client_need(
			!pmusamp_load_thread(context, 0, PMUSAMP_LOAD_INHERIT));
	}
	return context;
}

TEST_F(limit, a_threads_events)
{
	struct pmusamp_context *last, *one;
	struct subject heir;

	client_become(CLIENT_USER);
	last = fill_this_thread();
	heir = subject_start(CLIENT_USER);
	one = open_counters(1, 1);
	EXPECT_REFUSAL(pmusamp_load_thread(one, 0, 0), LIMIT, "256");
	EXPECT_NE(NULL, strstr(pmusamp_error(), PARAMETERS "thread_events"));
	EXPECT_REFUSAL(pmusamp_load_thread(one, heir.pid, 0), LIMIT, "256");

	ASSERT_EQ(0, pmusamp_unload(last));
	EXPECT_EQ(0, pmusamp_load_thread(one, 0, 0));
	EXPECT_EQ(0, pmusamp_load_thread(one, heir.pid, 0));
	subject_finish(&heir);
}

TEST_F(limit, root_has_no_quota)
{
	setting_swap(PARAMETERS "user_contexts", 0);
	setting_swap(PARAMETERS "user_events", 0);
	fill_this_thread();
	EXPECT_EQ(0, pmusamp_load_thread(open_counters(1, 1), 0, 0));

	client_become(CLIENT_USER);
	EXPECT_REFUSAL(try_create(NULL, 0), LIMIT, "may have 0");
}

/* refusal_test and set_test go past these. */
TEST_F(limit, the_most_counters_and_sets)
{
	struct pmusamp_context *context;

	client_become(CLIENT_USER);
	context = open_counters(PMUSAMP_MAX_COUNTERS, PMUSAMP_MAX_SETS);
	client_start_self(context);
	subject_fault(10);
	EXPECT_LE(10U, client_read(context, PMUSAMP_MAX_SETS).out_value);
	EXPECT_EQ(0U, client_read(context, PMUSAMP_MAX_COUNTERS - 1).out_value);
}

TEST_F(limit, rings_leave_half_of_the_memory)
{
	const uint64_t cpus = sysconf(_SC_NPROCESSORS_CONF);
	const uint64_t page = getpagesize();
	uint32_t bytes = PMUSAMP_MAX_RING_BYTES;

	for (; cpus * (bytes + page) > get_phys_pages() / 2 * page; bytes /= 2)
		EXPECT_REFUSAL(try_create("default", bytes), LOCKED_MEMORY,
			       "half");
	EXPECT_EQ(0, try_create("default", bytes));
	EXPECT_EQ(0, setting_get_or("/sys/kernel/pmusamp/buffer_bytes", -1));
}

static void join_new_cgroup(void)
{
	int fd;

	client_need(!mkdir(CGROUPS, 0700));
	client_need(!mount("none", CGROUPS, "cgroup2", 0, NULL));
	fd = open(CGROUPS "/cgroup.subtree_control", O_WRONLY);
	client_need(dprintf(fd, "+memory") > 0 && !mkdir(CGROUP, 0700));
	fd = open(CGROUP "/cgroup.procs", O_WRONLY);
	client_need(dprintf(fd, "0") > 0);
}

TEST_F(limit, the_memory_cgroup_pays)
{
	const long queue_bytes = 256 * sizeof(struct pmusamp_message);
	const long nr = 256, ring_bytes = 4 << 20;
	const struct pmusamp_options rings = { .format = "default",
					       .ring_bytes = ring_bytes };
	struct pmusamp_context *context;
	int max;

	join_new_cgroup();
	hold_contexts(nr);
	EXPECT_LE(nr * queue_bytes,
		  setting_get_or(CGROUP "/memory.current", 0));
	ASSERT_EQ(0, pmusamp_create(&context, &rings));
	EXPECT_LE(nr * queue_bytes + ring_bytes * pmusamp_nr_rings(context),
		  setting_get_or(CGROUP "/memory.current", 0));

	/* A refusal, and not the OOM killer. */
	max = open(CGROUP "/memory.max", O_WRONLY);
	ASSERT_LT(0, dprintf(max, "64M"));
	EXPECT_REFUSAL(try_create("default", 64 << 20), NO_MEMORY, "cgroup");
	EXPECT_EQ(0, try_create("default", ring_bytes));
}

static void *load_self(void *context)
{
	return (void *)(long)pmusamp_load_thread(context, 0, 0);
}

static int load_new_thread(struct pmusamp_context *context)
{
	pthread_t thread;
	void *err;

	client_need(!pthread_create(&thread, NULL, load_self, context));
	client_need(!pthread_join(thread, &err));
	return (int)(long)err;
}

/* Too slow for make check. */
TEST_F(limit, the_most_targets)
{
	struct pmusamp_context *context;

	client_become(CLIENT_USER);
	context = open_counters(USER_EVENTS / PMUSAMP_MAX_TARGETS, 1);
	for (int i = 0; i < PMUSAMP_MAX_TARGETS; i++)
		ASSERT_EQ(0, load_new_thread(context));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), LIMIT, "32768");
	EXPECT_REFUSAL(pmusamp_load_thread(open_counters(1, 1), 0, 0), LIMIT,
		       "65536");
	ASSERT_EQ(0, pmusamp_unload(context));
	EXPECT_EQ(0, pmusamp_load_thread(context, 0, 0));
}

TEST_HARNESS_MAIN
