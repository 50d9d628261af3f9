// SPDX-License-Identifier: MIT
/*
 * Counters and sets. The periods that the module accepts are long enough for
 * several contexts to sample one emulated CPU of a debug kernel.
 */
#include <linux/perf_event.h>

#include "draw.h"

#define MS 1000000ULL
#define ALL_LOADS 0x81d0 /* MEM_INST_RETIRED.ALL_LOADS */

/* One of the bits in @mask, or 0. */
static uint32_t draw_bit(struct dice *dice, uint64_t mask)
{
	if (!mask)
		return 0;
	for (uint32_t skip = dice_below(dice, __builtin_popcountll(mask)); skip;
	     skip--)
		mask &= mask - 1;
	return __builtin_ctzll(mask);
}

uint32_t draw_counter_index(struct dice *dice, const struct belief *belief)
{
	if (dice_one_in(dice, 10))
		return DICE_PICK(dice, 1, 7, PMUSAMP_MAX_COUNTERS - 1,
				 PMUSAMP_MAX_COUNTERS, UINT32_MAX);
	return draw_bit(dice, belief->with[WRITTEN]);
}

static uint32_t draw_set_index(struct dice *dice, uint32_t likely)
{
	if (dice_one_in(dice, 8))
		return DICE_PICK(dice, 0, 2, PMUSAMP_MAX_SETS - 1,
				 PMUSAMP_MAX_SETS, UINT32_MAX);
	return draw_bit(dice, likely);
}

