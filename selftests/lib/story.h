/* SPDX-License-Identifier: MIT */
/*
 * A context's life as steps of one system call each, which can be made to fail,
 * and be undone. If what surrounds a step fails, the test ends as failed.
 */
#ifndef SELFTESTS_STORY_H
#define SELFTESTS_STORY_H

#include "subject.h"

#define STORY_COUNTERS 2 /* the first samples, and the second counts */
#define STORY_TARGETS 2 /* one on each of the first CPUs */

struct recipe {
	const char *format;
	const char *event; /* NULL: a probe */
	enum pmusamp_method method; /* that it must come to */
	uint32_t create_flags;
	uint32_t fields;
	uint32_t load_flags;
	bool has_sets;
	bool on_cpus;
};

enum step {
	STEP_CREATE,
	STEP_MAP,
	STEP_WRITE_SETS,
	STEP_WRITE_COUNTERS,
	STEP_LOAD,
	STEP_LOAD_ANOTHER,
	STEP_START,
	STEP_READ_COUNTERS,
	STEP_READ_SETS,
	STEP_INSPECT,
	STEP_STATUS,
	STEP_LIST,
	STEP_FLUSH,
	STEP_STOP,
	STEP_READ_MESSAGE,
	STEP_UNLOAD,
	STEP_DELETE_SETS,
	NR_STEPS
};

struct story {
	const struct recipe *recipe;
	struct subject subjects[STORY_TARGETS];
	struct pmusamp_counter counters[STORY_COUNTERS];
	int device;
	int fd; /* -1 before the context is created */
	struct pmusamp_ring_control *ring; /* the first CPU's */
	/* Of the last step. */
	int error;
	struct pmusamp_reason reason;
};

const char *step_name(enum step step);
bool step_is_ioctl(enum step step);

/* It forks, so begin every story before any has a context. */
void story_begin(struct story *story, const struct recipe *recipe);
void story_end(struct story *story);

bool story_has_step(const struct story *story, enum step step);

/* Does the steps before @step. */
void story_go_to(struct story *story, enum step step);

/* Does one with its @nth allocation or copy failing. Returns whether it got that far. */
bool story_try(struct story *story, enum step step, unsigned int nth);

/* Lets a step that has succeeded be done again. A load must first give samples. */
void story_undo(struct story *story, enum step step);

/* Has the first target work until the running context has a new sample of it. */
void story_take_samples(struct story *story);

#endif /* SELFTESTS_STORY_H */
