// SPDX-License-Identifier: MIT
/* Tables for people. */
#include <inttypes.h>

#include "report.h"
#include "table.h"

#define BRIEF_ROWS 15
/* What a screen needs for the head, the titles and the next prompt. */
#define OTHER_LINES 16

/* The columns before the keys. */
enum {
	SHARE,
	INTERVAL,
	SECONDS,
	SAMPLES,
	OTHER,
	LATENCY,
	CYCLES,
	FIRST_KEY
};

struct sheet {
	struct report *report;
	const struct recorded_event *event;
	const struct view *view;
	bool by_total;
	struct table table;
};

static void add_weight(struct table *table, const struct weight *weight,
		       const struct recorded_event *event)
{
	table_add_interval(table, share_of(weight, event));
	table_add(table, "%.6f", seconds(weight_events(weight)));
	table_add(table, "%" PRIu64, weight->samples);
}

static void start_table(struct table *table, const char *share,
			const struct recorded_event *event)
{
	const bool hidden = !has_percentages(event);
	const bool measured = event_is_off_cpu(event);
	struct column *columns = table->columns;

	columns[SHARE] = (struct column){ share, true, hidden, false };
	columns[INTERVAL] = (struct column){ "95% interval", true,
					     hidden || measured, false };
	columns[SECONDS] = (struct column){ "Seconds", true, !measured, false };
	columns[SAMPLES] = (struct column){ "Samples", true, false, !hidden };
}

static void set_columns(struct sheet *sheet)
{
	const bool inclusive = sheet->view->inclusive;
	const bool timed = sheet->event->cycles > 0;
	const char *const self = inclusive ? "Self" : "Share";
	const struct keys *keys = &sheet->view->keys;
	struct column *columns = sheet->table.columns;

	start_table(&sheet->table, sheet->by_total ? "Total" : self,
		    sheet->event);
	columns[OTHER] = (struct column){ sheet->by_total ? self : "Total",
					  true, !inclusive, false };
	columns[LATENCY] = (struct column){
		"Latency", true, !timed || !has_percentages(sheet->event), false
	};
	columns[CYCLES] = (struct column){ "Cycles", true, !timed, true };
	for (size_t i = 0; i < keys->nr; i++)
		columns[FIRST_KEY + i].title = key_title(keys->keys[i]);
}

/* The totals of different rows overlap, so their sum has none. */
static void add_figures(struct sheet *sheet, const struct row *row, bool is_sum)
{
	const struct weight *other = sheet->by_total ? &row->self : &row->total;
	const struct recorded_event *event = sheet->event;
	const uint64_t events = weight_events(&row->self);
	struct table *table = &sheet->table;

	if (is_sum && sheet->by_total)
		for (int column = SHARE; column < OTHER; column++)
			table_add(table, "%s", "");
	else
		add_weight(table, sheet->by_total ? &row->total : &row->self,
			   event);

	if (is_sum && !sheet->by_total)
		table_add(table, "%s", "");
	else if (has_percentages(event))
		table_add(table, "%.2f%%",
			  percent_of(weight_events(other), event));
	else
		table_add(table, "%" PRIu64, other->samples);
	table_add(table, "%.2f%%",
		  event->cycles > 0 ? 100 * row->cycles / event->cycles : 0);
	table_add(table, "%.1f", events ? row->cycles / (double)events : 0);
}

static void add_row(struct sheet *sheet, const struct row *row)
{
	const struct keys *keys = &sheet->view->keys;

	add_figures(sheet, row, false);
	for (size_t i = 0; i < keys->nr; i++) {
		const char *label = key_label(sheet->report, keys->keys[i],
					      row->values[i], false);

		if (label)
			table_add(&sheet->table, "%s", label);
		else
			sheet->table.err = refuse_memory();
	}
}

static size_t most_rows(FILE *out, const struct sheet *sheet)
{
	const int lines = terminal_rows(out);

	if (sheet->report->has_limit)
		return SIZE_MAX;
	if (sheet->view->brief)
		return BRIEF_ROWS;
	return lines ? (size_t)MAX(lines - OTHER_LINES, BRIEF_ROWS) : SIZE_MAX;
}

