// SPDX-License-Identifier: GPL-2.0
/*
 * From an event, encoded as for Linux's NetBurst driver, to register values.
 *
 * PEBS samples only micro-operations that were tagged on their way: by the front
 * end, by an execution unit, or by a replay (Intel's manual, volume 3B,
 * "At-Retirement Counting"). The user's bits select from the tables here, and
 * none reaches a register unchecked.
 */
#include <linux/nospec.h>
#include <asm/msr-index.h>
#include <asm/perf_event_p4.h>

#include "sources/x86/netburst.h"

#define ESCR(event, mask) \
	(P4_ESCR_EVENT(P4_OPCODE_EVNT(P4_OPCODE(P4_EVENT_##event))) | (mask))
#define MASK(event, name) P4_ESCR_EMASK_BIT(P4_EVENT_##event, name)

#define ESCR_TAGS (P4_ESCR_TAG_MASK | P4_ESCR_TAG_ENABLE)

/* libpfm4 sets these, and it is the driver that decides them. */
#define IGNORED_BITS                                                          \
	(p4_config_pack_escr(P4_ESCR_T0_OS | P4_ESCR_T0_USR | P4_ESCR_T1_OS | \
			     P4_ESCR_T1_USR) |                                \
	 P4_CCCR_ENABLE | P4_CCCR_ESCR_SELECT_MASK | P4_CCCR_THREAD_ANY)

#define LOADS_AND_STORES (MASK(UOP_TYPE, TAGLOADS) | MASK(UOP_TYPE, TAGSTORES))
#define EVERY_OPERATION MASK(X87_FP_UOP, ALL)

/* In PEBS_ENABLE */
#define REPLAY_L1_MISS BIT(0)
#define REPLAY_L2_MISS BIT(1)
#define REPLAY_DTLB_MISS BIT(2)
#define REPLAY_ORDERING BIT(9)
#define REPLAY_SPLIT BIT(10)
#define REPLAY_MISPREDICTION (BIT(15) | BIT(16))

/* In PEBS_MATRIX_VERT */
#define MATRIX_LOADS BIT(0)
#define MATRIX_STORES BIT(1)
#define MATRIX_BRANCHES BIT(4)

#define REPLAY(metric, cause, operations, ...)               \
	[P4_PEBS_METRIC__##metric] = { .replays = cause,     \
				       .matrix = operations, \
				       __VA_ARGS__ }

static const struct netburst_setup replays[P4_PEBS_METRIC__max] = {
	REPLAY(1stl_cache_load_miss_retired, REPLAY_L1_MISS, MATRIX_LOADS),
	REPLAY(2ndl_cache_load_miss_retired, REPLAY_L2_MISS, MATRIX_LOADS),
	REPLAY(dtlb_load_miss_retired, REPLAY_DTLB_MISS, MATRIX_LOADS),
	REPLAY(dtlb_store_miss_retired, REPLAY_DTLB_MISS, MATRIX_STORES),
	REPLAY(dtlb_all_miss_retired, REPLAY_DTLB_MISS,
	       MATRIX_LOADS | MATRIX_STORES),
	REPLAY(tagged_mispred_branch, REPLAY_MISPREDICTION, MATRIX_BRANCHES),
	REPLAY(mob_load_replay_retired, REPLAY_ORDERING, MATRIX_LOADS,
	       .tagger_msr = MSR_P4_MOB_ESCR0,
	       .tagger = ESCR(MOB_LOAD_REPLAY,
			      MASK(MOB_LOAD_REPLAY, PARTIAL_DATA) |
				      MASK(MOB_LOAD_REPLAY, UNALGN_ADDR))),
	REPLAY(split_load_retired, REPLAY_SPLIT, MATRIX_LOADS,
	       .tagger_msr = MSR_P4_SAAT_ESCR1,
	       .tagger = ESCR(LOAD_PORT_REPLAY,
			      MASK(LOAD_PORT_REPLAY, SPLIT_LD))),
	REPLAY(split_store_retired, REPLAY_SPLIT, MATRIX_STORES,
	       .tagger_msr = MSR_P4_SAAT_ESCR0,
	       .tagger = ESCR(STORE_PORT_REPLAY,
			      MASK(STORE_PORT_REPLAY, SPLIT_ST))),
};

/**
 * struct taggable - an event that PEBS can sample
 * @event: an enum P4_EVENTS
 * @masks: its unit masks, of which it needs at least one
 * @extras: the other bits of the config that it may have
 * @masks_tagger: whether the unit masks are the tagger's, and not the counter's
 * @setup: all but the unit masks and the modes
 */
struct taggable {
	unsigned int event;
	u32 masks;
	u64 extras;
	bool masks_tagger;
	struct netburst_setup setup;
};

/* With one event at a time, any tag is as good as the one that was named. */
#define EXECUTION(name)                                                      \
	{                                                                    \
		.event = P4_EVENT_##name, .masks = EVERY_OPERATION,          \
		.extras = p4_config_pack_escr(ESCR_TAGS),                    \
		.masks_tagger = true,                                        \
		.setup = {                                                   \
			.escr = ESCR(EXECUTION_EVENT,                        \
				     MASK(EXECUTION_EVENT, NBOGUS0)),        \
			.tagger_msr = MSR_P4_FIRM_ESCR0,                     \
			.tagger = ESCR(name,                                 \
				       P4_ESCR_TAG_ENABLE | P4_ESCR_TAG(1)), \
		},                                                           \
	}

static const struct taggable taggables[] = {
	{
		.event = P4_EVENT_FRONT_END_EVENT,
		.masks = MASK(FRONT_END_EVENT, NBOGUS) |
			 MASK(FRONT_END_EVENT, BOGUS),
		.setup = {
			.escr = ESCR(FRONT_END_EVENT, 0),
			.tagger_msr = MSR_P4_RAT_ESCR0,
			.tagger = ESCR(UOP_TYPE, LOADS_AND_STORES),
		},
	},
	{
		.event = P4_EVENT_UOP_TYPE,
		.masks = LOADS_AND_STORES,
		.masks_tagger = true,
		.setup = {
			.escr = ESCR(FRONT_END_EVENT,
				     MASK(FRONT_END_EVENT, NBOGUS)),
			.tagger_msr = MSR_P4_RAT_ESCR0,
			.tagger = ESCR(UOP_TYPE, 0),
		},
	},
	{
		.event = P4_EVENT_REPLAY_EVENT,
		.masks = MASK(REPLAY_EVENT, NBOGUS) | MASK(REPLAY_EVENT, BOGUS),
		.extras = P4_PEBS_CONFIG_METRIC_MASK,
	},
	EXECUTION(PACKED_SP_UOP),
	EXECUTION(PACKED_DP_UOP),
	EXECUTION(SCALAR_SP_UOP),
	EXECUTION(SCALAR_DP_UOP),
	EXECUTION(64BIT_MMX_UOP),
	EXECUTION(128BIT_MMX_UOP),
	EXECUTION(X87_FP_UOP),
};

static bool has_event(const struct pmusamp_counter *counter, unsigned int event)
{
	return counter->type == PERF_TYPE_RAW &&
	       p4_config_unpack_event(counter->config) == event;
}

static const struct taggable *find_taggable(
	const struct pmusamp_counter *counter)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(taggables); i++)
		if (has_event(counter, taggables[i].event))
			return &taggables[i];
	return NULL;
}

static int refuse_untagged(const struct pmusamp_counter *counter,
			   struct pmusamp_reason *reason)
{
	if (has_event(counter, P4_EVENT_INSTR_RETIRED) ||
	    (counter->type == PERF_TYPE_HARDWARE &&
	     counter->config == PERF_COUNT_HW_INSTRUCTIONS))
		return pmusamp_refuse(
			reason, NOT_PRECISE,
			"counter %u counts instructions, and NetBurst cannot tag every instruction for PEBS; use front_end_event:NBOGUS, which takes those that load or store",
			counter->index);
	if (has_event(counter, P4_EVENT_EXECUTION_EVENT))
		return pmusamp_refuse(
			reason, NOT_PRECISE,
			"counter %u has execution_event, which does not say what to tag; name the operations instead, such as x87_FP_uop or packed_SP_uop",
			counter->index);
	return pmusamp_refuse(
		reason, NOT_PRECISE,
		"counter %u has event %#llx of type %u, which NetBurst cannot tag for PEBS; use front_end_event, uops_type, replay_event, or an x87, MMX or SSE event such as x87_FP_uop",
		counter->index, counter->config, counter->type);
}

static u32 unit_masks(const struct pmusamp_counter *counter)
{
	return p4_config_unpack_escr(counter->config) & P4_ESCR_EVENTMASK_MASK;
}

static int check_bits(const struct pmusamp_counter *counter,
		      const struct taggable *taggable,
		      struct pmusamp_reason *reason)
{
	const u64 known =
		IGNORED_BITS | taggable->extras |
		p4_config_pack_escr(P4_ESCR_EVENT_MASK | taggable->masks);

	if (counter->config & ~known)
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has event %#llx, whose bits %#llx NetBurst's PEBS does not take; use the event's own unit masks, and no threshold, edge or complement",
			counter->index, counter->config,
			counter->config & ~known);
	if (counter->config1 || counter->config2)
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has a config1 or config2, and no NetBurst event does; set them to zero",
			counter->index);
	if (!unit_masks(counter))
		return pmusamp_refuse(
			reason, UNSUPPORTED_EVENT,
			"counter %u has event %#llx, which counts nothing without a unit mask; add one, such as NBOGUS or ALL",
			counter->index, counter->config);
	return 0;
}

