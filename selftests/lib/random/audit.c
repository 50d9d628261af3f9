// SPDX-License-Identifier: MIT
/* The module's tallies against what the reader has found, and against counts. */
#include <inttypes.h>
#include <sys/sysinfo.h>

#include "client.h"
#include "outcomes.h"
#include "refusal.h"
#include "scene.h"

static const enum sighting sightings[] = {
	[PMUSAMP_METHOD_CLOCK] = SEEN_CLOCK_SAMPLE,
	[PMUSAMP_METHOD_SOFTWARE] = SEEN_SOFTWARE_SAMPLE,
	[PMUSAMP_METHOD_INTERRUPT] = SEEN_INTERRUPT_SAMPLE,
	[PMUSAMP_METHOD_PRECISE] = SEEN_PRECISE_SAMPLE,
	[PMUSAMP_METHOD_BATCH] = SEEN_BATCH_SAMPLE,
};

struct pmusamp_status scene_collect(struct scene *scene)
{
	struct reader *const reader = &scene->reader;
	struct pmusamp_status status = {};
	struct pmusamp_call flush = {};

	for (int tries = 0;; tries++) {
		client_need(!raw_call(reader->fd, PMUSAMP_STATUS, &status,
				      sizeof(status)));
		reader_drain(reader);
		if (!status.out_held || reader->scribbles)
			break;
		/* A table fits an empty ring. */
		client_need(!tries && !raw_call(reader->fd, PMUSAMP_FLUSH,
						&flush, sizeof(flush)));
	}
	reader_listen(reader, 0);
	return status;
}

static void expect_equal(const struct scene *scene, unsigned int index,
			 const char *what, uint64_t tallied, uint64_t known)
{
	if (tallied != known)
		outcomes_fail("counter %u of context %" PRIu64
			      " has tallied %" PRIu64 " samples, and %" PRIu64
			      " were %s",
			      index, scene->beliefs.each->id, tallied, known,
			      what);
}

/* perf counts a software event that a stop interrupts, and takes no sample of it. */
static uint64_t most_unsampled(const struct scene *scene, unsigned int index)
{
	if (scene->beliefs.each->with[PROBING] & BIT(index))
		return 0;
	return (uint64_t)scene->nr_stops * get_nprocs();
}

/* The module adds up "taken" itself, so this is the check of its losses. */
static void audit_against_count(const struct scene *scene, unsigned int index,
				const struct pmusamp_tally *tally)
{
	struct pmusamp_count count = { .index = index };
	struct pmusamp_vector vector = { .entries = (uintptr_t)&count,
					 .nr_entries = 1,
					 .entry_size = sizeof(count) };

	client_need(!raw_call(scene->reader.fd, PMUSAMP_READ_COUNTERS, &vector,
			      sizeof(vector)));
	if (count.out_value - tally->taken > most_unsampled(scene, index))
		expect_equal(scene, index, "counted", tally->taken,
			     count.out_value);
	outcomes_note(SEEN_COUNTED_SAMPLE, !!tally->taken);
}

/* Returns what it has delivered. */
static uint64_t audit_counter(struct scene *scene, unsigned int index)
{
	struct pmusamp_inspect inspect = { .index = index };
	const struct pmusamp_tally *const tally = &inspect.out_tally;
	struct reader *const reader = &scene->reader;

	client_need(!raw_call(reader->fd, PMUSAMP_INSPECT_COUNTER, &inspect,
			      sizeof(inspect)));
	if (scene->beliefs.each->with[ONE_FOR_ONE] & BIT(index))
		audit_against_count(scene, index, tally);

	if (reader->scribbles || (scene->unsure & BIT(index))) {
		reader->samples[index] = tally->delivered;
		scene->unsure &= ~BIT(index);
	} else {
		expect_equal(scene, index, "read", tally->delivered,
			     reader->samples[index]);
		outcomes_note(sightings[inspect.out_method],
			      !!tally->delivered);
	}
	return tally->delivered;
}

/* It does not flush, since STOP and UNLOAD promise to. */
void scene_audit(struct scene *scene)
{
	const struct belief *const belief = scene->beliefs.each;
	struct pmusamp_status status;
	uint64_t delivered = 0;

	if (scene->beliefs.nr != 1 || belief->state > PMUSAMP_STATE_STOPPED)
		return;
	status = scene_collect(scene);
	for_each_bit(index, belief->with[LOADED_ONCE] & belief->with[SAMPLING])
		delivered += audit_counter(scene, index);
	client_need(status.out_tally.delivered == delivered);

	outcomes_note(SEEN_AUDIT, 1);
	outcomes_note(SEEN_LOST_FULL, !!status.out_tally.lost_full);
	outcomes_note(SEEN_LOST_MASKED, !!status.out_tally.lost_masked);
	outcomes_note(SEEN_LOST_STOPPED, !!status.out_tally.lost_stopped);
	outcomes_note(SEEN_WAIT, !!status.out_waits);
}
