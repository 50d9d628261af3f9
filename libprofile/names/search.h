/* SPDX-License-Identifier: MIT */
/* Where files are kept by their build IDs. Whatever is found has been checked. */
#ifndef LIBPROFILE_NAMES_SEARCH_H
#define LIBPROFILE_NAMES_SEARCH_H

#include <limits.h>

#include "image.h"

/* A copy of a program or library, on behalf of @image. */
bool search_copy(struct elf_file *file, const struct image *image,
		 const struct build_id *id);
/* Its separate symbols and DWARF. */
bool search_debug(struct elf_file *file, const struct image *image,
		  const struct build_id *id);
/* Opens @image->debug, also by debug link, if @image->file has no DWARF. */
bool search_debug_file(struct image *image);

/* The path of "elf", "debug", "vdso" or "kallsyms" in perf's build-ID cache. */
bool perf_cache_path(char path[PATH_MAX], const struct build_id *id,
		     const char *what);

enum download {
	DOWNLOAD_PROGRAM,
	DOWNLOAD_DEBUG,
	DOWNLOAD_SOURCE,
};

/* Asks debuginfod, if @origin and the user allow. Returns a path to free, or NULL. */
char *download(const struct origin *origin, const struct build_id *id,
	       enum download what, const char *source);

#endif /* LIBPROFILE_NAMES_SEARCH_H */
