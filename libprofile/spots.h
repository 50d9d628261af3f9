/* SPDX-License-Identifier: MIT */
/* The sampled instructions of all images, with their names, for a report. */
#ifndef LIBPROFILE_SPOTS_H
#define LIBPROFILE_SPOTS_H

#include "image.h"
#include "table.h"

struct spot {
	struct image *image;
	const struct site *site;
	struct location location;
	uint64_t events;
};

/* Returns how many, with those of a function side by side. Free *@spots. */
ssize_t spots_collect(const struct images *images, struct spot **spots);
bool spots_share_function(const struct spot *a, const struct spot *b);

/* Each adds one cell. */
void spot_add_function(struct table *table, const struct spot *spot);
void spot_add_instruction(struct table *table, const struct spot *spot);
void spot_add_source(struct table *table, const struct spot *spot);

#endif /* LIBPROFILE_SPOTS_H */
