// SPDX-License-Identifier: MIT
/* "histogram" against "default", on the same work. */
#include <sys/personality.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#define SLED 3000
#define STRING(text) #text
#define REPEAT(times, text) ".rept " STRING(times) "\n" text "\n.endr"

/* Thousands of different addresses. */
static void slide(unsigned int turns)
{
	while (turns--)
		asm volatile(REPEAT(SLED, "nop"));
}

static struct pmusamp_context *open_format(const char *format, const void *arg,
					   uint32_t ring_bytes,
					   struct pmusamp_counter counter)
{
	const struct pmusamp_options options = {
		.format = format,
		.arg = arg,
		.arg_size = arg ? sizeof(struct pmusamp_histogram_arg) : 0,
		.ring_bytes = ring_bytes,
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	client_add(context, 0, counter);
	return context;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 29);
}

/* Equal only if every key has the same samples and periods. */
struct digest {
	uint64_t samples;
	uint64_t keyed_samples;
	uint64_t keyed_periods;
};

static struct digest digest_of(struct pile pile)
{
	struct digest digest = {};

	for (size_t i = 0; i < pile.nr; i++) {
		const struct pmusamp_stack *const stack =
			pmusamp_record_stack(pile.records[i]);
		const struct pmusamp_sample_record *const sample =
			pile.samples[i];
		const struct pmusamp_total_record *const total = pile.totals[i];
		const bool is_total = total->record.type ==
				      PMUSAMP_RECORD_TOTAL;
		const uint64_t samples = is_total ? total->samples : 1;
		uint64_t key = is_total ? mix(mix(total->pid, total->flags),
					      total->ip) :
					  mix(mix(sample->pid, sample->flags),
					      sample->ip);

		for (int at = 0;
		     stack && at < stack->nr_kernel + stack->nr_user; at++)
			key = mix(key, stack->frames[at]);
		digest.samples += samples;
		digest.keyed_samples += key * samples;
		digest.keyed_periods +=
			key * (is_total ? total->period : sample->period);
	}
	return digest;
}

static __attribute__((noipa)) void fault_from_two_callers(unsigned int nr)
{
	subject_fault(nr);
	subject_fault(2 * nr);
	asm volatile("" : : "r"(__builtin_frame_address(0)));
}

FIXTURE(both)
{
	struct subject subject;
};

