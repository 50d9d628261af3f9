/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The contract between pmusamp.ko and user space.
 *
 * PMUSAMP_CREATE on /dev/pmusamp returns a context: a descriptor that holds
 * counters, a sampling format and a ring for each CPU. The other calls, and
 * mmap(), read(), poll() and O_ASYNC, act on that descriptor.
 *
 *   UNLOADED --LOAD--> STOPPED --START--> RUNNING --a sample--> MASKED
 *                              <--STOP---         <--RESTART---
 *
 * UNLOAD leads back from every state, and STOP also from MASKED.
 *
 * Structs have one layout for 32 and 64 bits, and grow at the end. A shorter
 * struct from an older header is taken as padded with zeros; a longer one is
 * accepted if the excess is zero. Unknown flags and reserved fields must be
 * zero. Fields named out_* are written by the kernel. Pointers travel as
 * 64-bit integers. Times are nanoseconds of perf's default clock.
 */
#ifndef _UAPI_LINUX_PMUSAMP_H
#define _UAPI_LINUX_PMUSAMP_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Rises when the interface grows; /sys/kernel/pmusamp/version has the module's. */
#define PMUSAMP_VERSION 1

#define PMUSAMP_DEVICE "/dev/pmusamp"

#define PMUSAMP_NAME_BYTES 32 /* of a format's name, with its NUL */
#define PMUSAMP_MAX_COUNTERS 64 /* in one context */
#define PMUSAMP_MAX_RECORDED 16 /* counters in one sample */
#define PMUSAMP_MAX_SETS 32 /* in one context */
#define PMUSAMP_MIN_TIMEOUT 100000 /* nanoseconds, of a set */
#define PMUSAMP_MAX_STACK_DEPTH 255 /* frames in one sample */
#define PMUSAMP_MAX_STACK_BYTES 65528 /* of a stack's copy */
#define PMUSAMP_MAX_WAITERS 512 /* threads that wait for one reader */
#define PMUSAMP_MAX_TABLE_BYTES (1U << 19) /* of a histogram, for one CPU */
#define PMUSAMP_MAX_TARGETS 32768 /* in one context */
#define PMUSAMP_MAX_JITTER 90 /* percent */
#define PMUSAMP_MAX_RING_BYTES (1U << 28) /* for one CPU */
#define PMUSAMP_MAX_STRUCT_BYTES 4096 /* of a call, an entry or an argument */
#define PMUSAMP_MAX_REQUEST_MS 3600000 /* that a request waits for its answer */

/* Reasons */

/*
 * Why a call was refused, or why it gave less than was asked for. The numbers
 * never change, and each goes with one errno.
 */
enum pmusamp_reason_code {
	PMUSAMP_REASON_NONE = 0,
	/* The call itself */
	PMUSAMP_REASON_UNKNOWN_CALL = 1, /* ENOTTY */
	PMUSAMP_REASON_STRUCT_SIZE = 2, /* EINVAL */
	PMUSAMP_REASON_UNKNOWN_TAIL = 3, /* E2BIG: non-zero excess bytes */
	PMUSAMP_REASON_UNKNOWN_BITS = 4, /* EOPNOTSUPP */
	PMUSAMP_REASON_BAD_ADDRESS = 5, /* EFAULT */
	PMUSAMP_REASON_BAD_VALUE = 6, /* EINVAL */
	PMUSAMP_REASON_WRONG_STATE = 7, /* EBUSY */
	PMUSAMP_REASON_INTERRUPTED = 8, /* EINTR */
	/* Resources */
	PMUSAMP_REASON_NO_MEMORY = 9, /* ENOMEM */
	PMUSAMP_REASON_LOCKED_MEMORY = 10, /* ENOMEM: buffers too large */
	PMUSAMP_REASON_NO_DESCRIPTOR = 11, /* EMFILE */
	PMUSAMP_REASON_LIMIT = 12, /* E2BIG: past a PMUSAMP_MAX_* or a quota */
	/* Formats and rings */
	PMUSAMP_REASON_UNKNOWN_FORMAT = 13, /* ENOENT */
	PMUSAMP_REASON_ARG_SIZE = 14, /* EMSGSIZE */
	PMUSAMP_REASON_BAD_ARG = 15, /* EINVAL */
	PMUSAMP_REASON_RING_SIZE = 16, /* ERANGE */
	/* Hardware */
	PMUSAMP_REASON_NO_PMU = 17, /* ENODEV */
	PMUSAMP_REASON_NO_PEBS = 18, /* ENODEV */
	PMUSAMP_REASON_NO_BATCH = 19, /* EOPNOTSUPP */
	PMUSAMP_REASON_NO_FIELD = 20, /* ENODATA */
	PMUSAMP_REASON_PMU_BUSY = 21, /* EBUSY */
	PMUSAMP_REASON_HYPER_THREADING = 22, /* EOPNOTSUPP */
	/* Counters */
	PMUSAMP_REASON_NO_COUNTER = 23, /* ENXIO: never written */
	PMUSAMP_REASON_UNKNOWN_EVENT = 24, /* ENOENT: no such name */
	PMUSAMP_REASON_UNSUPPORTED_EVENT = 25, /* EOPNOTSUPP */
	PMUSAMP_REASON_NOT_PRECISE = 26, /* EOPNOTSUPP */
	PMUSAMP_REASON_BAD_PERIOD = 27, /* ERANGE */
	PMUSAMP_REASON_COMBINATION = 28, /* EOPNOTSUPP: each is fine alone */
	/* Targets and access */
	PMUSAMP_REASON_BAD_PROOF = 29, /* EBADF */
	PMUSAMP_REASON_NO_PERMISSION = 30, /* EACCES */
	PMUSAMP_REASON_NO_TARGET = 31, /* ESRCH: exited, or offline */
	PMUSAMP_REASON_ALREADY_LOADED = 32, /* EEXIST */
	PMUSAMP_REASON_KERNEL_LACKS = 33, /* EOPNOTSUPP: an option or symbol */
	/* Given by libraries alone */
	PMUSAMP_REASON_NO_MODULE = 34, /* ENODEV */
	PMUSAMP_REASON_SYSTEM = 35, /* the errno of a failed system call */
	/* Sets, and counters that work together */
	PMUSAMP_REASON_NO_SET = 36, /* ENXIO: never written */
	PMUSAMP_REASON_NO_ROOM = 37, /* ENOSPC: too few hardware counters */
	/* Requests */
	PMUSAMP_REASON_NO_CONTEXT = 38, /* ESRCH: closed, or another user's */
	PMUSAMP_REASON_NOT_CONTROLLED = 39, /* EOPNOTSUPP */
	PMUSAMP_REASON_NO_ANSWER = 40, /* ETIMEDOUT */
};

