// SPDX-License-Identifier: MIT
/* The text report's figures, for programs. docs/report.md has the shape. */
#include <inttypes.h>

#include "report.h"

/* Rises only if a member changes its meaning or goes. */
#define JSON_VERSION 1

static void put_string(FILE *out, const char *text)
{
	static const struct quotes quotes = {
		.of = { ['"'] = "\\\"", ['\\'] = "\\\\" },
	};

	fputc('"', out);
	text_quote(out, text, INT_MAX, &quotes);
	fputc('"', out);
}

/* A member and the comma after it. */
static void put_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "\"%s\": ", name);
	if (text)
		put_string(out, text);
	else
		fputs("null", out);
	fputs(", ", out);
}

/* Starts an item of an array on a line of its own. */
static void next_item(FILE *out, size_t *count, int indent)
{
	fprintf(out, "%s\n%*s", (*count)++ ? "," : "", indent, "");
}

static int put_head(FILE *out, const struct report *report,
		    const struct recorded_event *event, int indent)
{
	char *const text = head_text(report, !event, event), *rest = text;
	const char *line;
	size_t count = 0;

	if (!text)
		return refuse_memory();
	fprintf(out, "\n%*s\"head\": [", indent, "");
	while ((line = head_next(&rest))) {
		next_item(out, &count, indent + 1);
		put_string(out, line);
	}
	fprintf(out, "],\n%*s", indent, "");
	free(text);
	return 0;
}

static void put_weight(FILE *out, const char *name, const struct weight *weight,
		       const struct recorded_event *event)
{
	const struct interval interval = share_of(weight, event);

	fprintf(out, "\"%s\": {\"samples\": %" PRIu64 ", \"weight\": %" PRIu64,
		name, weight->samples, weight_events(weight));
	if (has_percentages(event))
		fprintf(out, ", \"share\": %.6g, \"low\": %.6g, \"high\": %.6g",
			interval.share, interval.low, interval.high);
	fputc('}', out);
}

static void put_number(FILE *out, const char *name, uintptr_t number)
{
	if (number == UNKNOWN_NUMBER)
		fprintf(out, "\"%s\": null, ", name);
	else
		fprintf(out, "\"%s\": %" PRIuPTR ", ", name, number);
}

static int put_key(FILE *out, struct report *report, enum key key,
		   struct value value)
{
	const char *label = value.what;

	if (key == KEY_CPU) {
		put_number(out, key_name(key), value.number);
		return 0;
	}
	if (key == KEY_PROCESS || key == KEY_THREAD)
		put_number(out, key == KEY_PROCESS ? "pid" : "tid",
			   value.number);
	else
		label = key_label(report, key, value, true);
	put_text(out, key_name(key), label);
	return label ? 0 : refuse_memory();
}

static void put_figures(FILE *out, const struct row *row, bool inclusive,
			const struct recorded_event *event)
{
	const uint64_t events = weight_events(&row->self);

	put_weight(out, "self", &row->self, event);
	if (inclusive) {
		fputs(", ", out);
		put_weight(out, "total", &row->total, event);
	}
	if (event->cycles > 0 && events)
		fprintf(out, ", \"latency\": %.6g",
			row->cycles / (double)events);
}

static int put_view(FILE *out, struct report *report,
		    const struct recorded_event *event, struct view *view)
{
	const bool by_total = view_ranks_by_total(report, view);
	const struct keys *keys = &view->keys;
	size_t count = 0;
	int err = 0;

	fputs("{\"keys\": [", out);
	for (size_t i = 0; i < keys->nr; i++)
		fprintf(out, "%s\"%s\"", i ? ", " : "",
			key_name(keys->keys[i]));
	fputs("], \"rows\": [", out);

	view_sort(report, view);
	for (size_t i = 0; !err && i < view->rows.nr; i++) {
		const struct row *row = view->rows.entries[i];

		if (percent_of(weight_events(by_total ? &row->total :
							&row->self),
			       event) < report->limit)
			continue;
		next_item(out, &count, 5);
		fputc('{', out);
		for (size_t j = 0; !err && j < keys->nr; j++)
			err = put_key(out, report, keys->keys[j],
				      row->values[j]);
		put_figures(out, row, view->inclusive, event);
		fputc('}', out);
	}
	fputs("]}", out);
	return err;
}

