/* SPDX-License-Identifier: MIT */
/* Targets that exist already: CPUs, and the threads of a process. */
#ifndef LIBPROFILE_TARGETS_H
#define LIBPROFILE_TARGETS_H

#include "util.h"

/* Ascending, each once. Free @cpus. */
struct cpu_list {
	int *cpus;
	size_t nr;
};

/*
 * Reads a list such as "0,2-5". NULL stands for every online CPU. Whether the
 * others are online shows when they are loaded.
 */
int targets_parse_cpus(struct cpu_list *list, const char *text);

/*
 * Calls @attach once for each thread of a process, those born meanwhile
 * included. It must follow the thread's descendants, and return as
 * pmusamp_load_thread() does: -EEXIST for a thread that has inherited, and
 * -ESRCH for one that has gone. Any other error ends the walk.
 *
 * Returns how many threads were attached, and refuses if none is alive.
 */
int targets_attach_process(pid_t pid, int (*attach)(pid_t tid, void *data),
			   void *data);

#endif /* LIBPROFILE_TARGETS_H */
