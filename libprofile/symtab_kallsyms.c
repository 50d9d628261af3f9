// SPDX-License-Identifier: MIT
/* The kernel's functions, from lines of "address type name [module]". */
#include "symtab.h"
#include "util.h"

/* A wider gap lies between two modules, and belongs to neither. */
#define MAX_FUNCTION_BYTES 0x10000
#define PAGE_BYTES 0x1000ULL
#define MAX_LINE_BYTES 1024 /* twice the kernel's KSYM_NAME_LEN */

/* @tab is where a line goes on with "\t[module]", or NULL. */
static bool is_in(const char *tab, const char *module)
{
	const size_t length = strlen(module);

	if (!tab)
		return !length;
	return tab[1] == '[' && !strncmp(tab + 2, module, length) &&
	       tab[2 + length] == ']';
}

static int add_line(struct symtab *table, char *line, const char *module)
{
	char *rest, *name, *tab;
	const uint64_t address = strtoull(line, &rest, 16);

	/* Hidden addresses read as zero. */
	if (!address || strlen(rest) < 4)
		return 0;
	name = rest + 3;
	tab = strchr(name, '\t');
	/* Whatever is not code only shows where code ends. */
	if (!strchr("TtWw", rest[1]) || !strncmp(name, "_etext\n", 7) ||
	    (module && !is_in(tab, module)))
		return symtab_add(table, address, 0, NULL, RANK_MADE_UP);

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
	for (size_t i = 0; i < table->nr; i++) {
		struct symbol *symbol = &table->symbols[i];

		if (symbol->name && i + 1 < table->nr &&
		    symbol[1].start - symbol->start <= MAX_FUNCTION_BYTES)
			symbol->end = symbol[1].start;
		else if (symbol->name) /* a module's last: the page is its own */
			symbol->end = (symbol->start | (PAGE_BYTES - 1)) + 1;
		symbol->reach = symbol->end;
	}
}

int symtab_add_kallsyms_of(struct symtab *table, FILE *kallsyms,
			   const char *module)
{
	char line[MAX_LINE_BYTES];
	int err = 0;

	while (!err && fgets(line, sizeof(line), kallsyms))
		err = add_line(table, line, module);
	symtab_sort(table);
	set_ends(table);
	return err;
}

int symtab_add_kallsyms(struct symtab *table, FILE *kallsyms)
{
	return symtab_add_kallsyms_of(table, kallsyms, NULL);
}
