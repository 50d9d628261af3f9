/* SPDX-License-Identifier: MIT */
/* The text of a source file that DWARF names. */
#ifndef TOOLS_ANNOTATE_SOURCE_FILE_H
#define TOOLS_ANNOTATE_SOURCE_FILE_H

#include <limits.h>

#include "image.h"

#define SOURCE_LINE_BYTES 512

struct source_file {
	FILE *stream; /* NULL if it was not found */
	char path[PATH_MAX]; /* where it was found, or else expected */
	bool newer; /* than the program */
	int line; /* the last that was read */
};

/* @address is that of any instruction that came from it. @directory may be NULL. */
void source_file_open(struct source_file *file, struct image *image,
		      uint64_t address, const char *name,
		      const char *directory);
void source_file_close(struct source_file *file);

/* Reads on to a later @line, and expands its tabs. False if there is none. */
bool source_file_read(struct source_file *file, int line,
		      char text[SOURCE_LINE_BYTES]);

#endif /* TOOLS_ANNOTATE_SOURCE_FILE_H */
