// SPDX-License-Identifier: MIT
/*
 * Stored names arrive among the samples that use them, so they are kept in a tree,
 * where adding one moves no other.
 */
#include <search.h>

#include "stored.h"

/* How many symbols inside another are stepped over to find that one. */
#define MAX_NESTED 8

struct stored {
	uint64_t offset;
	struct symbol symbol;
};

struct search {
	uint64_t offset;
	struct stored **best; /* the last that starts at or below it */
};

static int compare_offsets(const void *left, const void *right)
{
	const struct stored *a = left, *b = right;

	return compare_u64(a->offset, b->offset);
}

static int approach(const void *key, const void *node)
{
	const struct search *search = key;
	struct stored *stored = (struct stored *)node;

	if (stored->offset <= search->offset)
		*search->best = stored;
	return compare_u64(search->offset, stored->offset);
}

static struct stored *at_or_below(const struct image *image, uint64_t offset)
{
	struct stored *best = NULL;
	const struct search search = { offset, &best };

	tfind(&search, &image->stored, approach);
	return best;
}

static struct stored *get(struct image *image, const struct stored_name *name)
{
	struct stored *stored = at_or_below(image, name->offset);

	if (stored && stored->offset == name->offset)
		return stored;
	stored = calloc(1, sizeof(*stored));
	if (!stored)
		return NULL;
	stored->offset = name->offset;
	stored->symbol.start = name->address;
	stored->symbol.end = name->address + name->size;
	if (tsearch(stored, &image->stored, compare_offsets))
		return stored;
	free(stored);
	return NULL;
}

int image_store_name(struct image *image, const struct stored_name *name)
{
	struct stored *stored = get(image, name);

	if (!stored)
		return refuse_memory();
	if (!name->name[0])
		return 0;
	if (name->alias || stored->symbol.name)
		return symbol_add_alias(&stored->symbol, name->name);
	stored->symbol.name = strdup(name->name);
	return stored->symbol.name ? 0 : refuse_memory();
}

int image_store_trouble(struct image *image, const char *trouble)
{
	if (!trouble[0] || image->stored_trouble)
		return 0;
	if (asprintf(&image->stored_trouble, "when it was recorded, %s",
		     trouble) >= 0)
		return 0;
	image->stored_trouble = NULL;
	return refuse_memory();
}

bool stored_locate(struct image *image, uint64_t offset,
		   struct location *location)
{
	const struct stored *stored = at_or_below(image, offset);

	for (int i = 0; stored && i <= MAX_NESTED; i++) {
		const struct symbol *symbol = &stored->symbol;
		const uint64_t into = offset - stored->offset;

		if (into < symbol->end - symbol->start) {
			location->address = symbol->start + into;
			location->symbol = symbol;
			location->name = symbol_shown(symbol);
			return true;
		}
		if (!stored->offset)
			break;
		stored = at_or_below(image, stored->offset - 1);
	}
	return false;
}

static void offer(const void *node, VISIT visit, void *nearest)
{
	const struct stored *const *stored = node;

	if (visit == postorder || visit == leaf)
		symbol_offer_names(&(*stored)->symbol, nearest);
}

void stored_offer_names(const struct image *image, struct nearest *nearest)
{
	twalk_r(image->stored, offer, nearest);
}

static void free_stored(void *node)
{
	struct stored *stored = node;

	symbol_free(&stored->symbol);
	free(stored);
}

void stored_free(struct image *image)
{
	tdestroy(image->stored, free_stored);
	free(image->stored_trouble);
}
