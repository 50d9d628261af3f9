// SPDX-License-Identifier: MIT
/* What every output says beside its figures. */
#include <inttypes.h>

#include "../../libuser/nearest.h"
#include "cli.h"
#include "report.h"

static int write_sentences(struct strings *strings, const struct index *list)
{
	for (size_t i = 0; i < list->nr; i++) {
		struct unnamed *unnamed = list->entries[i];
		char what[64] = "callers";

		if (unnamed->samples)
			snprintf(what, sizeof(what), "%" PRIu64 " sample%s",
				 unnamed->samples,
				 unnamed->samples == 1 ? "" : "s");
		unnamed->sentence = strings_format(
			strings, "No names for %s in %s: %s.", what,
			unnamed->image->key.path, unnamed->why);
		if (!unnamed->sentence)
			return refuse_memory();
	}
	return 0;
}

int list_unnamed(struct report *report, struct index *list)
{
	struct space *space = &report->recording->space;

	for (size_t i = 0; i < report->functions.nr; i++) {
		const struct function *function = report->functions.entries[i];
		struct image *image = function->key.image;
		struct unnamed *unnamed;
		const char *why;

		/* The head counts the stacks that end in such an address. */
		if (function->named ||
		    (image == space->unknown.image && !function->samples))
			continue;
		why = space_why_unnamed(space, image) ?:
							image_why_unnamed(image);
		if (!why)
			continue;
		unnamed = index_get(list, &image, sizeof(void *),
				    sizeof(*unnamed));
		if (!unnamed)
			return refuse_memory();
		unnamed->why = why;
		unnamed->samples += function->samples;
	}
	return write_sentences(&report->recording->strings, list);
}

char *head_text(const struct report *report, bool run,
		const struct recorded_event *event)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	if (run)
		recording_print_run(out, report->recording);
	if (event)
		recording_print_event(out, report->recording, event);
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}

const char *head_next(char **text)
{
	const char *line;

	do
		line = strsep(text, "\n");
	while (line && !*line);
	return line;
}

static bool has_function(struct image *image, const char *name)
{
	struct entry_point *entries = NULL;
	const bool found = image_find_entries(image, name, &entries) > 0;

	free(entries);
	return found;
}

void explain_no_symbol(struct report *report)
{
	struct nearest nearest = { .wanted = report->symbol };

	for (struct image *image = report->recording->space.images.first; image;
	     image = image->next) {
		if (image->loaded && has_function(image, report->symbol)) {
			cli_say("\"%.200s\" is in %s, but no sample was taken in it or has it on its stack",
				report->symbol, image_name(image));
			return;
		}
	}
	for (size_t i = 0; i < report->functions.nr; i++) {
		const struct function *function = report->functions.entries[i];

		if (function->key.symbol)
			symbol_offer_names(function->key.symbol, &nearest);
		else if (function->key.inlined)
			pmusamp__offer_name(&nearest, function->key.inlined);
	}
	if (nearest.nr)
		cli_say("no sampled function is called \"%.200s\"; the nearest: %s",
			report->symbol, pmusamp__list_nearest(&nearest));
	else
		cli_say("no sampled function is called \"%.200s\"; a report without --symbol lists them%s",
			report->symbol,
			report->inlined ? "" :
					  ", and --inline adds inlined ones");
}
