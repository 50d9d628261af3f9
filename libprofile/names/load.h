/* SPDX-License-Identifier: MIT */
/* Reading an image's symbols, from wherever its kind keeps them. */
#ifndef LIBPROFILE_NAMES_LOAD_H
#define LIBPROFILE_NAMES_LOAD_H

#include "image.h"

/* Does so once. It fails only for memory, and else sets @image->trouble. */
int image_load(struct image *image);

#endif /* LIBPROFILE_NAMES_LOAD_H */
