// SPDX-License-Identifier: MIT
/*
 * Event names against known encodings. Each test lays out a machine's PMUs in a
 * temporary folder and forces libpfm4's table, so the host's CPU plays no part.
 */
#include <ftw.h>
#include <limits.h>
#include <linux/perf_event.h>

#include <kselftest_harness.h>

#include "../../libuser/event.h"

#define U PMUSAMP_COUNTER_USER
#define K PMUSAMP_COUNTER_KERNEL
#define HW PERF_TYPE_HARDWARE
#define SW PERF_TYPE_SOFTWARE
#define CACHE PERF_TYPE_HW_CACHE
#define RAW PERF_TYPE_RAW
#define ATOM 10

struct known {
	const char *name;
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	unsigned int flags;
	unsigned int precise;
};

struct wrong {
	const char *name;
	enum pmusamp_reason_code code;
	const char *echo;
	const char *cure;
};

FIXTURE(event)
{
	char devices[32];
	struct machine machine;
	struct encoding encoding;
};

FIXTURE_SETUP(event)
{
	snprintf(self->devices, sizeof(self->devices), "/tmp/pmus.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->devices));
	ASSERT_EQ(0, chdir(self->devices));
}

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *walk)
{
	return remove(path);
}

FIXTURE_TEARDOWN(event)
{
	EXPECT_EQ(0,
		  nftw(self->devices, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
}

static void put(const char *pmu, const char *name, const char *line)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", pmu, name);
	for (char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
		*end = '\0';
		mkdir(path, 0700);
		*end = '/';
	}
	file = fopen(path, "w");
	if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file))
		abort();
}

