// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "spots.h"

static int compare_functions(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare_u64((uintptr_t)a->location.symbol,
			   (uintptr_t)b->location.symbol);
}

static int collect_image(struct image *image, struct spot *spots)
{
	const struct site *site = NULL;
	size_t nr = 0;

	while ((site = sites_next(&image->sites, site))) {
		struct spot *spot = &spots[nr++];
		const int err =
			image_locate_code(image, site->offset, &spot->location);

		if (err)
			return err;
		spot->image = image;
		spot->site = site;
		spot->events = weight_events(&site->weight);
	}
	qsort(spots, nr, sizeof(*spots), compare_functions);
	return 0;
}

ssize_t spots_collect(const struct images *images, struct spot **spots)
{
	struct image *image;
	size_t nr = 0;

	for (image = images->first; image; image = image->next)
		nr += image->sites.nr;
	*spots = calloc(nr ?: 1, sizeof(**spots));
	if (!*spots)
		return refuse_memory();

	nr = 0;
	for (image = images->first; image; image = image->next) {
		const int err = collect_image(image, *spots + nr);

		if (err) {
			free(*spots);
			return err;
		}
		nr += image->sites.nr;
	}
	return nr;
}

bool spots_share_function(const struct spot *a, const struct spot *b)
{
	return a->image == b->image && a->location.symbol == b->location.symbol;
}

void spot_add_function(struct table *table, const struct spot *spot)
{
	const struct location *location = &spot->location;

	if (location->name)
		table_add(table, "%s", location->name);
	else if (location->symbol)
		table_add(table, "[0x%" PRIx64 "]", location->symbol->start);
	else
		table_add(table, "[unnamed]");
}

void spot_add_instruction(struct table *table, const struct spot *spot)
{
	const struct location *location = &spot->location;

	if (location->name)
		table_add(table, "%s+0x%" PRIx64, location->name,
			  location->address - location->symbol->start);
	else
		table_add(table, "%s+0x%" PRIx64, image_name(spot->image),
			  location->address);
}

void spot_add_source(struct table *table, const struct spot *spot)
{
	int line;
	const char *path =
		image_source(spot->image, spot->location.address, &line);

	if (path)
		table_add(table, "%s:%d", basename(path), line);
	else
		table_add(table, "-");
}
