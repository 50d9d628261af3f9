// SPDX-License-Identifier: MIT
/* The keys of --sort: their names, their values in a sample, and their labels. */
#include <inttypes.h>

#include "cli.h"
#include "report.h"
#include "totals.h"

static const char *const names[NR_KEYS + 1] = {
	[KEY_FUNCTION] = "function",
	[KEY_LINE] = "line",
	[KEY_FILE] = "file",
	[KEY_BINARY] = "binary",
	[KEY_INSTRUCTION] = "instruction",
	[KEY_COMMAND] = "command",
	[KEY_PROCESS] = "process",
	[KEY_THREAD] = "thread",
	[KEY_CPU] = "cpu",
	[KEY_VARIABLE] = "variable",
	[KEY_LEVEL] = "level",
};

const char *key_name(enum key key)
{
	return names[key];
}

const char *key_title(enum key key)
{
	static const char *const titles[NR_KEYS] = {
		[KEY_FUNCTION] = "Function",
		[KEY_LINE] = "Line",
		[KEY_FILE] = "File",
		[KEY_BINARY] = "Binary",
		[KEY_INSTRUCTION] = "Instruction",
		[KEY_COMMAND] = "Command",
		[KEY_PROCESS] = "Process",
		[KEY_THREAD] = "Thread",
		[KEY_CPU] = "CPU",
		[KEY_VARIABLE] = "Variable",
		[KEY_LEVEL] = "Level",
	};

	return titles[key];
}

static enum key find_key(const char *word)
{
	/* perf's "pid" tells threads apart, and its "tgid" processes. */
	static const struct {
		const char *name;
		enum key key;
	} from_perf[] = {
		{ "sym", KEY_FUNCTION }, { "symbol", KEY_FUNCTION },
		{ "srcline", KEY_LINE }, { "srcfile", KEY_FILE },
		{ "dso", KEY_BINARY },	 { "comm", KEY_COMMAND },
		{ "tgid", KEY_PROCESS }, { "pid", KEY_THREAD },
		{ "tid", KEY_THREAD },	 { "symbol_daddr", KEY_VARIABLE },
		{ "mem", KEY_LEVEL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(from_perf); i++)
		if (!strcmp(word, from_perf[i].name))
			return from_perf[i].key;
	return cli_choice(word, "a key to sort by", names);
}

bool keys_have(const struct keys *keys, enum key first, enum key last)
{
	for (size_t i = 0; i < keys->nr; i++)
		if (keys->keys[i] >= first && keys->keys[i] <= last)
			return true;
	return false;
}

void keys_parse(struct keys *keys, const char *list)
{
	do {
		const int length = strcspn(list, ",");
		char word[64];
		enum key key;

		snprintf(word, sizeof(word), "%.*s", length, list);
		key = find_key(word);
		if (!keys_have(keys, key, key))
			keys->keys[keys->nr++] = key;
		list += length;
	} while (*list++);
}

/* Code without lines is told apart by its image, which takes the line's place. */
static int source_value(struct report *report, struct frame *frame,
			bool with_line, struct value *value)
{
	const int err = frame_find_source(report, frame);

	value->what = frame->file;
	if (!frame->file)
		value->number = (uintptr_t)frame->function->key.image;
	else if (with_line)
		value->number = frame->line;
	return err;
}

static int variable_value(const struct position *data, struct value *value)
{
	struct location location = {};
	const int err = data->image ?
				image_locate_data(data->image, data->offset,
						  &location) :
				0;

	value->what = data->image;
	value->number = (uintptr_t)location.name;
	return err;
}

int key_value(struct report *report, enum key key,
	      const struct recorded_sample *sample, struct frame *frame,
	      struct value *value)
{
	*value = (struct value){};
	switch (key) {
	case KEY_FUNCTION:
		value->what = frame->function;
		break;
	case KEY_LINE:
	case KEY_FILE:
		return source_value(report, frame, key == KEY_LINE, value);
	case KEY_BINARY:
		value->what = frame->function->key.image;
		break;
	case KEY_INSTRUCTION:
		value->what = frame->place;
		break;
	case KEY_COMMAND:
		value->what = sample->thread_name;
		break;
	case KEY_PROCESS:
		*value = (struct value){ sample->process_name, sample->pid };
		break;
	case KEY_THREAD:
		*value = (struct value){ sample->thread_name, sample->tid };
		break;
	case KEY_CPU:
		value->number = sample->cpu;
		break;
	case KEY_VARIABLE:
		return variable_value(&sample->data, value);
	default:
		value->number = sample->level;
	}
	return 0;
}

static const char *source_label(struct strings *strings, struct value value,
				bool with_line, bool whole)
{
	const char *file = value.what;

	if (!file)
		return image_label(strings, (const void *)value.number);
	/* Directories tell files apart, and would crowd a line's number out. */
	if (!with_line)
		return file;
	return strings_format(strings, "%s:%" PRIuPTR,
			      whole ? file : basename(file), value.number);
}

static const char *place_label(struct strings *strings,
			       const struct place *place)
{
	const struct location *location = &place->location;

	if (!location->name)
		return strings_format(strings, "%s+0x%" PRIx64,
				      image_name(place->position.image),
				      location->address);
	return strings_format(strings, "%s+0x%" PRIx64, location->name,
			      location->address - location->symbol->start);
}

static const char *numbered_label(struct strings *strings, struct value value)
{
	if (value.number == UNKNOWN_NUMBER)
		return "[not recorded]";
	if (!value.what)
		return strings_format(strings, "%" PRIuPTR, value.number);
	return strings_format(strings, "%" PRIuPTR " %s", value.number,
			      (const char *)value.what);
}

const char *key_label(struct report *report, enum key key, struct value value,
		      bool whole)
{
	struct strings *strings = &report->recording->strings;
	const struct image *image = value.what;

	switch (key) {
	case KEY_FUNCTION:
		return ((const struct function *)value.what)->name;
	case KEY_LINE:
	case KEY_FILE:
		return source_label(strings, value, key == KEY_LINE, whole);
	case KEY_BINARY:
		return whole ? image->key.path : image_name(image);
	case KEY_INSTRUCTION:
		return place_label(strings, value.what);
	case KEY_COMMAND:
		return value.what;
	case KEY_VARIABLE:
		if (value.number)
			return (const char *)value.number;
		return image ? image_label(strings, image) : "[no address]";
	case KEY_LEVEL:
		return level_name(value.number);
	default:
		return numbered_label(strings, value);
	}
}
