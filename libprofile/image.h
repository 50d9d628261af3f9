/* SPDX-License-Identifier: MIT */
/*
 * Images are what addresses point into: a file, the kernel, or a kind of memory
 * such as the heap. All the processes that map a file share its image.
 */
#ifndef LIBPROFILE_IMAGE_H
#define LIBPROFILE_IMAGE_H

#include "elf_file.h"
#include "sites.h"
#include "symtab.h"

#define JIT_MAP_PREFIX "/tmp/perf-" /* and then "PID.map" */

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO, /* the running kernel's, for a program of our own kind */
	IMAGE_KERNEL, /* the running one and its modules; offsets are addresses */
	IMAGE_MEMORY, /* has no symbols */
	IMAGE_JIT, /* see images_get_jit(); offsets are addresses */

	/* For profiles read from disk, which may come from any machine or boot. */
	IMAGE_RECORDED_VDSO, /* "[vdso]", or "[vdso32]" in a 32-bit process */
	IMAGE_RECORDED_KERNEL, /* offsets are addresses; see struct origin */
	IMAGE_MODULE, /* "[name]" or its file; offsets count from its start */
};

/* What the kernel said of a mapping when it was made. */
struct image_key {
	enum image_kind kind;
	const char *path; /* or a name in brackets */
	struct build_id build_id;
	uint64_t inode, generation; /* without a build ID */
};

/**
 * struct origin - where a profile on disk comes from; zero where it does not say
 * @kernel_id: the kernel's build ID, if its image's key lacks it
 * @release: as uname() gave it, which has to do if there is no build ID
 * @anchor: a symbol of the kernel, as in perf's "[kernel.kallsyms]_text"
 * @anchor_address: where that was, which changes from boot to boot
 * @written: when the profile was last written. A file that has no build ID, and
 *	has been modified since, gives no names
 * @may_download: debuginfod may be asked, as no sample is lost by waiting for it
 *
 * Set these at any time before the first name is looked up.
 */
struct origin {
	struct build_id kernel_id;
	const char *release;
	char anchor[32];
	uint64_t anchor_address;
	time_t written;
	bool may_download;
};

struct image {
	struct image_key key;
	struct image *next;
	const struct origin *origin;
	struct sites sites;
	uint64_t extent; /* see elf_file_extent() */
	const char *trouble; /* why its file gives no names, once loaded */
	uint64_t shift; /* from an offset to its address, if it has no @file */
	bool loaded, has_frames;
	bool missed; /* some of its code has been found to have no name */
	bool stale_debug; /* there is a debug file, but for another build */
	struct elf_file file, debug;
	struct symtab symbols, frames;
	struct debuginfo *debuginfo;
	struct jit_map *jit;
	void *stored; /* a tree of the names that the profile holds */
	char *stored_trouble;
};

struct images {
	struct image *first;
	void *tree;
	struct origin origin;
	unsigned int nr_held; /* files kept open since they were mapped */
};

/* What perf's name for a mapping says of it. @protection is PROT_*. */
bool is_anonymous_memory(const char *path);
bool is_jit_memory(const char *path, uint32_t protection);

/* Finds or adds an image. @pid has just mapped it, or is 0. NULL if no memory. */
struct image *images_get(struct images *images, const struct image_key *key,
			 uint32_t pid);
/* The same for the anonymous code of a process, which /tmp/perf-PID.map names. */
struct image *images_get_jit(struct images *images, uint32_t pid);
void images_free(struct images *images);

/* Leaves @image->file open on the mapped contents, or says why it cannot. */
const char *image_open(struct image *image);
/* Its name without the directory. */
const char *image_name(const struct image *image);
/* Sets *@name to the same without any brackets around it, and returns its length. */
int image_bare_name(const struct image *image, const char **name);

/**
 * struct location - what is at an offset in an image
 * @address: as the file's symbols and a disassembly have it
 * @symbol: the function or variable, or NULL. Its own name and its aliases are as
 *	the file spells them, which is what a profile stores
 * @name: the name to show, demangled; or NULL
 *
 * Both live as long as the image.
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

/**
 * struct source_frame - one of the functions that an instruction is part of
 * @function: the name to show; NULL for the outermost, which is the location's
 * @file: of the instruction, or of the call of the frame before; or NULL
 * @line: in @file
 */
struct source_frame {
	const char *function;
	const char *file;
	int line;
};

#define MAX_SOURCE_FRAMES 32

/*
 * The functions inlined at a location's address, innermost first, and last the one
 * that holds them. Returns how many: at least 1. For a return address, pass the
 * address before it. The texts live as long as the image.
 */
int image_frames(struct image *image, uint64_t address,
		 struct source_frame frames[MAX_SOURCE_FRAMES]);

/*
 * Why some or all of its code has no names, as a clause such as "it has been
 * removed", or NULL. It is NULL until image_locate_code() has found no name.
 */
const char *image_why_unnamed(struct image *image);

/* Follows the name of an inlined function in a report. */
#define INLINED_MARK " [inlined]"

/* Whether @name finds it: any alias or version, mangled or not. See docs/names.md. */
bool symbol_answers_to(const struct symbol *symbol, const char *name);
/* The same for a name as it is shown, such as an inlined function's. */
bool name_answers_to(const char *shown, const char *name);
/* Whether @name is its start: "0x8bc0" or "libz.so.1+0x8bc0", in brackets or not. */
bool symbol_starts_at(const struct symbol *symbol, const struct image *image,
		      const char *name);

/* Where a function is entered, in its file. */
struct entry_point {
	const struct symbol *symbol;
	uint64_t offset;
};

/*
 * The functions of an image's file that answer to @name. There are several for
 * overloads, static functions, and the variants of an IFUNC. Pieces such as
 * "name.cold" are left out. Returns how many, or an errno. Free *@entries.
 */
ssize_t image_find_entries(struct image *image, const char *name,
			   struct entry_point **entries);

struct nearest; /* libuser/nearest.h */

/* Offers a name, those of a symbol, or all in an image, for a misspelt one. */
void name_offer(const char *name, struct nearest *nearest);
void symbol_offer_names(const struct symbol *symbol, struct nearest *nearest);
void image_offer_names(struct image *image, struct nearest *nearest);

/* As struct note_name. */
struct stored_name {
	uint64_t offset, address, size;
	const char *name; /* empty for a function that only its frame shows */
	bool alias; /* of a name at the same offset, stored before or after */
};

/* What a profile says of an image. Both copy their text, and work at any time. */
int image_store_name(struct image *image, const struct stored_name *name);
int image_store_trouble(struct image *image, const char *trouble);

#endif /* LIBPROFILE_IMAGE_H */
