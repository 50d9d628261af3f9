// SPDX-License-Identifier: MIT
/* The rows of the listings. */
#include <inttypes.h>
#include <stdarg.h>

#include "annotate.h"
#include "head.h"
#include "text.h"

#define MAX_ROW_BYTES 1024
#define MIN_TEXT_COLUMNS 8

static bool has_shares(const struct subject *subject)
{
	return subject->weight.samples >= FEW_SAMPLES;
}

static void print_cells(const struct subject *subject, const char *share,
			const char *samples, const char *label,
			const char *text)
{
	const int columns = terminal_columns(stdout);
	int used = 0;

	if (has_shares(subject))
		used += printf("%7s ", share);
	used += printf("%8s  %s%s", samples, label, *text ? "  " : "");
	if (columns)
		text_print_clipped(stdout, text,
				   MAX(columns - used, MIN_TEXT_COLUMNS));
	else
		text_print(stdout, text);
	putchar('\n');
}

void print_titles(const struct subject *subject, const char *label,
		  const char *text)
{
	print_cells(subject, "Share", "Samples", label, text);
}

void print_row(const struct subject *subject, const struct cost *cost,
	       const char *label, const char *format, ...)
{
	const uint64_t events = weight_events(&subject->weight);
	char share[16] = "", samples[24] = "", text[MAX_ROW_BYTES];
	va_list arguments;

	if (cost && cost->samples) {
		snprintf(share, sizeof(share), "%.2f%%",
			 100 * (double)cost->events / (double)(events ?: 1));
		snprintf(samples, sizeof(samples), "%" PRIu64, cost->samples);
	}
	va_start(arguments, format);
	if (vsnprintf(text, sizeof(text), format, arguments) >= MAX_ROW_BYTES)
		memset(text + sizeof(text) - 4, '.', 3);
	va_end(arguments);
	print_cells(subject, share, samples, label, text);
}

void describe(char text[DESCRIPTION_BYTES], const char *format, ...)
{
	const size_t length = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + length, DESCRIPTION_BYTES - length, format, arguments);
	va_end(arguments);
}
