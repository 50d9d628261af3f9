/* SPDX-License-Identifier: MIT */
#ifndef LIBPROFILE_PROBE_TRIAL_H
#define LIBPROFILE_PROBE_TRIAL_H

#include "elf_file.h"
#include "util.h"

/* False if one of these probes in @file would count nothing, or break the program. */
bool probe_is_possible(const struct elf_file *file,
		       const struct pmusamp_counter *counters, size_t nr);

#endif /* LIBPROFILE_PROBE_TRIAL_H */
