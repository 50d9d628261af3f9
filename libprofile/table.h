/* SPDX-License-Identifier: MIT */
/* Columns of text, as wide as their contents or as a terminal allows. */
#ifndef LIBPROFILE_TABLE_H
#define LIBPROFILE_TABLE_H

#include <stdio.h>

#include "interval.h"
#include "util.h"

#define MAX_COLUMNS 20

struct column {
	const char *title;
	bool numeric; /* aligned to the right */
	bool hidden;
	bool optional; /* left out where a terminal is too narrow */
};

/* Start with the columns set and the rest zero. */
struct table {
	struct column columns[MAX_COLUMNS]; /* up to one without a title */
	char **cells; /* row after row, hidden ones included */
	size_t nr_cells, capacity;
	int err; /* the first, kept for table_print() */
};

/* Adds the next cell. Its text may come from anywhere. */
void table_add(struct table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds two cells: a share, and its interval. */
void table_add_interval(struct table *table, struct interval interval);

/* Prints the table after an empty line, and frees its cells. */
int table_print(FILE *out, struct table *table);

#endif /* LIBPROFILE_TABLE_H */
