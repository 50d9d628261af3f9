/* SPDX-License-Identifier: MIT */
/* A context whose every call is checked against its rings and the model's records. */
#ifndef SELFTESTS_AUDIT_H
#define SELFTESTS_AUDIT_H

#include "race.h"
#include "source.h"

enum audit_place {
	AUDIT_CPUS,
	AUDIT_TREE,
	AUDIT_THREAD,
	AUDIT_TREE_AT_EXEC,
	AUDIT_THREAD_AT_EXEC,
	NR_AUDIT_PLACES
};

#define AUDIT_NR_CPUS 2

/* What the model has recorded, and what the module has taken, over all contexts. */
struct audit_totals {
	uint64_t records;
	uint64_t taken;
};

/**
 * struct audit - a context, and what has been read from it
 * @source: how it samples
 * @context: NULL once it is closed
 * @head: its thread, or the first of its tree
 * @place: as last loaded
 * @records_are_its_own: nothing else uses PEBS; at first, whether the source does
 * @was_gated: it has had a target that runs while it is stopped
 * @before: the totals when it was opened
 * @seen: samples that have been read
 * @seen_on: those of each CPU; a total goes by its ring
 * @strangers: those with a pid of 0
 * @highest_pid: among them all
 * @has_ended: the message has come since the last load
 */
struct audit {
	const struct source *source;
	struct pmusamp_context *context;
	pid_t head;
	enum audit_place place;
	bool records_are_its_own;
	bool was_gated;
	struct audit_totals before;
	uint64_t seen;
	uint64_t seen_on[AUDIT_NR_CPUS];
	uint64_t strangers;
	uint32_t highest_pid;
	bool has_ended;
};

struct audit_totals audit_totals(void);

/* The module has taken each record since @before, and no other sample. */
void audit_need_all_taken(struct audit_totals before);

/* Returns false if the source's format is not there. */
bool audit_try_open(struct audit *audit, const struct source *source,
		    pid_t head);
struct audit audit_open(const struct source *source, pid_t head);

/*
 * Takes a single thread where the source allows no other place. A thread that has
 * gone and a CPU that is offline are left out.
 */
void audit_load(struct audit *audit, enum audit_place place);

/* Starts or restarts a loaded context, if it needs that. */
void audit_run(struct audit *audit);
void audit_stop(struct audit *audit);
void audit_flush(struct audit *audit);
void audit_unload(struct audit *audit);

/* After a pause, makes a call that the state allows. Only the second changes targets. */
void audit_step(struct audit *audit);
void audit_step_or_reload(struct audit *audit);

/* Keeps it running until *@number, one of its own, has grown. */
void audit_await(struct audit *audit, const uint64_t *number);

/* Its threads must have been told to exit. */
void audit_await_end(struct audit *audit);

/* Unloads and checks it first. */
void audit_close(struct audit *audit);

/* Closes it in whatever state. It must be the only context. */
void audit_abandon(struct audit *audit);

/* Undoes what opening changes for the whole module. */
void audit_tidy(void);

#endif /* SELFTESTS_AUDIT_H */
