// SPDX-License-Identifier: MIT
/* The set of images, and finding the very file that was mapped. */
#include <linux/fs.h>
#include <search.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "image.h"
#include "names/debuginfo.h"
#include "names/jit.h"
#include "names/load.h"
#include "names/search.h"
#include "names/stored.h"

/* Held files take this part of the descriptors. Others are opened when needed. */
#define HELD_SHARE 4

static int compare_keys(const void *left, const void *right)
{
	const struct image_key *a = left, *b = right;
	int order = compare_u64(a->kind, b->kind);

	order = order ?: build_id_compare(&a->build_id, &b->build_id);
	order = order ?: compare_u64(a->inode, b->inode);
	order = order ?: compare_u64(a->generation, b->generation);
	return order ?: strcmp(a->path, b->path);
}

/* A linker's new file often gets the inode of the one that it has just removed. */
static bool is_same_inode(const struct image *image)
{
	const struct image_key *key = &image->key;
	long generation = 0;

	/* The oldest kind of record has no inode. */
	if (!key->inode)
		return image->origin->written;
	return image->file.status.st_ino == key->inode &&
	       (!key->generation ||
		ioctl(image->file.fd, FS_IOC_GETVERSION, &generation) ||
		(uint32_t)generation == (uint32_t)key->generation);
}

static int open_if_same(struct image *image, const char *path)
{
	int err;

	if (image->key.build_id.size)
		return elf_file_open_id(&image->file, path,
					&image->key.build_id);
	err = elf_file_open(&image->file, path);
	if (err || is_same_inode(image))
		return err;
	elf_file_close(&image->file);
	return -ESTALE;
}

/*
 * Opens a file while its process may still be there, so that it keeps its names
 * if it is rebuilt or removed, or lies in another mount namespace.
 */
static void hold(struct images *images, struct image *image, uint32_t pid)
{
	char rooted[PATH_MAX + 32], exe[32];

	snprintf(rooted, sizeof(rooted), "/proc/%u/root%s", pid,
		 image->key.path);
	snprintf(exe, sizeof(exe), "/proc/%u/exe", pid);
	if (open_if_same(image, image->key.path) &&
	    open_if_same(image, rooted) && open_if_same(image, exe))
		return;

	image->extent = elf_file_extent(&image->file);
	if ((long)images->nr_held < sysconf(_SC_OPEN_MAX) / HELD_SHARE)
		images->nr_held++;
	else
		elf_file_close(&image->file);
}

static int open_mapped(struct image *image)
{
	const time_t written = image->origin->written;
	int err = 0;

	if (image->file.elf && elf_file_changed(&image->file)) {
		elf_file_close(&image->file);
		/* Only a build ID can show that the contents are the same. */
		if (!image->key.build_id.size)
			return -ESTALE;
	}
	if (!image->file.elf)
		err = open_if_same(image, image->key.path);
	if (err || image->key.build_id.size || !written ||
	    image->file.status.st_mtime <= written)
		return err;
	elf_file_close(&image->file);
	return -ESTALE;
}

const char *image_open(struct image *image)
{
	static const char changed[] = "it has changed since it was mapped";
	int err;

	if (image->key.kind == IMAGE_VDSO ||
	    image->key.kind == IMAGE_RECORDED_VDSO)
		return image->file.elf ? NULL : open_vdso(image);
	err = open_mapped(image);
	if (!err || search_copy(&image->file, image, &image->key.build_id))
		return NULL;

	switch (err) {
	case -ESTALE:
		return changed;
	case -ENOEXEC:
		return image->key.build_id.size ? changed :
						  "it is not an ELF file";
	case -ENODEV:
		return "it is not a regular file";
	case -EFBIG:
		return "it is huge, and nearly all holes";
	case -ENOENT:
		return "it has been removed";
	default:
		return "it cannot be read";
	}
}

static void free_image(void *node)
{
	struct image *image = node;

	stored_free(image);
	jit_free(image->jit);
	debuginfo_free(image->debuginfo);
	symtab_free(&image->frames);
	symtab_free(&image->symbols);
	elf_file_close(&image->debug);
	elf_file_close(&image->file);
	sites_free(&image->sites);
	free(image);
}

struct image *images_get(struct images *images, const struct image_key *key,
			 uint32_t pid)
{
	/* An image starts with its key, so either can stand in the tree. */
	struct image **found = tfind(key, &images->tree, compare_keys);
	struct image *image;
	size_t path_size;

	if (found)
		return *found;

	path_size = strlen(key->path) + 1;
	image = calloc(1, sizeof(*image) + path_size);
	if (!image)
		return NULL;
	image->key = *key;
	image->origin = &images->origin;
	image->key.path = memcpy(image + 1, key->path, path_size);
	if (sites_init(&image->sites) ||
	    !tsearch(image, &images->tree, compare_keys)) {
		free_image(image);
		return NULL;
	}
	image->next = images->first;
	images->first = image;
	if (key->kind == IMAGE_RECORDED_KERNEL && key->build_id.size)
		images->origin.kernel_id = key->build_id;
	if (key->kind == IMAGE_FILE)
		hold(images, image, pid);
	return image;
}

struct image *images_get_jit(struct images *images, uint32_t pid)
{
	char path[32];
	const struct image_key key = { .kind = IMAGE_JIT, .path = path };

	snprintf(path, sizeof(path), JIT_MAP_PREFIX "%u.map", pid);
	return images_get(images, &key, pid);
}

void images_free(struct images *images)
{
	tdestroy(images->tree, free_image);
}

const char *image_name(const struct image *image)
{
	const char *slash = strrchr(image->key.path, '/');

	return slash ? slash + 1 : image->key.path;
}

int image_bare_name(const struct image *image, const char **name)
{
	const size_t length = strlen(image_name(image));
	const bool bracketed = length > 1 && image_name(image)[0] == '[' &&
			       image_name(image)[length - 1] == ']';

	*name = image_name(image) + bracketed;
	return length - 2 * bracketed;
}

bool is_anonymous_memory(const char *path)
{
	static const char *const shared[] = { "/dev/zero", "/anon_hugepage",
					      "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (!strncmp(path, shared[i], strlen(shared[i])))
			return true;
	return !strcmp(path, "//anon");
}

bool is_jit_memory(const char *path, uint32_t protection)
{
	return (protection & PROT_EXEC) &&
	       (is_anonymous_memory(path) || !strcmp(path, "[heap]"));
}
