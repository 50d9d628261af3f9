// SPDX-License-Identifier: MIT
/*
 * Three views of the same accesses: by level, by variable and by instruction.
 * Each ranks them by the cycles that they took or, where samples hold no
 * latency, by their number.
 */
#include <inttypes.h>

#include "report.h"
#include "spots.h"

#define MAX_ROWS 15

/* The parts of a row that tell it from the others in a view. */
enum {
	BY_LEVEL = 1 << 0,
	BY_VARIABLE = 1 << 1,
	BY_INSTRUCTION = 1 << 2,
};

struct row {
	const struct spot *spot;
	const struct access *access; /* any of its own */
	uint64_t samples, events, cycles;
	uint64_t level_events[NR_LEVELS];
};

/* What the samples held. */
struct memory {
	const struct spot *spots;
	size_t nr_spots, nr_accesses;
	uint64_t events, cycles;
	bool has_levels, has_addresses, few;
};

static void survey(struct memory *memory)
{
	for (size_t i = 0; i < memory->nr_spots; i++) {
		for (const struct access *access =
			     memory->spots[i].site->accesses;
		     access; access = access->next) {
			memory->nr_accesses++;
			memory->events += access->events;
			memory->cycles += access->cycles;
			memory->has_levels |= access->level != LEVEL_UNKNOWN;
			memory->has_addresses |= !!access->region;
		}
	}
}

static int compare_keys(const void *left, const void *right, void *view)
{
	const unsigned int by = *(const unsigned int *)view;
	const struct row *a = left, *b = right;
	int order = 0;

	if (by & BY_LEVEL)
		order = compare_u64(a->access->level, b->access->level);
	if (!order && (by & BY_INSTRUCTION))
		order = compare_pointers(a->spot, b->spot);
	if (!order && (by & BY_VARIABLE))
		order = compare_pointers(a->access->region, b->access->region) ?:
				compare_pointers(a->access->variable,
						 b->access->variable);
	return order;
}

static int compare_costs(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_u64(b->cycles, a->cycles) ?:
		       compare_u64(b->events, a->events);
}

/* @rows has room for every access. Returns how many rows, costliest first. */
static size_t sum_rows(const struct memory *memory, unsigned int by,
		       struct row *rows)
{
	const struct access *access;
	size_t nr = 0;

	for (size_t i = 0; i < memory->nr_spots; i++)
		for (access = memory->spots[i].site->accesses; access;
		     access = access->next)
			rows[nr++] = (struct row){ .spot = &memory->spots[i],
						   .access = access };
	qsort_r(rows, nr, sizeof(*rows), compare_keys, &by);

	nr = 0;
	for (size_t i = 0; i < memory->nr_accesses; i++) {
		struct row *sum;

		access = rows[i].access;
		if (!nr || compare_keys(&rows[nr - 1], &rows[i], &by))
			rows[nr++] = rows[i];
		sum = &rows[nr - 1];
		sum->samples += access->samples;
		sum->events += access->events;
		sum->cycles += access->cycles;
		sum->level_events[access->level] += access->events;
	}
	qsort(rows, nr, sizeof(*rows), compare_costs);
	return nr;
}

static double ratio(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

static void add_level(struct table *table, const struct row *row, bool alone)
{
	enum level most = LEVEL_UNKNOWN;

	for (enum level level = 0; level < NR_LEVELS; level++)
		if (row->level_events[level] > row->level_events[most])
			most = level;
	if (alone)
		table_add(table, "%s", level_name(most));
	else
		table_add(table, "%s %.0f%%", level_name(most),
			  100 * ratio(row->level_events[most], row->events));
}

static void add_variable(struct table *table, const struct access *access)
{
	if (access->variable && access->variable->name)
		table_add(table, "%s", access->variable->name);
	else if (!access->region)
		table_add(table, "[no address]");
	else if (access->region->key.kind == IMAGE_FILE)
		table_add(table, "[%s]", image_name(access->region));
	else
		table_add(table, "%s", image_name(access->region));
}

static void add_row(struct table *table, const struct memory *memory,
		    const struct row *row, unsigned int by)
{
	table_add(table, "%.2f%%", 100 * ratio(row->cycles, memory->cycles));
	table_add(table, "%.2f%%", 100 * ratio(row->events, memory->events));
	table_add(table, "%" PRIu64, row->samples);
	table_add(table, "%.1f", ratio(row->cycles, row->events));
	add_level(table, row, (by & BY_LEVEL) || memory->few);
	add_variable(table, row->access);
	spot_add_instruction(table, row->spot);
	if (by & BY_INSTRUCTION)
		spot_add_source(table, row->spot);
	else
		table_add(table, "-");
}

static int print_view(FILE *out, const struct memory *memory, unsigned int by,
		      struct row *rows)
{
	const bool no_variable = !(by & BY_VARIABLE) || !memory->has_addresses;
	const bool no_code = !(by & BY_INSTRUCTION);
	const bool no_latency = !memory->cycles;
	struct table table = { .columns = {
				       { "Latency", .numeric = true,
					 .hidden = memory->few || no_latency },
				       { "Accesses", .numeric = true,
					 .hidden = memory->few },
				       { "Samples", .numeric = true },
				       { "Cycles", .numeric = true,
					 .hidden = no_latency },
				       { "Level",
					 .hidden = !memory->has_levels },
				       { "Variable", .hidden = no_variable },
				       { "Instruction", .hidden = no_code },
				       { "Source", .hidden = no_code },
			       } };
	const size_t nr = sum_rows(memory, by, rows);

	for (size_t i = 0; i < MIN(nr, MAX_ROWS); i++)
		add_row(&table, memory, &rows[i], by);
	return table_print(out, &table);
}

static int print_views(FILE *out, const struct memory *memory)
{
	struct row *rows = calloc(memory->nr_accesses, sizeof(*rows));
	int err = 0;

	if (!rows)
		return refuse_memory();
	if (memory->has_levels)
		err = print_view(out, memory, BY_LEVEL, rows);
	if (!err && memory->has_addresses)
		err = print_view(out, memory, BY_VARIABLE, rows);
	if (!err)
		err = print_view(out, memory, BY_VARIABLE | BY_INSTRUCTION,
				 rows);
	free(rows);
	return err;
}

int report_memory(FILE *out, struct pmusamp_profile *profile)
{
	struct memory memory = { .few = has_few_samples(profile) };
	struct spot *spots;
	ssize_t nr;
	int err = 0;

	if (profile->sampler.way != WAY_LOADS)
		return 0;
	nr = spots_collect(&profile->space.images, &spots);
	if (nr < 0)
		return nr;
	memory.spots = spots;
	memory.nr_spots = nr;
	survey(&memory);
	if (memory.cycles || memory.has_levels || memory.has_addresses)
		err = print_views(out, &memory);
	else if (nr)
		fputs("\nThese samples hold no data address, cache level or latency.\n",
		      out);
	free(spots);
	return err;
}
