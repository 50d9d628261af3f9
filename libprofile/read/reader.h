/* SPDX-License-Identifier: MIT */
/*
 * What the reader's parts share. A record goes through two steps: it is checked
 * as it comes from the file, so that damage has an offset, and applied once it
 * is in order.
 *
 * Functions that take a cursor leave it overrun if the bytes were malformed, and
 * return an error only for trouble that is not the file's.
 */
#ifndef LIBPROFILE_READ_READER_H
#define LIBPROFILE_READ_READER_H

#include "data/layout.h"
#include "input.h"
#include "order.h"
#include "recording.h"

/* As many as fit in a record, and the sampled instruction. */
#define MAX_DEPTH (UINT16_MAX / sizeof(uint64_t) + 1)
/* Owns the mappings of the kernel and its modules. */
#define KERNEL_PID UINT32_MAX
/* perf's name for the kernel. In a mapping, that of a symbol follows it. */
#define KERNEL_MAPPING "[kernel.kallsyms]"

struct thread {
	uintptr_t tid;
	bool running; /* counted in its process */
	const char *name;
};

struct reader {
	struct recording *recording;
	struct input input;
	struct order order;
	struct data_section data;
	bool is_pipe, is_unfinished;
	bool has_names; /* they have been read ahead */
	size_t events_capacity, nr_ids;
	size_t nr_kept; /* mappings and processes, by the last task_forget() */

	struct index ids; /* see events.c */
	struct index build_ids; /* see features.c */
	struct index threads; /* of struct thread */
	struct index batches, readings; /* see samples.c */
	struct unwinding *unwinding; /* or NULL */
	const char *no_name;
	struct image *kernel, *guest;

	int (*take)(void *data, const struct recorded_sample *sample);
	void *take_data;
	struct position stack[MAX_DEPTH];
};

/* A PERF_RECORD_SAMPLE's fields. The pointers are into the record. */
struct fields {
	struct recorded_event *event; /* NULL if the file has none with its ID */
	uint64_t ip, time, address, period, latency, data_source;
	uint32_t pid, tid, cpu, marks;
	uint16_t misc;
	struct cursor readings;
	const __u64 *chain;
	uint64_t chain_length;
	const uint64_t *registers; /* of user mode, or NULL */
	uint64_t registers_abi;
	const void *user_stack;
	uint64_t user_stack_size;
	bool unwound; /* the chain's user part comes from those */
};

/* recording.c. Of several, the one that comes first in the file is kept. */
void reader_damaged(struct reader *reader, uint64_t offset, const char *what);

/* header.c */
int header_read(struct reader *reader, const char *path);

/* features.c */
int feature_read(struct reader *reader, uint64_t feature, struct cursor *bytes);
int build_id_read(struct reader *reader, uint16_t misc, struct cursor *body);
struct build_id build_id_of(struct reader *reader, const char *path);

/* events.c */
int events_add(struct reader *reader, struct cursor *attr);
/* Gives the IDs to the event that was added last. */
int events_add_ids(struct reader *reader, struct cursor ids);
struct recorded_event *events_find(const struct reader *reader, uint64_t id);
int events_rename(struct reader *reader, struct recorded_event *event,
		  const char *name);
int events_name_the_rest(struct reader *reader);
void events_free(struct recording *recording);

/* fields.c. False if the record is too short. */
bool fields_parse(const struct reader *reader,
		  const struct perf_event_header *record,
		  struct fields *fields);
/* The time at the end of any other record of the kernel's, or zero. */
uint64_t fields_trailer(const struct reader *reader,
			const struct perf_event_header *record,
			struct recorded_event **event);

/* samples.c */
int samples_apply(struct reader *reader, struct fields *fields);

/* stack.c. Fills in @sample's stack and data, and marks the stack's end. */
void stack_resolve(struct reader *reader, struct fields *fields,
		   struct recorded_sample *sample);

/* unwinding.c. Does nothing for a sample without a copy of its stack. */
int unwinding_extend_chain(struct reader *reader, struct fields *fields);
void unwinding_free(struct unwinding *unwinding);

/* mappings.c */
bool mapping_is_whole(const struct perf_event_header *record);
int mapping_apply(struct reader *reader, const struct perf_event_header *record,
		  uint64_t time);

/* threads.c */
bool task_is_whole(const struct perf_event_header *record);
int task_apply(struct reader *reader, const struct perf_event_header *record,
	       uint64_t time);
/* Frees the mappings and processes that no sample will need; refuses too many. */
int task_forget(struct reader *reader);
int task_name_sample(struct reader *reader, struct recorded_sample *sample);

/* notes.c. The kind is zero for any other record. */
unsigned int note_kind(const struct perf_event_header *record);
int note_read(struct reader *reader, const struct perf_event_header *record,
	      struct cursor *bytes);

static inline bool is_ours(const struct recording *recording)
{
	return recording->run.note.magic;
}

#endif /* LIBPROFILE_READ_READER_H */
