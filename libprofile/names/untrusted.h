/* SPDX-License-Identifier: MIT */
/* Opening a path that a profile or a program's debug information supplied. */
#ifndef LIBPROFILE_NAMES_UNTRUSTED_H
#define LIBPROFILE_NAMES_UNTRUSTED_H

#include <stdio.h>
#include <sys/stat.h>

/*
 * Returns a descriptor for reading, or a negative errno: -ENODEV for anything but
 * a regular file with data of its own, and -EFBIG for one that is a vast hole.
 */
int untrusted_open(const char *path, struct stat *status);
/* The same as a stream, or NULL with errno set. */
FILE *untrusted_fopen(const char *path, struct stat *status);

#endif /* LIBPROFILE_NAMES_UNTRUSTED_H */
