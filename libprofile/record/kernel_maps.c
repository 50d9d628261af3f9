// SPDX-License-Identifier: MIT
/* Where the kernel and its modules lie, in the records that perf expects. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "recorder.h"

#define MODULE_NAME_BYTES 64

struct module {
	char name[MODULE_NAME_BYTES];
	uint64_t start, size;
	char *path; /* NULL if it is not installed */
};

struct modules {
	struct module *all;
	size_t nr, capacity;
};

/* From a file of ELF notes, as sysfs has them. */
static void read_build_id(const char *path, struct mmap2_record *record)
{
	FILE *file = fopen(path, "re");
	uint32_t words[1024];
	const size_t nr =
		file ? fread(words, sizeof(*words), ARRAY_SIZE(words), file) :
		       0;
	const size_t head = sizeof(Elf32_Nhdr) / sizeof(*words);

	if (file)
		fclose(file);
	for (size_t at = 0, end; at + head <= nr; at = end) {
		const Elf32_Nhdr *note = (const void *)(words + at);
		const size_t id =
			at + head + howmany(note->n_namesz, sizeof(*words));

		end = id + howmany(note->n_descsz, sizeof(*words));
		if (end > nr || note->n_type != NT_GNU_BUILD_ID ||
		    note->n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 ||
		    note->n_descsz > sizeof(record->build_id))
			continue;
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->build_id_size = note->n_descsz;
		memcpy(record->build_id, words + id, note->n_descsz);
	}
}

static int describe(struct recorder *recorder, const char *name,
		    const char *notes, uint64_t start, uint64_t end,
		    uint64_t offset)
{
	union made_record made;

	made.mmap2 = (struct mmap2_record){
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL,
			    sizeof(made.mmap2) },
		.pid = UINT32_MAX,
		.start = start,
		.size = end - start,
		.offset = offset,
		.protection = PROT_READ | PROT_EXEC,
	};
	read_build_id(notes, &made.mmap2);
	return forward_made(recorder, &made, name);
}

/* A line of "NAME SIZE USERS DEPENDANTS STATE ADDRESS". */
static int add_module(struct modules *modules, const char *line)
{
	const char *address = strstr(line, " 0x");
	const int length = (int)strcspn(line, " ");
	struct module *all, module = {
		.start = address ? strtoull(address, NULL, 16) : 0,
		.size = strtoull(line + length, NULL, 10),
	};

	/* Hidden addresses read as zero. */
	if (!module.start)
		return 0;
	snprintf(module.name, sizeof(module.name), "%.*s", length, line);
	all = reserve(modules->all, &modules->capacity, modules->nr + 1,
		      sizeof(*all));
	if (!all)
		return refuse_memory();
	modules->all = all;
	all[modules->nr++] = module;
	return 0;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct module *)left)->name,
		      ((const struct module *)right)->name);
}

static int compare_starts(const void *left, const void *right)
{
	return compare_u64(((const struct module *)left)->start,
			   ((const struct module *)right)->start);
}

/* A line of "DIRECTORY/FILE.ko[.xz]: DEPENDENCIES", for modules sorted by name. */
static void add_path(struct modules *modules, const char *root, char *line)
{
	struct module key, *module;
	const char *file;

	line[strcspn(line, ":")] = '\0';
	file = basename(line);
	snprintf(key.name, sizeof(key.name), "%.*s", (int)strcspn(file, "."),
		 file);
	for (char *dash = key.name; (dash = strchr(dash, '-'));)
		*dash = '_';
	module = bsearch(&key, modules->all, modules->nr, sizeof(key),
			 compare_names);
	if (module && !module->path &&
	    asprintf(&module->path, "%s/%s", root, line) < 0)
		module->path = NULL;
}

static void find_paths(struct modules *modules)
{
	char root[128], index[160], *line = NULL;
	struct utsname system;
	size_t size;
	FILE *file;

	uname(&system);
	snprintf(root, sizeof(root), "/lib/modules/%s", system.release);
	snprintf(index, sizeof(index), "%s/modules.dep", root);
	file = fopen(index, "re");
	if (!file)
		return;
	qsort(modules->all, modules->nr, sizeof(*modules->all), compare_names);
	while (getline(&line, &size, file) > 0)
		add_path(modules, root, line);
	free(line);
	fclose(file);
}

/* Leaves them sorted by address. */
static int list_modules(struct modules *modules)
{
	FILE *file = fopen("/proc/modules", "re");
	char *line = NULL;
	size_t size;
	int err = 0;

	if (!file)
		return 0;
	while (!err && getline(&line, &size, file) > 0)
		err = add_module(modules, line);
	free(line);
	fclose(file);
	if (err || !modules->nr)
		return err;
	find_paths(modules);
	qsort(modules->all, modules->nr, sizeof(*modules->all), compare_starts);
	return 0;
}

/* The address of the first module above @address, or the highest of all. */
static uint64_t next_start(const struct modules *modules, uint64_t address)
{
	for (size_t i = 0; i < modules->nr; i++)
		if (modules->all[i].start > address)
			return modules->all[i].start;
	return UINT64_MAX;
}

/*
 * The symbol that starts the kernel's code, by which perf undoes KASLR. It comes
 * early in a list that takes long to read to its end.
 */
static uint64_t find_anchor(const char **anchor)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t address = 0;
	char line[1024];

	*anchor = "_text";
	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		const char *name = strrchr(line, ' ') ?: "";
		const bool is_stext = !strcmp(name, " _stext\n");

		if (!is_stext && strcmp(name, " _text\n") != 0)
			continue;
		*anchor = is_stext ? "_stext" : "_text";
		address = strtoull(line, NULL, 16);
		break;
	}
	fclose(file);
	return address;
}

static int describe_module(struct recorder *recorder,
			   const struct modules *modules,
			   const struct module *module)
{
	char name[MODULE_NAME_BYTES + 2], notes[MODULE_NAME_BYTES + 64];

	snprintf(name, sizeof(name), "[%s]", module->name);
	snprintf(notes, sizeof(notes),
		 "/sys/module/%s/notes/.note.gnu.build-id", module->name);
	/* Its size counts its data too, which can lie elsewhere. */
	return describe(recorder, module->path ?: name, notes, module->start,
			MIN(module->start + module->size,
			    next_start(modules, module->start)),
			0);
}

int describe_kernel(struct recorder *recorder)
{
	struct modules modules = {};
	const char *anchor;
	const uint64_t start = find_anchor(&anchor);
	int err = list_modules(&modules);
	char name[32];

	snprintf(name, sizeof(name), "[kernel.kallsyms]%s", anchor);
	if (!err)
		err = describe(recorder, name, "/sys/kernel/notes", start,
			       next_start(&modules, start), start);
	for (size_t i = 0; i < modules.nr; i++) {
		err = err   ?:
			      describe_module(recorder, &modules,
					      &modules.all[i]);
		free(modules.all[i].path);
	}
	free(modules.all);
	return err;
}
