// SPDX-License-Identifier: MIT
/* A counter's sampling attributes: its periods, and the counters that it reads. */
#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#define BIT(n) (1ULL << (n))

/* A way of sampling, and work that raises one of its events in each turn. */
FIXTURE(source)
{
	struct pmusamp_counter counter;
	struct subject subject;
};

FIXTURE_VARIANT(source)
{
	const char *event;
	uint32_t create_flags;
	void (*work)(unsigned int turns);
	uint64_t period;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(source, software) { "page-faults", 0, subject_fault, 10 };
FIXTURE_VARIANT_ADD(source, interrupt) { "branches", 0, subject_walk, 20000 };
FIXTURE_VARIANT_ADD(source, precise) { "branches:p", PMUSAMP_CREATE_NO_BATCH, subject_walk, 20000 };
/* clang-format on */

FIXTURE_SETUP(source)
{
	if (!client_perf_has(variant->event))
		SKIP(return, "needs %s", variant->event);
	self->counter = client_counter(variant->event, variant->period);
	client_pin(0);
	self->subject = subject_start_quiet();
}

FIXTURE_TEARDOWN(source)
{
	if (self->subject.pid)
		subject_finish(&self->subject);
}

static struct pmusamp_context *start(const FIXTURE_DATA(source) * self,
				     const FIXTURE_VARIANT(source) * variant,
				     uint64_t seed)
{
	const struct pmusamp_options options = {
		.format = "default",
		.flags = variant->create_flags,
		.seed = seed,
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	client_add(context, 0, self->counter);
	client_start_thread(context, self->subject.pid, 0);
	return context;
}

/* Raises the events of so many tenths of a period. */
static void work(const FIXTURE_DATA(source) * self,
		 const FIXTURE_VARIANT(source) * variant, unsigned int tenths)
{
	subject_call(&self->subject, variant->work,
		     tenths * variant->period / 10);
	subject_settle(&self->subject);
}

static uint64_t taken(struct pmusamp_context *context)
{
	return client_status(context).out_tally.taken;
}

TEST_F(source, the_first_period_comes_once)
{
	struct pmusamp_context *context;
	struct pile pile;

	self->counter.first_period = 35 * variant->period / 10;
	context = start(self, variant, 1);
	work(self, variant, 34);
	EXPECT_EQ(0U, taken(context));
	work(self, variant, 2);
	EXPECT_EQ(1U, taken(context));
	work(self, variant, 20);

	pile = pile_of(context);
	ASSERT_EQ(3U, pile.nr);
	EXPECT_EQ(self->counter.first_period, pile.samples[0]->period);
	EXPECT_EQ(variant->period, pile.samples[1]->period);
	EXPECT_EQ(variant->period, pile.samples[2]->period);
}

TEST_F(source, the_long_period_follows_a_restart)
{
	struct pmusamp_context *context;
	struct pile pile;

	self->counter.flags |= PMUSAMP_COUNTER_MASK;
	self->counter.long_period = 5 * variant->period;
	context = start(self, variant, 1);
	work(self, variant, 15);
	ASSERT_EQ(0, pmusamp_restart(context));
	work(self, variant, 49);
	EXPECT_EQ(1U, taken(context));
	work(self, variant, 2);
	EXPECT_EQ(2U, taken(context));
	/* The short period is back, behind the mask. */
	work(self, variant, 30);
	EXPECT_EQ(3U, client_status(context).out_tally.lost_masked);

	pile = pile_of(context);
	ASSERT_EQ(2U, pile.nr);
	EXPECT_EQ(variant->period, pile.samples[0]->period);
	EXPECT_EQ(self->counter.long_period, pile.samples[1]->period);
}

static struct pile draw(FIXTURE_DATA(source) * self,
			const FIXTURE_VARIANT(source) * variant, uint64_t seed,
			unsigned int samples, uint64_t *count)
{
	struct pmusamp_context *context;
	struct pile pile;

	self->counter.jitter = 50;
	context = start(self, variant, seed);
	work(self, variant, 10 * samples);
	pile = pile_of(context);
	*count = client_count(context);
	pmusamp_close(context);
	return pile;
}

TEST_F(source, draws_are_even_about_the_mean)
{
	const uint64_t mean = variant->period;
	uint64_t count, sum = 0, below = 0, above = 0, least = mean,
			most = mean;
	const struct pile pile = draw(self, variant, 7, 400, &count);

	for (size_t i = 0; i < pile.nr; i++) {
		const uint64_t period = pile.samples[i]->period;

		sum += period;
		below += period < mean;
		above += period > mean;
		least = period < least ? period : least;
		most = period > most ? period : most;
	}
	/* Of 400 even draws, the mean has an error of 1.5%, and the halves of 10. */
	EXPECT_LE(380U, pile.nr);
	EXPECT_GE(420U, pile.nr);
	EXPECT_GE(60, labs((long)below - (long)above));
	EXPECT_TRUE(least >= mean / 2 && least <= mean * 55 / 100);
	EXPECT_TRUE(most <= mean * 3 / 2 && most >= mean * 145 / 100);
	EXPECT_TRUE(sum <= count && count - sum <= mean * 3 / 2);
}

static size_t same_periods(struct pile a, struct pile b, size_t nr)
{
	size_t same = 0;

	client_need(a.nr >= nr && b.nr >= nr);
	for (size_t i = 0; i < nr; i++)
		same += a.samples[i]->period == b.samples[i]->period;
	return same;
}

TEST_F(source, a_seed_repeats_the_draws)
{
	uint64_t count;
	const struct pile first = draw(self, variant, 11, 40, &count);

	EXPECT_EQ(30U,
		  same_periods(first, draw(self, variant, 11, 40, &count), 30));
	EXPECT_GT(15U,
		  same_periods(first, draw(self, variant, 12, 40, &count), 30));
}

static void fault_in_children(unsigned int nr)
{
	for (unsigned int i = 0; i < nr; i++) {
		if (!fork()) {
			subject_fault(300);
			_exit(0);
		}
		client_need(wait(NULL) > 0);
	}
}

/* The first period of each child that was sampled. */
static unsigned int first_periods(struct pmusamp_counter counter,
				  uint64_t *periods, unsigned int nr)
{
	struct pmusamp_context *const context =
		client_open("default", 0, counter);
	unsigned int found = 0;
	struct subject subject;
	struct pile pile;
	pid_t newest;

	client_pin(0);
	subject = subject_start_quiet();
	client_start_thread(context, subject.pid, PMUSAMP_LOAD_INHERIT);
	subject_call(&subject, fault_in_children, nr);
	pile = pile_of(context);
	newest = subject.pid;
	for (size_t i = 0; i < pile.nr && found < nr; i++) {
		if ((pid_t)pile.samples[i]->pid <= newest)
			continue;
		newest = (pid_t)pile.samples[i]->pid;
		periods[found++] = pile.samples[i]->period;
	}
	subject_finish(&subject);
	return found;
}

TEST(children_do_not_all_start_with_one_period)
{
	struct pmusamp_counter counter = client_counter("page-faults", 100);
	unsigned int repeats = 0;
	uint64_t periods[12];

	counter.jitter = 50;
	ASSERT_EQ(12U, first_periods(counter, periods, 12));
	for (unsigned int i = 0; i < 12; i++)
		repeats += periods[i] == counter.period;
	EXPECT_GT(4U, repeats);
}

TEST(each_child_has_the_first_period)
{
	struct pmusamp_counter counter = client_counter("page-faults", 20);
	uint64_t periods[12];

	counter.first_period = 250;
	ASSERT_EQ(12U, first_periods(counter, periods, 12));
	for (unsigned int i = 0; i < 12; i++)
		EXPECT_EQ(counter.first_period, periods[i]);
}

static void walk_in_child(unsigned int turns)
{
	if (!fork()) {
		subject_walk(turns);
		_exit(0);
	}
	client_need(wait(NULL) > 0);
}

FIXTURE(peers)
{
	struct pmusamp_context *context;
	struct pmusamp_counter sampler;
	struct subject subject;
};

#define PEER_PERIOD 50000ULL
#define PEER_SAMPLES 40U
#define PEER_TURNS (PEER_SAMPLES * PEER_PERIOD + PEER_PERIOD / 2)
enum {
	SAMPLER,
	INSTRUCTIONS = 3,
	LOADS = 40
};

FIXTURE_SETUP(peers)
{
	if (!client_perf_has("branches"))
		SKIP(return, "needs a PMU");
	self->sampler = client_counter("branches", PEER_PERIOD);
	self->sampler.record_mask = BIT(INSTRUCTIONS) | BIT(LOADS);
	self->context =
		client_open("default",
			    PMUSAMP_FIELD_COUNTERS | PMUSAMP_FIELD_REGISTERS |
				    PMUSAMP_FIELD_COOKIE,
			    self->sampler);
	client_add(self->context, INSTRUCTIONS,
		   client_counter("instructions", 0));
	client_add(self->context, LOADS, client_counter("L1-dcache-loads", 0));
	client_pin(0);
	self->subject = subject_start_quiet();
}

FIXTURE_TEARDOWN(peers)
{
	pmusamp_close(self->context);
}

static uint64_t value(const struct pmusamp_sample_record *sample,
		      unsigned int index)
{
	const __u64 *const word = pmusamp_sample_counter(sample, index);

	client_need(word);
	return *word;
}

/* The interrupt comes a few instructions late, and a tick can cut that short. */
static bool is_near(uint64_t expected, uint64_t seen)
{
	if (seen + 8 >= expected && seen <= expected + 8)
		return true;
	ksft_print_msg("%llu, and not %llu\n", (unsigned long long)seen,
		       (unsigned long long)expected);
	return false;
}

TEST_F(peers, one_is_reset_and_the_other_adds_up)
{
	struct pile pile;

	self->sampler.reset_mask = BIT(INSTRUCTIONS);
	client_add(self->context, SAMPLER, self->sampler);
	client_start_thread(self->context, self->subject.pid, 0);
	subject_call(&self->subject, subject_walk, PEER_TURNS);

	pile = pile_of(self->context);
	ASSERT_EQ(PEER_SAMPLES, pile.nr);
	for (size_t i = 1; i < pile.nr; i++) {
		EXPECT_TRUE(is_near(SUBJECT_WALK_INSTRUCTIONS * PEER_PERIOD,
				    value(pile.samples[i], INSTRUCTIONS)));
		EXPECT_TRUE(is_near(i * PEER_PERIOD,
				    value(pile.samples[i], LOADS) -
					    value(pile.samples[0], LOADS)));
		EXPECT_EQ(NULL,
			  pmusamp_sample_counter(pile.samples[i], SAMPLER));
	}
	EXPECT_LE(SUBJECT_WALK_INSTRUCTIONS * PEER_TURNS,
		  client_read(self->context, INSTRUCTIONS).out_value);
}

TEST_F(peers, a_child_has_its_own)
{
	struct pile pile;

	self->sampler.reset_mask = BIT(INSTRUCTIONS);
	client_add(self->context, SAMPLER, self->sampler);
	client_start_thread(self->context, self->subject.pid,
			    PMUSAMP_LOAD_INHERIT);
	subject_call(&self->subject, walk_in_child, PEER_TURNS);

	pile = pile_of(self->context);
	ASSERT_EQ(PEER_SAMPLES, pile.nr);
	for (size_t i = 1; i < pile.nr; i++) {
		EXPECT_NE(self->subject.pid, (pid_t)pile.samples[i]->pid);
		EXPECT_TRUE(is_near(SUBJECT_WALK_INSTRUCTIONS * PEER_PERIOD,
				    value(pile.samples[i], INSTRUCTIONS)));
		EXPECT_TRUE(is_near(i * PEER_PERIOD,
				    value(pile.samples[i], LOADS) -
					    value(pile.samples[0], LOADS)));
	}
}

TEST_F(peers, what_cannot_be_right_is_refused)
{
	struct pmusamp_context *const context = self->context;
	struct pmusamp_counter sampler = self->sampler;

	sampler.record_mask |= BIT(17);
	client_add(context, SAMPLER, sampler);
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_COUNTER,
		       "counter 17");

	sampler.reset_mask = BIT(17);
	client_add(context, SAMPLER, sampler);
	client_add(context, 17, client_counter("page-faults", 5));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), COMBINATION,
		       "resets counter 17");

	client_add(context, SAMPLER, self->sampler);
	for (unsigned int i = 20; i < 32; i++)
		client_add(context, i, client_counter("branches", 0));
	EXPECT_REFUSAL(pmusamp_load_thread(context, 0, 0), NO_ROOM,
		       "15 hardware counters");
}

