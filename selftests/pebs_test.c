// SPDX-License-Identifier: MIT
/* What a PEBS sample holds, on each generation of the emulated PMU. */
#include <cpuid.h>

#include <kselftest_harness.h>

#include "client.h"
#include "family.h"
#include "sysctl.h"

#define PERIOD 5003UL

#define MEMORY_FIELDS                                             \
	(PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)

/* The first formats with a data address, the instruction's own, and a time. */
#define FORMAT_MEMORY 1
#define FORMAT_EXACT 2
#define FORMAT_TIME 3

/* The model's latency for a load from the first level. */
#define L1_CYCLES 5U

/* Written down here, so as not to take the module's word for it. */
static const struct generation {
	unsigned int model;
	unsigned int format;
	const char *loads; /* an event that gives any load's address */
	bool has_latency; /* "mem-loads" exists */
	bool hides_source; /* from a kernel counter, on CPU 0 */
} generations[] = {
	{ 22, 0, NULL, false, false }, /* merom */
	{ 23, 0, NULL, false, false }, /* penryn */
	{ 26, 1, NULL, true, false }, /* nehalem */
	{ 58, 1, NULL, true, false }, /* sandybridge */
	{ 60, 2, "r81d0", true, false }, /* haswell */
	{ 94, 3, "r81d0", true, false }, /* skylake */
	{ 106, 4, "r81d0", true, false }, /* icelake */
	{ 143, 4, "r81d0", true, true }, /* sapphirerapids */
	{ 151, 4, "r81d0", true, true }, /* alderlake */
	{ 173, 5, "r81d0", true, false }, /* graniterapids */
	{ 189, 6, "r81d0", true, false }, /* lunarlake */
	{ 250, 5, NULL, false, false }, /* unknown */
};

static const struct generation *this_generation(void)
{
	unsigned int signature, unused, model;
	size_t i = 0;

	__cpuid(1, signature, unused, unused, unused);
	model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
	while (generations[i].model != model) {
		i++;
		client_need(i < ARRAY_SIZE(generations));
	}
	return &generations[i];
}

FIXTURE(pebs)
{
	const struct generation *cpu;
	struct trial_plan plan;
	struct trial trial;
	long max_rate;
};

FIXTURE_VARIANT(pebs)
{
	enum trial_path path;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pebs, fast) { TRIAL_FAST };
FIXTURE_VARIANT_ADD(pebs, hook) { TRIAL_HOOK };
FIXTURE_VARIANT_ADD(pebs, unbatched) { TRIAL_UNBATCHED };
/* clang-format on */

FIXTURE_SETUP(pebs)
{
	self->cpu = this_generation();
	self->plan =
		(struct trial_plan){ .path = variant->path, .period = PERIOD };
	/* A tick that the host delays would throttle, and skip samples. */
	self->max_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
}

FIXTURE_TEARDOWN(pebs)
{
	trial_set_fast_paths(true);
	sysctl_set_sample_rate(self->max_rate);
}

TEST(sysfs_names_the_record_format)
{
	FILE *const file = fopen("/sys/kernel/pmusamp/formats/pebs", "r");
	char line[256], wanted[64];

	ASSERT_TRUE(file && fgets(line, sizeof(line), file));
	snprintf(wanted, sizeof(wanted), " status=available record=fmt%u ",
		 this_generation()->format);
	EXPECT_NE(NULL, strstr(line, wanted));
	EXPECT_NE(NULL, strstr(line, " batch=yes"));
}

/* On a hybrid CPU, its threads change core types. */
TEST_F(pebs, every_record_is_delivered)
{
	const struct subject head =
		family_prepare((struct family_work){ 12, 25 * PERIOD, true });
	struct trial *const trial = &self->trial;
	struct family_verdict verdict;

	self->plan.jitter = PMUSAMP_DEFAULT_JITTER;
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	trial_open(trial, self->plan);
	ASSERT_EQ(0, pmusamp_load_thread(trial->context, head.pid,
					 PMUSAMP_LOAD_INHERIT));
	ASSERT_EQ(0, pmusamp_start(trial->context));
	family_start(&head);
	family_finish(&head);
	ASSERT_EQ(0, pmusamp_stop(trial->context));
	trial_collect(trial);

	EXPECT_ALL_DELIVERED(trial);
	verdict = family_judge(trial);
	EXPECT_EQ(0U, verdict.misplaced);
	EXPECT_EQ(0U, verdict.doubled);
	EXPECT_LE(200U, verdict.fewest);
}

static unsigned int count_flagged(const struct trial *trial, unsigned int flag)
{
	unsigned int nr = 0;

	for (size_t i = 0; i < trial->nr; i++)
		nr += !!(trial->samples[i]->flags & flag);
	return nr;
}

static unsigned int count_with_field(const struct trial *trial,
				     unsigned int field)
{
	unsigned int nr = 0;

	for (size_t i = 0; i < trial->nr; i++)
		nr += !!pmusamp_sample_field(trial->samples[i], field);
	return nr;
}

/* A wrong EXACT flag would put the samples at the wrong distances. */
static void expect_registers(struct __test_metadata *_metadata,
			     const struct trial *trial)
{
	const struct strides strides = trial_strides(trial);
	unsigned int wrong = 0;

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];

		wrong += loop_of(sample) >= 0 && !loop_has_registers_of(sample);
	}
	EXPECT_EQ(0U, wrong);
	EXPECT_ALL_DELIVERED(trial);
	EXPECT_LT(trial->nr / 2, strides.nr);
	EXPECT_GE(STRIDES_RARE, strides.wrong + strides.skipped);
}

