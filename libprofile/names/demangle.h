/* SPDX-License-Identifier: MIT */
#ifndef LIBPROFILE_NAMES_DEMANGLE_H
#define LIBPROFILE_NAMES_DEMANGLE_H

#define MAX_DEMANGLED_BYTES 8192 /* a longer name stays mangled */

/* A C++ or Rust symbol as its source spells it, allocated. NULL for any other. */
char *demangle(const char *name);

#endif /* LIBPROFILE_NAMES_DEMANGLE_H */
