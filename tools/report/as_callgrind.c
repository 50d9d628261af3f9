// SPDX-License-Identifier: MIT
/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. They take a
 * function's total to be the sum of the calls to it. So a made-up function calls
 * the outermost frame of each stack, and a recursive call costs nothing.
 */
#include <inttypes.h>

#include "report.h"

struct numbered {
	const char *name;
	size_t number;
};

struct writer {
	FILE *out;
	struct strings *strings;
	struct index objects, files, functions; /* of struct numbered */
	int err;
};

/* With a number before it, a name such as "(1)" cannot be taken for one. */
static void put_name(struct writer *writer, const char *prefix,
		     const char *field, struct index *known, const char *name)
{
	static const struct quotes spaces = { .of = { [' '] = "\\x20" } };
	struct numbered *entry =
		name ? index_get(known, &name, sizeof(name), sizeof(*entry)) :
		       NULL;

	if (!entry) {
		writer->err = refuse_memory();
		return;
	}
	fprintf(writer->out, "%s%s=(%zu)", prefix, field,
		entry->number ?: known->nr);
	if (!entry->number) {
		entry->number = known->nr;
		fputc(' ', writer->out);
		text_quote(writer->out, *name ? name : "[]", INT_MAX,
			   *name == ' ' ? &spaces : NULL);
	}
	fputc('\n', writer->out);
}

/* @prefix is "c" for a callee. */
static void put_function(struct writer *writer, const char *prefix,
			 const struct function *function)
{
	static const char root[] = "[all]";
	const char *object = root, *file = root, *name = root;

	if (function) {
		object = function->key.image->key.path;
		/* Readers tell functions apart by their files. */
		file = function->file ?:
					image_label(writer->strings,
						    function->key.image);
		name = function->name;
	}
	put_name(writer, prefix, "ob", &writer->objects, object);
	put_name(writer, prefix, "fl", &writer->files, file);
	put_name(writer, prefix, "fn", &writer->functions, name);
}

static void start_function(struct writer *writer,
			   const struct function *function)
{
	fputc('\n', writer->out);
	put_function(writer, "", function);
}

static void put_lines(struct writer *writer, const struct sums *sums)
{
	size_t last = 0;

	for (size_t i = 0; i < sums->functions.rows.nr; i++) {
		const struct row *row = sums->functions.rows.entries[i];
		const struct function *function = row_function(row);
		const struct value *line = &row->values[1];

		if (function->number != last)
			start_function(writer, function);
		last = function->number;
		fprintf(writer->out, "%" PRIuPTR " %" PRIu64 " %" PRIu64 "\n",
			line->what && line->what == function->file ?
				line->number :
				0,
			weight_events(&row->self), row->self.samples);
	}
}

/* Samples cannot count calls, so the count is that of the samples within them. */
static void put_calls(struct writer *writer, const struct sums *sums)
{
	const struct call *last = NULL;

	for (size_t i = 0; i < sums->calls.nr; i++) {
		const struct call *call = sums->calls.entries[i];

		if (!last || call->key.caller != last->key.caller)
			start_function(writer, call->key.caller);
		last = call;
		put_function(writer, "c", call->key.callee);
		fprintf(writer->out,
			"calls=%" PRIu64 " 0\n%" PRIuPTR " %" PRIu64 " %" PRIu64
			"\n",
			call->weight.samples, call->key.line,
			call->first_events, call->first_samples);
	}
}

static int put_head(FILE *out, const struct report *report,
		    const struct sums *sums)
{
	char *const head = head_text(report, true, sums->event), *rest = head;
	const char *line;

	if (!head)
		return refuse_memory();
	fputs("# callgrind format\nversion: 1\ncreator: pmusamp\ncmd: ", out);
	text_print(out, report->recording->command ?: "unknown");
	fputc('\n', out);
	while ((line = head_next(&rest)))
		fprintf(out, "desc: Profile: %s\n", line);
	free(head);

	fputs("positions: line\nevent: Weight : ", out);
	text_print(out, sums->event->name);
	fprintf(out,
		"\nevents: Weight Samples\nsummary: %" PRIu64 " %" PRIu64 "\n",
		sums->events, sums->samples);
	return 0;
}

static int print_callgrind(FILE *out, struct report *report, struct sums *sums)
{
	struct writer writer = { .out = out,
				 .strings = &report->recording->strings };
	const int err = calls_finish(report, sums) ?:
						     put_head(out, report, sums);

	if (err)
		return err;
	put_lines(&writer, sums);
	put_calls(&writer, sums);
	index_free(&writer.objects);
	index_free(&writer.files);
	index_free(&writer.functions);
	return writer.err;
}

const struct output callgrind_output = { .needs = NEEDS_CALLS | NEEDS_LINES,
					 .print = print_callgrind };
