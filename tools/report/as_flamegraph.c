// SPDX-License-Identifier: MIT
/*
 * A flame graph in one SVG file. Each frame is a nested <svg>, which clips its
 * own name, so the picture is complete where scripts do not run. The script is
 * the same in every file, and takes names only from the document's text.
 */
#include <inttypes.h>

#include "report.h"

#define WIDTH 1200
#define ROW 17
#define TOP 56 /* the title, and the script's controls */
#define LINE_COLUMNS 160
#define NAME_COLUMNS 300
#define LEAST_LABELLED 2 /* percent of the width; the script has it too */

static const char style[] =
	"text{font:12px monospace;fill:#111;white-space:pre}\n"
	"#title{font-size:15px}\n"
	".frame{cursor:pointer}\n"
	".frame rect{stroke:#fff;stroke-width:.5}\n"
	".frame:hover rect{stroke:#000;stroke-width:2}\n"
	".narrow text,.away{display:none}\n"
	".above{opacity:.55}\n"
	".match rect{fill:#e27bf0}\n";

static const char script[] =
	"'use strict';\n"
	"const page = document.documentElement;\n"
	"const byId = id => document.getElementById(id);\n"
	"const frames = [...document.querySelectorAll('.frame')].map(box => ({\n"
	"  box, start: +box.dataset.start, size: +box.dataset.weight,\n"
	"  y: +box.getAttribute('y'),\n"
	"  name: box.querySelector('text').textContent.toLowerCase()}));\n"
	"function zoom(to) {\n"
	"  for (const {box, start, size, y} of frames) {\n"
	"    const left = Math.max(start, to.start);\n"
	"    const right = Math.min(start + size, to.start + to.size);\n"
	"    const width = 100 * (right - left) / to.size;\n"
	"    box.classList.toggle('away', width <= 0);\n"
	"    if (width <= 0) continue;\n"
	"    box.classList.toggle('above', y > to.y);\n"
	"    box.classList.toggle('narrow', width < 2);\n"
	"    box.setAttribute('x', 100 * (left - to.start) / to.size + '%');\n"
	"    box.setAttribute('width', width + '%');\n"
	"  }\n"
	"}\n"
	"function search(text) {\n"
	"  let end = 0, weight = 0, count = 0;\n"
	"  for (const {box, start, size, name} of frames.slice(1)) {\n"
	"    const found = text !== '' && name.includes(text.toLowerCase());\n"
	"    if (!box.classList.toggle('match', found)) continue;\n"
	"    count++;\n"
	"    if (start >= end) { weight += size; end = start + size; }\n"
	"  }\n"
	"  const whole = +page.dataset.weight;\n"
	"  byId('status').textContent = !text ? hint : `Matches: ${count}` +\n"
	"    (whole ? `, ${(100 * weight / whole).toFixed(2)}% of the profile` : '');\n"
	"}\n"
	"const hint = 'Click a frame to zoom, and press Escape to go back.';\n"
	"const input = document.createElementNS('http://www.w3.org/1999/xhtml', 'input');\n"
	"input.placeholder = 'Search (/)';\n"
	"input.setAttribute('aria-label', 'Search');\n"
	"input.oninput = () => search(input.value);\n"
	"byId('search').append(input);\n"
	"for (const frame of frames) frame.box.onclick = () => zoom(frame);\n"
	"addEventListener('keydown', event => {\n"
	"  if (event.key === 'Escape') {\n"
	"    search(input.value = '');\n"
	"    zoom(frames[0]);\n"
	"  } else if (event.key === '/' && event.target !== input) {\n"
	"    event.preventDefault();\n"
	"    input.focus();\n"
	"  }\n"
	"});\n"
	"page.removeAttribute('viewBox');\n"
	"page.setAttribute('width', '100%');\n"
	"search('');\n";

struct picture {
	FILE *out;
	const struct sums *sums;
	double least_events; /* of a frame that is drawn */
	size_t rows;
};

