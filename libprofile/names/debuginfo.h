/* SPDX-License-Identifier: MIT */
/* An image's DWARF, opened when it is first wanted and indexed by address. */
#ifndef LIBPROFILE_NAMES_DEBUGINFO_H
#define LIBPROFILE_NAMES_DEBUGINFO_H

#include <elfutils/libdw.h>

#include "image.h"

#define MAX_SCOPES 128

/* These take a location's address. This finds its compilation unit. */
bool debuginfo_unit(struct image *image, uint64_t address, Dwarf_Die *unit);
/* Its function, then the blocks and inlined calls in that. Returns how many. */
int debuginfo_scopes(struct image *image, uint64_t address,
		     Dwarf_Die scopes[MAX_SCOPES]);
/* The name to show for a function or an inlined call. It is never NULL. */
const char *debuginfo_function(struct image *image, Dwarf_Die *die);
/* Accepts NULL. */
void debuginfo_free(struct debuginfo *info);

#endif /* LIBPROFILE_NAMES_DEBUGINFO_H */
