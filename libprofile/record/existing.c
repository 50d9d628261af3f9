// SPDX-License-Identifier: MIT
/* Makes up, from /proc, the records of processes that were there before us. */
#include <dirent.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/mman.h>

#include "proc.h"
#include "recorder.h"

struct known_file {
	uint64_t device, inode;
	struct build_id id;
};

struct survey {
	struct recorder *recorder;
	void *files; /* a tree of struct known_file */
	pid_t pid;
};

static int compare_files(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return compare_u64(a->device, b->device) ?:
		       compare_u64(a->inode, b->inode);
}

static bool read_build_id(const char *path, struct known_file *file)
{
	struct elf_file elf = {};
	bool is_same;

	if (elf_file_open(&elf, path))
		return false;
	is_same = elf.status.st_ino == file->inode;
	if (is_same)
		file->id = elf_file_build_id(&elf);
	elf_file_close(&elf);
	return is_same;
}

/* From the very file that is mapped, which its path may no longer lead to. */
static void identify(struct survey *survey, struct mmap2_record *record,
		     const char *path)
{
	struct known_file file = {
		.device = (uint64_t)record->major << 32 | record->minor,
		.inode = record->inode,
	};
	struct known_file **found = tfind(&file, &survey->files, compare_files);
	char rooted[PATH_MAX + 32], exe[32];

	if (found) {
		file = **found;
	} else {
		struct known_file *kept = malloc(sizeof(*kept));

		snprintf(rooted, sizeof(rooted), "/proc/%u/root%s", record->tid,
			 path);
		snprintf(exe, sizeof(exe), "/proc/%u/exe", record->tid);
		if (!read_build_id(rooted, &file))
			read_build_id(exe, &file);
		/* Without memory it is only read again. */
		if (kept)
			*kept = file;
		if (kept && !tsearch(kept, &survey->files, compare_files))
			free(kept);
	}
	if (!file.id.size)
		return;
	record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->major = 0; /* the bytes around the size */
	record->build_id_size = file.id.size;
	memcpy(record->build_id, file.id.bytes, sizeof(record->build_id));
}

/* A line of "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static int describe_mapping(struct survey *survey, pid_t tid, char *line)
{
	const unsigned int flags = survey->recorder->forwarder.sideband.flags;
	union made_record made;
	struct mmap2_record *record = &made.mmap2;
	const char *rights;
	char *at;

	*record = (struct mmap2_record){
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
			    sizeof(*record) },
		.pid = survey->pid,
		.tid = tid,
	};
	record->start = strtoull(line, &at, 16);
	record->size = strtoull(at + 1, &at, 16) - record->start;
	rights = at + 1;
	if (rights[2] != 'x' && !(flags & SIDEBAND_DATA))
		return 0;
	record->offset = strtoull(rights + 4, &at, 16);
	record->major = strtoul(at, &at, 16);
	record->minor = strtoul(at + 1, &at, 16);
	record->inode = strtoull(at, &at, 10);
	record->protection = (rights[0] == 'r' ? PROT_READ : 0) |
			     (rights[1] == 'w' ? PROT_WRITE : 0) |
			     (rights[2] == 'x' ? PROT_EXEC : 0);
	record->flags = rights[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	if (rights[2] != 'x')
		record->header.misc |= PERF_RECORD_MISC_MMAP_DATA;

	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	if (*at == '/')
		identify(survey, record, at);
	return forward_made(survey->recorder, &made, *at ? at : "//anon");
}

/* Returns 1 if the thread showed any: one that has exited shows none. */
static int describe_mappings(struct survey *survey, pid_t tid)
{
	char path[32], *line = NULL;
	int shown = 0;
	size_t size;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	maps = fopen(path, "re");
	if (!maps)
		return 0;
	while (shown >= 0 && getline(&line, &size, maps) > 0)
		shown = describe_mapping(survey, tid, line) ?: 1;
	free(line);
	fclose(maps);
	return shown;
}

static int describe_thread(struct survey *survey, pid_t tid)
{
	const pid_t pid = survey->pid;
	char name[PROC_NAME_BYTES];
	union made_record made;
	int err = 0;

	if (!proc_name(tid, name))
		return 0;
	if (tid != pid) {
		made.task = (struct task_record){
			.header = { PERF_RECORD_FORK, 0, sizeof(made.task) },
			.pid = pid,
			.parent = pid,
			.tid = tid,
			.parent_tid = pid,
		};
		err = forward_made(survey->recorder, &made, NULL);
	}
	made.comm = (struct comm_record){
		.header = { PERF_RECORD_COMM, 0, sizeof(made.comm) },
		.pid = pid,
		.tid = tid,
	};
	return err ?: forward_made(survey->recorder, &made, name);
}

/* The next entry that is a number, or 0. */
static pid_t next_task(DIR *directory)
{
	const struct dirent *entry;
	pid_t tid = 0;

	while (!tid && (entry = readdir(directory)))
		tid = (pid_t)strtol(entry->d_name, NULL, 10);
	return tid;
}

static int survey_process(struct survey *survey)
{
	int err, shown = 0;
	char path[32];
	DIR *threads;
	pid_t tid;

	snprintf(path, sizeof(path), "/proc/%d/task", survey->pid);
	threads = opendir(path);
	if (!threads)
		return 0;

	/* Its name, its mappings, and then the threads that share them. */
	err = describe_thread(survey, survey->pid);
	while (!err && !shown && (tid = next_task(threads))) {
		shown = describe_mappings(survey, tid);
		err = MIN(shown, 0);
	}
	rewinddir(threads);
	while (!err && (tid = next_task(threads)))
		if (tid != survey->pid)
			err = describe_thread(survey, tid);
	closedir(threads);
	return err;
}

int describe_process(struct recorder *recorder, pid_t pid)
{
	struct survey survey = { .recorder = recorder, .pid = pid };
	const int err = survey_process(&survey);

	tdestroy(survey.files, free);
	return err;
}

int describe_all_processes(struct recorder *recorder)
{
	struct survey survey = { .recorder = recorder };
	DIR *processes = opendir("/proc");
	int err = 0;

	if (!processes)
		return refuse_system("list the processes in /proc");
	while (!err && (survey.pid = next_task(processes)))
		err = survey_process(&survey);
	closedir(processes);
	tdestroy(survey.files, free);
	return err;
}