static void draw_hardware(struct dice *dice, struct pmusamp_counter *counter)
{
	counter->type = PERF_TYPE_HARDWARE;
	counter->config = DICE_PICK(dice, PERF_COUNT_HW_INSTRUCTIONS,
				    PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	if (dice_one_in(dice, 4)) {
		counter->type = PERF_TYPE_RAW;
		counter->config = ALL_LOADS;
	}
	counter->precise = DICE_PICK(dice, 0, 0, 1, 2);
	counter->flags |= dice_maybe(dice, 8, PMUSAMP_COUNTER_ONE_CORE_TYPE);
	/* A sample's own instructions must be far fewer than its period. */
	counter->period = counter->flags & PMUSAMP_COUNTER_KERNEL ?
				  500000 :
				  DICE_PICK(dice, 2003, 10000);
	counter->jitter = DICE_PICK(dice, 0, 50, 50, PMUSAMP_MAX_JITTER);
}

static void draw_software(struct dice *dice, bool may_probe,
			  struct pmusamp_counter *counter)
{
	counter->type = PERF_TYPE_SOFTWARE;
	counter->config = DICE_PICK(
		dice, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK,
		PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS,
		PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES);
	counter->period = counter->config == PERF_COUNT_SW_CONTEXT_SWITCHES ?
				  8 :
				  DICE_PICK(dice, 1, 1, 1, 4);
	if (counter_is_clock(counter)) {
		counter->period = 5 * MS;
	} else if (may_probe && dice_one_in(dice, 8)) {
		counter->config = PMUSAMP_SW_PROBE;
		counter->config1 = machine.probe.config1;
		counter->config2 = machine.probe.config2;
	}
	counter->precise = dice_one_in(dice, 32);
	if (counter->period > 1)
		counter->jitter = DICE_PICK(dice, 0, 50);
}

static void draw_attributes(struct dice *dice, const struct belief *belief,
			    struct pmusamp_counter *counter)
{
	const uint64_t peers = belief_members(belief, counter->set);

	counter->flags |= dice_maybe(dice, 10, PMUSAMP_COUNTER_NOTIFY);
	counter->flags |= dice_maybe(dice, 8, PMUSAMP_COUNTER_MASK);
	/* A clock would hardly get to its first sample otherwise. */
	if (counter_is_clock(counter))
		counter->first_period = dice_maybe(dice, 2, MS / 4);
	else
		counter->first_period =
			dice_maybe(dice, 12, counter->period + 1);
	counter->long_period = dice_maybe(dice, 12, 2 * counter->period);
	if (belief->sets != BIT(0))
		counter->switch_after = dice_maybe(dice, 2, 8);
	if ((belief->fields & PMUSAMP_FIELD_COUNTERS) && dice_one_in(dice, 2))
		counter->record_mask = BIT(draw_bit(dice, peers));
	if (dice_one_in(dice, 8))
		counter->reset_mask = peers & ~belief->with[SAMPLING] &
				      ~BIT(counter->index);
}

/* Only with a period that the module must refuse, or that hardly ever ends. */
static void spoil_period(struct dice *dice, struct pmusamp_counter *counter)
{
	uint64_t too_short = counter->type == PERF_TYPE_SOFTWARE ? 0 : 1;

	if (counter_is_clock(counter))
		too_short = 9999;
	counter->jitter = 0;
	counter->period = DICE_PICK(dice, too_short, too_short, INT32_MAX,
				    BIT(31), UINT64_MAX);
}

static void spoil_counter(struct dice *dice, struct pmusamp_counter *counter)
{
	switch (dice_below(dice, 12)) {
	case 0:
		counter->index =
			DICE_PICK(dice, 0, PMUSAMP_MAX_COUNTERS, UINT32_MAX);
		break;
	case 1:
		counter->flags = DICE_PICK(dice, 0, counter->flags | BIT(5),
					   counter->flags | BIT(31));
		break;
	case 2:
		counter->reserved = 1;
		break;
	case 3:
		counter->set = draw_set_index(dice, BIT(2));
		break;
	case 4:
		counter->jitter =
			DICE_PICK(dice, PMUSAMP_MAX_JITTER + 1, UINT8_MAX);
		break;
	case 5:
		counter->precise = DICE_PICK(dice, 1, 4, UINT8_MAX);
		break;
	case 6:
		counter->type = DICE_PICK(dice, PERF_TYPE_TRACEPOINT,
					  PERF_TYPE_BREAKPOINT,
					  PERF_TYPE_SOFTWARE);
		counter->config = 1000;
		break;
	case 7:
		counter->type = UNKNOWN_PMU;
		counter->flags &= ~PMUSAMP_COUNTER_ONE_CORE_TYPE;
		counter->jitter = 0;
		break;
	case 8:
		counter->record_mask = DICE_PICK(
			dice, BIT(7), BIT(PMUSAMP_MAX_RECORDED + 1) - 1);
		break;
	case 9:
		counter->reset_mask = BIT(dice_below(dice, 3));
		counter->switch_after = dice_maybe(dice, 2, 8);
		break;
	case 10:
		if (!counter_is_probe(counter))
			break;
		if (dice_one_in(dice, 2))
			counter->config1 =
				DICE_PICK(dice, INT32_MAX, UINT64_MAX);
		else
			counter->config2 = BIT(40);
		break;
	default:
		spoil_period(dice, counter);
	}
}

static void draw_counter(struct dice *dice, const struct belief *belief,
			 uint32_t index, struct pmusamp_counter *counter)
{
	const bool waits = belief->flags & PMUSAMP_CREATE_LOSSLESS;
	const bool needs_pebs = belief->format == FORMAT_PEBS ||
				(belief->flags & PMUSAMP_CREATE_MUST_BATCH);
	const bool samples = !dice_one_in(dice, 4);

	*counter = (struct pmusamp_counter){ .index = index,
					     .cookie = index,
					     .flags = PMUSAMP_COUNTER_USER };
	counter->set = dice_one_in(dice, 64) ? 1 : draw_bit(dice, belief->sets);
	if (dice_one_in(dice, waits ? 32 : 4))
		counter->flags = PMUSAMP_COUNTER_KERNEL |
				 dice_below(dice, 2) * PMUSAMP_COUNTER_USER;
	if ((samples && needs_pebs) || dice_one_in(dice, 2))
		draw_hardware(dice, counter);
	else
		draw_software(dice, !waits || dice_one_in(dice, 4), counter);
	if (samples)
		draw_attributes(dice, belief, counter);
	else
		counter->period = 0;
	while (dice_one_in(dice, 8))
		spoil_counter(dice, counter);
}

static void draw_set(struct dice *dice, uint32_t index, struct pmusamp_set *set)
{
	*set = (struct pmusamp_set){ .index = index,
				     .out_runs = 1,
				     .out_active_time = 1 };
	if (dice_one_in(dice, 5))
		set->flags = PMUSAMP_SET_EXACT;
	else
		set->timeout = DICE_PICK(dice, 0, 4 * MS, 8 * MS);
	if (dice_one_in(dice, 6))
		set->timeout =
			DICE_PICK(dice, 1, PMUSAMP_MIN_TIMEOUT - 1, UINT64_MAX);
	if (dice_one_in(dice, 8))
		set->flags = DICE_PICK(dice, PMUSAMP_SET_EXACT,
				       PMUSAMP_SET_EXACT, BIT(1), BIT(31));
}

/* Every counter there can be, and perhaps one more. */
static void fill_counters(struct call *call)
{
	for (unsigned int i = 0; i < call_nr_entries(call); i++)
		call->enclosed.counters[i] = (struct pmusamp_counter){
			.index = i,
			.flags = PMUSAMP_COUNTER_USER,
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_CPU_MIGRATIONS,
		};
}

static void draw_entry(struct dice *dice, const struct belief *belief,
		       struct call *call, unsigned int i)
{
	struct pmusamp_count *const count = &call->enclosed.counts[i];
	struct pmusamp_set *const set = &call->enclosed.sets[i];

	switch (call->kind) {
	case CALL_WRITE_COUNTERS:
		draw_counter(dice, belief,
			     dice_one_in(dice, 8) ?
				     PMUSAMP_MAX_COUNTERS - 1 - i :
				     2 * i + dice_one_in(dice, 4),
			     &call->enclosed.counters[i]);
		break;
	case CALL_READ_COUNTERS:
		*count = (struct pmusamp_count){ .out_value = 1,
						 .out_time_running = 1 };
		count->index = draw_counter_index(dice, belief);
		count->reserved = dice_one_in(dice, 32);
		break;
	case CALL_WRITE_SETS:
		draw_set(dice, draw_set_index(dice, BIT(0) | BIT(1)), set);
		break;
	case CALL_DELETE_SETS:
		*set = (struct pmusamp_set){
			.index = draw_set_index(
				dice, (belief->sets & ~BIT(0)) ?: BIT(1))
		};
		break;
	default:
		draw_set(dice, draw_set_index(dice, belief->sets), set);
	}
}

void draw_entries(struct dice *dice, const struct belief *belief,
		  struct call *call)
{
	struct pmusamp_vector *const vector = &call->body.vector;

	vector->nr_entries = DICE_PICK(dice, 1, 1, 2, 3);
	if (dice_one_in(dice, 16))
		vector->nr_entries = DICE_PICK(dice, 0, 0, PMUSAMP_MAX_COUNTERS,
					       LONGEST_VECTOR, UINT32_MAX);
	if (call->kind == CALL_WRITE_COUNTERS &&
	    vector->nr_entries >= PMUSAMP_MAX_COUNTERS) {
		fill_counters(call);
		return;
	}
	for (unsigned int i = 0; i < call_nr_entries(call); i++)
		draw_entry(dice, belief, call, i);
}
