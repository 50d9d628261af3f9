// SPDX-License-Identifier: MIT
#include <stdarg.h>

#include "table.h"
#include "text.h"

/* In a file, one very long name is printed whole but does not widen its column. */
#define MAX_WIDTH 48
/* On a terminal, optional columns go before a name is cut to less. */
#define LEAST_WIDTH 16
#define GAP 2

void table_add(struct table *table, const char *format, ...)
{
	char **cells = reserve(table->cells, &table->capacity,
			       table->nr_cells + 1, sizeof(char *));
	va_list args;

	va_start(args, format);
	if (cells)
		table->cells = cells;
	if (cells && vasprintf(&cells[table->nr_cells], format, args) >= 0)
		table->nr_cells++;
	else
		table->err = refuse_memory();
	va_end(args);
}

void table_add_interval(struct table *table, struct interval interval)
{
	table_add(table, "%.2f%%", 100 * interval.share);
	table_add(table, "%.2f-%.2f%%", 100 * interval.low,
		  100 * interval.high);
}

struct layout {
	struct column *columns;
	int widths[MAX_COLUMNS];
	size_t nr;
	int terminal; /* its width, or zero */
};

static void print_row(FILE *out, const struct layout *layout,
		      const char *const *cells)
{
	/* Spaces wait for some text, so that no line ends in them. */
	int spaces = 0;

	for (size_t i = 0; i < layout->nr; i++) {
		const struct column *column = &layout->columns[i];
		const int most = layout->terminal ? layout->widths[i] : INT_MAX;
		const int padding = MAX(
			0, layout->widths[i] -
				   text_print_clipped(NULL, cells[i], most));

		if (column->hidden)
			continue;
		if (column->numeric)
			spaces += padding;
		if (cells[i][0]) {
			fprintf(out, "%*s", spaces, "");
			text_print_clipped(out, cells[i], most);
			spaces = 0;
		}
		spaces += GAP + (column->numeric ? 0 : padding);
	}
	fputc('\n', out);
}

/* Whether a row fits if no column of names is wider than @most. */
static bool fits(const struct layout *layout, int most)
{
	int width = -GAP;

	for (size_t i = 0; i < layout->nr; i++)
		if (!layout->columns[i].hidden)
			width += GAP + (layout->columns[i].numeric ?
						layout->widths[i] :
						MIN(layout->widths[i], most));
	return width <= layout->terminal;
}

static void fit(struct layout *layout)
{
	int most = layout->terminal;

	for (size_t i = layout->nr; i-- && !fits(layout, LEAST_WIDTH);)
		layout->columns[i].hidden |= layout->columns[i].optional;
	while (most > LEAST_WIDTH / 2 && !fits(layout, most))
		most--;
	for (size_t i = 0; i < layout->nr; i++)
		if (!layout->columns[i].numeric)
			layout->widths[i] = MIN(layout->widths[i], most);
}

static void print_rows(FILE *out, struct table *table)
{
	const char *const *cells = (const char *const *)table->cells;
	struct layout layout = { .columns = table->columns,
				 .terminal = terminal_columns(out) };
	const char *titles[MAX_COLUMNS];
	int *widths = layout.widths;
	size_t nr;

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		titles[i] = table->columns[i].title ?: "";
	for (nr = 0; nr < MAX_COLUMNS && table->columns[nr].title; nr++)
		widths[nr] = strlen(titles[nr]);
	layout.nr = nr;
	for (size_t i = 0; nr && i < table->nr_cells; i++) {
		const int width = text_print(NULL, cells[i]);

		if (width <= MAX_WIDTH || layout.terminal)
			widths[i % nr] = MAX(widths[i % nr], width);
	}
	if (layout.terminal)
		fit(&layout);

	fputc('\n', out);
	print_row(out, &layout, titles);
	for (size_t i = 0; nr && i + nr <= table->nr_cells; i += nr)
		print_row(out, &layout, cells + i);
}

int table_print(FILE *out, struct table *table)
{
	if (!table->err)
		print_rows(out, table);
	for (size_t i = 0; i < table->nr_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	return table->err;
}