TEST_F(pebs, flags_registers_and_periods)
{
	const bool batched = variant->path != TRIAL_UNBATCHED;
	struct trial *const trial = &self->trial;

	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	self->plan.jitter = PMUSAMP_DEFAULT_JITTER;
	for (int cpu = 0; cpu < 2; cpu++) {
		client_pin(cpu);
		trial_run(trial, self->plan, batched ? 2500 : 300);

		expect_registers(_metadata, trial);
		EXPECT_EQ(self->cpu->format >= FORMAT_EXACT ? trial->nr : 0,
			  count_flagged(trial, PMUSAMP_SAMPLE_EXACT));
		EXPECT_EQ(batched ? trial->nr : 0,
			  count_flagged(trial, PMUSAMP_SAMPLE_BATCHED));
		EXPECT_EQ(batched && self->cpu->format < FORMAT_TIME ?
				  trial->nr :
				  0,
			  count_with_field(trial, PMUSAMP_FIELD_EARLIEST));
		if (batched)
			EXPECT_LT(10 * trial->tally.interrupts, trial->nr);
		trial_close(trial);
	}
}

TEST_F(pebs, precision_1_gives_the_next_instruction)
{
	client_pin(0);
	self->plan.fields = PMUSAMP_FIELD_REGISTERS;
	self->plan.precise = 1;
	trial_run(&self->trial, self->plan, 500);
	expect_registers(_metadata, &self->trial);
	EXPECT_EQ(0U, count_flagged(&self->trial, PMUSAMP_SAMPLE_EXACT));
}

/* Returns how many samples are of the loop's load, with its address. */
static unsigned int count_loads(const struct trial *trial)
{
	unsigned int nr = 0;

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];
		const __u64 *const address = pmusamp_sample_field(
			sample, PMUSAMP_FIELD_DATA_ADDRESS);
		enum loop_step step;

		nr += loop_at(sample->ip, sample->flags & PMUSAMP_SAMPLE_EXACT,
			      &step) == 0 &&
		      step == LOOP_LOAD && address && *address == loop_cell(0);
	}
	return nr;
}

#define LOADS 500U

TEST_F(pebs, load_addresses)
{
	if (!self->cpu->loads)
		SKIP(return, "no event of this CPU gives an address alone");
	client_pin(0);
	self->plan.event = self->cpu->loads;
	self->plan.fields = PMUSAMP_FIELD_DATA_ADDRESS;
	trial_run(&self->trial, self->plan, LOADS * LOOP_STEPS);
	EXPECT_ALL_DELIVERED(&self->trial);
	EXPECT_LE(LOADS - STRIDES_RARE, count_loads(&self->trial));
}

static void expect_fewer_fields(struct __test_metadata *_metadata,
				const struct trial *trial, uint32_t fields,
				const char *why)
{
	const struct pmusamp_inspect inspect = trial_inspect(trial);

	EXPECT_EQ(fields, inspect.out_fields);
	EXPECT_EQ(PMUSAMP_REASON_NO_FIELD, inspect.out_why_fewer_fields.code);
	EXPECT_NE(NULL, strstr(inspect.out_why_fewer_fields.text, why));
	EXPECT_EQ(0U, count_with_field(trial, PMUSAMP_FIELD_DATA_SOURCE));
}

static unsigned int count_first_level(const struct trial *trial,
				      bool has_source)
{
	unsigned int nr = 0;

	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];
		const __u64 *const latency =
			pmusamp_sample_field(sample, PMUSAMP_FIELD_LATENCY);
		const __u64 *const source =
			pmusamp_sample_field(sample, PMUSAMP_FIELD_DATA_SOURCE);
		const union perf_mem_data_src served = {
			.val = source ? *source : 0
		};

		nr += loop_of(sample) == 0 && latency &&
		      *latency == L1_CYCLES &&
		      (!has_source ||
		       served.mem_lvl == (PERF_MEM_LVL_L1 | PERF_MEM_LVL_HIT));
	}
	return nr;
}

TEST_F(pebs, latency_and_source)
{
	struct trial *const trial = &self->trial;

	self->plan.fields = MEMORY_FIELDS;
	if (self->cpu->format < FORMAT_MEMORY) {
		trial_run(trial, self->plan, 100);
		EXPECT_ALL_DELIVERED(trial);
		expect_fewer_fields(_metadata, trial, 0, "format 0");
		return;
	}
	if (!self->cpu->has_latency)
		SKIP(return, "Linux knows no load latency event for this CPU");

	self->plan.event = "mem-loads";
	for (int cpu = 0; cpu < 2; cpu++) {
		client_pin(cpu);
		trial_run(trial, self->plan, LOADS * LOOP_STEPS);
		EXPECT_ALL_DELIVERED(trial);
		EXPECT_LE(LOADS - STRIDES_RARE, count_loads(trial));
		/* The kernel's loads now and then evict the loop's. */
		EXPECT_LE(LOADS * 9 / 10,
			  count_first_level(trial, !self->cpu->hides_source));
		if (!self->cpu->hides_source) {
			EXPECT_EQ(MEMORY_FIELDS,
				  trial_inspect(trial).out_fields);
		} else if (cpu == 0) {
			expect_fewer_fields(_metadata, trial,
					    MEMORY_FIELDS &
						    ~PMUSAMP_FIELD_DATA_SOURCE,
					    "perf mem");
		}
		trial_close(trial);
	}
}

TEST_HARNESS_MAIN
