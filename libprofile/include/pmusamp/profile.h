/* SPDX-License-Identifier: MIT */
/*
 * libpmusamp-profile: runs a command, samples it with all its threads and
 * descendants, and says where it spent its time.
 *
 * Errors and the *_sized functions follow <pmusamp/pmusamp.h>. One thread at a
 * time may use a profile.
 */
#ifndef PMUSAMP_PROFILE_H
#define PMUSAMP_PROFILE_H

#include <stdio.h>

#include <pmusamp/pmusamp.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmusamp_profile;

/* Refuse, instead of falling back to counter interrupts or the clock. */
#define PMUSAMP_PROFILE_STRICT (1U << 0)
/* Sample loads, with their addresses, cache levels and latencies. */
#define PMUSAMP_PROFILE_MEMORY (1U << 1)

enum pmusamp_batching {
	PMUSAMP_BATCH_AUTO = 0,
	PMUSAMP_BATCH_ON = 1, /* refuse where samples cannot be batched */
	PMUSAMP_BATCH_OFF = 2,
};

/**
 * struct pmusamp_profile_options - zero takes the default everywhere
 * @period: mean events from one sample to the next
 * @seed: as in struct pmusamp_create
 * @flags: PMUSAMP_PROFILE_*
 * @batching: an enum pmusamp_batching
 * @event: as for pmusamp_encode_event(). It is never replaced by another event.
 *	NULL takes the best that this CPU has
 * @notice: called with a sentence that cannot wait for the report
 * @notice_data: handed to @notice
 */
struct pmusamp_profile_options {
	uint64_t period;
	uint64_t seed;
	uint32_t flags;
	uint32_t batching;
	const char *event;
	void (*notice)(const char *text, void *data);
	void *notice_data;
};

/* @options may be NULL. */
int pmusamp_profile_create_sized(struct pmusamp_profile **profile,
				 const struct pmusamp_profile_options *options,
				 size_t options_size);
#define pmusamp_profile_create(profile, options)       \
	pmusamp_profile_create_sized(profile, options, \
				     sizeof(struct pmusamp_profile_options))

/* Accepts NULL. */
void pmusamp_profile_close(struct pmusamp_profile *profile);

/*
 * Runs @argv as execvp() would, and samples it until its last descendant has
 * gone. A profile runs once.
 *
 * Meanwhile SIGINT, SIGQUIT, SIGTERM and SIGHUP are blocked in the calling
 * thread, and any other thread must block them too. The first such signal is
 * the command's to act on, and sampling then ends with the command; the second
 * ends it at once. SIGINT stays blocked until the profile is closed, so that
 * Ctrl-C cannot cut a report short.
 */
int pmusamp_profile_run(struct pmusamp_profile *profile, char *const argv[]);

/*
 * The command's exit status as a shell gives it: 128 plus a signal's number,
 * 127 if it was not found, 126 if it could not be run. Negative if it has none.
 */
int pmusamp_profile_exit_status(const struct pmusamp_profile *profile);

/* Prints the report of a successful run, and flushes @out. */
int pmusamp_profile_print(struct pmusamp_profile *profile, FILE *out);

#ifdef __cplusplus
}
#endif

#endif /* PMUSAMP_PROFILE_H */
