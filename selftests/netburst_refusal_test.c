// SPDX-License-Identifier: MIT
/* What NetBurst's PEBS refuses, and that it gives the PMU back. Needs nmi_watchdog=0. */
#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"

#define EVENT "replay_event:L1_LD_MISS"
#define PERIOD 1000

static struct pmusamp_context *open_pebs(void)
{
	return client_open("pebs_p4", 0, client_counter(EVENT, PERIOD));
}

static int try_counter(struct pmusamp_counter counter)
{
	struct pmusamp_context *const context =
		client_open("pebs_p4", 0, counter);
	const int err = pmusamp_load_thread(context, 0, 0);

	pmusamp_close(context);
	return err;
}

static int try_event(const char *event)
{
	return try_counter(client_counter(event, PERIOD));
}

static void set_watchdog(bool on)
{
	FILE *const file = fopen("/proc/sys/kernel/nmi_watchdog", "w");

	client_need(file && fprintf(file, "%d\n", on) > 0 && !fclose(file));
}

TEST(the_watchdog)
{
	set_watchdog(true);
	EXPECT_REFUSAL(try_event(EVENT), PMU_BUSY, "kernel.nmi_watchdog=0");
	set_watchdog(false);
	EXPECT_EQ(0, try_event(EVENT));
}

TEST(perf_and_the_module_take_turns)
{
	struct pmusamp_context *const context = open_pebs();
	const int fd = client_perf_open(
		client_attr(client_counter("instructions", 0)), 0, -1);

	ASSERT_LE(0, fd);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), PMU_BUSY,
		       "perf hardware event");
	close(fd);

	ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	EXPECT_FALSE(client_perf_has("instructions"));
	EXPECT_TRUE(client_perf_has("cpu-clock"));
	ASSERT_EQ(0, pmusamp_unload(context));
	EXPECT_TRUE(client_perf_has("instructions"));
}

TEST(another_context)
{
	struct pmusamp_context *const context = open_pebs();

	ASSERT_EQ(0, pmusamp_load_cpu(context, 1));
	EXPECT_REFUSAL(try_event(EVENT), PMU_BUSY, "another context");
	ASSERT_EQ(0, pmusamp_unload(context));
	EXPECT_EQ(0, try_event(EVENT));
}

static int try_beside(const char *event, uint64_t period)
{
	struct pmusamp_counter second = client_counter(event, period);
	struct pmusamp_context *const context = open_pebs();
	int err;

	second.index = 1;
	client_need(!pmusamp_write_counters(context, &second, 1));
	err = pmusamp_load_thread(context, 0, 0);
	pmusamp_close(context);
	return err;
}

TEST(a_second_hardware_counter)
{
	EXPECT_REFUSAL(try_beside("instructions", 0), COMBINATION,
		       "second hardware counter");
	EXPECT_REFUSAL(try_beside("x87_FP_uop", PERIOD), COMBINATION,
		       "second hardware counter");
	EXPECT_EQ(0, try_beside("page-faults", 0));
}

TEST(events_that_cannot_be_tagged)
{
	EXPECT_REFUSAL(try_event("instructions"), NOT_PRECISE,
		       "front_end_event:NBOGUS");
	EXPECT_REFUSAL(try_event("instr_retired:NBOGUSNTAG"), NOT_PRECISE,
		       "front_end_event:NBOGUS");
	EXPECT_REFUSAL(try_event("cycles"), NOT_PRECISE, "cannot tag");
	EXPECT_REFUSAL(try_event("branch_retired:MMTM"), NOT_PRECISE,
		       "cannot tag");
	EXPECT_REFUSAL(try_event("execution_event:NBOGUS0"), NOT_PRECISE,
		       "x87_FP_uop");
	EXPECT_REFUSAL(try_event("replay_event:NBOGUS"), NOT_PRECISE,
		       "L1_LD_MISS");
}

TEST(every_event_that_can)
{
	static const char *const events[] = {
		"front_end_event:NBOGUS:BOGUS",
		"uops_type:TAGLOADS:TAGSTORES",
		"packed_SP_uop",
		"packed_DP_uop",
		"scalar_SP_uop",
		"scalar_DP_uop",
		"64bit_MMX_uop",
		"128bit_MMX_uop",
		"replay_event:DTLB_LD_MISS",
		"replay_event:DTLB_ST_MISS",
		"replay_event:DTLB_ALL_MISS",
		"replay_event:BR_MSP",
		"replay_event:MOB_LD_REPLAY",
		"replay_event:SP_LD_RET",
		"replay_event:SP_ST_RET",
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct pmusamp_context *const context = client_open(
			"pebs_p4", 0, client_counter(events[i], PERIOD));

		/* So that its registers are written. */
		client_start_self(context);
		EXPECT_EQ(PMUSAMP_STATE_RUNNING,
			  client_status(context).out_state);
		pmusamp_close(context);
	}
}

TEST(bits_that_no_table_has)
{
	/* PEBS itself, a threshold, the interrupts, cascading, a mask, a tag. */
	static const unsigned int bits[] = { 7, 20, 26, 27, 30, 43, 36, 63 };
	const struct pmusamp_counter good = client_counter(EVENT, PERIOD);
	struct pmusamp_counter counter = good;

	for (size_t i = 0; i < ARRAY_SIZE(bits); i++) {
		counter.config = good.config | 1ULL << bits[i];
		EXPECT_REFUSAL(try_counter(counter), UNSUPPORTED_EVENT,
			       "does not take");
	}
	counter.config = good.config | 63;
	EXPECT_REFUSAL(try_counter(counter), NOT_PRECISE, "metric 63");
	counter = good;
	counter.config1 = 1;
	EXPECT_REFUSAL(try_counter(counter), UNSUPPORTED_EVENT, "config1");
	EXPECT_REFUSAL(try_event("x87_FP_uop:TAG0"), UNSUPPORTED_EVENT,
		       "unit mask");
	EXPECT_REFUSAL(pmusamp_encode_event(EVENT ":L2_LD_MISS",
					    PMUSAMP_COUNTER_USER, &counter, 1),
		       BAD_VALUE, "L2_LD_MISS");
}

TEST(precision_and_period)
{
	EXPECT_REFUSAL(try_event(EVENT ":pp"), NOT_PRECISE, "precision 2");
	EXPECT_REFUSAL(try_counter(client_counter(EVENT ":k", 255)), BAD_PERIOD,
		       "255");
	EXPECT_EQ(0, try_counter(client_counter(EVENT ":k", 256)));
}

TEST(the_private_pmu_serves_nobody_else)
{
	FILE *const file = fopen(
		"/sys/bus/event_source/devices/pmusamp_netburst/type", "r");
	struct pmusamp_counter counter = client_counter(EVENT, PERIOD);
	struct pmusamp_context *const holder = open_pebs();

	client_need(file && fscanf(file, "%u", &counter.type) == 1);
	fclose(file);
	client_start_self(holder);

	EXPECT_EQ(-1, client_perf_open(client_attr(counter), 0, -1));
	EXPECT_EQ(ENOENT, errno);
	EXPECT_REFUSAL(pmusamp_load_thread(client_open("default", 0, counter),
					   0, 0),
		       UNSUPPORTED_EVENT, "refuses");
}

TEST_HARNESS_MAIN
