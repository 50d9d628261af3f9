/* SPDX-License-Identifier: MIT */
/*
 * Reads a perf.data file, ours or stock perf's:
 *
 *	recording_open(), recording_read() or recording_read_hits(),
 *	recording_print_head(), recording_close()
 *
 * Damage is no error: what comes before it is read, and @damage says where it is.
 */
#ifndef LIBPROFILE_READ_RECORDING_H
#define LIBPROFILE_READ_RECORDING_H

#include "data/notes.h"
#include "index.h"
#include "space.h"

#define DEFAULT_RECORDING "perf.data"
#define MAX_RECORDED_EVENTS 4096
#define UNKNOWN_NUMBER UINT32_MAX /* of a process, thread or CPU */

/* Our recorder's notes on one of an event's counters. */
struct recorded_counter {
	uintptr_t number;
	struct note_counter how;
	struct note_tally tally;
	const char *format, *core_type, *why_unbatched; /* NULL without @how */
};

struct recorded_event {
	unsigned int index; /* in @recording->events */
	const char *name; /* never NULL once the file has been read */
	struct perf_event_attr attr;
	struct population all;
	uint64_t events; /* the sum of its periods */
	double cycles; /* and of each times its sample's latency */

	/* Numbers of samples. */
	uint64_t exact, with_address, with_level;
	uint64_t with_stack, cut_stacks, broken_stacks;

	/* The kernel's own accounts. */
	uint64_t lost_records, lost_samples, throttles;
	struct index counters; /* of struct recorded_counter */
	struct index fallbacks; /* of const char * */
};

struct reader;

struct recording {
	struct space space; /* its images live until recording_close() */
	struct strings strings; /* and so do all texts */
	struct recorded_event **events; /* some may have no samples */
	size_t nr_events;
	/* A sentence with the offset, or empty. The exit status is EXIT_DAMAGED. */
	char damage[256];
	uint64_t damage_offset;

	/* NULL where the file does not say. */
	const char *command, *host, *kernel, *machine, *release;
	/* Zero in stock perf's files. */
	struct note_run run;
	struct note_times times;
	bool is_growing; /* its recorder is still at work */
	struct note_control *controls;
	size_t nr_controls, controls_capacity;

	uint64_t first_time, last_time; /* of samples */
	uint64_t strays; /* samples of no event, or with impossible periods */
	bool has_lost_samples; /* see event_lost() */
	struct reader *reader;
};

/* An address, as image_locate_code() or image_locate_data() takes it. */
struct position {
	struct image *image;
	uint64_t offset;
};

/**
 * struct recorded_sample - what a record says, with its addresses resolved
 * @event: its @all includes this sample
 * @samples: how many it stands for: one, unless the kernel added them up
 * @period: the sum of their periods
 * @group: of a struct weight
 * @pid: or UNKNOWN_NUMBER
 * @tid: the same
 * @cpu: the same
 * @thread_name: at the time. Equal names have equal addresses
 * @process_name: the same
 * @stack: the sampled instruction, then a byte of each call that led to it
 * @depth: at least 1
 * @data: what it accessed; without an image if that is not known
 * @level: where that came from
 * @latency: in cycles, or zero
 */
struct recorded_sample {
	const struct recorded_event *event;
	uint64_t samples, period;
	unsigned int group;
	uint32_t pid, tid, cpu;
	const char *thread_name, *process_name;
	const struct position *stack;
	size_t depth;
	struct position data;
	enum level level;
	uint64_t latency;
};

static inline void weight_add_sample(struct weight *weight,
				     const struct recorded_sample *sample)
{
	weight->samples += sample->samples;
	weight->group[sample->group] += sample->period;
}

/* The samples of one event at one instruction. */
struct hit {
	const struct recorded_event *event;
	struct image *image;
	uint64_t offset; /* as image_locate_code() takes it */
	struct weight weight; /* a part of @event->all */
};

/* "-" is standard input. Errors are negative, with pmusamp's reason set. */
int recording_open(struct recording **recording, const char *path);
/* Accepts NULL. */
void recording_close(struct recording *recording);

/*
 * Calls @take for each sample, until it fails. By then the images have the names
 * that the file carries. A recording can be read once.
 */
int recording_read(struct recording *recording,
		   int (*take)(void *data,
			       const struct recorded_sample *sample),
		   void *data);

/* Reads all samples, and returns the number of hits, in no order. Free *@hits. */
ssize_t recording_read_hits(struct recording *recording, struct hit **hits);

/*
 * After reading: what was sampled of @event and how, and what was lost. It is the
 * two that follow, which suit a report of several events.
 */
void recording_print_head(FILE *out, const struct recording *recording,
			  const struct recorded_event *event);
void recording_print_run(FILE *out, const struct recording *recording);
void recording_print_event(FILE *out, const struct recording *recording,
			   const struct recorded_event *event);

/* Whether its periods are times. */
bool event_counts_nanoseconds(const struct recorded_event *event);
/* Whether its samples are spells off the CPU, of which our recorder takes each. */
bool event_is_off_cpu(const struct recorded_event *event);
/* Whether it has too few for percentages. */
bool event_has_few_samples(const struct recorded_event *event);
/* Whether it is there only for its mappings, forks and exits. */
bool event_is_dummy(const struct recorded_event *event);
/* The samples that it took while sampling was on, and that are not in the file. */
uint64_t event_lost(const struct recording *recording,
		    const struct recorded_event *event);

#endif /* LIBPROFILE_READ_RECORDING_H */
