// SPDX-License-Identifier: MIT
/*
 * Names for PLT stubs, which have no symbols. Linkers order stubs as they
 * please, so each is named after the GOT slot that it jumps through.
 */
#include "elf_file.h"
#include "symtab.h"
#include "util.h"

#define STUB_BYTES 16
#define MAX_NAME_BYTES 1024

struct plt {
	Elf *elf;
	unsigned int machine;
	uint64_t got; /* what %ebx holds in an i386 stub */
	const struct symtab *functions; /* the file's own */
	struct symtab slots; /* the names of the stubs, by GOT slot */
};

static bool read_relocation(Elf_Data *data, unsigned int type, int index,
			    GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* A library calls its own IFUNCs through slots that name only the resolver. */
static const char *resolver_at(const struct plt *plt, uint64_t address)
{
	const struct symbol *symbol = symtab_at(plt->functions, address);

	return symbol && symbol->type == SYMBOL_RESOLVER ? symbol->name : NULL;
}

static int add_slots(struct plt *plt, const char *section_name)
{
	GElf_Shdr header, symbols_header;
	Elf_Scn *section = elf_section(plt->elf, section_name, &header);
	Elf_Data *data = elf_getdata(section, NULL), *symbols;
	GElf_Rela relocation;
	int err = 0;

	if (!data)
		return 0;
	section = elf_getscn(plt->elf, header.sh_link);
	symbols = elf_getdata(section, NULL);
	if (!symbols || !gelf_getshdr(section, &symbols_header))
		return 0;

	for (int i = 0;
	     !err && read_relocation(data, header.sh_type, i, &relocation);
	     i++) {
		const int index = (int)GELF_R_SYM(relocation.r_info);
		const char *target;
		GElf_Sym symbol;
		char *name;

		if (!index)
			target = resolver_at(plt, relocation.r_addend);
		else if (gelf_getsym(symbols, index, &symbol))
			target = elf_strptr(plt->elf, symbols_header.sh_link,
					    symbol.st_name);
		else
			continue;
		if (!target)
			continue;
		if (asprintf(&name, "%.*s@plt", MAX_NAME_BYTES, target) < 0)
			return refuse_memory();
		err = symtab_add(&plt->slots, relocation.r_offset, 0, name,
				 RANK_PUBLIC);
	}
	return err;
}

/* [endbr] [bnd] jmp *slot */
static uint64_t x86_slot(const struct plt *plt, const uint8_t *stub,
			 size_t size, uint64_t address)
{
	size_t at = stub[0] == 0xf3 ? 4 : 0;
	int32_t operand;

	at += stub[at] == 0xf2;
	if (at + 6 > size || stub[at] != 0xff)
		return 0;
	memcpy(&operand, stub + at + 2, sizeof(operand));
	if (stub[at + 1] == 0xa3)
		return plt->got + operand;
	if (stub[at + 1] != 0x25)
		return 0;
	return plt->machine == EM_386 ? (uint32_t)operand :
					address + at + 6 + operand;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(const uint8_t *stub, uint64_t address)
{
	uint32_t code[2];
	int64_t pages;

	memcpy(code, stub, sizeof(code));
	if ((code[0] & 0x9f00001f) != 0x90000010 ||
	    (code[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3);
	pages = (pages ^ 0x100000) - 0x100000;
	return (address & ~0xfffULL) + pages * 4096 +
	       (code[1] >> 10 & 0xfff) * 8ULL;
}

static int add_stubs(struct symtab *table, const struct plt *plt,
		     const char *section_name)
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_rawdata(elf_section(plt->elf, section_name, &header), NULL);
	size_t size;
	int err = 0;

	if (!data || !data->d_buf)
		return 0;
	size = header.sh_entsize == 8 ? 8 : STUB_BYTES;
	for (size_t at = 0; !err && at + size <= data->d_size; at += size) {
		const uint8_t *stub = (const uint8_t *)data->d_buf + at;
		const uint64_t address = header.sh_addr + at;
		const uint64_t slot =
			plt->machine == EM_AARCH64 ?
				arm64_slot(stub, address) :
				x86_slot(plt, stub, size, address);
		const struct symbol *target = symtab_at(&plt->slots, slot);
		char *name = strdup(target ? target->name : "[plt]");

		if (!name)
			return refuse_memory();
		err = symtab_add(table, address, size, name, RANK_MADE_UP);
	}
	return err;
}

int symtab_add_plt(struct symtab *table, Elf *elf)
{
	static const char *const relocations[] = { ".rela.plt", ".rela.dyn",
						   ".rel.plt", ".rel.dyn" };
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got" };
	struct plt plt = { .elf = elf, .functions = table };
	GElf_Shdr got;
	GElf_Ehdr header;
	int err = 0;

	if (!gelf_getehdr(elf, &header))
		return 0;
	plt.machine = header.e_machine;
	if (elf_section(elf, ".got.plt", &got) ||
	    elf_section(elf, ".got", &got))
		plt.got = got.sh_addr;

	for (size_t i = 0; !err && i < ARRAY_SIZE(relocations); i++)
		err = add_slots(&plt, relocations[i]);
	symtab_sort(&plt.slots);
	for (size_t i = 0; !err && i < ARRAY_SIZE(stubs); i++)
		err = add_stubs(table, &plt, stubs[i]);
	symtab_free(&plt.slots);
	return err;
}
