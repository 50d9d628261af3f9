/* SPDX-License-Identifier: MIT */
/* Names that come from programs, made safe for a terminal or a file format. */
#ifndef LIBPROFILE_TEXT_H
#define LIBPROFILE_TEXT_H

#include <stdio.h>

/*
 * Prints @text with anything but printable ASCII and UTF-8 as \xNN, and returns
 * how many columns that took. With @out NULL it only counts them.
 */
int text_print(FILE *out, const char *text);

/* The same in at most @columns, with "..." for the middle of a longer text. */
int text_print_clipped(FILE *out, const char *text, int columns);

/* What a format needs in place of each ASCII character, or NULL for itself. */
struct quotes {
	const char *of[128];
};

/* Prints what text_print_clipped() would, with @quotes applied to it. */
int text_quote(FILE *out, const char *text, int columns,
	       const struct quotes *quotes);

/* The size of the terminal that @out is, or zero if it is none. */
int terminal_columns(FILE *out);
int terminal_rows(FILE *out);

#endif /* LIBPROFILE_TEXT_H */
