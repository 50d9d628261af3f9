// SPDX-License-Identifier: MIT
#include "symtab.h"
#include "util.h"

int symtab_add(struct symtab *table, uint64_t start, uint64_t size, char *name,
	       enum symbol_rank rank)
{
	struct symbol *symbols = reserve(table->symbols, &table->capacity,
					 table->nr + 1, sizeof(*symbols));

	if (!symbols) {
		free(name);
		return refuse_memory();
	}
	table->symbols = symbols;
	symbols[table->nr++] = (struct symbol){
		.start = start,
		.end = start + size,
		.name = name,
		.rank = rank,
	};
	return 0;
}

/* Puts "free" before "cfree" and "__libc_free". */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	/* A mere label gives way to a symbol that says where it ends. */
	int order = (a->end == a->start) - (b->end == b->start);

	if (!order)
		order = compare_u64(a->rank, b->rank);
	if (order || !a->name || !b->name)
		return order;
	order = compare_u64(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = compare_u64(strlen(a->name), strlen(b->name));
	return order ?: strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_aliases(a, b);
}

void symtab_sort(struct symtab *table)
{
	struct symbol *symbols = table->symbols;
	uint64_t reach = 0;
	size_t kept = 0;

	if (!table->nr)
		return;
	qsort(symbols, table->nr, sizeof(*symbols), compare_symbols);
	for (size_t i = 0; i < table->nr; i++) {
		if (kept && symbols[kept - 1].start == symbols[i].start) {
			free(symbols[i].name);
			continue;
		}
		reach = MAX(reach, symbols[i].end);
		symbols[i].reach = reach;
		symbols[kept++] = symbols[i];
	}
	table->nr = kept;
}

void symtab_free(struct symtab *table)
{
	for (size_t i = 0; i < table->nr; i++)
		free(table->symbols[i].name);
	free(table->symbols);
	*table = (struct symtab){};
}

/* How many symbols start at or below @address. */
static size_t count_up_to(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->nr;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t i = count_up_to(table, address);

	while (i-- && address < table->symbols[i].reach)
		if (address < table->symbols[i].end)
			return &table->symbols[i];
	return NULL;
}

const struct symbol *symtab_at(const struct symtab *table, uint64_t address)
{
	const size_t i = count_up_to(table, address);

	if (!i || table->symbols[i - 1].start != address)
		return NULL;
	return &table->symbols[i - 1];
}
