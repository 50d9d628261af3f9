// SPDX-License-Identifier: MIT
/*
 * A map has lines of "START SIZE name", and grows while its program runs. Memory is
 * used again and the lines have no times, so the last line for an address wins.
 */
#include <ctype.h>
#include <fcntl.h>
#include <search.h>
#include <unistd.h>

#include "jit.h"
#include "untrusted.h"

#define MAX_LINE_BYTES 4096

/* What one reading added. */
struct jit_map {
	struct jit_map *older;
	struct symtab symbols;
	off_t size; /* of the file then */
	off_t resume; /* after its last whole line */
};

static int add_line(struct symtab *table, const char *line)
{
	char *size_text, *name;
	const uint64_t start = strtoull(line, &size_text, 16);
	const uint64_t size = strtoull(size_text, &name, 16);
	size_t length;

	if (!isblank((unsigned char)*size_text) ||
	    !isblank((unsigned char)*name) || start + size <= start)
		return 0;
	name += strspn(name, " \t");
	length = strlen(name);
	while (length && strchr(" \t\r\n", name[length - 1]))
		length--;
	if (!length)
		return 0;
	name = strndup(name, length);
	if (!name)
		return refuse_memory();
	return symtab_add(table, start, size, name, RANK_PUBLIC);
}

static int read_lines(struct jit_map *map, FILE *file)
{
	char line[MAX_LINE_BYTES];
	bool starts_line = true;
	int err = 0;

	if (fseeko(file, map->resume, SEEK_SET))
		return 0;
	/* Stops at the size seen, in case the writer is faster than we are. */
	while (!err && ftello(file) < map->size &&
	       fgets(line, sizeof(line), file)) {
		if (starts_line)
			err = add_line(&map->symbols, line);
		starts_line = strchr(line, '\n');
		if (starts_line)
			map->resume = ftello(file);
	}
	return err;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static void keep_node(void *node)
{
}

/* Drops each symbol that a later one overlaps. */
static int drop_replaced(struct symtab *table)
{
	void *newer = NULL;
	size_t kept = 0;
	int err = 0;

	for (size_t i = table->nr; i--;) {
		struct symbol *symbol = &table->symbols[i];
		struct symbol **found = tsearch(symbol, &newer, compare_ranges);

		if (!found)
			err = refuse_memory();
		if (found && *found == symbol)
			continue;
		free(symbol->name);
		symbol->name = NULL;
	}
	tdestroy(newer, keep_node);

	for (size_t i = 0; i < table->nr; i++)
		if (table->symbols[i].name)
			table->symbols[kept++] = table->symbols[i];
	table->nr = kept;
	return err;
}

/* Anyone can write to /tmp, and PIDs come round again. */
static const char *distrust(const struct image *image, struct statx *status)
{
	const time_t written = image->origin->written;

	if (statx(AT_FDCWD, image->key.path, AT_SYMLINK_NOFOLLOW,
		  STATX_BASIC_STATS | STATX_BTIME, status))
		return "it does not exist; have the JIT compiler write it";
	if (!S_ISREG(status->stx_mode))
		return "it is not a regular file";
	if (geteuid() && status->stx_uid && status->stx_uid != geteuid())
		return "it belongs to another user";
	if (written && (status->stx_mask & STATX_BTIME) &&
	    status->stx_btime.tv_sec > written)
		return "it was made after the profile, by another process";
	return NULL;
}

int jit_update(struct image *image)
{
	struct jit_map *map;
	struct statx found;
	struct stat status;
	FILE *file;
	int err;

	image->trouble = distrust(image, &found);
	if (image->trouble ||
	    (off_t)found.stx_size <= (image->jit ? image->jit->size : 0))
		return 0;
	file = untrusted_fopen(image->key.path, &status);
	if (!file) {
		image->trouble = "it cannot be read";
		return 0;
	}
	map = calloc(1, sizeof(*map));
	if (!map) {
		fclose(file);
		return refuse_memory();
	}
	map->older = image->jit;
	map->size = status.st_size;
	map->resume = map->older ? map->older->resume : 0;
	image->jit = map;

	err = read_lines(map, file) ?: drop_replaced(&map->symbols);
	symtab_sort(&map->symbols);
	fclose(file);
	return err;
}

const struct symbol *jit_find(const struct jit_map *map, uint64_t address)
{
	const struct symbol *symbol = NULL;

	for (; map && !symbol; map = map->older)
		symbol = symtab_find(&map->symbols, address);
	return symbol;
}

void jit_free(struct jit_map *map)
{
	while (map) {
		struct jit_map *older = map->older;

		symtab_free(&map->symbols);
		free(map);
		map = older;
	}
}
