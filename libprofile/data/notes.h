/* SPDX-License-Identifier: MIT */
/*
 * What "pmusamp record" adds to perf.data: notes, in records of a type that perf
 * skips, and marks, in a word of each sample that perf ignores.
 * docs/profile-format.md describes the file as a whole.
 *
 * Every later release must read this, so numbers and offsets never change. A
 * reader skips kinds, flags and trailing bytes that it does not know, and takes
 * what a shorter note lacks as zero. Times are in nanoseconds.
 */
#ifndef LIBPROFILE_DATA_NOTES_H
#define LIBPROFILE_DATA_NOTES_H

#include <linux/perf_event.h>

#include "util.h"

#define NOTE_RECORD_TYPE 65 /* once PERF_RECORD_HEADER_EVENT_TYPE */
#define NOTE_MAGIC 0x504d4153554d50ULL /* "PMUSAMP" in little-endian order */
/* Rises only if a reader that skips what it does not know would be misled. */
#define NOTE_VERSION 1

enum note_kind {
	NOTE_RUN = 1,
	NOTE_TIMES = 2,
	NOTE_COUNTER = 3,
	NOTE_TALLY = 4,
	NOTE_FALLBACK = 5,
	NOTE_CONTROL = 6,
	NOTE_NAMES = 7,
};

/**
 * struct note - the start of every note
 * @header: of type NOTE_RECORD_TYPE; its size is a multiple of 8
 * @magic: NOTE_MAGIC; without it the record is someone else's
 * @version: NOTE_VERSION
 * @kind: an enum note_kind
 * @fixed_bytes: the size of the kind's struct, as the writer knew it. Its texts
 *	follow from there, each ended by a NUL
 */
struct note {
	struct perf_event_header header;
	__aligned_u64 magic;
	__u16 version;
	__u16 kind;
	__u32 fixed_bytes;
};

enum note_target {
	NOTE_TARGET_COMMAND = 0,
	NOTE_TARGET_PROCESS = 1,
	NOTE_TARGET_CPUS = 2,
};

enum note_stacks {
	NOTE_STACKS_NONE = 0,
	NOTE_STACKS_FP = 1,
	NOTE_STACKS_DWARF = 2, /* unwound already: the samples hold frames */
};

#define NOTE_RUN_PAUSED (1U << 0) /* sampling is off until a NOTE_CONTROL_ON */
#define NOTE_RUN_LOSSLESS (1U << 1)
#define NOTE_RUN_TOTALS (1U << 2) /* samples are totals; see marks_samples() */

/**
 * struct note_run - what was recorded; the first record of the file
 * @note: of kind NOTE_RUN
 * @started: when the recording began, since 1970
 * @target: an enum note_target
 * @pid: the command's or the process's; 0 for CPUs
 * @flags: NOTE_RUN_*
 * @stacks: an enum note_stacks
 * @stack_depth: the most frames in a stack
 * @stack_bytes: how much of the stack NOTE_STACKS_DWARF could see
 *
 * Texts: enum note_run_text.
 */
struct note_run {
	struct note note;
	__aligned_u64 started;
	__u32 target;
	__u32 pid;
	__u32 flags;
	__u32 stacks;
	__u32 stack_depth;
	__u32 stack_bytes;
};

enum note_run_text {
	NOTE_RUN_TARGET, /* the command line, the process's name, or the CPUs */
	NOTE_RUN_RELEASE, /* of pmusamp */
	NOTE_RUN_HOST, /* this and the next two as uname() gives them */
	NOTE_RUN_KERNEL,
	NOTE_RUN_MACHINE,
};

enum note_ending {
	NOTE_ENDING_NONE = 0, /* still recording, or the recorder was killed */
	NOTE_ENDING_EXIT = 1, /* every process has gone */
	NOTE_ENDING_SETUID = 2, /* an exec took the counters away */
	NOTE_ENDING_SIGNAL = 3, /* the recorder was told to stop */
	NOTE_ENDING_ERROR = 4, /* such as a full disk */
	NOTE_ENDING_ZEROED = 5, /* this is what "ctl zero" set aside */
};

