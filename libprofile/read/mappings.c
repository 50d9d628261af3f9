// SPDX-License-Identifier: MIT
/* What a file's records of mappings mean for its address spaces. */
#include <sys/mman.h>

#include "reader.h"

/* Reads PERF_RECORD_MMAP as if it were a PERF_RECORD_MMAP2. NULL if malformed. */
static const char *parse(const struct perf_event_header *record,
			 struct mmap2_record *map)
{
	const size_t size = record->type == PERF_RECORD_MMAP2 ?
				    sizeof(*map) :
				    offsetof(struct mmap2_record, major);
	struct cursor bytes = { .at = (const char *)record,
				.left = record->size };
	const char *path;

	memset(map, 0, sizeof(*map));
	take_copy(&bytes, map, size);
	path = take_text(&bytes);
	if (record->type == PERF_RECORD_MMAP) {
		map->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
		map->protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ?
					  PROT_WRITE :
					  PROT_EXEC;
	}
	return bytes.overrun ? NULL : path;
}

bool mapping_is_whole(const struct perf_event_header *record)
{
	struct mmap2_record map;

	return parse(record, &map);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static struct image_key identify(struct reader *reader,
				 const struct mmap2_record *map,
				 enum image_kind kind, const char *path)
{
	struct image_key key = { .kind = kind, .path = path };

	if (map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		key.build_id.size = MIN(map->build_id_size, MAX_BUILD_ID_BYTES);
		memcpy(key.build_id.bytes, map->build_id, key.build_id.size);
		if (key.build_id.size)
			return key;
	}
	/* Our notes name a file by what its record says. */
	if (kind != IMAGE_FILE || !is_ours(reader->recording))
		key.build_id = build_id_of(reader, path);
	if (!key.build_id.size &&
	    !(map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		key.inode = map->inode;
		key.generation = map->generation;
	}
	return key;
}

static struct image *user_image(struct reader *reader,
				const struct mmap2_record *map,
				const char *path, uint64_t *bias)
{
	struct images *images = &reader->recording->space.images;
	struct image_key key = { .kind = IMAGE_MEMORY, .path = path };

	if (is_jit_memory(path, map->protection))
		return images_get_jit(images, map->pid);
	if (is_anonymous_memory(path)) {
		key.path = "[anonymous]";
	} else if (!strcmp(path, "[vdso]")) {
		const char *machine = reader->recording->machine;
		const bool is_compat =
			map->start <= UINT32_MAX &&
			(machine ? !!strstr(machine, "64") : sizeof(long) == 8);

		key = identify(reader, map, IMAGE_RECORDED_VDSO,
			       is_compat ? "[vdso32]" : path);
		*bias = map->start;
	} else if (path[0] == '/') {
		key = identify(reader, map, IMAGE_FILE, path);
		*bias = map->start - map->offset;
	}
	return images_get(images, &key, 0);
}

/* Whatever is not a module is the kernel's. */
static struct image *kernel_image(struct reader *reader,
				  const struct mmap2_record *map,
				  const char *path, uint64_t *bias)
{
	struct images *images = &reader->recording->space.images;
	struct origin *origin = &images->origin;
	const struct image_key key = identify(reader, map, IMAGE_MODULE, path);

	if (starts_with(path, KERNEL_MAPPING)) {
		snprintf(origin->anchor, sizeof(origin->anchor), "%s",
			 path + strlen(KERNEL_MAPPING));
		origin->anchor_address = map->offset;
		if (key.build_id.size)
			origin->kernel_id = key.build_id;
		return reader->kernel;
	}
	/* Our notes name modules' functions as the kernel's. */
	if (is_ours(reader->recording) || (path[0] != '/' && path[0] != '['))
		return reader->kernel;
	*bias = map->start;
	return images_get(images, &key, 0);
}

int mapping_apply(struct reader *reader, const struct perf_event_header *record,
		  uint64_t time)
{
	const unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mmap2_record map;
	const char *path = parse(record, &map);
	struct mapping mapping = {
		.pid = map.pid,
		.start = map.start,
		.end = map.start + MIN(map.size, UINT64_MAX - map.start),
		.born = time,
		.writable = map.protection & PROT_WRITE,
	};

	if (!path || !map.size || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	/* By now even a pipe has said which kernel it comes from. */
	reader->recording->space.images.origin.release =
		reader->recording->kernel;
	if (mode == PERF_RECORD_MISC_KERNEL) {
		mapping.pid = KERNEL_PID;
		mapping.image = kernel_image(reader, &map, path, &mapping.bias);
	} else {
		mapping.image = user_image(reader, &map, path, &mapping.bias);
	}
	if (!mapping.image)
		return refuse_memory();
	/* The kernel's own range can span its modules', and needs no mapping. */
	if (mapping.image == reader->kernel)
		return 0;
	return space_map(&reader->recording->space, &mapping);
}