static int find_replay(const struct pmusamp_counter *counter,
		       struct netburst_setup *setup,
		       struct pmusamp_reason *reason)
{
	const unsigned int metric = p4_config_unpack_metric(counter->config);

	if (metric == P4_PEBS_METRIC__none || metric >= ARRAY_SIZE(replays))
		return pmusamp_refuse(
			reason, NOT_PRECISE,
			"counter %u has replay_event with the metric %u, which tags nothing; name a cause of replays, as in replay_event:L1_LD_MISS",
			counter->index, metric);
	*setup = replays[array_index_nospec(metric, ARRAY_SIZE(replays))];
	setup->escr = ESCR(REPLAY_EVENT, 0);
	setup->replays |= P4_PEBS_ENABLE_UOP_TAG;
	return 0;
}

int pmusamp_netburst_translate(const struct pmusamp_counter *counter,
			       struct netburst_setup *setup,
			       struct pmusamp_reason *reason)
{
	const struct taggable *taggable = find_taggable(counter);
	const u32 modes =
		(counter->flags & PMUSAMP_COUNTER_USER ? P4_ESCR_T0_USR : 0) |
		(counter->flags & PMUSAMP_COUNTER_KERNEL ? P4_ESCR_T0_OS : 0);
	int err;

	if (!taggable)
		return refuse_untagged(counter, reason);
	*setup = taggable->setup;
	err = check_bits(counter, taggable, reason);
	if (!err && taggable->event == P4_EVENT_REPLAY_EVENT)
		err = find_replay(counter, setup, reason);
	if (err)
		return err;

	if (taggable->masks_tagger)
		setup->tagger |= unit_masks(counter);
	else
		setup->escr |= unit_masks(counter);
	setup->escr |= modes;
	setup->tagger |= modes;
	return 0;
}