FIXTURE_VARIANT(both)
{
	const char *event;
	uint64_t period;
	void (*work)(unsigned int amount);
	unsigned int amount;
	struct pmusamp_histogram_arg arg;
	enum pmusamp_method method;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(both, software) {
	"page-faults", 1, fault_from_two_callers, 500, {}, PMUSAMP_METHOD_SOFTWARE
};
FIXTURE_VARIANT_ADD(both, stacks) {
	"page-faults", 1, fault_from_two_callers, 500, { 0, 8 }, PMUSAMP_METHOD_SOFTWARE
};
FIXTURE_VARIANT_ADD(both, batches) {
	"instructions:p", 1009, slide, 3000, {}, PMUSAMP_METHOD_BATCH
};
FIXTURE_VARIANT_ADD(both, a_table_that_spills) {
	"instructions:p", 1009, slide, 3000, { 2048 }, PMUSAMP_METHOD_BATCH
};
/* clang-format on */

FIXTURE_SETUP(both)
{
	if (!client_perf_has(variant->event))
		SKIP(return, "needs %s", variant->event);
	client_pin(0);
	/* The subject inherits this. A preemption can cost it a record. */
	client_keep_the_cpu();
	self->subject = subject_start_quiet();
	/* From here on, the work is the same each time. */
	subject_call(&self->subject, variant->work, 1);
	subject_settle(&self->subject);
}

FIXTURE_TEARDOWN(both)
{
}

static struct pile run(const FIXTURE_DATA(both) * self,
		       const FIXTURE_VARIANT(both) * variant,
		       const char *format, const void *arg)
{
	struct pmusamp_context *const context =
		open_format(format, arg, 4 << 20,
			    client_counter(variant->event, variant->period));
	struct pile pile;

	client_start_thread(context, self->subject.pid, 0);
	subject_call(&self->subject, variant->work, variant->amount);
	subject_settle(&self->subject);
	pile = pile_of(context);
	client_need(client_method(context) == variant->method);
	client_need(client_status(context).out_tally.taken ==
		    digest_of(pile).samples);
	pmusamp_close(context);
	return pile;
}

TEST_F(both, give_the_same_totals)
{
	const uint16_t depth = variant->arg.stack_depth;
	const struct pmusamp_fields_arg fields = { depth ? PMUSAMP_FIELD_STACK :
							   0,
						   depth };
	const struct pile samples = run(self, variant, "default", &fields);
	const struct pile totals =
		run(self, variant, "histogram", &variant->arg);
	const struct digest expected = digest_of(samples),
			    seen = digest_of(totals);

	EXPECT_LE(1500U, expected.samples);
	EXPECT_EQ(expected.samples, seen.samples);
	EXPECT_EQ(expected.keyed_samples, seen.keyed_samples);
	EXPECT_EQ(expected.keyed_periods, seen.keyed_periods);
	for (size_t i = 0; i < totals.nr; i++)
		if (totals.totals[i]->samples > 1)
			ASSERT_LT(totals.totals[i]->first_time,
				  totals.totals[i]->last_time);
	/* Without a spill, there is one total for each address. */
	EXPECT_EQ(!!variant->arg.table_bytes, totals.nr > SLED + 100);
}

/* These sources never give the same samples twice, so the tally is the judge. */
TEST(clocks_and_counter_interrupts_add_up)
{
	static const char *const events[] = { "cpu-clock", "instructions" };
	const struct subject subject = subject_start_quiet();
	const uint64_t period = 200000;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct pmusamp_context *context;
		struct pile pile;

		if (!client_perf_has(events[i]))
			continue;
		context = open_format("histogram", NULL, 0,
				      client_counter(events[i], period));
		client_start_thread(context, subject.pid, 0);
		while (client_status(context).out_tally.taken < 500)
			subject_call(&subject, subject_walk, 10000000);
		ASSERT_EQ(0, pmusamp_unload(context));

		pile = pile_of(context);
		EXPECT_EQ(client_status(context).out_tally.taken,
			  digest_of(pile).samples);
		EXPECT_GT(100U, pile.nr);
		for (size_t at = 0; at < pile.nr; at++)
			EXPECT_EQ(period * pile.totals[at]->samples,
				  pile.totals[at]->period);
		pmusamp_close(context);
	}
	subject_finish(&subject);
}

static size_t output_bytes(unsigned int turns)
{
	struct pmusamp_counter counter = client_counter("instructions:p", 1000);
	struct pmusamp_context *context;
	struct subject subject;
	struct pile pile;

	counter.jitter = PMUSAMP_DEFAULT_JITTER;
	context = open_format("histogram", NULL, 0, counter);
	client_pin(0);
	subject = subject_start_quiet();
	client_start_thread(context, subject.pid, 0);
	subject_call(&subject, slide, turns);
	subject_finish(&subject);
	pile = pile_of(context);
	ksft_print_msg("%llu samples in %zu bytes\n",
		       (unsigned long long)digest_of(pile).samples, pile.bytes);
	client_need(client_status(context).out_tally.taken ==
		    digest_of(pile).samples);
	return pile.bytes;
}

/* The short run has six samples for each address, and so misses hardly any. */
TEST(ten_times_the_run_adds_under_a_fifth)
{
	if (!client_perf_has("instructions:p"))
		SKIP(return, "needs PEBS");
	EXPECT_GT(output_bytes(6000) * 6 / 5, output_bytes(60000));
}

static struct pmusamp_context *open_faults(uint32_t ring_bytes)
{
	client_pin(0);
	return open_format("histogram", NULL, ring_bytes,
			   client_counter("page-faults", 1));
}

static uint64_t known_faults(struct pile pile)
{
	uint64_t faults = 0;

	for (size_t i = 0; i < pile.nr; i++)
		if (subject_faulted_at(pile.totals[i]->ip))
			faults += pile.totals[i]->samples;
	return faults;
}

