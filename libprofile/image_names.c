// SPDX-License-Identifier: MIT
/* Symbols and source lines of an image, read when they are first wanted. */
#include "image.h"
#include "names/load.h"
#include "names/stored.h"

static int load_kernel(struct image *image)
{
	FILE *kallsyms = fopen("/proc/kallsyms", "re");
	int err = 0;

	if (kallsyms) {
		err = symtab_add_kallsyms(&image->symbols, kallsyms);
		fclose(kallsyms);
	}
	if (!image->symbols.nr)
		image->trouble =
			"/proc/kallsyms shows no addresses; see kernel.kptr_restrict";
	return err;
}

static int load_elf(struct image *image)
{
	struct symtab *symbols = &image->symbols;
	struct build_id id;
	int err;

	image->trouble = image_open(image);
	if (image->trouble)
		return 0;

	id = elf_file_build_id(&image->file);
	err = symtab_add_elf(symbols, image->file.elf);
	if (!err && !elf_file_open_debug(&image->debug, &id))
		err = symtab_add_elf(symbols, image->debug.elf);
	if (!err)
		err = symtab_add_plt(symbols, image->file.elf);
	symtab_sort(symbols);
	return err;
}

int image_load(struct image *image)
{
	if (image->loaded || image->key.kind == IMAGE_MEMORY)
		return 0;
	image->loaded = true;
	return image->key.kind == IMAGE_KERNEL ? load_kernel(image) :
						 load_elf(image);
}

int image_locate_data(struct image *image, uint64_t offset,
		      struct location *location)
{
	const int err = image_load(image);

	*location = (struct location){ .address = offset };
	if (err)
		return err;
	if (image->file.elf &&
	    !elf_file_address(&image->file, offset, &location->address))
		return 0;
	location->symbol = symtab_find(&image->symbols, location->address);
	if (location->symbol)
		location->name = symbol_shown(location->symbol);
	else
		stored_locate(image, offset, location);
	return 0;
}

int image_locate_code(struct image *image, uint64_t offset,
		      struct location *location)
{
	const struct symbol *label;
	int err;

	err = image_locate_data(image, offset, location);
	if (err || location->symbol || !image->file.elf)
		return err;

	if (!image->has_frames) {
		image->has_frames = true;
		err = symtab_add_frames(&image->frames, image->file.elf);
		symtab_sort(&image->frames);
	}
	location->symbol = symtab_find(&image->frames, location->address);
	if (!location->symbol)
		return err;
	/* Assembly often has a label and a frame, but no size. */
	label = symtab_at(&image->symbols, location->symbol->start);
	if (label && label->end == label->start)
		location->name = label->name;
	return err;
}

/* Not every compiler writes .debug_aranges, so fall back on asking each unit. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
	Dwarf_CU *unit = NULL;

	if (dwarf_addrdie(dwarf, address, die))
		return true;
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL))
		if (dwarf_haspc(die, address) > 0)
			return true;
	return false;
}

const char *image_source(struct image *image, uint64_t address, int *line)
{
	const struct elf_file *file = image->debug.elf ? &image->debug :
							 &image->file;
	Dwarf_Line *row;
	Dwarf_Die unit;

	/* libdw alone reads what it is given; libdwfl would ask debuginfod. */
	if (!image->dwarf && file->elf && !elf_file_changed(file))
		image->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!image->dwarf || !find_unit(image->dwarf, address, &unit))
		return NULL;
	row = dwarf_getsrc_die(&unit, address);
	if (!row || dwarf_lineno(row, line))
		return NULL;
	return dwarf_linesrc(row, NULL, NULL);
}

int image_frames(struct image *image, uint64_t address,
		 struct source_frame frames[MAX_SOURCE_FRAMES])
{
	frames[0] = (struct source_frame){};
	frames[0].file = image_source(image, address, &frames[0].line);
	return 1;
}

const char *image_why_unnamed(struct image *image)
{
	return image->stored_trouble ?: image->trouble;
}
