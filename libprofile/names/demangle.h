/* SPDX-License-Identifier: MIT */
#ifndef LIBPROFILE_NAMES_DEMANGLE_H
#define LIBPROFILE_NAMES_DEMANGLE_H

/* A C++ or Rust symbol as its source spells it, allocated. NULL for any other. */
char *demangle(const char *name);

#endif /* LIBPROFILE_NAMES_DEMANGLE_H */
