// SPDX-License-Identifier: MIT
/* The kernel's functions, from lines of "address type name [module]". */
#include "symtab.h"
#include "util.h"

/* A wider gap lies between two modules, and belongs to neither. */
#define MAX_FUNCTION_BYTES 0x10000

static int add_line(struct symtab *table, char *line)
{
	char *rest, *name, *tab;
	const uint64_t address = strtoull(line, &rest, 16);

	/* Hidden addresses read as zero. */
	if (!address || strlen(rest) < 4)
		return 0;
	name = rest + 3;
	/* Whatever is not code only shows where code ends. */
	if (!strchr("TtWw", rest[1]) || !strncmp(name, "_etext\n", 7))
		return symtab_add(table, address, 0, NULL, RANK_MADE_UP);

	tab = strchr(name, '\t');
	if (tab)
		*tab = ' ';
	name = strndup(name, strcspn(name, "\n"));
	if (!name)
		return refuse_memory();
	return symtab_add(table, address, 0, name,
			  rest[1] == 't' ? RANK_LOCAL : RANK_PUBLIC);
}

/* There are no sizes, but every function is listed: each ends at the next. */
static void set_ends(struct symtab *table)
{
	for (size_t i = 0; i + 1 < table->nr; i++) {
		struct symbol *symbol = &table->symbols[i];
		const uint64_t gap = symbol[1].start - symbol->start;

		if (symbol->name && gap <= MAX_FUNCTION_BYTES)
			symbol->end = symbol[1].start;
		symbol->reach = symbol->end;
	}
}

int symtab_add_kallsyms(struct symtab *table, FILE *kallsyms)
{
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	while (!err && getline(&line, &size, kallsyms) > 0)
		err = add_line(table, line);
	free(line);
	symtab_sort(table);
	set_ends(table);
	return err;
}
