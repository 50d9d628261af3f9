// SPDX-License-Identifier: MIT
/*
 * Source lines. The function's own come first, where the line of an inlined call
 * has all that call's samples; then those of each function inlined in it.
 */
#include "annotate.h"
#include "head.h"
#include "source_file.h"

#define CONTEXT_LINES 2
#define MAX_FULL_GAP 2000 /* past this, a line number is no neighbour's */

struct line {
	struct source_frame at;
	bool inlined;
	uint64_t address; /* of one of its instructions */
	struct cost cost;
};

struct lines {
	struct line *lines;
	size_t nr, capacity;
};

static int compare_listings(const struct line *a, const struct line *b)
{
	int order = a->inlined - b->inlined;

	order = order ?: strcmp(a->at.function, b->at.function);
	return order ?: strcmp(a->at.file, b->at.file);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return compare_listings(a, b) ?: compare_u64(a->at.line, b->at.line);
}

static int add_point(struct lines *all, const struct subject *subject,
		     const struct point *point)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	const int nr = subject_frames(subject, point->location.address, frames);
	const size_t first = all->nr;
	struct line *lines =
		reserve(all->lines, &all->capacity, first + nr, sizeof(*lines));

	if (!lines)
		return refuse_memory();
	all->lines = lines;
	for (int i = 0; i < nr; i++) {
		struct line line = { frames[i], i < nr - 1,
				     point->location.address, point->cost };
		bool repeated = false;

		if (!line.at.file || line.at.line < 0)
			continue;
		/* Inlined recursion passes through a line more than once. */
		for (size_t k = first; k < all->nr; k++)
			repeated |= !compare_lines(&lines[k], &line);
		if (!repeated)
			lines[all->nr++] = line;
	}
	return 0;
}

static void sum_up(struct lines *all)
{
	size_t kept = 1;

	qsort(all->lines, all->nr, sizeof(*all->lines), compare_lines);
	for (size_t i = 1; i < all->nr; i++) {
		if (compare_lines(&all->lines[kept - 1], &all->lines[i]))
			all->lines[kept++] = all->lines[i];
		else
			cost_add(&all->lines[kept - 1].cost,
				 &all->lines[i].cost);
	}
	all->nr = kept;
}

static void print_line(const struct subject *subject, struct source_file *file,
		       int number, const struct cost *cost)
{
	char text[SOURCE_LINE_BYTES], label[16];
	const bool found = source_file_read(file, number, text);

	snprintf(label, sizeof(label), "%5d", number);
	if (!number) /* which is how compilers mark code of no line */
		print_row(subject, cost, label, "(no line)");
	else if (found || cost)
		print_row(subject, cost, label, "%s", found ? text : "");
}

static void print_listing(const struct subject *subject,
			  struct source_file *file, const struct line *lines,
			  size_t nr, bool full)
{
	int64_t next = 1; /* the first line that has not been passed */

	for (size_t i = 0; i < nr; i++) {
		const int64_t line = lines[i].at.line;
		const int64_t limit = i + 1 < nr ? lines[i + 1].at.line :
						   INT_MAX;
		const int64_t bridged = full ? MAX_FULL_GAP : CONTEXT_LINES + 1;

		if (!i || line - next > bridged) {
			if (i && file->stream)
				print_row(subject, NULL, "  ...", "%s", "");
			next = MAX(line - CONTEXT_LINES, 1);
		}
		for (; next < line; next++)
			print_line(subject, file, next, NULL);
		print_line(subject, file, line, &lines[i].cost);
		for (next = line + 1;
		     line && next <= line + CONTEXT_LINES && next < limit;
		     next++)
			print_line(subject, file, next, NULL);
	}
}

static void print_file(const struct subject *subject, const struct line *lines,
		       size_t nr, const struct annotate_options *options)
{
	struct source_file file;
	const char *remark = "";

	source_file_open(&file, subject->image, lines->address, lines->at.file,
			 options->source_directory);
	if (!file.stream)
		remark = " (not found; --source DIR says where to look)";
	else if (file.newer)
		remark =
			" (newer than the program, so its lines may have moved)";

	putchar('\n');
	if (lines->inlined)
		head_line(stdout, "Inlined:", "%s", lines->at.function);
	head_line(stdout, "Source:", "%s%s", file.path, remark);
	print_titles(subject, " Line", "");
	print_listing(subject, &file, lines, nr, options->full);
	source_file_close(&file);
}

static const char *why_no_lines(const struct image *image)
{
	if (!code_file(image)->elf)
		return NULL; /* the next section says why it has no file */
	if (image->stale_debug)
		return "its debug file belongs to another build";
	return "there is no debug information for it; build with -g, install its debug symbols, or set DEBUGINFOD_URLS";
}

int print_lines(const struct subject *subject,
		const struct annotate_options *options)
{
	const char *why = why_no_lines(subject->image);
	struct lines all = {};
	int err = 0;

	for (size_t i = 0; !err && i < subject->nr_points; i++)
		err = add_point(&all, subject, &subject->points[i]);
	if (!err && !all.nr && why)
		head_line(stdout, "No lines:", "%s", why);
	if (!err && all.nr)
		sum_up(&all);
	for (size_t i = 0, end; !err && i < all.nr; i = end) {
		for (end = i + 1; end < all.nr; end++)
			if (compare_listings(&all.lines[i], &all.lines[end]))
				break;
		print_file(subject, &all.lines[i], end - i, options);
	}
	free(all.lines);
	return err;
}
