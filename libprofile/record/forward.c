// SPDX-License-Identifier: MIT
#include "proc.h"
#include "recorder.h"

struct lost_record {
	struct perf_event_header header;
	uint64_t id, lost;
};

/* In the file, records end as samples of their event would have them. */
int forward_write(struct recorder *recorder,
		  const struct perf_event_header *record, uint64_t id)
{
	const uint64_t rest[] = { 0 /* the CPU */, id };
	const size_t rest_bytes = recorder->nr_streams > 1 ? sizeof(rest) :
							     sizeof(rest[0]);
	struct output *output = &recorder->output;
	const int err = output_reserve(output, record->size + rest_bytes);
	struct perf_event_header *copy = output_end(output);

	if (err)
		return err;
	memcpy(mempcpy(copy, record, record->size), rest, rest_bytes);
	copy->size += rest_bytes;
	output->used += copy->size;
	return 0;
}

static void identify_vdso(struct forwarder *forwarder,
			  struct mmap2_record *record)
{
	struct build_id *id = &forwarder->vdso_id;
	struct elf_file vdso = {};

	if (!id->size && !elf_file_open_vdso(&vdso)) {
		*id = elf_file_build_id(&vdso);
		elf_file_close(&vdso);
	}
	if (!id->size)
		return;
	record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->build_id_size = id->size;
	memcpy(record->build_id, id->bytes, sizeof(record->build_id));
}

/* Adds what the kernel left out, and only this machine can tell. */
static void complete_mapping(struct forwarder *forwarder,
			     struct mmap2_record *record)
{
	const struct image_key key = sideband_key(record);

	if (key.kind == IMAGE_VDSO)
		identify_vdso(forwarder, record);
	/* It is as long as "//anon". */
	else if (key.path != record->path && !strcmp(key.path, "[heap]"))
		memcpy(record->path, "[heap]", sizeof("[heap]"));
}

static bool is_of_thread(const struct perf_event_header *record)
{
	const struct comm_record *comm = (const void *)record;
	const struct task_record *task = (const void *)record;

	if (record->type == PERF_RECORD_COMM)
		return comm->tid != comm->pid;
	return (record->type == PERF_RECORD_FORK ||
		record->type == PERF_RECORD_EXIT) &&
	       task->tid != task->pid;
}

/*
 * Totals are a process's, whichever of its threads is left. So their file does
 * without threads and exits, and does not grow with them.
 */
static bool is_wanted(const struct recorder *recorder,
		      const struct perf_event_header *record)
{
	if (!stream_has_totals(recorder->streams) || recorder->options->off_cpu)
		return true;
	return record->type != PERF_RECORD_EXIT && !is_of_thread(record);
}

/* The kernel reports an exit when it takes its events from a setuid program. */
static void check_exit(struct recorder *recorder,
		       const struct task_record *exit)
{
	if (recorder->options->target != NOTE_TARGET_CPUS &&
	    proc_is_running((pid_t)exit->pid))
		recorder->forwarder.nr_detached++;
}

static int forward(struct perf_event_header *record, void *data)
{
	struct recorder *recorder = data;
	struct forwarder *forwarder = &recorder->forwarder;
	const struct task_record *task = (const void *)record;
	const size_t nr_running = recorder->space.nr_running;
	struct lost_record *lost = (void *)record;
	int err;

	switch (record->type) {
	case PERF_RECORD_LOST:
		lost->id = stream_id(recorder->streams);
		forwarder->lost += lost->lost;
		break;
	case PERF_RECORD_MMAP2:
		complete_mapping(forwarder, (void *)record);
		break;
	case PERF_RECORD_EXIT:
		/* A thread that was never counted must not end its process. */
		if (forwarder->attaching && is_of_thread(record))
			return 0;
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		break;
	default:
		return 0;
	}

	err = sideband_apply(&recorder->space, record);
	if (err)
		return err;
	if (recorder->space.nr_running < nr_running)
		check_exit(recorder, task);
	/* All these have the pid in one place. */
	else if (record->type != PERF_RECORD_LOST && !is_of_thread(record))
		names_note_change(&recorder->names, task->pid,
				  sideband_time(record));
	if (!is_wanted(recorder, record))
		return 0;
	return forward_write(recorder, record, stream_id(recorder->streams));
}

int forward_pending(struct recorder *recorder)
{
	return sideband_read(&recorder->forwarder.sideband, forward, recorder);
}

int forward_made(struct recorder *recorder, union made_record *record,
		 const char *text)
{
	const size_t length = text ? strnlen(text, PATH_MAX - 1) : 0;
	const size_t added =
		(text ? padded(length + 1) : 0) + sizeof(struct sideband_id);
	char *end = record->bytes + record->header.size;

	memset(end, 0, added);
	if (text)
		memcpy(end, text, length);
	record->header.size += added;
	if ((record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
	    PERF_RECORD_MISC_KERNEL)
		return forward_write(recorder, &record->header,
				     stream_id(recorder->streams));
	return forward(&record->header, recorder);
}
