/* SPDX-License-Identifier: MIT */
/* Reading an image's symbols, from wherever its kind keeps them. */
#ifndef LIBPROFILE_NAMES_LOAD_H
#define LIBPROFILE_NAMES_LOAD_H

#include "image.h"

/* Does so once. It fails only for memory, and else sets @image->trouble. */
int image_load(struct image *image);
/* Adds to @image->frames, once. */
int image_load_frames(struct image *image);

/* The parts of image_load(). */
int load_running_kernel(struct image *image);
int load_recorded_kernel(struct image *image);
int load_module(struct image *image);
/* Gives the names of each IFUNC to its variants. The table is sorted throughout. */
int load_variants(struct image *image);

/* As image_open(). */
const char *open_vdso(struct image *image);
/* The build ID in a file of notes in sysfs; empty if there is none. */
struct build_id sysfs_build_id(const char *path);

#endif /* LIBPROFILE_NAMES_LOAD_H */
