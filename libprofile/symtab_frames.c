// SPDX-License-Identifier: MIT
/* The bounds of functions from .eh_frame, which survives stripping. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf_file.h"
#include "symtab.h"
#include "util.h"

/* What compilers use for every architecture that the library serves. */
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

struct frames {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

static int read_entry(const struct frames *frames, Dwarf_Off offset,
		      Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(frames->ident, frames->data, true, offset, next,
			      entry);
}

static bool has_usual_encoding(const struct frames *frames, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	const char *letter;
	Dwarf_Off next;

	if (read_entry(frames, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry) || !cie->augmentation_data_size)
		return false;
	/* "R" announces the encoding, which is last unless these follow. */
	letter = strchr(cie->augmentation, 'R');
	return letter && !strpbrk(letter, "LP") &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       USUAL_ENCODING;
}

static int add_frame(struct symtab *table, const struct frames *frames,
		     const Dwarf_FDE *fde)
{
	const uint8_t *base = frames->data->d_buf;
	struct {
		int32_t start; /* from this field's own address */
		uint32_t size;
	} range;

	if ((size_t)(fde->end - fde->start) < sizeof(range) ||
	    !has_usual_encoding(frames, fde->CIE_pointer))
		return 0;
	memcpy(&range, fde->start, sizeof(range));
	return symtab_add(table,
			  frames->address + (fde->start - base) + range.start,
			  range.size, NULL, RANK_MADE_UP);
}

int symtab_add_frames(struct symtab *table, Elf *elf)
{
	Dwarf_Off offset = 0;
	Dwarf_CFI_Entry entry;
	struct frames frames;
	GElf_Shdr header;
	int err = 0;

	frames.data = elf_rawdata(elf_section(elf, ".eh_frame", &header), NULL);
	if (!frames.data || !frames.data->d_buf)
		return 0;
	frames.ident = (const unsigned char *)elf_getident(elf, NULL);
	frames.address = header.sh_addr;

	while (!err && !read_entry(&frames, offset, &offset, &entry))
		if (!dwarf_cfi_cie_p(&entry))
			err = add_frame(table, &frames, &entry.fde);
	return err;
}
