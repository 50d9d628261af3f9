/* SPDX-License-Identifier: MIT */
/* The command that is profiled, and the signals that would interrupt it. */
#ifndef LIBPROFILE_COMMAND_H
#define LIBPROFILE_COMMAND_H

#include <signal.h>

#include "util.h"

struct command {
	pid_t pid; /* 0 once it has been reaped */
	int status; /* as a shell gives it; negative until it has one */
	int signal; /* that killed it */
	int gate; /* a socket: it waits there, and reports a failed exec */
	int exit_fd; /* readable once it has exited */
	int signal_fd;
	unsigned int interruptions;
	sigset_t held;
	bool released, ignores_interrupts;
	/* The caller's, to be put back. */
	sigset_t mask;
	struct sigaction on_child;
};

/*
 * Forks a child, which waits; with @argv NULL it only watches for signals. If this
 * succeeds, call command_close().
 */
int command_prepare(struct command *command, char *const argv[]);
/*
 * Takes SIGINT even if it was being ignored, as it is in a script's background
 * jobs. The command ignores it too then, and is sent SIGTERM in its place.
 */
void command_heed_interrupts(struct command *command);
/* Lets the child go on, and returns once it has called exec. */
int command_release(struct command *command, const char *name);

/* For when @exit_fd and @signal_fd are readable. */
int command_reap(struct command *command);
void command_take_signals(struct command *command);

/* Whether it is alive, and has not begun to exit. */
bool command_is_running(const struct command *command);

/* Gives the caller its signals back, but for SIGINT. */
void command_finish(struct command *command);
/* A command that was released is left to run. */
void command_close(struct command *command);

#endif /* LIBPROFILE_COMMAND_H */
