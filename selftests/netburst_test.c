// SPDX-License-Identifier: MIT
/*
 * NetBurst's PEBS against the emulated PMU's totals and a loop whose every event
 * is known. It needs two CPUs, and nmi_watchdog=0.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "model.h"

#if defined(__x86_64__) || defined(__i386__)
#include <asm/perf_regs.h>

#include "netburst_loop.h"

/* Nothing but the loop has this event, so its count is known exactly. */
#define EVENT "x87_FP_uop"

#define MAX_RATE "/sys/module/pmusamp/parameters/netburst_max_rate"
#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

#define TURNS 20000UL
#define PERIOD 101U
#define MARK 0x5a5aUL
#define RING_BYTES (8U << 20)
#define MAX_SAMPLES 32768U

#define PROCESSES 4
#define THREADS 3
#define ROUNDS 40
#define ROUND_TURNS 700UL /* less than a batch */
#define FAMILY_TURNS (ROUND_TURNS * ROUNDS * THREADS * PROCESSES)

struct sample {
	struct pmusamp_sample_record head;
	uint64_t regs[PERF_REG_X86_64_MAX];
};

static struct sample samples[MAX_SAMPLES];
static unsigned int nr_samples;

static void put(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY);

	client_need(fd >= 0 && write(fd, text, strlen(text)) > 0);
	close(fd);
}

FIXTURE(pebs)
{
	struct pmusamp_options options;
	struct pmusamp_context *context;
	struct pmusamp_tally tally;
	uint64_t records, dropped;
	int max_rate;
};

FIXTURE_VARIANT(pebs)
{
	bool batched;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pebs, batched) { true };
FIXTURE_VARIANT_ADD(pebs, single) { false };
/* clang-format on */

FIXTURE_SETUP(pebs)
{
	static const struct pmusamp_fields_arg arg = {
		.fields = PMUSAMP_FIELD_REGISTERS,
	};
	FILE *const file = fopen(MAX_RATE, "r");

	client_need(file && fscanf(file, "%d", &self->max_rate) == 1);
	fclose(file);
	/* How often an emulated CPU is throttled depends on the host. */
	put(MAX_RATE, "1000000000");
	self->options = (struct pmusamp_options){
		.format = "pebs_p4",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.flags = variant->batched ? PMUSAMP_CREATE_MUST_BATCH :
					    PMUSAMP_CREATE_NO_BATCH,
		.ring_bytes = RING_BYTES,
	};
	client_pin(0);
}

FIXTURE_TEARDOWN(pebs)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", self->max_rate);
	put(MAX_RATE, text);
	pmusamp_close(self->context);
}

static void begin(FIXTURE_DATA(pebs) * self, const char *event, uint64_t period,
		  unsigned int jitter)
{
	struct pmusamp_counter counter = client_counter(event, period);

	counter.jitter = jitter;
	pmusamp_close(self->context);
	client_need(!pmusamp_create(&self->context, &self->options));
	client_need(!pmusamp_write_counters(self->context, &counter, 1));
	self->records = model_read(MODEL_RECORDS);
	self->dropped = model_read(MODEL_DROPPED);
	nr_samples = 0;
}

static void start_cpus(struct pmusamp_context *context)
{
	client_need(!pmusamp_load_cpu(context, 0));
	client_need(!pmusamp_load_cpu(context, 1));
	client_need(!pmusamp_start(context));
}

static int keep(const struct pmusamp_record *record, void *unused)
{
	const struct pmusamp_sample_record *head = (const void *)record;
	struct sample *const sample = &samples[nr_samples];

	client_need(nr_samples++ < MAX_SAMPLES);
	sample->head = *head;
	for (unsigned int i = 0; i < PERF_REG_X86_64_MAX; i++) {
		const __u64 *const value = pmusamp_sample_register(head, i);

		sample->regs[i] = value ? *value : 0;
	}
	return 0;
}

