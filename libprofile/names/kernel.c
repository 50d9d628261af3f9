// SPDX-License-Identifier: MIT
/* The kernel's names and its vDSO's, which this machine has only for its own. */
#include <sys/utsname.h>

#include "load.h"
#include "search.h"
#include "untrusted.h"

static const char hidden_addresses[] =
	"/proc/kallsyms shows no addresses; see kernel.kptr_restrict";

struct build_id sysfs_build_id(const char *path)
{
	FILE *notes = fopen(path, "re");
	struct build_id id = {};
	Elf32_Nhdr note;

	while (notes && fread(&note, sizeof(note), 1, notes)) {
		char owner[sizeof(ELF_NOTE_GNU)];
		const long next = ftell(notes) + roundup(note.n_namesz, 4) +
				  roundup(note.n_descsz, 4);

		if (note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(owner) &&
		    note.n_descsz <= sizeof(id.bytes) &&
		    fread(owner, sizeof(owner), 1, notes) &&
		    !memcmp(owner, ELF_NOTE_GNU, sizeof(owner))) {
			id.size = fread(id.bytes, 1, note.n_descsz, notes);
			break;
		}
		if (fseek(notes, next, SEEK_SET))
			break;
	}
	if (notes)
		fclose(notes);
	return id;
}

static bool is_running(const struct build_id *id, const char *release)
{
	struct build_id running;
	struct utsname here;

	if (!id->size)
		return release && !uname(&here) &&
		       !strcmp(here.release, release);
	running = sysfs_build_id("/sys/kernel/notes");
	return build_id_matches(id, &running);
}

const char *open_vdso(struct image *image)
{
	const struct origin *origin = image->origin;
	const struct build_id *id = &image->key.build_id;
	const int err = elf_file_open_vdso(&image->file);
	struct build_id ours;

	if (image->key.kind == IMAGE_VDSO)
		return err ? "it cannot be read" : NULL;
	if (!err) {
		ours = elf_file_build_id(&image->file);
		if (id->size ? build_id_matches(id, &ours) :
			       !strcmp(image->key.path, "[vdso]") &&
				       is_running(&origin->kernel_id,
						  origin->release))
			return NULL;
		elf_file_close(&image->file);
	}
	if (search_copy(&image->file, image, id))
		return NULL;
	return "it is not known to be the one that this machine has";
}

/* Closes @kallsyms, which may be NULL. */
static int read_kallsyms(struct image *image, FILE *kallsyms,
			 const char *module)
{
	int err;

	if (!kallsyms)
		return 0;
	err = symtab_add_kallsyms_of(&image->symbols, kallsyms, module);
	fclose(kallsyms);
	return err;
}

int load_running_kernel(struct image *image)
{
	const int err =
		read_kallsyms(image, fopen("/proc/kallsyms", "re"), NULL);

	if (!image->symbols.nr)
		image->trouble = hidden_addresses;
	return err;
}

static bool has_name(const struct symbol *symbol, const char *name)
{
	for (struct alias *alias = symbol->aliases; alias; alias = alias->next)
		if (!strcmp(alias->name, name))
			return true;
	return symbol->name && !strcmp(symbol->name, name);
}

/* Each boot moves the kernel as a whole. Drops symbols that cannot be placed. */
static bool place(struct image *image)
{
	const struct origin *origin = image->origin;

	for (size_t i = 0; i < image->symbols.nr; i++) {
		const struct symbol *symbol = &image->symbols.symbols[i];

		if (has_name(symbol, origin->anchor)) {
			image->shift = symbol->start - origin->anchor_address;
			return true;
		}
	}
	symtab_free(&image->symbols);
	elf_file_close(&image->debug);
	return false;
}

static int read_vmlinux(struct image *image, const struct build_id *id)
{
	char built[PATH_MAX];
	int err;

	snprintf(built, sizeof(built), "/lib/modules/%s/build/vmlinux",
		 image->origin->release ?: "");
	if (elf_file_open_id(&image->debug, built, id) &&
	    !search_debug(&image->debug, image, id) &&
	    !search_copy(&image->debug, image, id))
		return 0;
	err = symtab_add_elf(&image->symbols, image->debug.elf);
	symtab_sort(&image->symbols);
	return err;
}

static int read_perfs_kallsyms(struct image *image, const struct build_id *id)
{
	char path[PATH_MAX];
	struct stat status;

	if (!perf_cache_path(path, id, "kallsyms"))
		return 0;
	return read_kallsyms(image, untrusted_fopen(path, &status), "");
}

/* Modules move by themselves, so they have images of their own. */
int load_recorded_kernel(struct image *image)
{
	const struct origin *origin = image->origin;
	const struct build_id *id = image->key.build_id.size ?
					    &image->key.build_id :
					    &origin->kernel_id;
	const char *trouble =
		id->size ?
			"another kernel is running, and no vmlinux has its build ID" :
			"the profile has no build ID for it";
	int err;

	if (!origin->anchor_address) {
		image->trouble =
			"the profile does not say where it was loaded; see kernel.kptr_restrict";
		return 0;
	}
	err = read_vmlinux(image, id);
	if (err || place(image))
		return err;

	if (is_running(id, origin->release)) {
		err = read_kallsyms(image, fopen("/proc/kallsyms", "re"), "");
		if (!image->symbols.nr)
			trouble = hidden_addresses;
		/* Two builds can share a release, but hardly an address too. */
		if (err || (place(image) && (id->size || !image->shift)))
			return err;
		symtab_free(&image->symbols);
		image->shift = 0;
	}
	err = read_perfs_kallsyms(image, id);
	if (!err && !place(image))
		image->trouble = trouble;
	return err;
}
