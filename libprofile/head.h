/* SPDX-License-Identifier: MIT */
/* Lines that the head of a report has, whether it is of a run or of a file. */
#ifndef LIBPROFILE_HEAD_H
#define LIBPROFILE_HEAD_H

#include <stdio.h>

#include "interval.h"
#include "util.h"

/* Below this many samples, a report gives counts and no percentages. */
#define FEW_SAMPLES 100

static inline double seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / 1e9;
}

/*
 * A label and a text that may come from anywhere, folded to fit a terminal.
 * Without a label the text starts at the margin.
 */
void head_line(FILE *out, const char *label, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* "user mode" and the like. */
const char *head_modes(bool user, bool kernel);

/* @method is an enum pmusamp_method. */
void head_method(FILE *out, const char *prefix, unsigned int method,
		 uint64_t interrupts, const char *why_unbatched);
void head_exactness(FILE *out, unsigned int method, uint64_t samples,
		    uint64_t exact);

/* These print nothing if there is nothing to warn of. */
void head_losses(FILE *out, const struct pmusamp_tally *tally);
void head_lost_sideband(FILE *out, uint64_t records);
void head_coverage(FILE *out, uint64_t enabled, uint64_t running,
		   const char *cause);
void head_draws(FILE *out, const struct population *all);
void head_outlived(FILE *out, size_t outlived, bool interrupted);
void head_setuid(FILE *out);

#endif /* LIBPROFILE_HEAD_H */