/**
 * struct pmusamp_reason - why a call was refused
 * @code: an enum pmusamp_reason_code
 * @error: the errno that the call failed with, positive
 * @text: a sentence with the offending value and the cure; printable ASCII,
 *	NUL-terminated, and for people only: its wording may change
 */
struct pmusamp_reason {
	__u32 code;
	__u32 error;
	char text[312];
};

/**
 * struct pmusamp_call - the start of every call's struct
 * @size: bytes in the whole struct
 * @flags: the call's own flags
 * @reason: where to store a struct pmusamp_reason if the call fails, or 0
 */
struct pmusamp_call {
	__u32 size;
	__u32 flags;
	__aligned_u64 reason;
};

/* Creating a context */

/* Take an interrupt for each PEBS record. */
#define PMUSAMP_CREATE_NO_BATCH (1U << 0)
/* Have LOAD refuse a sampling counter that cannot run in batches. */
#define PMUSAMP_CREATE_MUST_BATCH (1U << 1)
/*
 * Have a thread wait, before it goes back to user mode, while its sample left a
 * ring more than half full. Nothing is lost as long as the other half holds a
 * sample from each thread, and at most PMUSAMP_MAX_WAITERS wait.
 *
 * The reader is the process that first calls LOAD, and it needs the right to
 * signal its targets. A thread waits until the ring is read, the context is
 * unloaded, the reader exits or a fatal signal comes. Sampling counters must be
 * user-only, and do not batch. CPUs and the reader's own threads are refused.
 */
#define PMUSAMP_CREATE_LOSSLESS (1U << 2)
/* Receive other processes' PMUSAMP_CONTROL as PMUSAMP_MESSAGE_REQUEST. */
#define PMUSAMP_CREATE_CONTROLLED (1U << 3)

/**
 * struct pmusamp_create - PMUSAMP_CREATE
 * @call: with PMUSAMP_CREATE_* flags
 * @format: a name in /sys/kernel/pmusamp/formats, or "" for a context without
 *	rings, which only counts and notifies
 * @arg: the format's argument
 * @arg_size: its bytes; 0 takes the format's defaults
 * @ring_bytes: data bytes in each CPU's ring, a power of two from one page to
 *	PMUSAMP_MAX_RING_BYTES. 0 takes 1 MiB, or less if RLIMIT_MEMLOCK is tight
 * @wakeup_bytes: bytes written to a ring between two PMUSAMP_MESSAGE_DATA; at
 *	most the ring's size. 0 takes a quarter of it
 * @out_ring_bytes: the size in force; 0 without a format
 * @seed: the same seed gives a thread the same periods; 0 takes a random one
 * @out_nr_rings: one more than the highest CPU number that can have a ring
 * @out_fd: the context, with close-on-exec set
 *
 * Rings count against the user's RLIMIT_MEMLOCK unless the caller has
 * CAP_IPC_LOCK. One context's never take more than half of the machine's memory.
 * Samples give pids as the caller's pid namespace sees them.
 */
