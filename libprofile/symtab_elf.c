// SPDX-License-Identifier: MIT
/* Functions and variables from an ELF file's symbol tables. */
#include "elf_file.h"
#include "symtab.h"
#include "util.h"

#define VERSION_HIDDEN 0x8000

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

static int add_section(struct symtab *table, Elf *elf, Elf_Scn *section,
		       size_t strings, Elf_Data *versions)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	int err = 0;

	for (int i = 0; !err && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);
		GElf_Versym version = 0;
		char *bare;

		if (!names_memory(&symbol, name))
			continue;
		gelf_getversym(versions, i, &version);
		bare = strndup(name, strcspn(name, "@"));
		if (!bare)
			return refuse_memory();
		err = symtab_add(table, symbol.st_value, symbol.st_size, bare,
				 rank_of(&symbol, name, version));
	}
	return err;
}

int symtab_add_elf(struct symtab *table, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *versions;
	Elf_Scn *section;

	section = elf_section(elf, ".symtab", &header);
	if (section)
		return add_section(table, elf, section, header.sh_link, NULL);

	versions = elf_getdata(elf_section(elf, ".gnu.version", &header), NULL);
	section = elf_section(elf, ".dynsym", &header);
	if (!section)
		return 0;
	return add_section(table, elf, section, header.sh_link, versions);
}
