/* SPDX-License-Identifier: MIT */
/* The names that a JIT compiler writes to /tmp/perf-PID.map. */
#ifndef LIBPROFILE_NAMES_JIT_H
#define LIBPROFILE_NAMES_JIT_H

#include "image.h"

/* Reads what has been added to the map. Symbols found earlier stay valid. */
int jit_update(struct image *image);
/* These accept NULL. */
const struct symbol *jit_find(const struct jit_map *map, uint64_t address);
void jit_free(struct jit_map *map);

#endif /* LIBPROFILE_NAMES_JIT_H */
