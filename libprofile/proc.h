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

#endif /* LIBPROFILE_PROC_H */
