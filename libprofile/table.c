// SPDX-License-Identifier: MIT
#include <stdarg.h>

#include "table.h"
#include "text.h"

/* One very long name is printed whole, but does not widen its column. */
#define MAX_WIDTH 48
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

static void print_row(FILE *out, const struct column *columns,
		      const int *widths, const char *const *cells, size_t nr)
{
	/* Spaces wait for some text, so that no line ends in them. */
	int spaces = 0;

	for (size_t i = 0; i < nr; i++) {
		const int padding =
			MAX(0, widths[i] - text_print(NULL, cells[i]));

		if (columns[i].hidden)
			continue;
		if (columns[i].numeric)
			spaces += padding;
		if (cells[i][0]) {
			fprintf(out, "%*s", spaces, "");
			text_print(out, cells[i]);
			spaces = 0;
		}
		spaces += GAP + (columns[i].numeric ? 0 : padding);
	}
	fputc('\n', out);
}

static void print_rows(FILE *out, const struct table *table)
{
	const char *const *cells = (const char *const *)table->cells;
	const char *titles[MAX_COLUMNS];
	int widths[MAX_COLUMNS];
	size_t nr;

	for (nr = 0; nr < MAX_COLUMNS && table->columns[nr].title; nr++) {
		titles[nr] = table->columns[nr].title;
		widths[nr] = strlen(titles[nr]);
	}
	for (size_t i = 0; nr && i < table->nr_cells; i++) {
		const int width = text_print(NULL, cells[i]);

		if (width <= MAX_WIDTH)
			widths[i % nr] = MAX(widths[i % nr], width);
	}

	fputc('\n', out);
	print_row(out, table->columns, widths, titles, nr);
	for (size_t i = 0; nr && i + nr <= table->nr_cells; i += nr)
		print_row(out, table->columns, widths, cells + i, nr);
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