struct pmusamp_create {
	struct pmusamp_call call;
	char format[PMUSAMP_NAME_BYTES];
	__aligned_u64 arg;
	__u32 arg_size;
	__u32 ring_bytes;
	__u32 wakeup_bytes;
	__u32 out_ring_bytes;
	__aligned_u64 seed;
	__u32 out_nr_rings;
	__s32 out_fd;
};

/*
 * The optional parts of a sample. Those present follow the struct
 * pmusamp_sample_record in this order, each as one __u64 unless stated.
 */
/* The counter's cookie. */
#define PMUSAMP_FIELD_COOKIE (1U << 0)
/*
 * The sample was taken between this time and its own. Never asked for: it is
 * present when a batched record holds no time.
 */
#define PMUSAMP_FIELD_EARLIEST (1U << 1)
/* The address that was loaded or stored; 0 if the event has none. */
#define PMUSAMP_FIELD_DATA_ADDRESS (1U << 2)
/* What served the access, as perf's union perf_mem_data_src. */
#define PMUSAMP_FIELD_DATA_SOURCE (1U << 3)
/* The access's latency in cycles; 0 if the event has none. */
#define PMUSAMP_FIELD_LATENCY (1U << 4)
/*
 * A mask of registers, numbered as in <asm/perf_regs.h>, then a __u64 for each
 * bit, lowest first. With PEBS they are those after the instruction, except
 * that the instruction pointer is the sample's. Linux 6.1 can leave the flags
 * zero from Ice Lake on.
 */
#define PMUSAMP_FIELD_REGISTERS (1U << 5)
/*
 * The counter's record_mask, then a __u64 for each bit, lowest first: what that
 * counter has counted on this thread or CPU since it was loaded or last reset.
 * Absent if the mask is zero.
 */
#define PMUSAMP_FIELD_COUNTERS (1U << 6)
/* A struct pmusamp_stack. */
#define PMUSAMP_FIELD_STACK (1U << 7)
/*
 * A struct pmusamp_user_stack. Absent for a thread that has no user mode, or is in
 * the first or last instructions of a system call.
 */
#define PMUSAMP_FIELD_USER_STACK (1U << 8)

/* There were more frames than the stack depth. */
#define PMUSAMP_STACK_CUT (1U << 0)
/* The chain of frames broke off, as it does in code without frame pointers. */
#define PMUSAMP_STACK_BROKEN (1U << 1)

/**
 * struct pmusamp_stack - a call stack, innermost frame first
 * @nr_kernel: frames in the kernel; none for a user-only counter
 * @nr_user: frames in user mode, which follow those
 * @flags: PMUSAMP_STACK_*
 * @frames: each part starts with the address at which it was interrupted, and
 *	goes on with return addresses
 */
struct pmusamp_stack {
	__u16 nr_kernel;
	__u16 nr_user;
	__u32 flags;
	__aligned_u64 frames[];
};

/**
 * struct pmusamp_user_stack - what unwinding without frame pointers needs
 * @register_mask: as with PMUSAMP_FIELD_REGISTERS
 * @address_bits: 32 or 64, as the thread's code has them
 * @bytes: of the stack, a multiple of 8. Pages that are not in memory are left out
 *	at the end, and read as zeros before it
 * @words: a register for each bit of the mask, then the stack from its pointer up
 *
 * Both are as the thread last left user mode, which with PEBS is a few
 * instructions after the sample's address.
 */
struct pmusamp_user_stack {
	__aligned_u64 register_mask;
	__u32 address_bits;
	__u32 bytes;
	__aligned_u64 words[];
};

/**
 * struct pmusamp_fields_arg - the argument of "default", "pebs" and "pebs_p4"
 * @fields: the PMUSAMP_FIELD_* to add to each sample. All three have COOKIE,
 *	REGISTERS, COUNTERS, STACK and USER_STACK; "pebs" also has DATA_ADDRESS,
 *	DATA_SOURCE and LATENCY. What the CPU cannot give is left out, and
 *	PMUSAMP_INSPECT_COUNTER says why
 * @stack_depth: the most frames in a stack; 0 takes 127
 * @stack_bytes: the most in a copy of the user stack, a multiple of 8; 0 takes 8192
 */
struct pmusamp_fields_arg {
	__u32 fields;
	__u16 stack_depth;
	__u16 stack_bytes;
};

/**
 * struct pmusamp_histogram_arg - the argument of "histogram"
 * @table_bytes: of totals that each CPU holds back: at most half a ring and
 *	PMUSAMP_MAX_TABLE_BYTES, and at least 2048. 0 takes the most
 * @stack_depth: add up by stacks of so many frames; 0 adds up by address alone
 * @reserved: zero
 */