static void open_function(FILE *out, const struct function *function)
{
	fputc('{', out);
	put_text(out, "function", function ? function->name : NULL);
	put_text(out, "binary",
		 function ? function->key.image->key.path : NULL);
}

static void put_calls(FILE *out, const struct sums *sums,
		      const struct function *function, bool callers)
{
	size_t nr;
	void **calls = calls_of(sums, function, callers, &nr);

	fprintf(out, ",\n     \"%s\": [", callers ? "callers" : "callees");
	for (size_t count = 0; count < nr;) {
		const struct call *call = calls[count];

		next_item(out, &count, 6);
		open_function(out,
			      callers ? call->key.caller : call->key.callee);
		put_weight(out, "total", &call->weight, sums->event);
		fputc('}', out);
	}
	fputc(']', out);
}

static int put_symbols(FILE *out, struct report *report, struct sums *sums)
{
	const int err = calls_finish(report, sums);
	size_t count = 0;

	fputs("\"symbols\": [", out);
	for (size_t i = 0; !err && i < sums->functions.rows.nr; i++) {
		const struct row *row = sums->functions.rows.entries[i];

		if (!row_function(row)->chosen)
			continue;
		next_item(out, &count, 4);
		open_function(out, row_function(row));
		put_figures(out, row, true, sums->event);
		put_calls(out, sums, row_function(row), true);
		put_calls(out, sums, row_function(row), false);
		fputc('}', out);
	}
	fputs("],\n   ", out);
	return err;
}

static int put_event(FILE *out, struct report *report,
		     const struct recorded_event *event)
{
	struct sums *sums = sums_of(report, event);
	size_t count = 0;
	int err;

	if (!sums)
		return refuse_memory();
	fputc('{', out);
	put_text(out, "name", event->name);
	put_text(out, "unit",
		 event_counts_nanoseconds(event) ? "ns" : "events");
	fprintf(out,
		"\"samples\": %" PRIu64 ", \"weight\": %" PRIu64
		", \"lost\": %" PRIu64
		",\n   \"stacks\": {\"samples\": %" PRIu64 ", \"cut\": %" PRIu64
		", \"broken\": %" PRIu64 "},",
		event->all.weight.samples, event->events,
		event_lost(report->recording, event), event->with_stack,
		event->cut_stacks, event->broken_stacks);
	err = put_head(out, report, event, 3) ?: put_symbols(out, report, sums);

	fputs("\"tables\": [", out);
	for (size_t i = 0; !err && i < sums->nr_views; i++) {
		if (!view_is_shown(&sums->views[i], event))
			continue;
		next_item(out, &count, 4);
		err = put_view(out, report, event, &sums->views[i]);
	}
	fputs("]}", out);
	return err;
}

static int put_unnamed(FILE *out, struct report *report)
{
	struct index list = {};
	const int err = list_unnamed(report, &list);

	fputs("\"unnamed\": [", out);
	for (size_t count = 0; !err && count < list.nr;) {
		const struct unnamed *unnamed = list.entries[count];

		next_item(out, &count, 2);
		fputc('{', out);
		put_text(out, "binary", unnamed->image->key.path);
		put_text(out, "reason", unnamed->why);
		fprintf(out, "\"samples\": %" PRIu64 "}", unnamed->samples);
	}
	fputc(']', out);
	index_free(&list);
	return err;
}

static int print_json(FILE *out, struct report *report, struct sums *unused)
{
	const struct recording *recording = report->recording;
	size_t count = 0;
	int err;

	fprintf(out, "{\"version\": %d, ", JSON_VERSION);
	put_text(out, "command", recording->command);
	if (recording->damage[0]) {
		fputs("\"damage\": {", out);
		put_text(out, "message", recording->damage);
		fprintf(out, "\"offset\": %" PRIu64 "},",
			recording->damage_offset);
	} else {
		fputs("\"damage\": null,", out);
	}
	err = put_head(out, report, NULL, 1);

	fputs("\"events\": [", out);
	for (size_t i = 0; !err && i < recording->nr_events; i++) {
		if (!event_is_shown(report, recording->events[i]))
			continue;
		next_item(out, &count, 2);
		err = put_event(out, report, recording->events[i]);
	}
	fputs("],\n ", out);
	err = err ?: put_unnamed(out, report);
	fputs("}\n", out);
	return err;
}

const struct output json_output = { .needs = NEEDS_VIEWS, .print = print_json };
