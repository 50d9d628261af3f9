// SPDX-License-Identifier: MIT
/* A recorded kernel module: named from the loaded one, or else from its file. */
#include "load.h"
#include "search.h"

#define MODULE_NAME_BYTES 64
#define MAX_SECTIONS SHN_LORESERVE
#define MAX_SYMBOL_BYTES 512 /* the kernel's KSYM_NAME_LEN */
#define NOT_PLACED UINT64_MAX

/* From "[snd_pcm]" or "/lib/modules/.../snd-pcm.ko.xz". */
static void get_name(const struct image *image, char name[MODULE_NAME_BYTES])
{
	const char *text = image_name(image);

	text += *text == '[';
	snprintf(name, MODULE_NAME_BYTES, "%.*s", (int)strcspn(text, ".]"),
		 text);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

/* Where the module's code starts, or 0 if it is not loaded or that is hidden. */
static uint64_t loaded_at(const char *name)
{
	FILE *modules = fopen("/proc/modules", "re");
	const size_t length = strlen(name);
	uint64_t address = 0;
	char *line = NULL;
	size_t size = 0;

	if (!modules)
		return 0;
	while (getline(&line, &size, modules) > 0) {
		const char *field = strstr(line, " 0x");

		if (field && !strncmp(line, name, length) &&
		    line[length] == ' ')
			address = strtoull(field, NULL, 16);
	}
	free(line);
	fclose(modules);
	return address;
}

static int read_loaded(struct image *image, const char *name)
{
	struct build_id id;
	char path[PATH_MAX];
	FILE *kallsyms;
	int err;

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id",
		 name);
	id = sysfs_build_id(path);
	if (!build_id_matches(&id, &image->key.build_id))
		return 0;
	image->shift = loaded_at(name);
	kallsyms = image->shift ? fopen("/proc/kallsyms", "re") : NULL;
	if (!kallsyms)
		return 0;
	err = symtab_add_kallsyms_of(&image->symbols, kallsyms, name);
	fclose(kallsyms);
	return err;
}

/*
 * Linux puts the sections of code that outlast init one after another, in the
 * file's order (layout_sections() in kernel/module/main.c).
 */
static void lay_out(Elf *elf, uint64_t *starts, size_t nr)
{
	const uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
	uint64_t end = 0;
	size_t names;

	for (size_t i = 0; i < nr; i++)
		starts[i] = NOT_PLACED;
	if (elf_getshdrstrndx(elf, &names))
		return;
	for (size_t i = 1; i < nr; i++) {
		GElf_Shdr header;
		const char *name;

		if (!gelf_getshdr(elf_getscn(elf, i), &header))
			return;
		name = elf_strptr(elf, names, header.sh_name);
		/* arm64 sizes this while loading, so the rest is unknown. */
		if (!name || !strcmp(name, ".plt"))
			return;
		if ((header.sh_flags & code) != code ||
		    !strncmp(name, ".init", 5))
			continue;
		starts[i] = roundup(end, MAX(header.sh_addralign, 1));
		end = starts[i] + header.sh_size;
	}
}

static int add_functions(struct image *image, Elf *elf, const char *module,
			 const uint64_t *starts, size_t nr)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(elf_section(elf, ".symtab", &header), NULL);
	GElf_Sym symbol;
	int err = 0;

	for (int i = 0; !err && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			elf_strptr(elf, header.sh_link, symbol.st_name);
		const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		char *full;

		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    symbol.st_shndx >= nr ||
		    starts[symbol.st_shndx] == NOT_PLACED)
			continue;
		if (asprintf(&full, "%.*s [%s]", MAX_SYMBOL_BYTES, name,
			     module) < 0)
			return refuse_memory();
		err = symtab_add(&image->symbols,
				 starts[symbol.st_shndx] + symbol.st_value,
				 symbol.st_size, full,
				 local ? RANK_LOCAL : RANK_PUBLIC);
	}
	symtab_sort(&image->symbols);
	return err;
}

static int read_file(struct image *image, Elf *elf, const char *name)
{
	uint64_t *starts;
	size_t nr;
	int err;

	if (elf_getshdrnum(elf, &nr) || !nr || nr > MAX_SECTIONS)
		return 0;
	starts = calloc(nr, sizeof(*starts));
	if (!starts)
		return refuse_memory();
	lay_out(elf, starts, nr);
	err = add_functions(image, elf, name, starts, nr);
	free(starts);
	return err;
}

int load_module(struct image *image)
{
	const struct build_id *id = &image->key.build_id;
	char name[MODULE_NAME_BYTES];
	struct elf_file file = {};
	int err;

	if (!id->size) {
		image->trouble = "the profile has no build ID for it";
		return 0;
	}
	get_name(image, name);
	err = read_loaded(image, name);
	if (err || image->symbols.nr)
		return err;

	image->shift = 0;
	if (elf_file_open_id(&file, image->key.path, id) &&
	    !search_debug(&file, image, id) && !search_copy(&file, image, id)) {
		image->trouble =
			"neither a file nor a module that /proc/kallsyms shows has its build ID";
		return 0;
	}
	err = read_file(image, file.elf, name);
	elf_file_close(&file);
	return err;
}
