/* SPDX-License-Identifier: MIT */
/* The names that a profile carries, for when its files are gone. */
#ifndef LIBPROFILE_NAMES_STORED_H
#define LIBPROFILE_NAMES_STORED_H

#include "image.h"

/* Leaves @location alone if no stored function or variable holds @offset. */
bool stored_locate(struct image *image, uint64_t offset,
		   struct location *location);
void stored_offer_names(const struct image *image, struct nearest *nearest);
void stored_free(struct image *image);

#endif /* LIBPROFILE_NAMES_STORED_H */