struct pmusamp_histogram_arg {
	__u32 table_bytes;
	__u16 stack_depth;
	__u16 reserved;
};

/* Counters */

/* Count in user mode, in kernel mode. At least one is needed. */
#define PMUSAMP_COUNTER_USER (1U << 0)
#define PMUSAMP_COUNTER_KERNEL (1U << 1)
/* Queue a PMUSAMP_MESSAGE_OVERFLOW for each sample. */
#define PMUSAMP_COUNTER_NOTIFY (1U << 2)
/* The same, and mask the context after the sample until PMUSAMP_RESTART. */
#define PMUSAMP_COUNTER_MASK (1U << 3)
/*
 * The event belongs to one core type of a hybrid CPU: leave the counter out on
 * a target CPU of another type, instead of refusing that target.
 */
#define PMUSAMP_COUNTER_ONE_CORE_TYPE (1U << 4)

/*
 * A software event that perf lacks: each call of a function in user space.
 * config1 is a descriptor of its program or library, which can be closed once the
 * counter is written, and config2 the offset of its first instruction in that file.
 * As for perf's uprobes, each LOAD needs CAP_SYS_ADMIN.
 */
#define PMUSAMP_SW_PROBE (1ULL << 32)

/**
 * struct pmusamp_counter - an entry of PMUSAMP_WRITE_COUNTERS
 * @index: which counter, below PMUSAMP_MAX_COUNTERS
 * @flags: PMUSAMP_COUNTER_*
 * @type: as in struct perf_event_attr: a hardware, cache, raw or software
 *	event, or the type of a core PMU
 * @precise: as precise_ip there. With a PEBS format, 0 takes 2 where records
 *	hold the instruction's own address and 1 elsewhere
 * @jitter: each period is drawn evenly from within this percentage either side
 *	of its mean; 0 gives a fixed period
 * @reserved: zero
 * @config: as in struct perf_event_attr
 * @config1: the same
 * @config2: the same
 * @period: mean events from one sample to the next (nanoseconds for a clock);
 *	0 only counts. Every draw must be at least 2 for a hardware event and
 *	10000 for a clock, and below 2^31 for a precise event
 * @cookie: handed back in messages and with PMUSAMP_FIELD_COOKIE
 * @first_period: exactly the events before each thread's first sample, or a
 *	CPU's; 0 draws it like the others
 * @long_period: the mean of the period that begins at PMUSAMP_RESTART, in place
 *	of what was left of the current one; 0 lets that run on. Not for
 *	PMUSAMP_LOAD_INHERIT
 * @record_mask: a bit for each counter whose value goes into this one's samples,
 *	for PMUSAMP_FIELD_COUNTERS; at most PMUSAMP_MAX_RECORDED
 * @reset_mask: a bit for each counter whose recorded value starts again from zero
 *	after each of this one's samples. They must only count, and their totals
 *	in PMUSAMP_READ_COUNTERS go on
 * @set: the set that it belongs to, as must the counters in both masks
 * @switch_after: the overflows after which its set gives way to the next; 0 for
 *	never. Its period starts afresh whenever the set's turn comes
 *
 * In a context without a format, each overflow is a message, unless the counter
 * has @switch_after and neither PMUSAMP_COUNTER_NOTIFY nor PMUSAMP_COUNTER_MASK.
 */
struct pmusamp_counter {
	__u32 index;
	__u32 flags;
	__u32 type;
	__u8 precise;
	__u8 jitter;
	__u16 reserved;
	__aligned_u64 config;
	__aligned_u64 config1;
	__aligned_u64 config2;
	__aligned_u64 period;
	__aligned_u64 cookie;
	__aligned_u64 first_period;
	__aligned_u64 long_period;
	__aligned_u64 record_mask;
	__aligned_u64 reset_mask;
	__u32 set;
	__u32 switch_after;
};

/**
 * struct pmusamp_count - an entry of PMUSAMP_READ_COUNTERS
 * @index: which counter
 * @reserved: zero
 * @out_value: events while the context was started, over all its targets
 * @out_time_enabled: time for which those targets ran meanwhile
 * @out_time_running: the part of it for which the event was counted: its set
 *	was active, and it had a hardware counter
 *
 * They add up over every load since the counter was written, and stay readable
 * after the targets have exited.
 */
struct pmusamp_count {
	__u32 index;
	__u32 reserved;
	__aligned_u64 out_value;
	__aligned_u64 out_time_enabled;
	__aligned_u64 out_time_running;
};

/* Sets */

/*
 * Hand over to the next set at the very interrupt of the overflow. That set runs
 * unseen beside this one, so both must fit the PMU at once; it must only count,
 * and never switch. This one must switch by overflow alone.
 */