/**
 * struct note_times - the run up to the last flush; a later note replaces it
 * @note: of kind NOTE_TIMES
 * @wall: since the recording began, or was zeroed
 * @on: the part of @wall for which sampling was on
 * @cpu: that targets ran during @on, over all threads or CPUs. Threads were all
 *	asleep or waiting for at least @on less this
 * @lost_sideband: records of mappings, forks and exits that found no room
 * @ending: an enum note_ending
 * @error: the errno of NOTE_ENDING_ERROR
 * @status: the command's, as a shell gives it; negative if it has none
 * @outlived: processes that were left when the command exited
 */
struct note_times {
	struct note note;
	__aligned_u64 wall;
	__aligned_u64 on;
	__aligned_u64 cpu;
	__aligned_u64 lost_sideband;
	__u32 ending;
	__u32 error;
	__s32 status;
	__u32 outlived;
};

#define NOTE_COUNTER_USER (1U << 0)
#define NOTE_COUNTER_KERNEL (1U << 1)
#define NOTE_COUNTER_NANOSECONDS (1U << 2) /* the unit of its periods */
/* A sample is one spell off the CPU: its period is how long, its time the end. */
#define NOTE_COUNTER_OFF_CPU (1U << 3)

/**
 * struct note_counter - how an event was sampled
 * @note: of kind NOTE_COUNTER
 * @event: the index of its attribute in the file
 * @counter: unique in the file. An event has one for each core type
 * @period: the mean
 * @seed: of the periods
 * @flags: NOTE_COUNTER_*
 * @method: an enum pmusamp_method
 * @precise: as precise_ip. Exact samples have PERF_RECORD_MISC_EXACT_IP
 * @jitter: in percent
 *
 * Texts: enum note_counter_text.
 */
struct note_counter {
	struct note note;
	__u32 event;
	__u32 counter;
	__aligned_u64 period;
	__aligned_u64 seed;
	__u32 flags;
	__u32 method;
	__u32 precise;
	__u32 jitter;
};

enum note_counter_text {
	NOTE_COUNTER_EVENT, /* its name */
	NOTE_COUNTER_FORMAT,
	NOTE_COUNTER_CORE_TYPE, /* empty unless the CPU is hybrid */
	NOTE_COUNTER_WHY_UNBATCHED, /* empty unless PMUSAMP_METHOD_PRECISE */
};

/**
 * struct note_tally - a counter up to the last flush; a later note replaces it
 * @note: of kind NOTE_TALLY
 * @event: as in struct note_counter
 * @counter: the same
 * @count: events while sampling was on
 * @time_enabled: as in struct pmusamp_count
 * @time_running: the same
 * @taken: this and the rest as in struct pmusamp_tally
 * @delivered: the same
 * @lost_full: the same
 * @lost_masked: the same
 * @lost_stopped: taken while sampling was off, which is no loss to warn of
 * @lost_collided: as in struct pmusamp_tally
 * @interrupts: the same
 * @throttles: the same
 * @throttled_time: the same
 *
 * PERF_RECORD_LOST_SAMPLES repeats the losses for perf; do not add the two.
 */
struct note_tally {
	struct note note;
	__u32 event;
	__u32 counter;
	__aligned_u64 count;
	__aligned_u64 time_enabled;
	__aligned_u64 time_running;
	__aligned_u64 taken;
	__aligned_u64 delivered;
	__aligned_u64 lost_full;
	__aligned_u64 lost_masked;
	__aligned_u64 lost_stopped;
	__aligned_u64 lost_collided;
	__aligned_u64 interrupts;
	__aligned_u64 throttles;
	__aligned_u64 throttled_time;
};

/**
 * struct note_fallback - an event was sampled in a lesser way than was asked for
 * @note: of kind NOTE_FALLBACK
 * @event: as in struct note_counter
 * @code: an enum pmusamp_reason_code
 *
 * Text: what was given up and why, such as "no PEBS: this CPU has no PMU".
 */
struct note_fallback {
	struct note note;
	__u32 event;
	__u32 code;
};

