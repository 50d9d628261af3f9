/* SPDX-License-Identifier: MIT */
/* What the short examples share: errors, events by name, and a held command. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pmusamp/pmusamp.h>

/* As with env and timeout, so that lower statuses are the command's. */
#define EXIT_TROUBLE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

/* Errors */

/* Takes what a function of the library returned. */
static inline long check(long result)
{
	if (result < 0)
		errx(EXIT_TROUBLE, "%s", pmusamp_error());
	return result;
}

static inline _Noreturn void show_usage(const char *synopsis)
{
	errx(EXIT_TROUBLE, "usage: %s", synopsis);
}

static inline uint64_t parse_number(const char *text, uint64_t least,
				    uint64_t most)
{
	unsigned long long number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	/* The library's reasons keep what was typed from the terminal. */
	if (!isdigit((unsigned char)*text) || *end || errno || number < least ||
	    number > most)
		check(pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"\"%.50s\" will not do; give a whole number from %llu to %llu",
			text, (unsigned long long)least,
			(unsigned long long)most));
	return number;
}

/* Returns @status, once all the output is known to be written. */
static inline int flushed(int status)
{
	if (fflush(stdout) || ferror(stdout))
		err(status ?: EXIT_TROUBLE, "cannot write the results");
	return status;
}

/* Events */

struct events {
	struct pmusamp_counter counters[PMUSAMP_MAX_COUNTERS];
	const char *names[PMUSAMP_MAX_COUNTERS];
	unsigned int nr;
};

/*
 * Adds a counter, or on a hybrid CPU one for each core type. It counts in user
 * mode unless the name says otherwise. Returns a mask of the new counters.
 */
static inline uint64_t add_event(struct events *events, const char *name)
{
	struct pmusamp_counter found[PMUSAMP_MAX_CORE_TYPES];
	const long nr = check(pmusamp_encode_event(
		name, PMUSAMP_COUNTER_USER, found, PMUSAMP_MAX_CORE_TYPES));
	uint64_t mask = 0;

	if (events->nr + nr > PMUSAMP_MAX_COUNTERS)
		errx(EXIT_TROUBLE,
		     "a context has %d counters; name fewer events",
		     PMUSAMP_MAX_COUNTERS);
	for (long i = 0; i < nr; i++) {
		found[i].index = events->nr++;
		events->counters[found[i].index] = found[i];
		events->names[found[i].index] = name;
		mask |= 1ULL << found[i].index;
	}
	return mask;
}

static inline struct pmusamp_count read_count(struct pmusamp_context *context,
					      unsigned int index)
{
	struct pmusamp_count count = { .index = index };

	check(pmusamp_read_counters(context, &count, 1));
	return count;
}

static inline void print_counts(struct pmusamp_context *context,
				const struct events *events)
{
	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pmusamp_count count = read_count(context, i);

		printf("%15llu  %-24s counted for %.6f of %.6f s\n",
		       count.out_value, events->names[i],
		       count.out_time_running / 1e9,
		       count.out_time_enabled / 1e9);
	}
}

/* Work for the examples that watch themselves: one branch in each turn. */
static inline void spin(unsigned long turns)
{
	do
		__asm__ volatile("" : "+r"(turns));
	while (--turns);
}

/* Commands */

struct command {
	const char *name;
	pid_t pid;
	int gate;
};

/* Forks a child that waits before its exec, so that it can be loaded first. */
static inline struct command hold_command(char **argv)
{
	int gate[2], error;
	pid_t pid;
	char go;

	/* If this were ignored, the exit status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate))
		err(EXIT_TROUBLE, "socketpair");
	pid = fork();
	if (pid < 0)
		err(EXIT_TROUBLE, "fork");
	close(gate[pid ? 1 : 0]);
	if (pid)
		return (struct command){ argv[0], pid, gate[0] };

	/* If the parent gives up, the command never runs. */
	if (read(gate[1], &go, 1) == 1) {
		execvp(argv[0], argv);
		error = errno;
		send(gate[1], &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_CANNOT_RUN);
}

static inline void release_command(const struct command *command)
{
	int error;

	send(command->gate, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the gate without a word. */
	if (read(command->gate, &error, sizeof(error)) == sizeof(error)) {
		pmusamp_refuse(PMUSAMP_REASON_SYSTEM, error,
			       "cannot run \"%.200s\": %s", command->name,
			       strerror(error));
		errx(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s",
		     pmusamp_error());
	}
	close(command->gate);
}

/* Returns its exit status as a shell gives it. */
static inline int reap_command(const struct command *command)
{
	int status;

	if (waitpid(command->pid, &status, 0) < 0)
		err(EXIT_TROUBLE, "waitpid");
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) :
				     WEXITSTATUS(status);
}

/* Messages */

/* A signal just before a wait is noticed this much later. */
#define WAIT_MS 500

static volatile sig_atomic_t interrupted;

static inline void note_interrupt(int number)
{
	interrupted = 1;
}

/* Has Ctrl-C end the watching, and not the watcher. */
static inline void catch_interrupt(void)
{
	signal(SIGINT, note_interrupt);
}

/* Returns false once every target has gone, or after Ctrl-C. */
static inline bool next_message(struct pmusamp_context *context,
				struct pmusamp_message *message)
{
	while (!interrupted) {
		const int got = pmusamp_read_message(context, message, WAIT_MS);

		if (got != -EINTR && check(got))
			return message->type != PMUSAMP_MESSAGE_END;
	}
	return false;
}

static inline void await_end(struct pmusamp_context *context)
{
	struct pmusamp_message message;

	while (next_message(context, &message))
		;
}

#endif /* EXAMPLES_COMMON_H */
