// SPDX-License-Identifier: MIT
/*
 * Not every compiler writes .debug_aranges, and dwarf_getscopes() walks a whole unit
 * for each address. So we index the units, and a unit's functions on first use.
 */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <search.h>

#include "debuginfo.h"
#include "demangle.h"
#include "load.h"
#include "names/search.h"

#define MAX_NESTING 64

struct span {
	uint64_t start, end;
	Dwarf_Die die;
	size_t unit; /* its number, in the index of units */
};

struct spans {
	struct span *spans;
	size_t nr, capacity;
	bool complete;
};

struct debuginfo {
	Dwarf *dwarf;
	Dwarf *shared; /* what dwz has moved to a file for several programs */
	struct elf_file shared_file;
	struct spans units;
	struct spans *functions; /* of each unit */
	size_t nr_units;
	void *names; /* a tree of struct inlined_name */
};

struct inlined_name {
	const char *mangled; /* the key, by its address */
	char *demangled;
};

/* Without memory the index has gaps, and those addresses have no source. */
static void add_spans(struct spans *index, Dwarf_Die *die, size_t unit)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		struct span *spans;

		/* Linkers leave the code that they discard at address 0. */
		if (!start || end <= start)
			continue;
		spans = reserve(index->spans, &index->capacity, index->nr + 1,
				sizeof(*spans));
		if (!spans)
			return;
		index->spans = spans;
		spans[index->nr++] = (struct span){ start, end, *die, unit };
	}
}

/* Units that share a copy of a C++ function all claim it; the first made it. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_u64(a->start, b->start) ?:
		       compare_u64((uintptr_t)b->die.addr,
				   (uintptr_t)a->die.addr);
}

static void complete(struct spans *index)
{
	if (index->nr)
		qsort(index->spans, index->nr, sizeof(*index->spans),
		      compare_spans);
	index->complete = true;
}

static struct span *find_span(const struct spans *index, uint64_t address)
{
	size_t low = 0, high = index->nr;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (index->spans[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < index->spans[low - 1].end ?
		       &index->spans[low - 1] :
		       NULL;
}

/* libdw 0.188 reads on past a section whose last string has no end. */
static Dwarf *begin_dwarf(const struct elf_file *file)
{
	static const char *const sections[] = { ".debug_str", ".debug_line_str",
						".zdebug_str",
						".zdebug_line_str" };
	/* libdw alone reads what it is given; libdwfl would ask debuginfod. */
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	for (size_t i = 0; dwarf && i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		const Elf_Data *data = elf_getdata(
			elf_section(file->elf, sections[i], &header), NULL);

		if (data && data->d_buf && data->d_size &&
		    ((const char *)data->d_buf)[data->d_size - 1]) {
			dwarf_end(dwarf);
			return NULL;
		}
	}
	return dwarf;
}

/* A relative name starts from the directory that really holds @file. */
static bool open_beside(struct elf_file *shared, const struct elf_file *file,
			const char *name, const struct build_id *id)
{
	char link[32], path[2 * PATH_MAX];

	if (name[0] == '/')
		return !elf_file_open_id(shared, name, id);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (!realpath(link, path))
		return false;
	snprintf(strrchr(path, '/'), PATH_MAX, "/%s", name);
	return !elf_file_open_id(shared, path, id);
}

/* Left to itself, libdw would open whatever the name leads to, unchecked. */
static bool attach_shared(struct debuginfo *info, const struct image *image,
			  const struct elf_file *file)
{
	struct build_id id = {};
	const void *bytes;
	const char *name;
	const ssize_t size =
		dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);

	if (size <= 0 || size > MAX_BUILD_ID_BYTES)
		return !size;
	id.size = size;
	memcpy(id.bytes, bytes, size);
	if (!open_beside(&info->shared_file, file, name, &id) &&
	    !search_debug(&info->shared_file, image, &id))
		return false;
	if (elf_file_has(&info->shared_file, ".gnu_debugaltlink"))
		return false;
	info->shared = begin_dwarf(&info->shared_file);
	dwarf_setalt(info->dwarf, info->shared);
	return info->shared;
}

