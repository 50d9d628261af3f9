// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "report.h"
#include "spots.h"
#include "text.h"

#define MAX_INSTRUCTIONS 10

struct function {
	const struct spot *spot; /* any of its own */
	struct weight weight;
	uint64_t events;
};

/* Heaviest first, and ties in an order that does not depend on hashing. */
static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;
	int order = compare_u64(b->events, a->events);

	order = order ?: strcmp(a->image->key.path, b->image->key.path);
	return order ?: compare_u64(a->site->offset, b->site->offset);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return compare_u64(b->events, a->events) ?:
		       compare_spots(a->spot, b->spot);
}

static bool starts_function(const struct spot *spots, size_t i)
{
	return !i || !spots_share_function(&spots[i - 1], &spots[i]);
}

/* Returns how many functions, heaviest first. Free *@functions. */
static ssize_t sum_functions(const struct spot *spots, size_t nr_spots,
			     struct function **functions)
{
	size_t nr = 1;

	for (size_t i = 1; i < nr_spots; i++)
		nr += starts_function(spots, i);
	*functions = calloc(nr, sizeof(**functions));
	if (!*functions)
		return refuse_memory();

	nr = 0;
	for (size_t i = 0; i < nr_spots; i++) {
		struct function *function;

		nr += starts_function(spots, i);
		function = &(*functions)[nr - 1];
		function->spot = &spots[i];
		function->events += spots[i].events;
		weight_add(&function->weight, &spots[i].site->weight);
	}
	qsort(*functions, nr, sizeof(**functions), compare_functions);
	return nr;
}

static int print_functions(FILE *out, const struct pmusamp_profile *profile,
			   const struct spot *spots, size_t nr_spots)
{
	const bool few = has_few_samples(profile);
	struct table table = { .columns = {
				       { "Share", .numeric = true,
					 .hidden = few },
				       { "95% interval", .numeric = true,
					 .hidden = few },
				       { "Samples", .numeric = true },
				       { .title = "Function" },
				       { .title = "File" },
			       } };
	struct function *functions;
	const ssize_t nr = sum_functions(spots, nr_spots, &functions);

	if (nr < 0)
		return nr;
	for (ssize_t i = 0; i < nr; i++) {
		const struct function *function = &functions[i];

		table_add_interval(&table, interval_of(&function->weight,
						       &profile->totals.all));
		table_add(&table, "%" PRIu64, function->weight.samples);
		spot_add_function(&table, function->spot);
		table_add(&table, "%s", image_name(function->spot->image));
	}
	free(functions);
	return table_print(out, &table);
}

static int print_instructions(FILE *out, const struct pmusamp_profile *profile,
			      struct spot *spots, size_t nr)
{
	const uint64_t events = weight_events(&profile->totals.all.weight);
	struct table table = { .columns = {
				       { "Share", .numeric = true,
					 .hidden = has_few_samples(profile) },
				       { "Samples", .numeric = true },
				       { .title = "Instruction" },
				       { .title = "Source" },
			       } };

	qsort(spots, nr, sizeof(*spots), compare_spots);
	for (size_t i = 0; i < MIN(nr, MAX_INSTRUCTIONS); i++) {
		table_add(&table, "%.2f%%",
			  100 * (double)spots[i].events / (double)events);
		table_add(&table, "%" PRIu64, spots[i].site->weight.samples);
		spot_add_instruction(&table, &spots[i]);
		spot_add_source(&table, &spots[i]);
	}
	return table_print(out, &table);
}

static void print_unnamed(FILE *out, const struct space *space)
{
	const char *gap = "\n";

	for (const struct image *image = space->images.first; image;
	     image = image->next) {
		const char *why = space_why_unnamed(space, image) ?:
					  image->trouble;

		/* A mapped file that is only read need not have symbols. */
		if (!why || !image->sites.nr)
			continue;
		fprintf(out, "%sNo names for ", gap);
		text_print(out, image->key.path);
		fprintf(out, ": %s.\n", why);
		gap = "";
	}
}

int report_code(FILE *out, struct pmusamp_profile *profile)
{
	struct spot *spots;
	const ssize_t nr = spots_collect(&profile->space.images, &spots);
	int err = 0;

	if (nr < 0)
		return nr;
	if (nr)
		err = print_functions(out, profile, spots, nr) ?:
			      print_instructions(out, profile, spots, nr);
	print_unnamed(out, &profile->space);
	free(spots);
	return err;
}