static int print_view(FILE *out, struct report *report,
		      const struct recorded_event *event, struct view *view)
{
	struct sheet sheet = { .report = report,
			       .event = event,
			       .view = view,
			       .by_total = view_ranks_by_total(report, view) };
	size_t room = most_rows(out, &sheet), nr_others = 0;
	struct row others = {};

	set_columns(&sheet);
	view_sort(report, view);
	for (size_t i = 0; i < view->rows.nr; i++) {
		const struct row *row = view->rows.entries[i];
		const struct weight *rank = sheet.by_total ? &row->total :
							     &row->self;

		if (!rank->samples)
			continue;
		if (room &&
		    percent_of(weight_events(rank), event) >= report->limit) {
			add_row(&sheet, row);
			room--;
			continue;
		}
		weight_add(&others.self, &row->self);
		others.cycles += row->cycles;
		nr_others++;
	}
	if (nr_others) {
		add_figures(&sheet, &others, true);
		table_add(&sheet.table, "[%zu more]", nr_others);
		for (size_t i = 1; i < view->keys.nr; i++)
			table_add(&sheet.table, "%s", "");
	}
	return table_print(out, &sheet.table);
}

static void add_function(struct table *table, const struct weight *weight,
			 const struct recorded_event *event, const char *name,
			 const struct function *function)
{
	add_weight(table, weight, event);
	table_add(table, "%s", function ? function->name : name);
	table_add(table, "%s", function ? image_name(function->key.image) : "");
}

static void start_calls(struct table *table, const char *title,
			const struct recorded_event *event)
{
	*table = (struct table){};
	start_table(table, "Share", event);
	table->columns[SAMPLES + 1].title = title;
	table->columns[SAMPLES + 2].title = key_title(KEY_BINARY);
}

static void add_calls(struct table *table, const struct report *report,
		      const struct sums *sums, const struct function *function,
		      bool callers)
{
	size_t nr;
	void **calls = calls_of(sums, function, callers, &nr);

	for (size_t i = 0; i < nr; i++) {
		const struct call *call = calls[i];

		if (percent_of(weight_events(&call->weight), sums->event) >=
		    report->limit)
			add_function(table, &call->weight, sums->event,
				     "[none recorded]",
				     callers ? call->key.caller :
					       call->key.callee);
	}
}

static int print_symbol(FILE *out, const struct report *report,
			const struct sums *sums, const struct row *row)
{
	const struct function *function = row_function(row);
	const struct recorded_event *event = sums->event;
	struct table table;
	int err;

	start_calls(&table, key_title(KEY_FUNCTION), event);
	add_function(&table, &row->total, event, "", function);
	err = table_print(out, &table);
	if (err || (!event->with_stack && !report->inlined))
		return err;

	start_calls(&table, "Caller", event);
	add_calls(&table, report, sums, function, true);
	err = table_print(out, &table);
	if (err)
		return err;
	start_calls(&table, "Callee", event);
	add_function(&table, &row->self, event, "[self]", NULL);
	add_calls(&table, report, sums, function, false);
	return table_print(out, &table);
}

static int print_symbols(FILE *out, struct report *report, struct sums *sums)
{
	const struct index *rows = &sums->functions.rows;
	int err = calls_finish(report, sums);

	for (size_t i = 0; !err && i < rows->nr; i++)
		if (row_function(rows->entries[i])->chosen)
			err = print_symbol(out, report, sums, rows->entries[i]);
	return err;
}

static int print_event(FILE *out, struct report *report,
		       const struct recorded_event *event)
{
	struct sums *sums = sums_of(report, event);
	int err = 0;

	if (!sums)
		return refuse_memory();
	recording_print_event(out, report->recording, event);
	if (!sums->samples)
		return 0;
	if (report->symbol)
		err = print_symbols(out, report, sums);
	for (size_t i = 0; !err && i < sums->nr_views; i++)
		if (view_is_shown(&sums->views[i], event))
			err = print_view(out, report, event, &sums->views[i]);
	return err;
}

static int print_unnamed(FILE *out, struct report *report)
{
	struct index list = {};
	const int err = list_unnamed(report, &list);

	for (size_t i = 0; !err && i < list.nr; i++) {
		const struct unnamed *unnamed = list.entries[i];

		if (!i)
			fputc('\n', out);
		head_line(out, NULL, "%s", unnamed->sentence);
	}
	index_free(&list);
	return err;
}

static int print_text(FILE *out, struct report *report, struct sums *unused)
{
	const struct recording *recording = report->recording;
	const char *gap = "";
	int err = 0;

	recording_print_run(out, recording);
	for (size_t i = 0; !err && i < recording->nr_events; i++) {
		if (!event_is_shown(report, recording->events[i]))
			continue;
		fputs(gap, out);
		gap = "\n";
		err = print_event(out, report, recording->events[i]);
	}
	return err ?: print_unnamed(out, report);
}

const struct output text_output = { .needs = NEEDS_VIEWS, .print = print_text };
