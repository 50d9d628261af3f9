// SPDX-License-Identifier: MIT
/*
 * Another user of PEBS shares the hardware's buffer with us. Both sample one loop
 * with fixed periods, so a record that is lost or strays shows in the distances.
 */
#include <asm/perf_regs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "client.h"
#include "loop.h"
#include "sysctl.h"
#include "trial.h"

/* Primes, so both counters overflow together once in their product. */
#define OUR_PERIOD 499UL
#define THEIR_PERIOD 521UL
#define MEETINGS 6U
#define INSTRUCTIONS (MEETINGS * OUR_PERIOD * THEIR_PERIOD)

/* A record also names a counter that overflowed on its instruction. */
#define COLLISIONS (2 * MEETINGS)

#define CPU 1
#define PERF_RING_BYTES (1UL << 20)

struct perf_user {
	int fd;
	struct perf_event_mmap_page *page;
};

struct perf_sample {
	struct perf_event_header header;
	__u64 ip, abi, cx, dx;
};

static struct perf_user perf_start(bool cpu_wide, bool batched)
{
	struct perf_event_attr attr =
		client_attr(client_counter("instructions:up", THEIR_PERIOD));
	struct perf_user user;

	attr.disabled = 0;
	attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = 1 << PERF_REG_X86_CX | 1 << PERF_REG_X86_DX;
	/* This field, which comes last, takes an interrupt for each record. */
	if (!batched)
		attr.sample_type |= PERF_SAMPLE_CGROUP;
	user.fd = client_perf_open(attr, cpu_wide ? -1 : 0, CPU);
	client_need(user.fd >= 0);
	user.page = mmap(NULL, getpagesize() + PERF_RING_BYTES,
			 PROT_READ | PROT_WRITE, MAP_SHARED, user.fd, 0);
	client_need(user.page != MAP_FAILED);
	return user;
}

static struct strides perf_finish(struct perf_user user)
{
	const char *at = (char *)user.page + user.page->data_offset, *end;
	struct strides strides = {};

	client_need(!ioctl(user.fd, PERF_EVENT_IOC_DISABLE, 0));
	end = at + __atomic_load_n(&user.page->data_head, __ATOMIC_ACQUIRE);
	while (at < end) {
		const struct perf_sample *const sample = (const void *)at;
		const bool exact = sample->header.misc &
				   PERF_RECORD_MISC_EXACT_IP;
		enum loop_step step;

		if (sample->header.type == PERF_RECORD_SAMPLE &&
		    loop_at(sample->ip, exact, &step) >= 0)
			strides_add(&strides,
				    loop_position(step, sample->cx, sample->dx),
				    THEIR_PERIOD);
		at += sample->header.size;
	}
	munmap(user.page, getpagesize() + PERF_RING_BYTES);
	close(user.fd);
	return strides;
}

static void start_ours(struct trial *trial, enum trial_path path,
		       uint64_t period, bool cpu_wide)
{
	trial_open(trial, (struct trial_plan){
				  .path = path,
				  .period = period,
				  .fields = PMUSAMP_FIELD_REGISTERS,
			  });
	client_need(!(cpu_wide ? pmusamp_load_cpu(trial->context, CPU) :
				 pmusamp_load_thread(trial->context, 0, 0)));
	client_need(!pmusamp_start(trial->context));
}

static void expect_own(struct __test_metadata *_metadata,
		       struct strides strides, uint64_t period,
		       unsigned int collided)
{
	EXPECT_GE(STRIDES_RARE, strides.wrong);
	EXPECT_GE(collided + STRIDES_RARE, strides.skipped);
	EXPECT_LE(INSTRUCTIONS / period - STRIDES_RARE,
		  strides.nr + strides.skipped);
}

static void finish_ours(struct __test_metadata *_metadata, struct trial *trial,
			uint64_t period)
{
	struct strides strides;
	uint64_t collided;

	trial_collect(trial);
	strides = trial_strides(trial);
	collided = trial->tally.lost_collided;

	expect_own(_metadata, strides, period, collided);
	EXPECT_EQ(trial->nr + collided, trial->tally.taken);
	EXPECT_EQ(trial_records_collide(), collided > 0);
	/* perf's count can lack the periods of the records that it dropped. */
	EXPECT_LE(trial->nr, trial_count(trial) / period);
	EXPECT_GE(trial->tally.taken + STRIDES_RARE,
		  trial_count(trial) / period);
	trial_close(trial);
}

FIXTURE(beside)
{
	long max_rate;
};

FIXTURE_VARIANT(beside)
{
	enum trial_path path;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(beside, fast) { TRIAL_FAST };
FIXTURE_VARIANT_ADD(beside, hook) { TRIAL_HOOK };
FIXTURE_VARIANT_ADD(beside, unbatched) { TRIAL_UNBATCHED };
/* clang-format on */

FIXTURE_SETUP(beside)
{
	self->max_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
	client_pin(CPU);
}

FIXTURE_TEARDOWN(beside)
{
	trial_set_fast_paths(true);
	sysctl_set_sample_rate(self->max_rate);
}

static void run_beside_perf(struct __test_metadata *_metadata,
			    enum trial_path path, bool perf_batches)
{
	for (unsigned int cpu_wide = 0; cpu_wide < 4; cpu_wide++) {
		const struct perf_user user =
			perf_start(cpu_wide & 1, perf_batches);
		struct trial trial;

		start_ours(&trial, path, OUR_PERIOD, cpu_wide & 2);
		loop_run(0, INSTRUCTIONS);
		ASSERT_EQ(0, pmusamp_stop(trial.context));
		expect_own(_metadata, perf_finish(user), THEIR_PERIOD,
			   trial_records_collide() ? COLLISIONS : 0);
		finish_ours(_metadata, &trial, OUR_PERIOD);
	}
}

TEST_F(beside, perf_in_batches)
{
	run_beside_perf(_metadata, variant->path, true);
}

TEST_F(beside, perf_a_record_at_a_time)
{
	run_beside_perf(_metadata, variant->path, false);
}

TEST_F(beside, another_context)
{
	for (unsigned int cpu_wide = 0; cpu_wide < 2; cpu_wide++) {
		const enum trial_path first_path = cpu_wide ? TRIAL_FAST :
							      variant->path;
		struct trial first, second;

		start_ours(&first, first_path, THEIR_PERIOD, cpu_wide);
		start_ours(&second, variant->path, OUR_PERIOD, false);
		loop_run(0, INSTRUCTIONS);
		ASSERT_EQ(0, pmusamp_stop(first.context));
		ASSERT_EQ(0, pmusamp_stop(second.context));
		finish_ours(_metadata, &first, THEIR_PERIOD);
		finish_ours(_metadata, &second, OUR_PERIOD);
	}
}

TEST_HARNESS_MAIN
