// SPDX-License-Identifier: MIT
/* Functions and variables from an ELF file's symbol tables. */
#include "elf_file.h"
#include "symtab.h"
#include "util.h"

#define VERSION_HIDDEN 0x8000
#define MAX_VERSIONS 256
/* Names may share their ends, but a file in which they all do is no program. */
#define MAX_SHARING 16
#define MAX_VERSIONED_BYTES 1024

/* The versions that a library defines, and which one each dynamic symbol has. */
struct versions {
	Elf_Data *of_symbol;
	const char *names[MAX_VERSIONS];
};

static bool names_memory(const GElf_Sym *symbol, const char *name)
{
	if (!name || !name[0] || symbol->st_shndx == SHN_UNDEF ||
	    symbol->st_shndx == SHN_ABS)
		return false;

	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		/* Arm marks code and data with "$x" and "$d". */
		return name[0] != '$';
	default:
		return false;
	}
}

static enum symbol_rank rank_of(const GElf_Sym *symbol, const char *name,
				GElf_Versym version)
{
	/* .symtab writes the current version as "name@@version". */
	const char *at = strchr(name, '@');

	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	if ((version & VERSION_HIDDEN) || (at && at[1] != '@'))
		return RANK_OLD_VERSION;
	return RANK_PUBLIC;
}

static enum symbol_type type_of(const GElf_Sym *symbol)
{
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_GNU_IFUNC:
		return SYMBOL_RESOLVER;
	case STT_OBJECT:
		return SYMBOL_VARIABLE;
	default:
		return SYMBOL_FUNCTION;
	}
}

static void read_versions(struct versions *versions, Elf *elf)
{
	GElf_Verdef definition;
	GElf_Verdaux first;
	GElf_Shdr header;
	Elf_Data *data;
	uint64_t at = 0;

	versions->of_symbol =
		elf_getdata(elf_section(elf, ".gnu.version", &header), NULL);
	data = elf_getdata(elf_section(elf, ".gnu.version_d", &header), NULL);
	while (at < INT_MAX && at % 4 == 0 &&
	       gelf_getverdef(data, at, &definition)) {
		const uint64_t aux = at + definition.vd_aux;

		if (definition.vd_ndx < MAX_VERSIONS && aux < INT_MAX &&
		    aux % 4 == 0 && !(definition.vd_flags & VER_FLG_BASE) &&
		    gelf_getverdaux(data, aux, &first))
			versions->names[definition.vd_ndx] =
				elf_strptr(elf, header.sh_link, first.vda_name);
		if (!definition.vd_next)
			break;
		at += definition.vd_next;
	}
}

static int add_symbol(struct symtab *table, const GElf_Sym *symbol,
		      const char *name, const struct versions *versions,
		      int index)
{
	char *bare = strndup(name, strcspn(name, "@"));
	char versioned[MAX_VERSIONED_BYTES];
	const char *version_name;
	GElf_Versym version = 0;
	struct symbol *added;
	int err;

	if (!bare)
		return refuse_memory();
	gelf_getversym(versions->of_symbol, index, &version);
	err = symtab_add(table, symbol->st_value, symbol->st_size, bare,
			 rank_of(symbol, name, version));
	if (err)
		return err;
	added = &table->symbols[table->nr - 1];
	added->type = type_of(symbol);
	added->weak = GELF_ST_BIND(symbol->st_info) == STB_WEAK;

	version &= ~VERSION_HIDDEN;
	version_name = version < MAX_VERSIONS ? versions->names[version] : NULL;
	if (!version_name ||
	    strlen(bare) + strnlen(version_name, sizeof(versioned)) + 2 >
		    sizeof(versioned))
		return 0;
	stpcpy(stpcpy(stpcpy(versioned, bare), "@"), version_name);
	return symbol_add_alias(added, versioned);
}

static int add_section(struct symtab *table, Elf *elf, const char *section,
		       const struct versions *versions)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section(elf, section, &header), NULL);
	const Elf_Data *strings;
	uint64_t copied = 0;
	GElf_Sym symbol;
	int err = 0;

	if (!data)
		return 0;
	strings = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!strings)
		return 0;
	for (int i = 0; !err && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			elf_strptr(elf, header.sh_link, symbol.st_name);

		if (!names_memory(&symbol, name))
			continue;
		copied += strlen(name);
		if (copied / MAX_SHARING > strings->d_size + data->d_size)
			break;
		err = add_symbol(table, &symbol, name, versions, i);
	}
	return err;
}

int symtab_add_elf(struct symtab *table, Elf *elf)
{
	struct versions versions = {};
	const int err = add_section(table, elf, ".symtab", &versions);

	read_versions(&versions, elf);
	return err ?: add_section(table, elf, ".dynsym", &versions);
}