TEST(totals_wait_for_a_flush_and_for_room)
{
	struct pmusamp_context *const context = open_faults(getpagesize());
	const struct subject subject = subject_start_quiet();
	const struct pmusamp_record *record;
	unsigned int rounds = 0;

	client_start_thread(context, subject.pid, 0);
	subject_call(&subject, subject_fault, 10);
	EXPECT_EQ(0U, pmusamp_ring_peek(context, 0, &record));

	for (; !client_status(context).out_held; rounds++) {
		subject_call(&subject, subject_fault, 10);
		ASSERT_EQ(0, pmusamp_flush(context));
	}
	EXPECT_EQ(getpagesize() / sizeof(struct pmusamp_total_record) + 1,
		  rounds);
	EXPECT_EQ(10U, client_status(context).out_held);
	EXPECT_EQ(10 * (rounds + 1), known_faults(pile_of(context)));
	EXPECT_EQ(0U, client_status(context).out_held);
	EXPECT_EQ(0U, client_status(context).out_tally.lost_full);
}

static void fault_under_one_pid(unsigned int nr)
{
	for (unsigned int life = 1; life <= 2; life++) {
		FILE *const last = fopen("/proc/sys/kernel/ns_last_pid", "w");

		client_need(last && fputs("20000", last) >= 0 && !fclose(last));
		if (!fork()) {
			subject_fault(life * nr);
			_exit(0);
		}
		client_need(wait(NULL) > 0);
	}
}

/* The two totals of the known faults, the earlier first. */
static void find_two(struct pile pile,
		     const struct pmusamp_total_record *two[2])
{
	unsigned int found = 0;

	for (size_t i = 0; i < pile.nr; i++) {
		if (!subject_faulted_at(pile.totals[i]->ip))
			continue;
		client_need(found < 2);
		two[found++] = pile.totals[i];
	}
	client_need(found == 2 && two[0]->last_time < two[1]->first_time);
}

TEST(a_reused_pid_has_its_own_totals)
{
	struct pmusamp_context *const context = open_faults(0);
	const struct subject subject = subject_start_quiet();
	const struct pmusamp_total_record *two[2];

	client_start_thread(context, subject.pid, PMUSAMP_LOAD_INHERIT);
	subject_call(&subject, fault_under_one_pid, 10);
	find_two(pile_of(context), two);
	EXPECT_EQ(two[0]->pid, two[1]->pid);
	EXPECT_LT(two[0]->process_start, two[1]->process_start);
	EXPECT_EQ(10U, two[0]->samples);
	EXPECT_EQ(20U, two[1]->samples);
}

/* Without randomisation, the second program faults where the first did. */
static void exec_twice(unsigned int unused)
{
	personality(ADDR_NO_RANDOMIZE);
	execlp("sh", "sh", "-c", "exec sh -c :", NULL);
	_exit(EXIT_FAILURE);
}

TEST(an_exec_has_its_own_totals)
{
	struct pmusamp_context *const context = open_faults(0);
	const struct subject subject = subject_start_quiet();
	unsigned int shared = 0;
	struct pile pile;

	ASSERT_EQ(0, pmusamp_load_thread(context, subject.pid,
					 PMUSAMP_LOAD_START_ON_EXEC));
	subject_call(&subject, exec_twice, 0);
	ASSERT_EQ(0, subject_finish(&subject));

	pile = pile_of(context);
	for (size_t a = 0; a < pile.nr; a++) {
		for (size_t b = a + 1; b < pile.nr; b++) {
			if (pile.totals[a]->ip != pile.totals[b]->ip)
				continue;
			shared++;
			EXPECT_EQ(pile.totals[a]->exec_id + 1,
				  pile.totals[b]->exec_id);
			EXPECT_LT(pile.totals[a]->last_time,
				  pile.totals[b]->first_time);
		}
	}
	EXPECT_LT(0U, shared);
}

TEST(the_argument_is_checked)
{
	struct pmusamp_histogram_arg arg = { .table_bytes = 2047 };
	const struct pmusamp_options options = {
		.format = "histogram",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.ring_bytes = 1 << 16,
	};
	struct pmusamp_context *context;

	EXPECT_REFUSAL(pmusamp_create(&context, &options), BAD_ARG, "2047");
	arg.table_bytes = 40000;
	EXPECT_REFUSAL(pmusamp_create(&context, &options), RING_SIZE, "131072");
	arg = (struct pmusamp_histogram_arg){ .stack_depth = 300 };
	EXPECT_REFUSAL(pmusamp_create(&context, &options), LIMIT, "300");
	arg = (struct pmusamp_histogram_arg){ .reserved = 1 };
	EXPECT_REFUSAL(pmusamp_create(&context, &options), UNKNOWN_BITS,
		       "reserved");
}

TEST_HARNESS_MAIN
