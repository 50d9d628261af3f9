// SPDX-License-Identifier: MIT
/* The symbols of an image, read when they are first wanted. */
#include "image.h"
#include "names/jit.h"
#include "names/load.h"
#include "names/search.h"
#include "names/stored.h"

static int load_elf(struct image *image)
{
	struct symtab *symbols = &image->symbols;
	int err;

	image->trouble = image_open(image);
	if (image->trouble)
		return 0;

	err = symtab_add_elf(symbols, image->file.elf);
	if (!err && search_debug_file(image))
		err = symtab_add_elf(symbols, image->debug.elf);
	symtab_sort(symbols);
	if (!err)
		err = symtab_add_plt(symbols, image->file.elf);
	symtab_sort(symbols);
	return err ?: load_variants(image);
}

int image_load(struct image *image)
{
	if (image->loaded)
		return 0;
	image->loaded = true;

	switch (image->key.kind) {
	case IMAGE_FILE:
	case IMAGE_VDSO:
	case IMAGE_RECORDED_VDSO:
		return load_elf(image);
	case IMAGE_KERNEL:
		return load_running_kernel(image);
	case IMAGE_RECORDED_KERNEL:
		return load_recorded_kernel(image);
	case IMAGE_MODULE:
		return load_module(image);
	default:
		return 0;
	}
}

/* Assembly often has a label and a frame, but no size. */
static int label_frames(struct image *image)
{
	const size_t nr = image->frames.nr;
	int err = 0;

	for (size_t i = 0; !err && i < nr; i++) {
		const struct symbol *frame = &image->frames.symbols[i];
		const struct symbol *label =
			symtab_at(&image->symbols, frame->start);
		struct symbol named;

		if (!label || label->end != label->start)
			continue;
		named = *label;
		named.end = frame->end;
		err = symtab_add_copy(&image->frames, &named);
	}
	return err;
}

int image_load_frames(struct image *image)
{
	int err;

	if (image->has_frames)
		return 0;
	image->has_frames = true;
	err = symtab_add_frames(&image->frames, image->file.elf) ?:
		      label_frames(image);
	symtab_sort(&image->frames);
	return err;
}

static void set_symbol(struct location *location, const struct symbol *symbol)
{
	location->symbol = symbol;
	location->name = symbol ? symbol_shown(symbol) : NULL;
}

/* Only a build ID makes what is here now as sure as what was seen then. */
static bool prefers_stored(const struct image *image)
{
	return !image->key.build_id.size &&
	       image->key.kind != IMAGE_RECORDED_KERNEL;
}

int image_locate_data(struct image *image, uint64_t offset,
		      struct location *location)
{
	int err = image_load(image);

	*location = (struct location){ .address = offset + image->shift };
	if (err ||
	    (prefers_stored(image) && stored_locate(image, offset, location)))
		return err;

	if (image->key.kind == IMAGE_JIT) {
		err = jit_update(image);
		set_symbol(location, jit_find(image->jit, offset));
	} else if (!image->file.elf ||
		   elf_file_address(&image->file, offset, &location->address)) {
		set_symbol(location,
			   symtab_find(&image->symbols, location->address));
	}
	if (!location->symbol)
		stored_locate(image, offset, location);
	return err;
}

int image_locate_code(struct image *image, uint64_t offset,
		      struct location *location)
{
	int err = image_locate_data(image, offset, location);

	if (!err && !location->symbol && image->file.elf) {
		err = image_load_frames(image);
		set_symbol(location,
			   symtab_find(&image->frames, location->address));
	}
	image->missed |= !location->name;
	return err;
}

const char *image_why_unnamed(struct image *image)
{
	if (!image->missed || image->key.kind == IMAGE_MEMORY)
		return NULL;
	if (image->trouble)
		return image->stored_trouble ?: image->trouble;
	if (!image->file.elf || image->debug.elf ||
	    elf_file_has(&image->file, ".symtab"))
		return "no symbol covers some of the addresses";
	if (image->stale_debug)
		return "it is stripped, and its debug file belongs to another build";
	return "it is stripped; install its debug symbols, or set DEBUGINFOD_URLS";
}
