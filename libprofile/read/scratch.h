/* SPDX-License-Identifier: MIT */
/* Temporary files, for what is too large to keep in memory. */
#ifndef LIBPROFILE_READ_SCRATCH_H
#define LIBPROFILE_READ_SCRATCH_H

#include <stdio.h>

/* Opens a file in $TMPDIR that has no name, and goes when it is closed. */
int scratch_open(FILE **file);
/* For the operation on such a file that has just failed. */
int scratch_refuse(void);

#endif /* LIBPROFILE_READ_SCRATCH_H */