static void put_intel_pmu(const char *pmu, const char *type)
{
	put(pmu, "type", type);
	put(pmu, "caps/max_precise", "3");
	put(pmu, "format/event", "config:0-7");
	put(pmu, "format/umask", "config:8-15");
	put(pmu, "format/inv", "config:23");
	put(pmu, "format/cmask", "config:24-31");
	put(pmu, "format/ldlat", "config1:0-15");
	put(pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	put(pmu, "events/mem-stores", "event=0xd0,umask=0x82");
}

static void use_table(const char *table)
{
	setenv("LIBPFM_FORCE_PMU", table, 1);
}

static int encode(FIXTURE_DATA(event) * self, const char *name)
{
	pmusamp__read_machine(&self->machine, self->devices);
	self->encoding = (struct encoding){
		.machine = &self->machine,
		.name = name,
		.modes = U,
	};
	return pmusamp__encode(&self->encoding) ?: (int)self->encoding.nr;
}

static bool matches(const struct pmusamp_counter *counter,
		    const struct known *known)
{
	if (counter->type == known->type && counter->config == known->config &&
	    counter->config1 == known->config1 && !counter->config2 &&
	    counter->flags == known->flags &&
	    counter->precise == known->precise)
		return true;
	ksft_print_msg("%s: type %u config %#llx %#llx flags %#x precise %u\n",
		       known->name, counter->type, counter->config,
		       counter->config1, counter->flags, counter->precise);
	return false;
}

/* Consecutive rows of one name are its counters. Returns the wrong rows. */
static int check_known(FIXTURE_DATA(event) * self, const struct known *rows,
		       size_t nr)
{
	int wrong = 0;

	for (size_t first = 0, end = 0; first < nr; first = end) {
		const int found = encode(self, rows[first].name);

		while (end < nr && !strcmp(rows[end].name, rows[first].name))
			end++;
		if (found != (int)(end - first)) {
			ksft_print_msg("%s: %d (%s)\n", rows[first].name, found,
				       pmusamp_error());
			wrong++;
			continue;
		}
		for (int i = 0; i < found; i++)
			wrong += !matches(&self->encoding.counters[i],
					  &rows[first + i]);
	}
	return wrong;
}

static int check_wrong(FIXTURE_DATA(event) * self, const struct wrong *rows,
		       size_t nr)
{
	const struct pmusamp_reason *const reason = pmusamp_last_reason();
	int wrong = 0;

	for (const struct wrong *row = rows; row < rows + nr; row++) {
		const int err = encode(self, row->name);

		if (err < 0 && err == -(int)reason->error &&
		    reason->code == row->code &&
		    strstr(reason->text, row->echo) &&
		    strstr(reason->text, row->cure))
			continue;
		ksft_print_msg("row %td: %d, code %u: %s\n", row - rows, err,
			       reason->code, reason->text);
		wrong++;
	}
	return wrong;
}

TEST_F(event, generic_names_need_no_pmu)
{
	static const struct known rows[] = {
		{ "cycles", HW, 0, 0, U, 0 },
		{ "cpu-cycles:k", HW, 0, 0, K, 0 },
		{ "instructions:upp", HW, 1, 0, U, 2 },
		{ "branches:ku:ppp", HW, 4, 0, U | K, 3 },
		{ "branch-misses:u=0:k=1", HW, 5, 0, K, 0 },
		{ "ref-cycles:precise=2", HW, 9, 0, U, 2 },
		{ "cpu-clock", SW, 0, 0, U, 0 },
		{ "task-clock:P", SW, 1, 0, U, 0 },
		{ "page-faults", SW, 2, 0, U, 0 },
		{ "cs:k", SW, 3, 0, K, 0 },
		{ "L1-dcache-load-misses", CACHE, 0x10000, 0, U, 0 },
		{ "llc-stores", CACHE, 0x102, 0, U, 0 },
		{ "dTLB-prefetch-misses", CACHE, 0x10203, 0, U, 0 },
		{ "branch-loads", CACHE, 5, 0, U, 0 },
	};

	use_table("ix86arch");
	EXPECT_EQ(0, check_known(self, rows, ARRAY_SIZE(rows)));
}

TEST_F(event, perf_spellings)
{
	static const struct known rows[] = {
		{ "r81d0:upp", RAW, 0x81d0, 0, U, 2 },
		{ "r0xC0", RAW, 0xc0, 0, U, 0 },
		{ "cycles:P", HW, 0, 0, U, 3 },
		{ "cpu-clock:P", SW, 0, 0, U, 0 },
		{ "mem-loads:pp", RAW, 0x1cd, 3, U, 2 },
		{ "mem-stores:k", RAW, 0x82d0, 0, K, 0 },
		{ "cpu/mem-loads,ldlat=30/P", RAW, 0x1cd, 30, U, 3 },
		{ "cpu/event=0xcd,umask=1,ldlat=010/kp", RAW, 0x1cd, 10, K, 1 },
		{ "cpu/event=0xc0,inv,cmask=16/", RAW, 0x108000c0, 0, U, 0 },
		{ "cpu/config=0x1b7,config1=0x10001/:k", RAW, 0x1b7, 0x10001, K,
		  0 },
		{ "cpu/r00c4/", RAW, 0xc4, 0, U, 0 },
		{ "cpu/branches/", HW, 4, 0, U, 0 },
		{ "software/config=2/", SW, 2, 0, U, 0 },
	};

	put_intel_pmu("cpu", "4");
	put("software", "type", "1");
	EXPECT_EQ(0, check_known(self, rows, ARRAY_SIZE(rows)));
}

TEST_F(event, a_term_can_have_two_ranges)
{
	static const struct known amd = {
		"cpu/event=0x28f/", RAW, 0x20000008f, 0, U, 0
	};

	put("cpu", "type", "4");
	put("cpu", "format/event", "config:0-7,32-35");
	EXPECT_EQ(0, check_known(self, &amd, 1));
}

TEST_F(event, a_pmu_without_memory_events)
{
	static const struct wrong loads = { "mem-loads:p",
					    PMUSAMP_REASON_UNSUPPORTED_EVENT,
					    "no mem-loads", "own events" };

	put("cpu", "type", "4");
	EXPECT_EQ(0, check_wrong(self, &loads, 1));
}

TEST_F(event, libpfm_spellings)
{
	static const struct known rows[] = {
		{ "INST_RETIRED:ANY_P", RAW, 0xc0, 0, U, 0 },
		{ "INST_RETIRED:ANY_P:u:p", RAW, 0xc0, 0, U, 1 },
		{ "INST_RETIRED:k:ANY_P:precise", RAW, 0xc0, 0, K, 1 },
		{ "inst_retired.any_p:ukpp", RAW, 0xc0, 0, U | K, 2 },
		{ "skl::INST_RETIRED:ANY_P:P", RAW, 0xc0, 0, U, 3 },
		{ "INST_RETIRED:ANY_P:c=1:i", RAW, 0x18000c0, 0, U, 0 },
		{ "MEM_INST_RETIRED:ALL_LOADS:precise=2", RAW, 0x81d0, 0, U,
		  2 },
		{ "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=30", RAW, 0x1cd, 30, U,
		  0 },
	};

	put_intel_pmu("cpu", "4");
	use_table("skl");
	EXPECT_EQ(0, check_known(self, rows, ARRAY_SIZE(rows)));
}

TEST_F(event, netburst_takes_a_precision_that_libpfm_would_refuse)
{
	const struct pmusamp_counter *const counter = self->encoding.counters;

	put("cpu", "type", "4");
	use_table("netburst");
	ASSERT_EQ(1, encode(self, "replay_event:NBOGUS:L1_LD_MISS:p"));
	EXPECT_EQ(RAW, (int)counter->type);
	EXPECT_EQ(1, counter->precise);
	/* The ESCR is the upper half, and NBOGUS its first mask bit. */
	EXPECT_EQ(1U, (counter->config >> (32 + 9)) & 0xffff);
}

TEST_F(event, mistakes)
{
	static const struct wrong rows[] = {
		{ "instrucions:u", PMUSAMP_REASON_UNKNOWN_EVENT, "instrucions",
		  "mean instructions" },
		{ "mem_load", PMUSAMP_REASON_UNKNOWN_EVENT, "mem_load",
		  "mean mem-loads" },
		{ "INST_RETIRD:ANY_P", PMUSAMP_REASON_UNKNOWN_EVENT,
		  "INST_RETIRD", "mean INST_RETIRED" },
		{ "INST_RETIRED:ANYP", PMUSAMP_REASON_UNKNOWN_EVENT, "\"ANYP\"",
		  "ANY_P" },
		{ "INST_RETIRED:period=9", PMUSAMP_REASON_UNKNOWN_EVENT,
		  "\"period\"", "remove it" },
		{ "MEM_LOAD_RETIRED", PMUSAMP_REASON_UNKNOWN_EVENT,
		  "lacks a unit mask", "L1_HIT" },
		{ "INST_RETIRED:c=999", PMUSAMP_REASON_BAD_VALUE, "c=999",
		  "correct" },
		{ "zzzzzzzz", PMUSAMP_REASON_UNKNOWN_EVENT, "zzzzzzzz",
		  "libpfm4's table" },
		{ "r12345678123456789", PMUSAMP_REASON_UNKNOWN_EVENT,
		  "r12345678123456789", "r00c0" },
		{ "cycles:x", PMUSAMP_REASON_UNKNOWN_EVENT, "\"x\"", "ppp" },
		{ "cycles:pppp", PMUSAMP_REASON_BAD_VALUE, "precision 4",
		  "ppp" },
		{ "cycles:u=0", PMUSAMP_REASON_BAD_VALUE, "cycles:u=0", ":k" },
		{ "cycles,branches", PMUSAMP_REASON_UNKNOWN_EVENT, "a list",
		  "one event" },
		{ "", PMUSAMP_REASON_UNKNOWN_EVENT, "0 bytes", "instructions" },
		{ "cpu/event=1", PMUSAMP_REASON_UNKNOWN_EVENT, "cpu/event=1",
		  "write it like" },
		{ "cpu/event=1/z", PMUSAMP_REASON_UNKNOWN_EVENT, "\"z\"",
		  "ppp" },
		{ "cpu/evnt=1/", PMUSAMP_REASON_UNKNOWN_EVENT, "\"evnt\"",
		  "mean event" },
		{ "cpu/event=256/", PMUSAMP_REASON_BAD_VALUE, "\"256\"",
		  "0 to 0xff" },
		{ "cpu/config=-1/", PMUSAMP_REASON_BAD_VALUE, "\"-1\"",
		  "a number" },
		{ "gpu/event=1/", PMUSAMP_REASON_UNKNOWN_EVENT, "\"gpu\"",
		  "use cpu" },
		{ "%s%n\033[2J\n", PMUSAMP_REASON_UNKNOWN_EVENT,
		  "%s%n\\x1b[2J\\x0a", "generic" },
	};

	put_intel_pmu("cpu", "4");
	use_table("skl");
	EXPECT_EQ(0, check_wrong(self, rows, ARRAY_SIZE(rows)));
}

TEST_F(event, a_long_name_leaves_room_for_the_cure)
{
	char name[2 * EVENT_NAME_BYTES] = "";

	put_intel_pmu("cpu", "4");
	use_table("skl");
	for (size_t length = 1; length < sizeof(name); length++) {
		name[length - 1] = 'z';
		ASSERT_EQ(-ENOENT, encode(self, name));
		ASSERT_NE(NULL, strstr(pmusamp_error(), "instructions"));
	}
}

TEST_F(event, without_a_pmu)
{
	static const struct wrong rows[] = {
		{ "INST_RETIRED:ANY_P", PMUSAMP_REASON_NO_PMU, "INST_RETIRED",
		  "cpu-clock" },
		{ "r00c0", PMUSAMP_REASON_NO_PMU, "r00c0", "cpu-clock" },
		{ "mem-loads", PMUSAMP_REASON_NO_PMU, "mem-loads",
		  "cpu-clock" },
		{ "cpu/event=1/", PMUSAMP_REASON_NO_PMU, "cpu/event=1/",
		  "cpu-clock" },
		{ "cpu-clok", PMUSAMP_REASON_UNKNOWN_EVENT, "cpu-clok",
		  "mean cpu-clock" },
	};

	use_table("skl");
	EXPECT_EQ(0, check_wrong(self, rows, ARRAY_SIZE(rows)));
}

TEST_F(event, on_a_cpu_that_libpfm_does_not_know)
{
	static const struct known rows[] = {
		{ "instructions:pp", HW, 1, 0, U, 2 },
		{ "INSTRUCTION_RETIRED", RAW, 0xc0, 0, U, 0 },
		{ "mem-loads", RAW, 0x1cd, 3, U, 0 },
	};
	static const struct wrong specific = { "MEM_INST_RETIRED:ALL_LOADS",
					       PMUSAMP_REASON_UNKNOWN_EVENT,
					       "does not know this CPU",
					       "r00c0" };

	put_intel_pmu("cpu", "4");
	use_table("ix86arch");
	EXPECT_EQ(0, check_known(self, rows, ARRAY_SIZE(rows)));
	EXPECT_EQ(0, check_wrong(self, &specific, 1));
}

static void put_hybrid_pmus(void)
{
	put_intel_pmu("cpu_core", "4");
	put("cpu_core", "cpus", "0-7");
	put("cpu_core", "format/frontend", "config1:0-23");
	put("cpu_core", "events/slots", "event=0x00,umask=0x4");
	put_intel_pmu("cpu_atom", "10");
	put("cpu_atom", "cpus", "8-11");
	put("cpu_atom", "events/mem-loads", "event=0xd0,umask=0x5,ldlat=3");
}

#define ONE (U | PMUSAMP_COUNTER_ONE_CORE_TYPE)

TEST_F(event, one_counter_for_each_core_type)
{
	static const struct known rows[] = {
		{ "instructions:pp", HW, 0x400000001, 0, ONE, 2 },
		{ "instructions:pp", HW, 0xa00000001, 0, ONE, 2 },
		{ "LLC-loads", CACHE, 0x400000002, 0, ONE, 0 },
		{ "LLC-loads", CACHE, 0xa00000002, 0, ONE, 0 },
		{ "r00c4", RAW, 0xc4, 0, ONE, 0 },
		{ "r00c4", ATOM, 0xc4, 0, ONE, 0 },
		{ "mem-loads", RAW, 0x1cd, 3, ONE, 0 },
		{ "mem-loads", ATOM, 0x5d0, 3, ONE, 0 },
		{ "INSTRUCTION_RETIRED", RAW, 0xc0, 0, ONE, 0 },
		{ "INSTRUCTION_RETIRED", ATOM, 0xc0, 0, ONE, 0 },
		{ "cpu/event=0x3c/", RAW, 0x3c, 0, ONE, 0 },
		{ "cpu/event=0x3c/", ATOM, 0x3c, 0, ONE, 0 },
		{ "cpu/event=0xc6,frontend=17/", RAW, 0xc6, 17, ONE, 0 },
		{ "slots", RAW, 0x400, 0, ONE, 0 },
		{ "cpu_atom/event=0xc0/", ATOM, 0xc0, 0, ONE, 0 },
		{ "cpu_atom/cycles/", HW, 0xa00000000, 0, ONE, 0 },
		{ "cpu-clock", SW, 0, 0, U, 0 },
	};

	put_hybrid_pmus();
	use_table("ix86arch");
	EXPECT_EQ(0, check_known(self, rows, ARRAY_SIZE(rows)));

	ASSERT_EQ(2, encode(self, "cycles"));
	EXPECT_EQ(1U, self->encoding.counters[1].index);
}

TEST_F(event, one_core_types_table_is_not_used_for_the_other)
{
	static const struct known big = {
		"MEM_INST_RETIRED:ALL_LOADS", RAW, 0x81d0, 0, ONE, 0
	};

	put_hybrid_pmus();
	use_table("spr");
	EXPECT_EQ(0, check_known(self, &big, 1));
}

TEST_F(event, a_core_type_without_cpus_is_left_out)
{
	static const struct known big = { "cycles", HW, 0x400000000, 0, ONE, 0 };

	put_hybrid_pmus();
	put("cpu_atom", "cpus", "");
	EXPECT_EQ(0, check_known(self, &big, 1));
}

TEST(the_callers_array_and_modes)
{
	struct {
		struct pmusamp_counter counter;
		uint64_t later;
	} longer = { .counter.period = 1, .later = 1 };
	struct pmusamp_counter *const counter = &longer.counter;

	ASSERT_EQ(1, pmusamp_encode_event_sized("cpu-clock", U | K, counter, 1,
						sizeof(longer)));
	EXPECT_EQ(U | K, counter->flags);
	EXPECT_EQ(PMUSAMP_DEFAULT_JITTER, counter->jitter);
	EXPECT_EQ(0U, counter->period);
	EXPECT_EQ(0U, longer.later);

	EXPECT_EQ(-E2BIG, pmusamp_encode_event("cpu-clock", U, counter, 0));
	EXPECT_EQ(-EINVAL, pmusamp_encode_event("cpu-clock", 0, counter, 1));
	EXPECT_EQ(-EINVAL, pmusamp_encode_event("cpu-clock", 4, counter, 1));
	EXPECT_EQ(-ENOENT, pmusamp_encode_event(NULL, U, counter, 1));
	EXPECT_EQ(-EINVAL,
		  pmusamp_encode_event_sized("cpu-clock", U, counter, 1, 8));
}

TEST_HARNESS_MAIN
