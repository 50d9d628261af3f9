// SPDX-License-Identifier: MIT
#include <elfutils/libdwelf.h>
#include <stdarg.h>
#include <unistd.h>
#include <zlib.h>

#include "search.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define HEX_BYTES (2 * MAX_BUILD_ID_BYTES + 1)

static __attribute__((format(printf, 2, 3))) bool make_path(char path[PATH_MAX],
							    const char *format,
							    ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	return length > 0 && length < PATH_MAX;
}

static bool to_hex(char hex[HEX_BYTES], const struct build_id *id)
{
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return id->size;
}

bool perf_cache_path(char path[PATH_MAX], const struct build_id *id,
		     const char *what)
{
	const char *chosen = secure_getenv("PERF_BUILDID_DIR");
	const char *home = secure_getenv("HOME");
	char hex[HEX_BYTES];

	return to_hex(hex, id) && (chosen || home) &&
	       make_path(path, "%s%s/.build-id/%.2s/%s/%s", chosen ?: home,
			 chosen ? "" : "/.debug", hex, hex + 2, what);
}

static bool open_cached(struct elf_file *file, const struct build_id *id,
			const char *what)
{
	char path[PATH_MAX];

	return perf_cache_path(path, id, what) &&
	       !elf_file_open_id(file, path, id);
}

static bool open_download(struct elf_file *file, const struct image *image,
			  const struct build_id *id, enum download what)
{
	char *path = download(image->origin, id, what, NULL);
	const bool found = path && !elf_file_open_id(file, path, id);

	free(path);
	return found;
}

bool search_copy(struct elf_file *file, const struct image *image,
		 const struct build_id *id)
{
	return open_cached(file, id, "elf") || open_cached(file, id, "vdso") ||
	       open_download(file, image, id, DOWNLOAD_PROGRAM);
}

static bool open_local_debug(struct elf_file *file, const struct build_id *id)
{
	char hex[HEX_BYTES], path[PATH_MAX];

	return (to_hex(hex, id) &&
		make_path(path, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex,
			  hex + 2) &&
		!elf_file_open_id(file, path, id)) ||
	       open_cached(file, id, "debug");
}

bool search_debug(struct elf_file *file, const struct image *image,
		  const struct build_id *id)
{
	return open_local_debug(file, id) ||
	       open_download(file, image, id, DOWNLOAD_DEBUG);
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
	unsigned char block[16384];
	unsigned long sum = 0;
	ssize_t size;

	for (off_t at = 0;
	     (size = pread(file->fd, block, sizeof(block), at)) > 0; at += size)
		sum = crc32(sum, block, size);
	return sum == wanted;
}

/* A debug link has a checksum, which stands in for a build ID. */
static bool open_linked(struct image *image, const char *path,
			const struct build_id *id, uint32_t checksum)
{
	struct elf_file *debug = &image->debug;
	struct build_id found;

	if (elf_file_open(debug, path))
		return false;
	found = elf_file_build_id(debug);
	/* A link may have the program's own name, to be found elsewhere. */
	if (debug->status.st_ino != image->file.status.st_ino ||
	    debug->status.st_dev != image->file.status.st_dev) {
		if (id->size ? build_id_matches(id, &found) :
			       has_checksum(debug, checksum))
			return true;
		image->stale_debug = true;
	}
	elf_file_close(debug);
	return false;
}

static bool follow_link(struct image *image, const struct build_id *id)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY, "" } };
	const char *program = image->key.path;
	const int directory = image_name(image) - program;
	char path[PATH_MAX];
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &checksum);

	for (size_t i = 0; link && directory && i < ARRAY_SIZE(places); i++)
		if (make_path(path, "%s%.*s%s%s", places[i].before, directory,
			      program, places[i].after, link) &&
		    open_linked(image, path, id, checksum))
			return true;
	return false;
}

bool search_debug_file(struct image *image)
{
	const struct build_id id = elf_file_build_id(&image->file);

	if (elf_file_has(&image->file, ".debug_info") &&
	    elf_file_has(&image->file, ".symtab"))
		return false;
	return open_local_debug(&image->debug, &id) ||
	       follow_link(image, &id) ||
	       open_download(&image->debug, image, &id, DOWNLOAD_DEBUG);
}
