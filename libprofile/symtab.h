/* SPDX-License-Identifier: MIT */
/* Symbols sorted by address, and the places that they come from. */
#ifndef LIBPROFILE_SYMTAB_H
#define LIBPROFILE_SYMTAB_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Which of several names for one address is shown: the lowest. */
enum symbol_rank {
	RANK_PUBLIC,
	RANK_OLD_VERSION,
	RANK_LOCAL,
	RANK_MADE_UP,
};

enum symbol_type {
	SYMBOL_FUNCTION,
	SYMBOL_VARIABLE,
	SYMBOL_RESOLVER, /* of an IFUNC: it runs once, to choose a variant */
	SYMBOL_VARIANT, /* one that a resolver may choose */
};

struct alias {
	struct alias *next;
	char name[];
};

struct symbol {
	uint64_t start, end;
	uint64_t reach; /* the highest end up to here in the table */
	char *name; /* NULL for a function that only its frame shows */
	char *demangled; /* see symbol_shown() */
	struct alias *aliases; /* its other names, and "name@VERSION" */
	enum symbol_rank rank;
	enum symbol_type type;
	bool weak;
};

struct symtab {
	struct symbol *symbols;
	size_t nr, capacity;
};

/* Takes over @name, which is allocated or NULL, even if it fails. */
int symtab_add(struct symtab *table, uint64_t start, uint64_t size, char *name,
	       enum symbol_rank rank);
/* Adds a copy of @model, with copies of its name and its aliases. */
int symtab_add_copy(struct symtab *table, const struct symbol *model);
/* Makes the table searchable, with one symbol for each address. */
void symtab_sort(struct symtab *table);
void symtab_free(struct symtab *table);

/* Copies @name, unless the symbol has it already. */
int symbol_add_alias(struct symbol *symbol, const char *name);
/* Its name as the programmer wrote it, or NULL. */
const char *symbol_shown(const struct symbol *symbol);
void symbol_free(struct symbol *symbol);

/* The innermost symbol that holds @address, or NULL. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
/* The symbol that starts at @address, even if it has no size, or NULL. */
const struct symbol *symtab_at(const struct symtab *table, uint64_t address);

/* These add what they can read of a damaged file, and fail only for memory. */
int symtab_add_elf(struct symtab *table, Elf *elf);
int symtab_add_plt(struct symtab *table, Elf *elf); /* to a sorted table */
int symtab_add_frames(struct symtab *table, Elf *elf);
int symtab_add_kallsyms(struct symtab *table, FILE *kallsyms);
/* The same for one module alone, or with "" for the kernel without them. */
int symtab_add_kallsyms_of(struct symtab *table, FILE *kallsyms,
			   const char *module);

#endif /* LIBPROFILE_SYMTAB_H */
