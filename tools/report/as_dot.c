// SPDX-License-Identifier: MIT
/* A call graph for Graphviz. */
#include <inttypes.h>

#include "report.h"

#define LABEL_COLUMNS 60
/* Graphviz reads no string of more than 16,384 bytes. */
#define TOOLTIP_COLUMNS 2000
#define LINE_COLUMNS 160

static void put_text(FILE *out, const char *text, int columns)
{
	/* Labels take HTML's entities, and escapes such as \N. */
	static const struct quotes quotes = {
		.of = { ['"'] = "\\\"", ['\\'] = "\\\\", ['&'] = "&amp;" },
	};

	text_quote(out, text, columns, &quotes);
}

static void put_share(FILE *out, const struct weight *weight,
		      const struct recorded_event *event)
{
	if (has_percentages(event))
		fprintf(out, "%.2f%%",
			percent_of(weight_events(weight), event));
	else
		fprintf(out, "%" PRIu64, weight->samples);
}

static void put_node(FILE *out, const struct row *row,
		     const struct recorded_event *event)
{
	const struct function *function = row_function(row);
	const uint64_t self = weight_events(&row->self);

	fprintf(out, "\tf%zu [label=\"", function->number);
	put_text(out, function->name, LABEL_COLUMNS);
	fputs("\\n", out);
	put_text(out, image_name(function->key.image), LABEL_COLUMNS);
	fputs("\\ntotal ", out);
	put_share(out, &row->total, event);
	fputs(", self ", out);
	put_share(out, &row->self, event);
	fputs("\", tooltip=\"", out);
	put_text(out, function->name, TOOLTIP_COLUMNS);
	fprintf(out,
		"\", fillcolor=\"0.05 %.2f 1\", self=%" PRIu64
		", total=%" PRIu64 "];\n",
		MIN(0.05 + percent_of(self, event) / 50, 0.75), self,
		weight_events(&row->total));
}

static bool is_drawn(const struct report *report, const struct sums *sums,
		     const struct weight *weight)
{
	return 100 * (double)weight_events(weight) >=
	       report->limit * (double)sums->events;
}

static void put_nodes(FILE *out, const struct report *report,
		      const struct sums *sums)
{
	struct weight others = {};
	size_t nr_others = 0;

	for (size_t i = 0; i < sums->functions.rows.nr; i++) {
		const struct row *row = sums->functions.rows.entries[i];

		if (is_drawn(report, sums, &row->total)) {
			put_node(out, row, sums->event);
		} else {
			weight_add(&others, &row->self);
			nr_others++;
		}
	}
	if (!nr_others)
		return;
	fprintf(out, "\tothers [label=\"[%zu more]\\nself ", nr_others);
	put_share(out, &others, sums->event);
	fprintf(out, "\", style=dashed, self=%" PRIu64 "];\n",
		weight_events(&others));
}

/* Both ends of a call that is drawn weigh at least as much, and so are drawn too. */
static void put_edges(FILE *out, const struct report *report,
		      const struct sums *sums)
{
	for (size_t i = 0; i < sums->calls.nr; i++) {
		const struct call *call = sums->calls.entries[i];
		const uint64_t events = weight_events(&call->weight);

		if (!call->key.caller || !is_drawn(report, sums, &call->weight))
			continue;
		fprintf(out, "\tf%zu -> f%zu [label=\" ",
			call->key.caller->number, call->key.callee->number);
		put_share(out, &call->weight, sums->event);
		fprintf(out, "\", penwidth=%.2f, total=%" PRIu64 "];\n",
			1 + percent_of(events, sums->event) / 25, events);
	}
}

static int print_dot(FILE *out, struct report *report, struct sums *sums)
{
	const int err = calls_finish(report, sums);
	char *head, *rest;
	const char *line;

	if (err)
		return err;
	head = head_text(report, true, sums->event);
	if (!head)
		return refuse_memory();

	fputs("digraph profile {\n"
	      "\tgraph [fontname=monospace, labelloc=t, labeljust=l, label=\"\"",
	      out);
	for (rest = head; (line = head_next(&rest));) {
		fputs("\n\t\t+ \"", out);
		put_text(out, line, LINE_COLUMNS);
		fputs("\\l\"", out);
	}
	free(head);
	fputs("];\n"
	      "\tnode [fontname=sans, shape=box, style=filled];\n"
	      "\tedge [fontname=sans];\n",
	      out);
	put_nodes(out, report, sums);
	put_edges(out, report, sums);
	fputs("}\n", out);
	return 0;
}

const struct output dot_output = { .needs = NEEDS_CALLS,
				   .limit = 0.5,
				   .print = print_dot };