enum note_action {
	NOTE_CONTROL_ON = 1,
	NOTE_CONTROL_OFF = 2,
	NOTE_CONTROL_DUMP = 3,
	/* All that came before is in another file, which the text names. */
	NOTE_CONTROL_ZERO = 4,
};

/**
 * struct note_control - "pmusamp ctl" acted; it follows all earlier samples
 * @note: of kind NOTE_CONTROL
 * @elapsed: since the recording began
 * @action: an enum note_action
 * @reserved: zero
 */
struct note_control {
	struct note note;
	__aligned_u64 elapsed;
	__u32 action;
	__u32 reserved;
};

#define NOTE_BUILD_ID_BYTES 20

/* The names are the kernel's and its modules', and offsets are addresses. */
#define NOTE_NAMES_KERNEL (1U << 0)

/**
 * struct note_names - some of the sampled functions and variables of one file
 * @note: of kind NOTE_NAMES
 * @inode: as in its PERF_RECORD_MMAP2, if that has no build ID; else zero
 * @generation: the same
 * @extent: the offset at which .bss would end if the file held it
 * @flags: NOTE_NAMES_*
 * @nr_names: how many struct note_name follow
 * @name_bytes: the size of each
 * @build_id_size: 0 if its PERF_RECORD_MMAP2 has none
 * @build_id: as there
 * @reserved: zero
 *
 * The struct note_name come first, at @note.fixed_bytes, and the texts follow
 * them: enum note_names_text, then the name of each in turn. A module's function
 * is called "function [module]". A file has any number of these notes, which can
 * come after the samples that need them.
 */
struct note_names {
	struct note note;
	__aligned_u64 inode;
	__aligned_u64 generation;
	__aligned_u64 extent;
	__u32 flags;
	__u32 nr_names;
	__u32 name_bytes;
	__u32 build_id_size;
	__u8 build_id[NOTE_BUILD_ID_BYTES];
	__u32 reserved;
};

enum note_names_text {
	NOTE_NAMES_PATH, /* as in its PERF_RECORD_MMAP2; "[kernel]" for that */
	NOTE_NAMES_TROUBLE, /* why it has no names, or empty */
	NOTE_NAMES_FIRST,
};

#define NOTE_NAME_VARIABLE (1U << 0)
#define NOTE_NAME_ALIAS (1U << 1) /* not the name to show for this range */

/**
 * struct note_name - a function or variable
 * @offset: where it starts in the file. An address's offset is the address, less
 *	its mapping's start, plus that mapping's offset
 * @address: where it starts, as the file's symbols have it
 * @size: its bytes
 * @flags: NOTE_NAME_*
 * @reserved: zero
 *
 * Its name is not demangled, and is empty for a function that only .eh_frame shows.
 */
struct note_name {
	__aligned_u64 offset;
	__aligned_u64 address;
	__aligned_u64 size;
	__u32 flags;
	__u32 reserved;
};

/*
 * Marks fill the reserved 32 bits of a sample's PERF_SAMPLE_CPU, in files that
 * have a NOTE_RUN.
 */

/*
 * It came in a batch. Among one event's batched samples on one CPU, in the order
 * of the file, a new batch begins wherever the period changes.
 */
#define MARK_BATCHED (1U << 0)
/* As PMUSAMP_SAMPLE_HIDDEN: its address is zero. */
#define MARK_HIDDEN (1U << 1)
/* Its stack was deeper than stack_depth, or than stack_bytes. */
#define MARK_STACK_CUT (1U << 2)
/* Its stack ends where a frame pointer, or unwinding information, was missing. */
#define MARK_STACK_BROKEN (1U << 3)
/* Its address lay in more than one mapping over the time that it covers. */
#define MARK_AMBIGUOUS (1U << 4)

/*
 * The upper bits say how many more samples than one it stands for. Its period is
 * then their sum, its time that of the last, and its CPU and thread mean nothing.
 */
#define MARK_SAMPLES_SHIFT 8
#define MARK_MAX_SAMPLES (1U << (32 - MARK_SAMPLES_SHIFT))

static inline uint32_t marks_samples(uint32_t marks)
{
	return (marks >> MARK_SAMPLES_SHIFT) + 1;
}

#endif /* LIBPROFILE_DATA_NOTES_H */