static int try_write(uint32_t fields, struct pmusamp_counter counter)
{
	return pmusamp_write_counters(
		client_open("default", fields,
			    client_counter("page-faults", 0)),
		&counter, 1);
}

TEST(attributes_are_checked)
{
	const struct pmusamp_counter clock =
		client_counter("cpu-clock", 1000000);
	struct pmusamp_counter bad;

	bad = clock;
	bad.first_period = 9999;
	EXPECT_REFUSAL(try_write(0, bad), BAD_PERIOD, "first period of 9999");
	bad = clock;
	bad.long_period = UINT64_MAX;
	EXPECT_REFUSAL(try_write(0, bad), BAD_PERIOD, "long period");
	bad.long_period = 2000000;
	EXPECT_REFUSAL(pmusamp_load_thread(client_open(NULL, 0, bad), 0,
					   PMUSAMP_LOAD_INHERIT),
		       COMBINATION, "long period");
	bad.period = 0;
	EXPECT_REFUSAL(try_write(0, bad), COMBINATION, "period is 0");
	bad = clock;
	bad.record_mask = 0x1ffff;
	EXPECT_REFUSAL(try_write(PMUSAMP_FIELD_COUNTERS, bad), LIMIT, "17");
	bad.record_mask = 1;
	EXPECT_REFUSAL(try_write(0, bad), COMBINATION,
		       "PMUSAMP_FIELD_COUNTERS");
}

TEST_HARNESS_MAIN
