/* SPDX-License-Identifier: MIT */
/* From probe:[FILE:]SYMBOL to a file and the offsets in it. */
#ifndef LIBPROFILE_PROBE_PROBE_H
#define LIBPROFILE_PROBE_PROBE_H

#include "program.h"

#define PROBE_PREFIX "probe:"

/* See event_encode(). */
int probe_encode(const char *name, const struct program *program,
		 struct pmusamp_counter *counters, size_t max);

/* The path of the file that a probe's counter is in, or NULL. Free it. */
char *probe_file_name(const struct pmusamp_counter *counter);

#endif /* LIBPROFILE_PROBE_PROBE_H */
