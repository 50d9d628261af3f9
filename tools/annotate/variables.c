// SPDX-License-Identifier: MIT
/* The variables in scope at a function's hottest instructions. */
#include <dwarf.h>
#include <inttypes.h>

#include "annotate.h"
#include "head.h"
#include "names/debuginfo.h"
#include "table.h"

#define HOTTEST 3

enum {
	COLUMN_FUNCTION = 3
};

static bool is_hotter(const struct point *a, const struct point *b)
{
	return a->cost.events != b->cost.events ?
		       a->cost.events > b->cost.events :
		       a->location.address < b->location.address;
}

/* The hottest point that is colder than @after, which may be NULL. */
static const struct point *next_hottest(const struct subject *subject,
					const struct point *after)
{
	const struct point *best = NULL;

	for (size_t i = 0; i < subject->nr_points; i++) {
		const struct point *point = &subject->points[i];

		if ((!after || is_hotter(after, point)) &&
		    (!best || is_hotter(point, best)))
			best = point;
	}
	return best;
}

/* Not what the compiler made up, such as __func__; "this" is a parameter. */
static bool is_variable(Dwarf_Die *die)
{
	if (dwarf_tag(die) == DW_TAG_variable)
		return !dwarf_hasattr_integrate(die, DW_AT_artificial) &&
		       !dwarf_hasattr_integrate(die, DW_AT_declaration);
	return dwarf_tag(die) == DW_TAG_formal_parameter;
}

static void add_scope(struct table *table, const struct subject *subject,
		      Dwarf_Die *outermost, Dwarf_Die *scope,
		      const char *function, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		char type[DESCRIPTION_BYTES] = "",
		     place[DESCRIPTION_BYTES] = "";
		const char *name = dwarf_diename(&child);

		if (!name || !is_variable(&child))
			continue;
		describe_type(type, &child);
		describe_place(place, subject->image, outermost, &child,
			       address);
		table_add(table, "%s", name);
		table_add(table, "%s", type);
		table_add(table, "%s", place);
		table_add(table, "%s", function);
	}
}

static void print_title(const struct subject *subject,
			const struct point *point)
{
	const uint64_t address = point->location.address;
	char place[DESCRIPTION_BYTES] = "";
	int line;
	const char *file = image_source(subject->image, address, &line);

	if (file)
		describe(place, " (%s:%d)", basename(file), line);
	putchar('\n');
	head_line(stdout, NULL,
		  "Variables at %" PRIx64 "%s, which has %" PRIu64
		  " of the %" PRIu64 " samples:",
		  address, place, point->cost.samples, subject->weight.samples);
}

static int print_point(const struct subject *subject, const struct point *point)
{
	const uint64_t address = point->location.address;
	struct table table = { .columns = {
				       { .title = "Variable" },
				       { .title = "Type" },
				       { .title = "Where" },
				       { "Function", .hidden = true },
			       } };
	const char *function = symbol_shown(subject->symbol) ?: "[unnamed]";
	Dwarf_Die scopes[MAX_SCOPES];
	const int nr = debuginfo_scopes(subject->image, address, scopes);

	for (int i = 0; i < nr; i++) {
		if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
			function =
				debuginfo_function(subject->image, &scopes[i]);
			table.columns[COLUMN_FUNCTION].hidden = false;
		}
		add_scope(&table, subject, scopes, &scopes[i], function,
			  address);
	}
	if (!table.nr_cells && !table.err)
		return 0;
	print_title(subject, point);
	return table_print(stdout, &table);
}

int print_variables(const struct subject *subject)
{
	const struct point *point = NULL;
	int err = 0;

	for (int i = 0; !err && i < HOTTEST; i++) {
		point = next_hottest(subject, point);
		if (!point)
			break;
		err = print_point(subject, point);
	}
	return err;
}
