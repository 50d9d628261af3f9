// SPDX-License-Identifier: MIT
/* From positions to functions and lines. Each position is looked up once. */
#include <inttypes.h>

#include "report.h"

const char *image_label(struct strings *strings, const struct image *image)
{
	const char *name;
	const int length = image_bare_name(image, &name);

	return strings_format(strings, "[%.*s]", length, name);
}

static const char *make_name(struct strings *strings,
			     const struct function_key *key)
{
	const char *name;
	const int length = image_bare_name(key->image, &name);

	if (key->inlined)
		return strings_format(strings, "%s" INLINED_MARK, key->inlined);
	if (!key->symbol)
		return image_label(strings, key->image);
	return strings_format(strings, "[%.*s+0x%" PRIx64 "]", length, name,
			      key->symbol->start);
}

static bool is_chosen(const struct function *function, const char *wanted)
{
	const struct function_key *key = &function->key;

	if (key->inlined && name_answers_to(key->inlined, wanted))
		return true;
	if (key->symbol && (symbol_answers_to(key->symbol, wanted) ||
			    symbol_starts_at(key->symbol, key->image, wanted)))
		return true;
	return !strcmp(function->name, wanted);
}

/* The kernel's entries for interrupts and exceptions, on x86-64 and arm64. */
static bool is_interrupt_entry(const struct function *function)
{
	return is_in_kernel(function->key.image) &&
	       (!strncmp(function->name, "asm_", strlen("asm_")) ||
		!strncmp(function->name, "el1h_64_", strlen("el1h_64_")));
}

static struct function *get_function(struct report *report,
				     const struct function_key *key,
				     const char *name)
{
	struct function *function = index_get(&report->functions, key,
					      sizeof(*key), sizeof(*function));

	if (!function || function->name)
		return function;
	function->name = name ?: make_name(&report->recording->strings, key);
	if (!function->name)
		return NULL;
	function->number = report->functions.nr;
	function->interrupts = is_interrupt_entry(function);
	function->named = name || key->inlined;
	function->chosen = report->symbol &&
			   is_chosen(function, report->symbol);
	return function;
}

static int set_source(struct report *report, struct frame *frame,
		      const char *file, int line)
{
	frame->has_source = true;
	if (!file)
		return 0;
	frame->file = strings_get(&report->recording->strings, file);
	frame->line = MAX(line, 0);
	frame->function->file = frame->function->file ?: frame->file;
	return frame->file ? 0 : refuse_memory();
}

int frame_find_source(struct report *report, struct frame *frame)
{
	const struct place *place = frame->place;
	struct source_frame sources[MAX_SOURCE_FRAMES] = {};
	int nr = 1;

	if (frame->has_source)
		return 0;
	if (report->output->needs & NEEDS_LINES)
		nr = image_frames(place->position.image,
				  place->location.address, sources);
	else
		sources[0].file = image_source(place->position.image,
					       place->location.address,
					       &sources[0].line);
	return set_source(report, frame, sources[nr - 1].file,
			  sources[nr - 1].line);
}

/* @inlined is NULL for the function that holds the place. */
static int fill_frame(struct report *report, const struct place *place,
		      struct frame *frame, const char *inlined)
{
	struct function_key key = { .image = place->position.image };

	if (!inlined) {
		key.symbol = place->location.symbol;
	} else {
		key.inlined = strings_get(&report->recording->strings, inlined);
		if (!key.inlined)
			return refuse_memory();
	}
	frame->place = place;
	frame->function = get_function(report, &key,
				       inlined ? NULL : place->location.name);
	return frame->function ? 0 : refuse_memory();
}

static int fill_place(struct report *report, struct place *place)
{
	struct source_frame sources[MAX_SOURCE_FRAMES] = {};
	struct image *image = place->position.image;
	int err, nr = 1;

	err = image_locate_code(image, place->position.offset,
				&place->location);
	if (err)
		return err;
	if (report->inlined)
		nr = image_frames(image, place->location.address, sources);
	place->frames = calloc(nr, sizeof(*place->frames));
	if (!place->frames)
		return refuse_memory();
	place->nr_frames = nr;

	for (int i = 0; !err && i < nr; i++) {
		err = fill_frame(report, place, &place->frames[i],
				 sources[i].function);
		if (!err && report->inlined)
			err = set_source(report, &place->frames[i],
					 sources[i].file, sources[i].line);
	}
	return err;
}

/* Code that was interrupted made no call, and may not have run its first byte. */
static struct position next_position(const struct report *report,
				     struct position position)
{
	if (report->depth &&
	    unlikely(report->stack[report->depth - 1]->function->interrupts))
		position.offset += is_in_kernel(position.image);
	return position;
}

int frames_of_sample(struct report *report,
		     const struct recorded_sample *sample)
{
	report->depth = 0;
	for (size_t i = 0; i < sample->depth; i++) {
		const struct position position =
			next_position(report, sample->stack[i]);
		struct place *place = index_get(&report->places, &position,
						sizeof(position),
						sizeof(*place));
		struct frame **stack = reserve(
			report->stack, &report->capacity,
			report->depth + MAX_SOURCE_FRAMES, sizeof(void *));

		report->stack = stack ?: report->stack;
		if (!place || !stack)
			return refuse_memory();
		if (unlikely(!place->frames)) {
			const int err = fill_place(report, place);

			if (err)
				return err;
		}
		for (size_t j = 0; j < place->nr_frames; j++)
			stack[report->depth++] = &place->frames[j];
	}
	return 0;
}

void frames_free(struct report *report)
{
	for (size_t i = 0; i < report->places.nr; i++)
		free(((struct place *)report->places.entries[i])->frames);
	index_free(&report->places);
	index_free(&report->functions);
	free(report->stack);
}