static void index_units(struct debuginfo *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	size_t nr = 0;

	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die,
				NULL))
		if (die.addr)
			add_spans(&info->units, &die, nr++);
	info->functions = calloc(nr ?: 1, sizeof(*info->functions));
	info->nr_units = info->functions ? nr : 0;
	complete(&info->units);
}

static struct span *find_unit(struct image *image, uint64_t address)
{
	struct debuginfo *info = image->debuginfo;
	const struct elf_file *file;

	if (info)
		return find_span(&info->units, address);
	if (image_load(image))
		return NULL;
	file = elf_file_has(&image->debug, ".debug_info") ? &image->debug :
							    &image->file;
	if (!file->elf || elf_file_changed(file))
		return NULL;
	info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;
	image->debuginfo = info;
	info->dwarf = begin_dwarf(file);
	if (info->dwarf && attach_shared(info, image, file))
		index_units(info);
	return find_span(&info->units, address);
}

bool debuginfo_unit(struct image *image, uint64_t address, Dwarf_Die *unit)
{
	const struct span *span = find_unit(image, address);

	if (span)
		*unit = span->die;
	return span;
}

/* Functions also lie in namespaces, in classes and in other functions. */
static void index_functions(struct spans *index, Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_NESTING];
	const void *last = NULL;
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;

	/* Damaged links to siblings could lead through the same entries again. */
	while (depth >= 0 && path[depth].addr > last) {
		last = path[depth].addr;
		if (dwarf_tag(&path[depth]) == DW_TAG_subprogram)
			add_spans(index, &path[depth], 0);
		if (depth + 1 < MAX_NESTING &&
		    !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 &&
		       dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	complete(index);
}

static bool find_inner(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner)
{
	for (int end = dwarf_child(scope, inner); !end;
	     end = dwarf_siblingof(inner, inner)) {
		const int tag = dwarf_tag(inner);

		if ((tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_inlined_subroutine) &&
		    dwarf_haspc(inner, address) > 0)
			return true;
	}
	return false;
}

int debuginfo_scopes(struct image *image, uint64_t address,
		     Dwarf_Die scopes[MAX_SCOPES])
{
	struct span *unit = find_unit(image, address);
	const struct span *function;
	struct spans *functions;
	int nr = 1;

	if (!unit || !image->debuginfo->functions)
		return 0;
	functions = &image->debuginfo->functions[unit->unit];
	if (!functions->complete)
		index_functions(functions, &unit->die);
	function = find_span(functions, address);
	if (!function)
		return 0;
	scopes[0] = function->die;
	while (nr < MAX_SCOPES &&
	       find_inner(&scopes[nr - 1], address, &scopes[nr]))
		nr++;
	return nr;
}

static int compare_names(const void *left, const void *right)
{
	const struct inlined_name *a = left, *b = right;

	return compare_u64((uintptr_t)a->mangled, (uintptr_t)b->mangled);
}

static void free_name(void *node)
{
	struct inlined_name *name = node;

	free(name->demangled);
	free(name);
}

static const char *demangle_once(struct debuginfo *info, const char *mangled)
{
	const struct inlined_name key = { .mangled = mangled };
	struct inlined_name **found = tfind(&key, &info->names, compare_names);
	struct inlined_name *name;

	if (found)
		return (*found)->demangled;
	name = malloc(sizeof(*name));
	if (!name)
		return NULL;
	*name = (struct inlined_name){ mangled, demangle(mangled) };
	if (tsearch(name, &info->names, compare_names))
		return name->demangled;
	free_name(name);
	return NULL;
}

const char *debuginfo_function(struct image *image, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	if (name)
		name = demangle_once(image->debuginfo, name);
	return name ?: dwarf_diename(die) ?: "[unnamed]";
}

void debuginfo_free(struct debuginfo *info)
{
	if (!info)
		return;
	tdestroy(info->names, free_name);
	for (size_t i = 0; i < info->nr_units; i++)
		free(info->functions[i].spans);
	free(info->functions);
	free(info->units.spans);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	elf_file_close(&info->shared_file);
	free(info);
}
