// SPDX-License-Identifier: MIT
#include <dwarf.h>

#include "annotate.h"
#include "names/debuginfo.h"
#include "names/search.h"
#include "names/untrusted.h"
#include "source_file.h"

#define MAX_SOURCE_BYTES (64 << 20)
#define TAB_COLUMNS 4

static bool try_path(struct source_file *file, const struct image *image,
		     const char *path)
{
	struct stat status;

	file->stream = untrusted_fopen(path, &status);
	if (file->stream && status.st_size > MAX_SOURCE_BYTES)
		source_file_close(file);
	if (!file->stream)
		return false;
	file->newer = code_file(image)->fd >= 0 &&
		      status.st_mtime > code_file(image)->status.st_mtime;
	return true;
}

/* A tree that has moved keeps some end of each path. The longest is the surest. */
static bool try_directory(struct source_file *file, const struct image *image,
			  const char *directory)
{
	char path[PATH_MAX];

	for (const char *end = file->path; end; end = strchr(end, '/')) {
		end += strspn(end, "/");
		if (snprintf(path, sizeof(path), "%s/%s", directory, end) >=
			    PATH_MAX ||
		    !try_path(file, image, path))
			continue;
		memcpy(file->path, path, sizeof(path));
		return true;
	}
	return false;
}

static void try_download(struct source_file *file, const struct image *image)
{
	const struct build_id id = elf_file_build_id(code_file(image));
	char *path = download(image->origin, &id, DOWNLOAD_SOURCE, file->path);

	if (path)
		try_path(file, image, path);
	/* It was fetched by build ID, so its date says nothing. */
	file->newer = false;
	free(path);
}

/* Where a relative @name starts from, unless libdw has put that in already. */
static const char *build_directory(struct image *image, uint64_t address,
				   const char *name)
{
	Dwarf_Attribute attribute;
	const char *directory;
	Dwarf_Die unit;

	if (name[0] == '/' || !debuginfo_unit(image, address, &unit))
		return NULL;
	directory =
		dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	if (directory && !strncmp(name, directory, strlen(directory)) &&
	    name[strlen(directory)] == '/')
		return NULL;
	return directory;
}

void source_file_open(struct source_file *file, struct image *image,
		      uint64_t address, const char *name, const char *directory)
{
	const char *built_in = build_directory(image, address, name);

	*file = (struct source_file){};
	snprintf(file->path, sizeof(file->path), "%s%s%s", built_in ?: "",
		 built_in ? "/" : "", name);
	if (!(directory && try_directory(file, image, directory)) &&
	    !try_path(file, image, file->path))
		try_download(file, image);
}

void source_file_close(struct source_file *file)
{
	if (file->stream)
		fclose(file->stream);
	file->stream = NULL;
}

static bool read_line(FILE *stream, char text[SOURCE_LINE_BYTES])
{
	size_t length = 0;
	int c = getc(stream);

	if (c == EOF)
		return false;
	for (; c != EOF && c != '\n'; c = getc(stream)) {
		size_t nr = c == '\t' ? TAB_COLUMNS - length % TAB_COLUMNS : 1;

		while (nr-- && length < SOURCE_LINE_BYTES - 1)
			text[length++] = (char)(c == '\t' || !c ? ' ' : c);
	}
	while (length && strchr(" \r", text[length - 1]))
		length--;
	text[length] = '\0';
	return true;
}

bool source_file_read(struct source_file *file, int line,
		      char text[SOURCE_LINE_BYTES])
{
	if (!file->stream || line <= file->line)
		return false;
	for (; file->line < line; file->line++)
		if (!read_line(file->stream, text))
			return false;
	return true;
}
