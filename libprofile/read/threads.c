// SPDX-License-Identifier: MIT
/* Threads and their names, as forks, execs and exits change them. */
#include "reader.h"

/* Mappings and processes are kept this long for samples that come late. */
#define AFTERLIFE_NS 1000000000ULL
#define FEW_HELD 4096
/* Each fork copies its parent's, so a small file can ask for any number. */
#define MAX_MAPPINGS (1U << 22)

bool task_is_whole(const struct perf_event_header *record)
{
	struct cursor body = cursor_of(record);

	if (record->type != PERF_RECORD_COMM)
		return record->size >= sizeof(struct task_record);
	take_u64(&body);
	take_text(&body);
	return !body.overrun;
}

static struct thread *find_thread(const struct reader *reader, uintptr_t tid)
{
	return index_find(&reader->threads, &tid, sizeof(tid));
}

static const char *name_of(const struct reader *reader, uint32_t tid)
{
	const struct thread *thread = find_thread(reader, tid);

	return thread ? thread->name : reader->no_name;
}

/*
 * A process must count every thread whose exit it will be told of, also those
 * whose forks came before the recording or were lost.
 */
static struct thread *get_thread(struct reader *reader, uint32_t pid,
				 uintptr_t tid)
{
	struct space *space = &reader->recording->space;
	struct thread *thread = find_thread(reader, tid);

	if (thread)
		return thread;
	thread =
		index_add(&reader->threads, &tid, sizeof(tid), sizeof(*thread));
	if (!thread)
		return NULL;
	thread->running = true;
	if (pid != tid) {
		thread->name = name_of(reader, pid);
		space_fork(space, pid, pid, space->now);
	} else {
		thread->name = tid ? reader->no_name : "swapper";
	}
	return thread;
}

static int apply_comm(struct reader *reader, const struct comm_record *record,
		      uint64_t time)
{
	struct recording *recording = reader->recording;
	struct thread *thread = get_thread(reader, record->pid, record->tid);
	const char *name = strings_get(&recording->strings, record->name);

	if (!thread || !name)
		return refuse_memory();
	thread->name = name;
	if (!(record->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;
	thread->running = true;
	return space_exec(&recording->space, record->pid, time);
}

static int apply_fork(struct reader *reader, const struct task_record *record,
		      uint64_t time)
{
	/* perf makes these up for what was running; their mappings follow. */
	const bool made_up = record->header.misc & PERF_RECORD_MISC_FORK_EXEC;
	struct space *space = &reader->recording->space;
	const char *name = name_of(reader, record->parent_tid);
	const uintptr_t tid = record->tid;
	struct thread *thread =
		index_get(&reader->threads, &tid, sizeof(tid), sizeof(*thread));

	if (!thread)
		return refuse_memory();
	thread->name = name;
	thread->running = true;
	if (record->pid != record->tid)
		return space_fork(space, record->pid, record->pid, time);
	if (made_up)
		return space_exec(space, record->pid, time);
	return space_fork(space, record->parent, record->pid, time);
}

static void apply_exit(struct reader *reader, const struct task_record *record,
		       uint64_t time)
{
	struct thread *thread = find_thread(reader, record->tid);

	/* Each event that follows tasks reports the same exit. */
	if (!thread || !thread->running)
		return;
	thread->running = false;
	space_exit(&reader->recording->space, record->pid, time);
}

static size_t count_held(const struct space *space)
{
	return space->nr_mappings + space->nr_running + space->nr_dead;
}

int task_forget(struct reader *reader)
{
	struct space *space = &reader->recording->space;

	/* A sweep visits everything, so it waits until that has grown by half. */
	if (count_held(space) < reader->nr_kept * 3 / 2 + FEW_HELD)
		return 0;
	space_forget(space, space->now - MIN(space->now, AFTERLIFE_NS));
	reader->nr_kept = count_held(space);
	if (space->nr_mappings <= MAX_MAPPINGS)
		return 0;
	return pmusamp_refuse(
		PMUSAMP_REASON_LIMIT, E2BIG,
		"the profile's processes have more than %u mappings at once; record fewer processes, or without -d",
		MAX_MAPPINGS);
}

int task_apply(struct reader *reader, const struct perf_event_header *record,
	       uint64_t time)
{
	if (record->type == PERF_RECORD_COMM)
		return apply_comm(reader, (const void *)record, time);
	if (record->type == PERF_RECORD_FORK)
		return apply_fork(reader, (const void *)record, time);
	apply_exit(reader, (const void *)record, time);
	return 0;
}

int task_name_sample(struct reader *reader, struct recorded_sample *sample)
{
	const uint32_t tid = sample->tid == UNKNOWN_NUMBER ? sample->pid :
							     sample->tid;
	const struct thread *thread = get_thread(reader, sample->pid, tid);

	if (!thread)
		return refuse_memory();
	sample->thread_name = thread->name;
	sample->process_name = sample->pid == tid ?
				       thread->name :
				       name_of(reader, sample->pid);
	return 0;
}
