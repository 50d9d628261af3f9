// SPDX-License-Identifier: MIT
/* What perf's records mean for an address space. See perf_event_open(2). */
#include <sys/mman.h>

#include "data/layout.h"
#include "proc.h"
#include "sideband.h"

/* The caller's own vDSO is the same only for a process of its word size. */
static bool is_our_vdso(const struct mmap2_record *record)
{
	return !strcmp(record->path, "[vdso]") &&
	       (record->start > UINT32_MAX) == (sizeof(long) == 8);
}

/* Linux 6.12 reports the first brk() before it calls that memory the heap. */
static bool starts_heap(const struct mmap2_record *record)
{
	uint64_t start;

	return !(record->protection & PROT_EXEC) &&
	       proc_stat(record->pid, PROC_START_BRK, &start) &&
	       start == record->start;
}

struct image_key sideband_key(const struct mmap2_record *record)
{
	struct image_key key = { .kind = IMAGE_FILE, .path = record->path };

	if (is_our_vdso(record)) {
		key.kind = IMAGE_VDSO;
	} else if (is_anonymous_memory(record->path)) {
		key.kind = IMAGE_MEMORY;
		key.path = starts_heap(record) ? "[heap]" : "[anonymous]";
	} else if (record->path[0] != '/') {
		key.kind = IMAGE_MEMORY;
	} else if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		key.build_id.size =
			MIN(record->build_id_size, MAX_BUILD_ID_BYTES);
		memcpy(key.build_id.bytes, record->build_id, key.build_id.size);
	} else {
		key.inode = record->inode;
		key.generation = record->generation;
	}
	return key;
}

static int apply_mmap(struct space *space, const struct mmap2_record *record)
{
	const struct image_key key = sideband_key(record);
	const bool is_jit = is_jit_memory(record->path, record->protection);
	struct mapping mapping = {
		.pid = record->pid,
		.start = record->start,
		.end = record->start + record->size,
		.born = sideband_time(&record->header),
		.image = is_jit ? images_get_jit(&space->images, record->pid) :
				  images_get(&space->images, &key, record->pid),
		.writable = record->protection & PROT_WRITE,
	};

	if (!mapping.image)
		return refuse_memory();
	if (key.kind == IMAGE_FILE)
		mapping.bias = record->start - record->offset;
	else if (key.kind == IMAGE_VDSO)
		mapping.bias = record->start;
	return space_map(space, &mapping);
}

int sideband_apply(struct space *space, const struct perf_event_header *record)
{
	const struct comm_record *comm = (const void *)record;
	const struct task_record *task = (const void *)record;
	const uint64_t time = sideband_time(record);

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return apply_mmap(space, (const void *)record);
	case PERF_RECORD_COMM:
		if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
			return 0;
		return space_exec(space, comm->pid, time);
	case PERF_RECORD_FORK:
		return space_fork(space, task->parent, task->pid, time);
	case PERF_RECORD_EXIT:
		space_exit(space, task->pid, time);
		return 0;
	default:
		return 0;
	}
}