#define PMUSAMP_SET_EXACT (1U << 0)

/**
 * struct pmusamp_set - an entry of PMUSAMP_WRITE_SETS, _READ_SETS, _DELETE_SETS
 * @index: which set, below PMUSAMP_MAX_SETS. Set 0 always exists
 * @flags: PMUSAMP_SET_*. Reading fills in this and @timeout
 * @timeout: the time that a target runs before the set gives way to the next: 0
 *	for never, or at least PMUSAMP_MIN_TIMEOUT
 * @out_runs: times that it became active, on any target
 * @out_active_time: time for which targets ran while it was active and the
 *	context was started
 *
 * Only the counters of a target's active set count. Each target starts in set 0
 * and goes through the sets in ascending order, round and round, until one has
 * neither a timeout nor a counter with switch_after. A worker does the switch, so
 * it comes some microseconds late. Not for PMUSAMP_LOAD_INHERIT.
 */
struct pmusamp_set {
	__u32 index;
	__u32 flags;
	__aligned_u64 timeout;
	__aligned_u64 out_runs;
	__aligned_u64 out_active_time;
};

/**
 * struct pmusamp_vector - a call on several entries; all apply, or none
 * @call: no flags
 * @entries: the array
 * @nr_entries: its length, from 1 to PMUSAMP_MAX_COUNTERS
 * @entry_size: bytes in each entry
 */
struct pmusamp_vector {
	struct pmusamp_call call;
	__aligned_u64 entries;
	__u32 nr_entries;
	__u32 entry_size;
};

/* Targets */

/* Follow the threads and processes that the thread creates from now on. */
#define PMUSAMP_LOAD_INHERIT (1U << 0)
/* Start the context; this thread joins in at its next exec. */
#define PMUSAMP_LOAD_START_ON_EXEC (1U << 1)

/**
 * struct pmusamp_load - PMUSAMP_LOAD: add a thread or a CPU to the targets
 * @call: with PMUSAMP_LOAD_* flags
 * @proof_fd: names the target, and proves that perf lets the caller watch it:
 *	a PERF_COUNT_SW_DUMMY event that the calling thread opened on it with
 *	its present credentials, not inherited and not on a cgroup. If a counter
 *	counts in kernel mode, it must have exclude_kernel clear, and for
 *	registers PERF_SAMPLE_REGS_INTR set. It can be closed after the call
 * @reserved: zero
 *
 * A context's targets are all threads or all CPUs. One that is added to a
 * started context starts at once. With PMUSAMP_LOAD_INHERIT the counters run
 * even while the context is stopped, because perf cannot restart children;
 * their samples count as lost_stopped.
 */
struct pmusamp_load {
	struct pmusamp_call call;
	__s32 proof_fd;
	__u32 reserved;
};

/* Status */

/**
 * struct pmusamp_tally - what became of the samples
 * @taken: the sum of @delivered and the four losses
 * @delivered: kept by the format or, without one, queued as a message
 * @lost_full: found no room
 * @lost_masked: taken while the context was masked
 * @lost_stopped: taken while it was stopped
 * @lost_collided: shared a record with another PEBS counter, on a CPU whose
 *	records cannot tell them apart (formats 1 and 2)
 * @interrupts: overflow interrupts that brought samples
 * @throttles: times that perf paused a counter for exceeding
 *	kernel.perf_event_max_sample_rate; it takes no samples meanwhile
 * @throttled_time: how long those pauses lasted at most: each ends at the next
 *	timer tick, or sooner if the thread leaves the CPU
 */
