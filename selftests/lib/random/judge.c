// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "judge.h"
#include "outcomes.h"
#include "refusal.h"

struct search {
	const struct call *calls;
	unsigned int nr;
	struct beliefs found;
	bool overflowed;
};

static bool explains(const struct belief *belief, const struct call *call)
{
	const uint64_t allowed = rules_allow(belief, call);

	if (!call->error)
		return (allowed & BIT(PMUSAMP_REASON_NONE)) &&
		       !call->reason.code && belief_fits_outputs(belief, call);
	for_each_bit(code, allowed & ~BIT(PMUSAMP_REASON_NONE))
		if (call->error == refusal_errno(code) &&
		    (!call_hears_reason(call) || call->reason.code == code))
			return true;
	return false;
}

static void keep(struct search *search, const struct belief *belief)
{
	struct beliefs *const found = &search->found;

	for (unsigned int i = 0; i < found->nr; i++)
		if (!memcmp(&found->each[i], belief, sizeof(*belief)))
			return;
	if (found->nr == MAX_BELIEFS)
		search->overflowed = true;
	else
		found->each[found->nr++] = *belief;
}

static bool may_come_next(const struct search *search, uint64_t left,
			  const struct call *call)
{
	for_each_bit(i, left)
		if (search->calls[i].ended < call->begun)
			return false;
	return true;
}

/* Tries every order of the calls that are @left. */
static void explore(struct search *search, const struct belief *belief,
		    uint64_t left)
{
	struct belief next;

	if (!left) {
		keep(search, belief);
		return;
	}
	/* A sample can come at any moment. */
	if (belief->state == PMUSAMP_STATE_RUNNING && belief->with[MASKING]) {
		next = *belief;
		next.state = PMUSAMP_STATE_MASKED;
		explore(search, &next, left);
	}
	for_each_bit(i, left) {
		const struct call *const call = &search->calls[i];

		if (!may_come_next(search, left, call) ||
		    !explains(belief, call))
			continue;
		next = *belief;
		if (!call->error)
			belief_apply(&next, call);
		explore(search, &next, left & ~BIT(i));
	}
}

static void print_belief(const struct belief *belief)
{
	printf("# Context %" PRIu64
	       " was in state %u: format \"%s\", flags %#x, fields %#x, targets %#x and %u ended, sets %#x\n",
	       belief->id, belief->state, format_names[belief->format],
	       belief->flags, belief->fields, belief->targets, belief->nr_ended,
	       belief->sets);
	printf("#   counters by trait:");
	for (int trait = 0; trait < NR_TRAITS; trait++)
		printf(" %" PRIx64, belief->with[trait]);
	putchar('\n');
}

static _Noreturn void convict(const struct beliefs *beliefs,
			      const struct search *search, const char *charge)
{
	flockfile(stdout);
	for (unsigned int i = 0; i < beliefs->nr; i++)
		print_belief(&beliefs->each[i]);
	for (unsigned int i = 0; i < search->nr; i++) {
		call_print(&search->calls[i]);
		printf("#   if it came first, the model allows:");
		for_each_bit(code,
			     rules_allow(beliefs->each, &search->calls[i]))
			printf(" %s", outcome_name(code));
		putchar('\n');
	}
	outcomes_fail("%s", charge);
}

static bool overlaps_another(const struct search *search,
			     const struct call *call)
{
	for (const struct call *other = search->calls;
	     other < search->calls + search->nr; other++)
		if (other != call && other->begun < call->ended &&
		    call->begun < other->ended)
			return true;
	return false;
}

void judge(struct beliefs *beliefs, const struct call *calls, unsigned int nr)
{
	struct search search;

	search.calls = calls;
	search.nr = nr;
	search.found.nr = 0;
	search.overflowed = false;
	for (unsigned int i = 0; i < beliefs->nr; i++)
		explore(&search, &beliefs->each[i], BIT(nr) - 1);
	if (!search.found.nr)
		convict(beliefs, &search,
			"the model cannot explain the answers");

	for (const struct call *call = calls; call < calls + nr; call++) {
		if (call->error && call_hears_reason(call) &&
		    !refusal_is_sound(&call->reason, call->error))
			convict(beliefs, &search, "a reason is malformed");
		outcomes_note_call(call);
		if (overlaps_another(&search, call))
			outcomes_note(SEEN_OVERLAPPING_CALL, 1);
	}
	beliefs->nr = search.overflowed ? 0 : search.found.nr;
	memcpy(beliefs->each, search.found.each,
	       beliefs->nr * sizeof(struct belief));
}
