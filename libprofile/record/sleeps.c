// SPDX-License-Identifier: MIT
#include <sys/prctl.h>

#include "proc.h"
#include "recorder.h"

struct turn {
	uint64_t time;
	uint32_t tid;
	uint16_t misc;
};

/* The sample's time is when the sleep began. */
struct sleep {
	struct sleep *next;
	bool has_left; /* its own switch out has been seen */
	struct sample sample;
	__u64 frames[];
};

static int add_turn(struct perf_event_header *record, void *data)
{
	struct sleeps *sleeps = data;
	struct turn *turns;

	if (record->type != PERF_RECORD_SWITCH &&
	    record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	turns = reserve(sleeps->turns, &sleeps->turns_capacity,
			sleeps->nr_turns + 1, sizeof(*turns));
	if (!turns)
		return refuse_memory();
	sleeps->turns = turns;
	turns[sleeps->nr_turns++] = (struct turn){
		.time = sideband_time(record),
		.tid = sideband_id(record)->tid,
		.misc = record->misc,
	};
	return 0;
}

int sleeps_read_switches(struct sleeps *sleeps)
{
	return sideband_read(&sleeps->switches, add_turn, sleeps);
}

int sleeps_begin(struct recorder *recorder, struct sample *sample)
{
	struct sleeps *sleeps = &recorder->sleeps;
	const size_t bytes = sample->nr_user * sizeof(*sample->frames);
	struct sleep **arrived, *sleep;

	/* The kernel's own threads, and those that leave for good. */
	if (!sample->nr_user || !sample->tid)
		return 0;
	arrived = reserve(sleeps->arrived, &sleeps->arrived_capacity,
			  sleeps->nr_arrived + 1, sizeof(struct sleep *));
	if (!arrived)
		return refuse_memory();
	sleeps->arrived = arrived;
	sleep = malloc(sizeof(*sleep) + bytes);
	if (!sleep)
		return refuse_memory();
	arrived[sleeps->nr_arrived++] = sleep;

	/* In the kernel every sleep is at one address, so it is the caller's. */
	*sleep = (struct sleep){ .sample = *sample };
	sleep->sample.frames = memcpy(
		sleep->frames, sample->frames + sample->nr_kernel, bytes);
	sleep->sample.nr_kernel = 0;
	sleep->sample.ip = sleep->frames[0];
	sleep->sample.misc = PERF_RECORD_MISC_USER;
	return names_see_sample(&recorder->names, &sleep->sample);
}

/* The link to the thread's sleep, or to NULL. */
static struct sleep **find(struct sleeps *sleeps, uint32_t tid)
{
	struct sleep **link = &sleeps->asleep[tid % SLEEP_BUCKETS];

	while (*link && (*link)->sample.tid != tid)
		link = &(*link)->next;
	return link;
}

static void drop(struct sleep **link)
{
	struct sleep *sleep = *link;

	*link = sleep->next;
	free(sleep);
}

static void admit(struct sleeps *sleeps, struct sleep *sleep)
{
	struct sleep **link = find(sleeps, sleep->sample.tid);

	/* The record of its waking was lost. */
	if (*link)
		drop(link);
	sleep->next = *link;
	*link = sleep;
}

static int record_until(struct recorder *recorder, struct sleep *sleep,
			uint64_t time)
{
	struct sample *sample = &sleep->sample;

	if (time <= sample->time)
		return 0;
	sample->period = time - sample->time;
	sample->time = time;
	return sample_record(recorder,
			     &recorder->streams[recorder->nr_streams - 1],
			     sample, 1);
}

static int take_turn(struct recorder *recorder, const struct turn *turn)
{
	struct sleep **link = find(&recorder->sleeps, turn->tid);
	int err = 0;

	if (!*link)
		return 0;
	if (!(turn->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		err = record_until(recorder, *link, turn->time);
	} else if (!(turn->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) &&
		   !(*link)->has_left) {
		(*link)->has_left = true;
		return 0;
	}
	drop(link);
	return err;
}

static int compare_sleeps(const void *left, const void *right)
{
	return compare_u64((*(struct sleep *const *)left)->sample.time,
			   (*(struct sleep *const *)right)->sample.time);
}

int sleeps_match(struct recorder *recorder)
{
	struct sleeps *sleeps = &recorder->sleeps;
	struct sleep **arrived = sleeps->arrived;
	size_t nr_admitted = 0;
	int err = 0;

	if (!sleeps->nr_turns || !arrived) {
		sleeps->nr_turns = 0;
		return 0;
	}
	qsort(arrived, sleeps->nr_arrived, sizeof(struct sleep *),
	      compare_sleeps);
	for (size_t i = 0; !err && i < sleeps->nr_turns; i++) {
		const struct turn *turn = &sleeps->turns[i];

		while (nr_admitted < sleeps->nr_arrived &&
		       arrived[nr_admitted]->sample.time <= turn->time)
			admit(sleeps, arrived[nr_admitted++]);
		err = take_turn(recorder, turn);
	}
	sleeps->nr_turns = 0;
	sleeps->nr_arrived -= nr_admitted;
	memmove(arrived, arrived + nr_admitted,
		sleeps->nr_arrived * sizeof(struct sleep *));
	return err;
}

static int take_time(struct perf_event_header *record, void *now)
{
	*(uint64_t *)now = sideband_time(record);
	return 0;
}

/* No call reads that clock, but perf stamps the record of a thread's new name. */
int sleeps_now(uint64_t *now)
{
	struct sideband own = {};
	char name[PROC_NAME_BYTES];
	int err = sideband_open_self(&own);

	if (!err && (prctl(PR_GET_NAME, name) || prctl(PR_SET_NAME, name)))
		err = refuse_system("read perf's clock");
	if (!err)
		err = sideband_read(&own, take_time, now);
	sideband_close(&own);
	return err;
}

static void drop_all(struct sleeps *sleeps)
{
	for (size_t i = 0; i < SLEEP_BUCKETS; i++)
		while (sleeps->asleep[i])
			drop(&sleeps->asleep[i]);
	while (sleeps->nr_arrived)
		free(sleeps->arrived[--sleeps->nr_arrived]);
}

int sleeps_cut(struct recorder *recorder, uint64_t now,
	       enum unfinished unfinished)
{
	struct sleeps *sleeps = &recorder->sleeps;
	int err = 0;

	for (size_t i = 0; i < SLEEP_BUCKETS; i++)
		for (struct sleep *sleep = sleeps->asleep[i]; sleep && !err;
		     sleep = sleep->next)
			err = record_until(recorder, sleep, now);
	if (unfinished == UNFINISHED_END)
		drop_all(sleeps);
	return err;
}

void sleeps_free(struct sleeps *sleeps)
{
	drop_all(sleeps);
	free(sleeps->arrived);
	free(sleeps->turns);
	sideband_close(&sleeps->switches);
}