struct pmusamp_tally {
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

enum pmusamp_state {
	PMUSAMP_STATE_UNLOADED = 0,
	PMUSAMP_STATE_STOPPED = 1,
	PMUSAMP_STATE_RUNNING = 2,
	PMUSAMP_STATE_MASKED = 3, /* counts go on; samples are lost_masked */
};

/**
 * struct pmusamp_status - PMUSAMP_STATUS
 * @call: no flags
 * @out_id: the context's number, in debug messages and for PMUSAMP_LIST
 * @out_seed: the seed in force
 * @out_state: an enum pmusamp_state
 * @out_nr_targets: targets that are loaded
 * @out_nr_ended: those among them whose last thread has gone, or whose CPU has been
 *	offline since its load. Such a CPU can be loaded again, as a new target
 * @reserved: zero
 * @out_tally: over all counters. Records that still wait in a hardware buffer
 *	are not in it: flush first
 * @out_held: delivered samples that the last flush could not get out of the
 *	format, because a ring was too full: read the rings, and flush again
 * @out_waits: times that a thread waited for the reader
 * @out_wait_time: how long they have waited, over all
 */
struct pmusamp_status {
	struct pmusamp_call call;
	__aligned_u64 out_id;
	__aligned_u64 out_seed;
	__u32 out_state;
	__u32 out_nr_targets;
	__u32 out_nr_ended;
	__u32 reserved;
	struct pmusamp_tally out_tally;
	__aligned_u64 out_held;
	__aligned_u64 out_waits;
	__aligned_u64 out_wait_time;
};

enum pmusamp_method {
	PMUSAMP_METHOD_COUNT = 0, /* takes no samples */
	PMUSAMP_METHOD_CLOCK = 1, /* a timer */
	PMUSAMP_METHOD_SOFTWARE = 2, /* an event that the kernel raises */
	PMUSAMP_METHOD_INTERRUPT = 3, /* a counter's overflow, with skid */
	PMUSAMP_METHOD_PRECISE = 4, /* PEBS, an interrupt for each record */
	PMUSAMP_METHOD_BATCH = 5, /* PEBS, an interrupt for each buffer */
};

/**
 * struct pmusamp_inspect - PMUSAMP_INSPECT_COUNTER: how a counter samples
 * @call: no flags
 * @index: which counter; it must have been loaded since it was written
 * @out_method: an enum pmusamp_method
 * @out_precise: the precision in force
 * @out_fields: those of the requested fields that its samples have
 * @out_tally: its own samples
 * @out_why_unbatched: why, if @out_method is PMUSAMP_METHOD_PRECISE
 * @out_why_fewer_fields: why, if @out_fields lacks any
 */
struct pmusamp_inspect {
	struct pmusamp_call call;
	__u32 index;
	__u32 out_method;
	__u32 out_precise;
	__u32 out_fields;
	struct pmusamp_tally out_tally;
	struct pmusamp_reason out_why_unbatched;
	struct pmusamp_reason out_why_fewer_fields;
};

/* Other processes' contexts */

/**
 * struct pmusamp_list - PMUSAMP_LIST: find the next context
 * @call: no flags
 * @after: the out_id of the previous call, or 0 for the first
 * @pid: only a context that this process created, or that has one of its threads
 *	as a target; 0 for any
 * @reserved: zero
 * @out_id: as in struct pmusamp_status; 0 if there is no more
 * @out_pid: the process that created it
 * @out_uid: its owner: that process's effective uid at the time
 * @out_flags: PMUSAMP_CREATE_*
 * @out_state: an enum pmusamp_state
 * @out_nr_targets: targets that are loaded
 * @out_nr_cpus: the different CPUs among them
 * @out_command: the creator's name; any bytes, and a NUL
 * @out_format: as in struct pmusamp_create
 *
 * A caller sees the contexts of its own effective uid, or with CAP_SYS_ADMIN
 * everyone's, if they were created within its pid namespace.
 */
struct pmusamp_list {
	struct pmusamp_call call;
	__aligned_u64 after;
	__s32 pid;
	__u32 reserved;
	__aligned_u64 out_id;
	__u32 out_pid;
	__u32 out_uid;
	__u32 out_flags;
	__u32 out_state;
	__u32 out_nr_targets;
	__u32 out_nr_cpus;
	char out_command[16];
	char out_format[PMUSAMP_NAME_BYTES];
};

/* The module only passes these on. Refuse one that you do not know. */
enum pmusamp_request {
	PMUSAMP_REQUEST_ON = 1, /* start sampling */
	PMUSAMP_REQUEST_OFF = 2, /* pause it */
	PMUSAMP_REQUEST_DUMP = 3, /* write out what has been sampled */
	PMUSAMP_REQUEST_ZERO = 4, /* start afresh */
};

#define PMUSAMP_ANSWER_BYTES 1024

/**
 * struct pmusamp_control - PMUSAMP_CONTROL: send a request, and await the answer
 * @call: no flags
 * @id: a context that PMUSAMP_LIST shows, with PMUSAMP_CREATE_CONTROLLED. It takes
 *	one request at a time
 * @request: an enum pmusamp_request
 * @timeout_ms: how long to wait; 0 takes 10 seconds. A request that has not been
 *	read by then is withdrawn
 * @reserved: zero
 * @out_refused: 1 if the answer has PMUSAMP_ANSWER_REFUSED, else 0
 * @out_text: the answer's text
 */
struct pmusamp_control {
	struct pmusamp_call call;
	__aligned_u64 id;
	__u32 request;
	__u32 timeout_ms;
	__u32 reserved;
	__u32 out_refused;
	char out_text[PMUSAMP_ANSWER_BYTES];
};

/* The request was not carried out. */
#define PMUSAMP_ANSWER_REFUSED (1U << 0)

/**
 * struct pmusamp_answer - PMUSAMP_ANSWER
 * @call: with PMUSAMP_ANSWER_* flags
 * @ticket: the request's. If its sender no longer waits, the answer is dropped
 * @text: a sentence for people; any bytes, and a NUL
 */
struct pmusamp_answer {
	struct pmusamp_call call;
	__aligned_u64 ticket;
	char text[PMUSAMP_ANSWER_BYTES];
};

/* Calls. The size of the struct is not part of the number. */

#define PMUSAMP_IOCTL_TYPE 0xD7

/* On /dev/pmusamp: struct pmusamp_create */
#define PMUSAMP_CREATE _IO(PMUSAMP_IOCTL_TYPE, 0x00)
/* On /dev/pmusamp: struct pmusamp_list */
#define PMUSAMP_LIST _IO(PMUSAMP_IOCTL_TYPE, 0x01)
/* On /dev/pmusamp: struct pmusamp_control */
#define PMUSAMP_CONTROL _IO(PMUSAMP_IOCTL_TYPE, 0x02)

/*
 * A struct pmusamp_vector of struct pmusamp_counter; UNLOADED only. Writing a
 * counter clears its value and its tally.
 */
#define PMUSAMP_WRITE_COUNTERS _IO(PMUSAMP_IOCTL_TYPE, 0x10)
/* A struct pmusamp_vector of struct pmusamp_count; any state. */
#define PMUSAMP_READ_COUNTERS _IO(PMUSAMP_IOCTL_TYPE, 0x11)
/* struct pmusamp_inspect; any state. */
#define PMUSAMP_INSPECT_COUNTER _IO(PMUSAMP_IOCTL_TYPE, 0x12)
/* struct pmusamp_load; any state, once a counter has been written. */
#define PMUSAMP_LOAD _IO(PMUSAMP_IOCTL_TYPE, 0x13)
/* struct pmusamp_status; any state. */
#define PMUSAMP_STATUS _IO(PMUSAMP_IOCTL_TYPE, 0x14)
/* struct pmusamp_answer; any state. */
#define PMUSAMP_ANSWER _IO(PMUSAMP_IOCTL_TYPE, 0x1a)

/*
 * These three take a struct pmusamp_vector of struct pmusamp_set. Writing creates
 * a set or redefines it, and clears its runs and time. Deleting takes its counters
 * with it. Those two are for UNLOADED only.
 */
#define PMUSAMP_WRITE_SETS _IO(PMUSAMP_IOCTL_TYPE, 0x20)
#define PMUSAMP_READ_SETS _IO(PMUSAMP_IOCTL_TYPE, 0x21)
#define PMUSAMP_DELETE_SETS _IO(PMUSAMP_IOCTL_TYPE, 0x22)

/* The rest take a bare struct pmusamp_call, without flags. */

/* STOPPED only. */
#define PMUSAMP_START _IO(PMUSAMP_IOCTL_TYPE, 0x15)
/* RUNNING or MASKED. Flushes. */
#define PMUSAMP_STOP _IO(PMUSAMP_IOCTL_TYPE, 0x16)
/* MASKED only. */
#define PMUSAMP_RESTART _IO(PMUSAMP_IOCTL_TYPE, 0x17)
/*
 * Any state. Returns once every earlier sample is in a ring, in a loss of the
 * tally or in out_held.
 */
#define PMUSAMP_FLUSH _IO(PMUSAMP_IOCTL_TYPE, 0x18)
/* Any state but UNLOADED. Flushes, and drops every target. */
#define PMUSAMP_UNLOAD _IO(PMUSAMP_IOCTL_TYPE, 0x19)

/* Rings */

/**
 * struct pmusamp_ring_control - the first page of a ring's mapping
 * @head: bytes written so far, modulo 2^32; load it with acquire ordering
 * @reserved: keeps the writer and the reader on different cache lines
 * @tail: bytes consumed so far; the reader stores it with release ordering
 *
 * Map a page plus twice out_ring_bytes, shared and writable, at the offset of
 * the CPU's number times the page size. The data follows the control page
 * twice over, so a record that wraps is contiguous. The next record is at
 * tail % out_ring_bytes. mmap() gives ENODEV for a CPU that is not present.
 */
struct pmusamp_ring_control {
	__u32 head;
	__u32 reserved[31];
	__u32 tail;
};

enum pmusamp_record_type {
	PMUSAMP_RECORD_SAMPLE = 1, /* struct pmusamp_sample_record */
	PMUSAMP_RECORD_TOTAL = 2, /* struct pmusamp_total_record */
	/* Other modules' formats number their own records from here. */
	PMUSAMP_RECORD_PRIVATE = 0x10000,
};

/**
 * struct pmusamp_record - the start of every record
 * @type: an enum pmusamp_record_type; skip those that you do not know
 * @size: bytes in the whole record, a multiple of 8
 */
struct pmusamp_record {
	__u32 type;
	__u32 size;
};

/* The address is that of the instruction which caused the event. */
#define PMUSAMP_SAMPLE_EXACT (1U << 0)
/* The address is in the kernel. */
#define PMUSAMP_SAMPLE_KERNEL (1U << 1)
/*
 * A user-only counter's sample slid into the kernel. Its address and registers
 * are zero.
 */
#define PMUSAMP_SAMPLE_HIDDEN (1U << 2)
/* It came in a batch, whose samples share one draw of the period. */
#define PMUSAMP_SAMPLE_BATCHED (1U << 3)

/**
 * struct pmusamp_sample_record - a sample; its optional fields follow
 * @record: of type PMUSAMP_RECORD_SAMPLE
 * @flags: PMUSAMP_SAMPLE_*
 * @fields: the PMUSAMP_FIELD_* that follow
 * @counter: the counter's index
 * @cpu: where it was taken
 * @pid: the process; 0 if idle or outside the context's pid namespace
 * @tid: the thread, likewise
 * @ip: the instruction's address
 * @time: when; a ring's samples are only roughly in order
 * @period: the events that it stands for
 */
struct pmusamp_sample_record {
	struct pmusamp_record record;
	__u16 flags;
	__u16 fields;
	__u16 counter;
	__u16 cpu;
	__u32 pid;
	__u32 tid;
	__aligned_u64 ip;
	__aligned_u64 time;
	__aligned_u64 period;
};

/**
 * struct pmusamp_total_record - samples that "histogram" has added up
 * @record: of type PMUSAMP_RECORD_TOTAL
 * @flags: PMUSAMP_SAMPLE_*, which all of them share, as they do what follows up
 *	to @ip
 * @fields: PMUSAMP_FIELD_STACK if their stack follows, else 0
 * @counter: the counter's index
 * @reserved: zero
 * @pid: as in struct pmusamp_sample_record
 * @exec_id: changes at each exec of the process
 * @process_start: when it was born, on CLOCK_MONOTONIC; differs if a pid is reused
 * @ip: the instruction's address
 * @samples: how many
 * @period: the sum of their periods
 * @first_time: none was taken before this
 * @last_time: or after this. If the mapping at @ip changed between the two, the
 *	total belongs to no one mapping
 *
 * A key can come again: once for each CPU, flush and overflow of the table.
 */
struct pmusamp_total_record {
	struct pmusamp_record record;
	__u16 flags;
	__u16 fields;
	__u16 counter;
	__u16 reserved;
	__u32 pid;
	__u32 exec_id;
	__aligned_u64 process_start;
	__aligned_u64 ip;
	__aligned_u64 samples;
	__aligned_u64 period;
	__aligned_u64 first_time;
	__aligned_u64 last_time;
};

/* Messages */

enum pmusamp_message_type {
	/* A ring wants reading. At most one of these waits at a time. */
	PMUSAMP_MESSAGE_DATA = 1,
	/* A counter or the format asked to notify of a sample. */
	PMUSAMP_MESSAGE_OVERFLOW = 2,
	/*
	 * Every target is a thread that has exited, with all that it created,
	 * or has left by a setuid exec. The context has been flushed. This
	 * message follows those of all samples, and is never lost.
	 */
	PMUSAMP_MESSAGE_END = 3,
	/* Another process waits for PMUSAMP_ANSWER. It goes before all others. */
	PMUSAMP_MESSAGE_REQUEST = 4,
};

/* The sample masked the context. The queue keeps room for such a message. */
#define PMUSAMP_MESSAGE_MASKED (1U << 0)

/**
 * struct pmusamp_message - what read() returns, as many whole ones as fit
 * @type: an enum pmusamp_message_type; skip those that you do not know
 * @flags: PMUSAMP_MESSAGE_MASKED
 * @missed: overflow messages that found the queue full since the last read
 * @counter: the counter's index. From here to @cookie is for OVERFLOW alone
 * @cpu: as in struct pmusamp_sample_record
 * @pid: the same
 * @tid: the same
 * @ip: the same
 * @time: the same
 * @period: the same
 * @cookie: the counter's
 * @request: an enum pmusamp_request, for REQUEST alone
 * @ticket: likewise, for its answer
 *
 * read() waits for a message unless O_NONBLOCK is set. poll() gives POLLIN
 * while one is queued, and O_ASYNC raises SIGIO when one arrives.
 */
struct pmusamp_message {
	__u32 type;
	__u32 flags;
	__u32 missed;
	__u16 counter;
	__u16 cpu;
	__u32 pid;
	__u32 tid;
	__aligned_u64 ip;
	__aligned_u64 time;
	__aligned_u64 period;
	__aligned_u64 cookie;
	__u32 request;
	__u32 ticket;
};

#endif /* _UAPI_LINUX_PMUSAMP_H */
