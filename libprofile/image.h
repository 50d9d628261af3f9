/* SPDX-License-Identifier: MIT */
/*
 * Images are what addresses point into: a file, the kernel, or a kind of memory
 * such as the heap. All the processes that map a file share its image.
 */
#ifndef LIBPROFILE_IMAGE_H
#define LIBPROFILE_IMAGE_H

#include <elfutils/libdw.h>

#include "elf_file.h"
#include "sites.h"
#include "symtab.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_KERNEL,
	IMAGE_MEMORY, /* has no symbols */
};

/* What the kernel said of a mapping when it was made. */
struct image_key {
	enum image_kind kind;
	const char *path; /* or a name in brackets */
	struct build_id build_id;
	uint64_t inode, generation; /* without a build ID */
};

struct image {
	struct image_key key;
	struct image *next;
	struct sites sites;
	uint64_t extent; /* see elf_file_extent() */
	const char *trouble; /* why it has no names, once loaded */
	bool loaded, has_frames;
	struct elf_file file, debug;
	struct symtab symbols, frames;
	Dwarf *dwarf;
};

struct images {
	struct image *first;
	void *tree;
	unsigned int nr_held; /* files kept open since they were mapped */
};

/* Finds or adds an image. @pid has just mapped it, or is 0. NULL if no memory. */
struct image *images_get(struct images *images, const struct image_key *key,
			 uint32_t pid);
void images_free(struct images *images);

/* Leaves @image->file open on the mapped contents, or says why it cannot. */
const char *image_open(struct image *image);
/* Its name without the directory. */
const char *image_name(const struct image *image);

/**
 * struct location - what is at an offset in an image
 * @address: as the file's symbols and a disassembly have it
 * @symbol: the function or variable, or NULL
 * @name: its name, or NULL
 */
struct location {
	uint64_t address;
	const struct symbol *symbol;
	const char *name;
};

/* These read the image's symbols when first called. */
int image_locate_code(struct image *image, uint64_t offset,
		      struct location *location);
int image_locate_data(struct image *image, uint64_t offset,
		      struct location *location);

/* The source file of a location's address, with its line, or NULL. */
const char *image_source(struct image *image, uint64_t address, int *line);

#endif /* LIBPROFILE_IMAGE_H */