/* Whether every record that the model wrote, or had no room for, has been accounted for. */
static bool has_all(FIXTURE_DATA(pebs) * self)
{
	const uint64_t records = model_read(MODEL_RECORDS) - self->records;
	const uint64_t dropped = model_read(MODEL_DROPPED) - self->dropped;

	self->tally = client_status(self->context).out_tally;
	pmusamp_drain(self->context, keep, NULL);
	printf("# %llu records, %llu dropped; %llu taken, %llu delivered, %u read; %llu interrupts\n",
	       (unsigned long long)records, (unsigned long long)dropped,
	       self->tally.taken, self->tally.delivered, nr_samples,
	       self->tally.interrupts);
	return records && records + dropped == self->tally.taken &&
	       nr_samples == self->tally.delivered &&
	       !model_read(MODEL_DS_FAULTS);
}

static bool finish(FIXTURE_DATA(pebs) * self)
{
	client_need(!pmusamp_unload(self->context));
	return has_all(self);
}

static unsigned int count_at(const char *ip)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < nr_samples; i++)
		nr += samples[i].head.ip == (uintptr_t)ip;
	return nr;
}

static int compare_turns(const void *a, const void *b)
{
	const struct sample *const x = a, *const y = b;

	/* AX to DI say which thread, round and turn it was. */
	return memcmp(x->regs, y->regs, PERF_REG_X86_BP * sizeof(*x->regs));
}

/* Samples that are outside the loop, under another thread's name, or doubled. */
static unsigned int count_strays(void)
{
	unsigned int nr = 0;

	qsort(samples, nr_samples, sizeof(*samples), compare_turns);
	for (unsigned int i = 0; i < nr_samples; i++)
		nr += samples[i].head.ip != (uintptr_t)loop_after_x87 ||
		      samples[i].head.tid != samples[i].regs[PERF_REG_X86_DI] ||
		      (i && !compare_turns(&samples[i - 1], &samples[i]));
	return nr;
}

TEST_F(pebs, registers_and_periods_are_the_programs)
{
	/* Six batches or more. Two draws are alike one time in twenty. */
	const unsigned long turns = 5 * TURNS;
	const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
	struct pmusamp_inspect inspect;
	uint64_t events = 0;
	unsigned int changes = 0;

	begin(self, EVENT, PERIOD, 50);
	client_start_self(self->context);
	loop_run(turns, LOOP_FITS_L1, MARK);
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(turns, client_count(self->context));

	for (unsigned int i = 0; i < nr_samples; i++) {
		const struct pmusamp_sample_record *head = &samples[i].head;
		const uint64_t *regs = samples[i].regs;

		events += head->period;
		changes += i && head->period != samples[i - 1].head.period;
		ASSERT_EQ(variant->batched ? PMUSAMP_SAMPLE_BATCHED : 0,
			  head->flags);
		ASSERT_EQ((uintptr_t)loop_after_x87, head->ip);
		ASSERT_EQ(head->ip, regs[PERF_REG_X86_IP]);
		ASSERT_EQ(turns - events, regs[PERF_REG_X86_CX]);
		ASSERT_EQ(((turns - events) << LOOP_LINE_SHIFT) % LOOP_FITS_L1,
			  regs[PERF_REG_X86_AX]);
		ASSERT_EQ(MARK, regs[PERF_REG_X86_BX]);
		ASSERT_EQ(LOOP_FITS_L1 - 1, regs[PERF_REG_X86_DX]);
		ASSERT_EQ((uintptr_t)loop_memory, regs[PERF_REG_X86_SI]);
		ASSERT_EQ((uint64_t)gettid(), regs[PERF_REG_X86_DI]);
		ASSERT_GT(4096U, frame - regs[PERF_REG_X86_SP]);
#ifdef __x86_64__
		ASSERT_EQ(8U, regs[PERF_REG_X86_R8]);
		ASSERT_EQ(15U, regs[PERF_REG_X86_R15]);
#endif
	}
	EXPECT_GT(2 * PERIOD, turns - events);
	EXPECT_LT(0U, changes);

	ASSERT_EQ(0, pmusamp_inspect_counter(self->context, 0, &inspect));
	EXPECT_EQ(1U, inspect.out_precise);
	if (variant->batched) {
		EXPECT_EQ(PMUSAMP_METHOD_BATCH, inspect.out_method);
		EXPECT_GE(nr_samples / 20, self->tally.interrupts);
	} else {
		EXPECT_EQ(PMUSAMP_METHOD_PRECISE, inspect.out_method);
		EXPECT_EQ(nr_samples, self->tally.interrupts);
	}
}

