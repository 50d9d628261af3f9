// SPDX-License-Identifier: MIT
#include "names/demangle.h"
#include "symtab.h"
#include "util.h"

/* More than any program gives one function, bar identical code folding. */
#define MAX_ALIASES 256

int symbol_add_alias(struct symbol *symbol, const char *name)
{
	struct alias **last = &symbol->aliases;
	const size_t size = strlen(name) + 1;

	if (symbol->name && !strcmp(symbol->name, name))
		return 0;
	for (int nr = 1; *last; last = &(*last)->next, nr++)
		if (nr == MAX_ALIASES || !strcmp((*last)->name, name))
			return 0;
	*last = malloc(sizeof(**last) + size);
	if (!*last)
		return refuse_memory();
	(*last)->next = NULL;
	memcpy((*last)->name, name, size);
	return 0;
}

const char *symbol_shown(const struct symbol *symbol)
{
	/* Only a cache: few of a file's names are ever shown. */
	if (symbol->name && !symbol->demangled)
		((struct symbol *)symbol)->demangled = demangle(symbol->name);
	return symbol->demangled ?: symbol->name;
}

void symbol_free(struct symbol *symbol)
{
	while (symbol->aliases) {
		struct alias *alias = symbol->aliases;

		symbol->aliases = alias->next;
		free(alias);
	}
	free(symbol->demangled);
	free(symbol->name);
}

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

int symtab_add_copy(struct symtab *table, const struct symbol *model)
{
	char *name = model->name ? strdup(model->name) : NULL;
	struct symbol *copy;
	int err;

	if (model->name && !name)
		return refuse_memory();
	err = symtab_add(table, model->start, model->end - model->start, name,
			 model->rank);
	if (err)
		return err;
	copy = &table->symbols[table->nr - 1];
	copy->type = model->type;
	copy->weak = model->weak;
	for (const struct alias *alias = model->aliases; !err && alias;
	     alias = alias->next)
		err = symbol_add_alias(copy, alias->name);
	return err;
}

/* Puts "free" before "cfree" and "__libc_free", and "strchr" before "index". */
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
		order = a->weak - b->weak;
	if (!order)
		order = compare_u64(strlen(a->name), strlen(b->name));
	return order ?: strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_aliases(a, b);
}

/* Without memory an alias is lost, and the name that is shown stays right. */
static void merge(struct symbol *kept, struct symbol *other)
{
	if (other->name)
		symbol_add_alias(kept, other->name);
	for (struct alias *alias = other->aliases; alias; alias = alias->next)
		symbol_add_alias(kept, alias->name);
	kept->type = MAX(kept->type, other->type);
	symbol_free(other);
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
			merge(&symbols[kept - 1], &symbols[i]);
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
		symbol_free(&table->symbols[i]);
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