static void put_text(FILE *out, const char *text, int columns)
{
	static const struct quotes quotes = {
		.of = { ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;" },
	};

	text_quote(out, text, columns, &quotes);
}

/* Warm for user code and blue for the kernel; a name always has the same shade. */
static void put_colour(FILE *out, const struct function *function)
{
	uint32_t hash = 0;

	if (!function || function->key.image->key.kind == IMAGE_MEMORY) {
		fputs("#d4d4d4", out);
		return;
	}
	for (const char *at = function->name; *at; at++)
		hash = (hash ^ (unsigned char)*at) * 0x9e3779b1U;
	hash >>= 16;
	if (is_in_kernel(function->key.image))
		fprintf(out, "#%02x%02xf0", 130 + hash % 40, 185 + hash % 37);
	else
		fprintf(out, "#f8%02x%02x", 135 + hash % 85, 75 + hash % 37);
}

static void put_frame(const struct picture *picture, const struct node *node,
		      size_t depth, uint64_t start)
{
	const double scale = 100 / (double)picture->sums->events;
	const struct recorded_event *event = picture->sums->event;
	const struct function *function = node->key.function;
	const double width = scale * (double)node->events;
	const char *name = node->key.name ?: "all";
	FILE *out = picture->out;

	fprintf(out,
		"<svg class=\"frame%s\" x=\"%.3f%%\" y=\"%zu\" width=\"%.3f%%\" height=\"%d\" data-start=\"%" PRIu64
		"\" data-weight=\"%" PRIu64 "\"><title>",
		width < LEAST_LABELLED ? " narrow" : "", scale * (double)start,
		TOP + (picture->rows - 1 - depth) * ROW, width, ROW, start,
		node->events);
	put_text(out, name, INT_MAX);
	if (function) {
		fputs(" in ", out);
		put_text(out, image_name(function->key.image), NAME_COLUMNS);
	}
	fprintf(out, ": %" PRIu64 " sample%s", node->samples,
		node->samples == 1 ? "" : "s");
	if (event_is_off_cpu(event))
		fprintf(out, ", %.6f s", seconds(node->events));
	if (has_percentages(event))
		fprintf(out, ", %.2f%%", percent_of(node->events, event));
	fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", out);
	put_colour(out, function);
	fputs("\"/><text x=\"3\" y=\"12\">", out);
	put_text(out, name, INT_MAX);
	fputs("</text></svg>\n", out);
}

static bool is_drawn(const struct picture *picture, const struct node *node)
{
	return node->events && (double)node->events >= picture->least_events;
}

static size_t count_rows(const struct picture *picture)
{
	const struct node *node = &picture->sums->tree.root;
	size_t depth = 0, rows = 1;

	for (; node; node = tree_next(node, is_drawn(picture, node), &depth))
		if (is_drawn(picture, node))
			rows = MAX(rows, depth + 1);
	return rows;
}

/* A function's own samples lie to the left of its callees'. */
static void put_frames(const struct picture *picture)
{
	const struct node *node = &picture->sums->tree.root;
	uint64_t start = 0;
	size_t depth = 0;

	for (; node; node = tree_next(node, is_drawn(picture, node), &depth)) {
		if (is_drawn(picture, node)) {
			put_frame(picture, node, depth, start);
			start += node->self_events;
		} else {
			start += node->events;
		}
	}
}

static void put_top(FILE *out, const struct report *report,
		    const struct recorded_event *event, size_t height)
{
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\" data-weight=\"%" PRIu64
		"\">\n"
		"<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text id=\"title\" x=\"6\" y=\"20\">",
		WIDTH, height, WIDTH, height,
		has_percentages(event) ? event->events : 0, style);
	put_text(out, event->name, LINE_COLUMNS / 4);
	if (report->recording->command) {
		fputs(": ", out);
		put_text(out, report->recording->command, LINE_COLUMNS / 2);
	}
	fputs("</text>\n"
	      "<foreignObject id=\"search\" x=\"6\" y=\"28\" width=\"230\" height=\"26\"/>\n"
	      "<text id=\"status\" x=\"240\" y=\"43\"/>\n",
	      out);
}

static int print_flamegraph(FILE *out, struct report *report, struct sums *sums)
{
	char *const head = head_text(report, true, sums->event), *rest = head;
	struct picture picture = {
		.out = out,
		.sums = sums,
		.least_events = (double)sums->events * report->limit / 100,
	};
	size_t y, lines = 1;
	const char *line;

	if (!head)
		return refuse_memory();
	for (const char *at = head; *at; at++)
		lines += *at == '\n';
	tree_finish(&sums->tree);
	picture.rows = count_rows(&picture);
	y = TOP + picture.rows * ROW + ROW / 2;

	put_top(out, report, sums->event, y + lines * ROW);
	put_frames(&picture);
	while ((line = head_next(&rest))) {
		y += ROW;
		fprintf(out, "<text x=\"6\" y=\"%zu\">", y);
		put_text(out, line, LINE_COLUMNS);
		fputs("</text>\n", out);
	}
	if (sums->events)
		fprintf(out, "<script><![CDATA[\n%s]]></script>\n", script);
	fputs("</svg>\n", out);
	free(head);
	return 0;
}

const struct output flamegraph_output = { .needs = NEEDS_TREE,
					  .limit = 0.01,
					  .print = print_flamegraph };
