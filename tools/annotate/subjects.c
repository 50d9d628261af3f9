// SPDX-License-Identifier: MIT
/* From a name to the sampled functions that it means. */
#include <inttypes.h>

#include "../../libuser/nearest.h"
#include "annotate.h"
#include "cli.h"

#define MAX_REASONS 5

static int compare_functions(const struct point *a, const struct point *b)
{
	return compare_u64((uintptr_t)a->location.symbol, (uintptr_t)b->location.symbol) ?:
		       compare_u64(a->hit->event->index, b->hit->event->index);
}

static int compare_subjects_of(const struct point *a, const struct point *b)
{
	return compare_functions(a, b) ?:
		       strcmp(a->inlined ?: "", b->inlined ?: "");
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return compare_subjects_of(a, b) ?:
		       compare_u64(a->location.address, b->location.address);
}

/* Leaves a point for each hit that lies in a function. */
static int locate(struct subjects *found, const struct hit *hits, size_t nr)
{
	found->points = calloc(nr ?: 1, sizeof(*found->points));
	if (!found->points)
		return refuse_memory();
	for (const struct hit *hit = hits; hit < hits + nr; hit++) {
		struct point *point = &found->points[found->nr_points];
		const int err = image_locate_code(hit->image, hit->offset,
						  &point->location);

		if (err)
			return err;
		point->hit = hit;
		point->cost.samples = hit->weight.samples;
		point->cost.events = weight_events(&hit->weight);
		found->nr_points += !!point->location.symbol;
	}
	qsort(found->points, found->nr_points, sizeof(*found->points),
	      compare_points);
	return 0;
}

/* These two move the points that they keep to the front, and count them. */
static size_t keep_functions(struct subjects *found, const char *name)
{
	const struct symbol *symbol = NULL;
	bool wanted = false;
	size_t kept = 0;

	for (size_t i = 0; i < found->nr_points; i++) {
		const struct point *point = &found->points[i];
		const struct image *image = point->hit->image;

		if (point->location.symbol != symbol) {
			symbol = point->location.symbol;
			wanted = symbol_answers_to(symbol, name) ||
				 symbol_starts_at(symbol, image, name);
		}
		if (wanted)
			found->points[kept++] = *point;
	}
	return kept;
}

static size_t keep_inlined(struct subjects *found, const char *name)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	size_t kept = 0;

	for (size_t i = 0; i < found->nr_points; i++) {
		struct point point = found->points[i];
		const int nr = image_frames(point.hit->image,
					    point.location.address, frames);

		for (int k = 0; k < nr - 1; k++)
			if (name_answers_to(frames[k].function, name))
				point.inlined = frames[k].function;
		if (point.inlined)
			found->points[kept++] = point;
	}
	qsort(found->points, kept, sizeof(*found->points), compare_points);
	return kept;
}

/* Ties go in an order that does not depend on where things were allocated. */
static int compare_subjects(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;
	int order = compare_u64(a->event->index, b->event->index);

	order = order ?:
			compare_u64(weight_events(&b->weight),
				    weight_events(&a->weight));
	order = order ?: strcmp(a->image->key.path, b->image->key.path);
	return order ?:
		       compare_u64(a->points->location.address,
				   b->points->location.address);
}

static int group(struct subjects *found)
{
	struct subject *subject = NULL;
	size_t capacity = 0;

	for (size_t i = 0; i < found->nr_points; i++) {
		const struct point *point = &found->points[i];

		if (!subject || compare_subjects_of(subject->points, point)) {
			subject = reserve(found->subjects, &capacity,
					  found->nr + 1, sizeof(*subject));
			if (!subject)
				return refuse_memory();
			found->subjects = subject;
			subject += found->nr++;
			*subject = (struct subject){
				.event = point->hit->event,
				.image = point->hit->image,
				.symbol = point->location.symbol,
				.inlined = point->inlined,
				.points = point,
			};
		}
		subject->nr_points++;
		weight_add(&subject->weight, &point->hit->weight);
	}
	if (found->nr)
		qsort(found->subjects, found->nr, sizeof(*subject),
		      compare_subjects);
	return 0;
}

int subjects_find(struct subjects *found, const struct hit *hits,
		  size_t nr_hits, const char *name)
{
	const char *mark = strstr(name, INLINED_MARK);
	const int err = locate(found, hits, nr_hits);
	size_t kept;
	char *bare;

	if (err)
		return err;
	bare = mark ? strndup(name, mark - name) : strdup(name);
	if (!bare)
		return refuse_memory();
	kept = keep_functions(found, name);
	found->nr_points = kept ?: keep_inlined(found, bare);
	free(bare);
	return group(found);
}

void subjects_free(struct subjects *found)
{
	free(found->subjects);
	free(found->points);
}

int subject_frames(const struct subject *subject, uint64_t address,
		   struct source_frame frames[MAX_SOURCE_FRAMES])
{
	int nr = image_frames(subject->image, address, frames);

	frames[nr - 1].function = symbol_shown(subject->symbol) ?: "[unnamed]";
	if (!subject->inlined)
		return nr;
	for (int i = nr - 1; i--;)
		if (!strcmp(frames[i].function, subject->inlined))
			return i + 1;
	return nr;
}

static bool explain_unsampled(struct image *image, const char *name)
{
	struct entry_point *entries;

	for (; image; image = image->next) {
		if (image->key.kind != IMAGE_FILE ||
		    image_find_entries(image, name, &entries) <= 0)
			continue;
		cli_say("%.200s in %s has no samples",
			symbol_shown(entries->symbol), image->key.path);
		free(entries);
		return true;
	}
	return false;
}

static void offer_sampled(const struct hit *hit, struct nearest *nearest)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct location location;

	if (image_locate_code(hit->image, hit->offset, &location) ||
	    !location.symbol)
		return;
	symbol_offer_names(location.symbol, nearest);
	for (int i = image_frames(hit->image, location.address, frames) - 1;
	     i--;)
		name_offer(frames[i].function, nearest);
}

void subjects_explain(struct recording *recording, const struct hit *hits,
		      size_t nr_hits, const char *name)
{
	struct image *const images = recording->space.images.first;
	struct nearest nearest = { .wanted = name };
	int reasons = 0;

	if (!nr_hits) {
		cli_say("the profile has no samples; \"pmusamp report\" may say why");
		return;
	}
	if (explain_unsampled(images, name))
		return;

	/* A name that is far longer than any suggestion is near none. */
	if (strlen(name) < 2 * sizeof(nearest.names[0].name))
		for (size_t i = 0; i < nr_hits; i++)
			offer_sampled(&hits[i], &nearest);
	if (nearest.nr)
		cli_say("no sampled function is called \"%.200s\"; did you mean %s?",
			name, pmusamp__list_nearest(&nearest));
	else
		cli_say("no sampled function is called \"%.200s\"; \"pmusamp report\" lists them",
			name);

	for (struct image *image = images; image; image = image->next) {
		const char *why = image_why_unnamed(image);

		if (why && reasons++ < MAX_REASONS)
			cli_say("names are missing for %s: %s", image->key.path,
				why);
	}
}