TEST_F(pebs, each_kind_of_tagging)
{
	static const struct {
		const char *event;
		unsigned long span;
		bool load, store, x87, sse;
	} rows[] = {
		{ "front_end_event:NBOGUS", LOOP_FITS_L1, .load = true,
		  .store = true },
		{ "uops_type:TAGLOADS", LOOP_FITS_L1, .load = true },
		{ "uops_type:TAGSTORES", LOOP_FITS_L1, .store = true },
		{ "x87_FP_uop:ALL:TAG2", LOOP_FITS_L1, .x87 = true },
		{ "scalar_DP_uop", LOOP_FITS_L1, .sse = true },
		{ "packed_SP_uop", LOOP_FITS_L1, .load = false },
		{ "replay_event:L1_LD_MISS", LOOP_FITS_L1, .load = false },
		{ "replay_event:L1_LD_MISS", LOOP_FITS_L2, .load = true },
		{ "replay_event:L2_LD_MISS", LOOP_FITS_L2, .load = false },
		{ "replay_event:NBOGUS:L2_LD_MISS", LOOP_FITS_NEITHER,
		  .load = true },
	};
	/* Whole walks, so that each begins with its coldest line. */
	const unsigned long turns = LOOP_FITS_NEITHER >> LOOP_LINE_SHIFT;
	const int all = turns / PERIOD;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const bool wanted[] = { rows[i].load, rows[i].store,
					rows[i].x87, rows[i].sse };
		const char *const ips[] = { loop_after_load, loop_after_store,
					    loop_after_x87, loop_after_sse };

		begin(self, rows[i].event, PERIOD, 0);
		client_start_self(self->context);
		/* This fills the caches. */
		loop_run(turns, rows[i].span, 0);
		loop_run(turns, rows[i].span, MARK);
		ASSERT_EQ(0, pmusamp_unload(self->context));
		pmusamp_drain(self->context, keep, NULL);

		for (size_t j = 0; j < ARRAY_SIZE(ips); j++) {
			int found = 0;

			for (unsigned int k = 0; k < nr_samples; k++)
				found += samples[k].head.ip ==
						 (uintptr_t)ips[j] &&
					 samples[k].regs[PERF_REG_X86_BX] ==
						 MARK;
			EXPECT_GE(2, abs(found - (wanted[j] ? all : 0)))
			TH_LOG("%s, instruction %zu: %d samples", rows[i].event,
			       j, found);
		}
	}
}

static void *work(void *unused)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		/* Relatives that yield to each other swap their events. */
		if (round % 8)
			sched_yield();
		else
			client_pin((gettid() + round / 8) % 2);
		loop_run(ROUND_TURNS, LOOP_FITS_L1, round);
	}
	return NULL;
}

