/* SPDX-License-Identifier: MIT */
/* What /proc says of a process now. */
#ifndef LIBPROFILE_PROC_H
#define LIBPROFILE_PROC_H

#include "util.h"

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum proc_field {
	PROC_FLAGS = 9,
	PROC_START_BRK = 47,
};

/* False if the process has gone. */
bool proc_stat(pid_t pid, enum proc_field field, uint64_t *value);

/* Whether it is alive, and has not begun to exit. */
bool proc_is_running(pid_t pid);

/* The process that a thread belongs to; @tid itself if that has gone. */
pid_t proc_process_of(pid_t tid);

#define PROC_NAME_BYTES 16

/* A thread's name, padded with NULs. False if it has gone. */
bool proc_name(pid_t tid, char name[PROC_NAME_BYTES]);

#endif /* LIBPROFILE_PROC_H */