static _Noreturn void run_process(bool by_exec)
{
	pthread_t threads[THREADS - 1];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		client_need(!pthread_create(&threads[i], NULL, work, NULL));
	work(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	if (by_exec)
		execlp("true", "true", NULL);
	_exit(by_exec);
}

static void run_family(void)
{
	int status;

	for (int i = 0; i < PROCESSES; i++)
		if (!fork())
			run_process(i % 2);
	for (int i = 0; i < PROCESSES; i++)
		client_need(wait(&status) > 0 && !status);
}

static bool is_on_both_cpus(void)
{
	unsigned int cpus = 0;

	for (unsigned int i = 0; i < nr_samples; i++)
		cpus |= 1U << samples[i].head.cpu;
	return cpus == 3;
}

TEST_F(pebs, threads_and_children)
{
	begin(self, EVENT, PERIOD, 50);
	ASSERT_EQ(0,
		  pmusamp_load_thread(self->context, 0, PMUSAMP_LOAD_INHERIT));
	ASSERT_EQ(0, pmusamp_start(self->context));
	run_family();
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(FAMILY_TURNS, client_count(self->context));
	EXPECT_EQ(self->tally.taken, self->tally.delivered);
	EXPECT_EQ(0U, count_strays());
	EXPECT_TRUE(is_on_both_cpus());
}

TEST_F(pebs, whole_cpus)
{
	begin(self, EVENT, PERIOD, 50);
	start_cpus(self->context);
	run_family();
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(FAMILY_TURNS, client_count(self->context));
	EXPECT_EQ(self->tally.taken, self->tally.delivered);
	EXPECT_EQ(0U, count_strays());
	EXPECT_TRUE(is_on_both_cpus());
}

TEST_F(pebs, kernel_mode)
{
	unsigned int in_kernel = 0;

	/* At this period the interrupts feed on themselves, until throttled. */
	put(MAX_RATE, "2500");
	self->options.ring_bytes = 1U << 20;
	begin(self, "front_end_event:NBOGUS:k", 257, 0);
	start_cpus(self->context);
	if (!fork())
		run_process(true);
	ASSERT_LT(0, wait(NULL));
	ASSERT_TRUE(finish(self));
	for (unsigned int i = 0; i < nr_samples; i++)
		in_kernel += !!(samples[i].head.flags & PMUSAMP_SAMPLE_KERNEL);
	/* An instruction that leaves the kernel gives an address outside it. */
	EXPECT_LT(nr_samples * 9 / 10, in_kernel);
	EXPECT_EQ(0U, count_at(loop_after_load));
}

TEST_F(pebs, the_shortest_period)
{
	begin(self, "front_end_event:NBOGUS", 2, 0);
	client_start_self(self->context);
	loop_run(TURNS / 10, LOOP_FITS_L1, MARK);
	ASSERT_TRUE(finish(self));
	EXPECT_LT(TURNS / 11,
		  count_at(loop_after_load) + count_at(loop_after_store));
}

/* The model's interrupt waits for the end of a string instruction. */
TEST_F(pebs, records_that_overrun_the_buffer_are_counted)
{
	unsigned long bytes = sizeof(loop_memory) / 16;
	char *to = loop_memory;

	memset(loop_memory, 1, sizeof(loop_memory));
	begin(self, "uops_type:TAGSTORES", PERIOD, 0);
	client_start_self(self->context);
	asm volatile("rep stosb" : "+D"(to), "+c"(bytes) : "a"(0) : "memory");
	ASSERT_TRUE(finish(self));
	EXPECT_LT(0U, self->tally.lost_full);
	EXPECT_EQ(model_read(MODEL_DROPPED) - self->dropped,
		  self->tally.lost_full);
	EXPECT_LE(sizeof(loop_memory) / 16, client_count(self->context));
}

TEST_F(pebs, a_partial_batch_is_handed_over)
{
	begin(self, EVENT, PERIOD, 0);
	client_start_self(self->context);

	loop_run(ROUND_TURNS, LOOP_FITS_L1, 1);
	ASSERT_EQ(0, pmusamp_flush(self->context));
	EXPECT_TRUE(has_all(self));

	loop_run(ROUND_TURNS, LOOP_FITS_L1, 2);
	EXPECT_EQ(2 * ROUND_TURNS, client_count(self->context));
	EXPECT_TRUE(has_all(self));

	/* As an exec does. */
	loop_run(ROUND_TURNS, LOOP_FITS_L1, 3);
	ASSERT_EQ(0, prctl(PR_SET_NAME, "renamed"));
	EXPECT_TRUE(has_all(self));

	loop_run(ROUND_TURNS, LOOP_FITS_L1, 4);
	ASSERT_EQ(0, pmusamp_stop(self->context));
	loop_run(ROUND_TURNS, LOOP_FITS_L1, 5);
	EXPECT_TRUE(has_all(self));
	EXPECT_EQ(4 * ROUND_TURNS, client_count(self->context));
	EXPECT_EQ(4 * ROUND_TURNS / PERIOD, nr_samples);
}

TEST_F(pebs, losses_are_counted)
{
	self->options.ring_bytes = 4096;
	begin(self, EVENT, PERIOD, 0);
	ASSERT_EQ(0,
		  pmusamp_load_thread(self->context, 0, PMUSAMP_LOAD_INHERIT));
	loop_run(ROUND_TURNS, LOOP_FITS_L1, 0);
	ASSERT_EQ(0, pmusamp_start(self->context));
	run_family();
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(ROUND_TURNS / PERIOD, self->tally.lost_stopped);
	EXPECT_LT(0U, self->tally.lost_full);
	EXPECT_EQ(FAMILY_TURNS, client_count(self->context));
}

TEST_F(pebs, throttling_keeps_the_count)
{
	uint64_t turns = 0;

	/* One interrupt a tick. It must be let go again to be throttled again. */
	put(MAX_RATE, "1");
	self->options.ring_bytes = 1U << 20;
	begin(self, EVENT, 3, 0);
	client_start_self(self->context);
	for (; client_status(self->context).out_tally.throttles < 5;
	     turns += TURNS)
		loop_run(TURNS, LOOP_FITS_L1, turns);
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(turns, client_count(self->context));
	EXPECT_GT(turns / 3, self->tally.taken);
	EXPECT_LT(0U, self->tally.throttled_time);
	EXPECT_EQ(0U, count_strays());
}

TEST_F(pebs, a_cpu_goes_and_comes_back)
{
	begin(self, EVENT, PERIOD, 0);
	client_start_self(self->context);
	for (int round = 0; round < 2; round++) {
		client_pin(1);
		loop_run(TURNS, LOOP_FITS_L1, round);
		put(CPU1_ONLINE, "0");
		put(CPU1_ONLINE, "1");
	}
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(2 * TURNS, client_count(self->context));
	EXPECT_EQ(2 * TURNS / PERIOD, nr_samples);

	/* perf ends a CPU's own events when it goes. */
	begin(self, EVENT, PERIOD, 0);
	start_cpus(self->context);
	client_pin(1);
	loop_run(TURNS, LOOP_FITS_L1, MARK);
	put(CPU1_ONLINE, "0");
	put(CPU1_ONLINE, "1");
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(TURNS, client_count(self->context));
}

/* The guest cannot wake up, so this goes as far as it can without losing power. */
TEST_F(pebs, a_rehearsal_of_suspend)
{
	begin(self, EVENT, PERIOD, 0);
	ASSERT_EQ(0, pmusamp_load_cpu(self->context, 0));
	ASSERT_EQ(0, pmusamp_start(self->context));
	loop_run(TURNS, LOOP_FITS_L1, 1);
	put("/sys/module/suspend/parameters/pm_test_delay", "0");
	put("/sys/power/pm_test", "core");
	put("/sys/power/state", "mem");
	put("/sys/power/pm_test", "none");
	loop_run(TURNS, LOOP_FITS_L1, 2);
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(2 * TURNS, client_count(self->context));
	EXPECT_EQ(2 * TURNS / PERIOD, nr_samples);
}

TEST_F(pebs, a_precise_counter_of_another_format)
{
	self->options.format = "default";
	begin(self, EVENT ":p", PERIOD, 0);
	client_start_self(self->context);
	loop_run(TURNS, LOOP_FITS_L1, MARK);
	ASSERT_TRUE(finish(self));
	EXPECT_EQ(TURNS / PERIOD, count_at(loop_after_x87));
}

TEST(a_counter_that_notifies_takes_each_record_alone)
{
	struct pmusamp_counter counter = client_counter(EVENT, PERIOD);
	struct pmusamp_context *context;
	struct pmusamp_message message;
	unsigned int nr = 0;

	counter.flags |= PMUSAMP_COUNTER_NOTIFY;
	context = client_open("pebs_p4", 0, counter);
	client_start_self(context);
	loop_run(ROUND_TURNS, LOOP_FITS_L1, MARK);
	ASSERT_EQ(0, pmusamp_stop(context));
	while (pmusamp_read_message(context, &message, 0) == 1)
		nr += message.type == PMUSAMP_MESSAGE_OVERFLOW &&
		      message.ip == (uintptr_t)loop_after_x87;
	EXPECT_EQ(ROUND_TURNS / PERIOD, nr);
}
#endif /* x86 */

TEST_HARNESS_MAIN
