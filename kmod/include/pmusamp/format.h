/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface of sampling formats. A format decides what is kept of the
 * samples. The built-in ones use nothing but this header.
 */
#ifndef PMUSAMP_FORMAT_H
#define PMUSAMP_FORMAT_H

#include <linux/module.h>
#include <linux/printk.h>
#include <linux/types.h>

#include <pmusamp.h>

/* Reasons */

__printf(3, 4) int pmusamp_set_reason(struct pmusamp_reason *reason,
				      enum pmusamp_reason_code code,
				      const char *text, ...);

/*
 * Fills @reason, logs it for dynamic debug, and yields the negative errno of
 * PMUSAMP_REASON_@code. Write the text as "what is wrong; what to do".
 */
#define pmusamp_refuse(reason, code, ...)                                    \
	({                                                                   \
		struct pmusamp_reason *__why = (reason);                     \
		int __err = pmusamp_set_reason(__why, PMUSAMP_REASON_##code, \
					       __VA_ARGS__);                 \
                                                                             \
		pr_debug("refused (%s): %s\n", #code, __why->text);          \
		__err;                                                       \
	})

/* Samples */

struct pt_regs;

/**
 * struct pmusamp_sample - one sample, from any source
 * @ip: as in struct pmusamp_sample_record
 * @time: the same
 * @period: the same
 * @flags: the same
 * @data_address: valid if the batch has the PMUSAMP_FIELD_* of this name
 * @data_source: likewise
 * @latency: likewise
 * @registers: likewise; a word for each bit of the batch's register_mask
 */
struct pmusamp_sample {
	u64 ip;
	u64 time;
	u64 period;
	u32 flags;
	u64 data_address;
	u64 data_source;
	u64 latency;
	const u64 *registers;
};

/**
 * struct pmusamp_batch - samples that one counter took in the current thread
 * @samples: oldest first; valid until the handler returns
 * @nr: at least 1
 * @fields: the PMUSAMP_FIELD_* that are valid
 * @counter: as in struct pmusamp_sample_record
 * @cpu: the same
 * @pid: the same
 * @tid: the same
 * @cookie: the counter's
 * @earliest: see PMUSAMP_FIELD_EARLIEST
 * @register_mask: see PMUSAMP_FIELD_REGISTERS
 * @value_mask: see PMUSAMP_FIELD_COUNTERS
 * @values: a word for each of its bits
 * @stack: see PMUSAMP_FIELD_STACK
 * @user_registers: for PMUSAMP_FIELD_USER_STACK
 * @user_stack_bytes: how much of that stack pmusamp_write_samples() copies
 *
 * A batch with values or either stack has one sample.
 */
struct pmusamp_batch {
	const struct pmusamp_sample *samples;
	unsigned int nr;
	u32 fields;
	u16 counter;
	u16 cpu;
	u32 pid;
	u32 tid;
	u64 cookie;
	u64 earliest;
	u64 register_mask;
	u64 value_mask;
	const u64 *values;
	const struct pmusamp_stack *stack;
	struct pt_regs *user_registers;
	u32 user_stack_bytes;
};

static inline size_t pmusamp_stack_bytes(const struct pmusamp_stack *stack)
{
	return sizeof(*stack) +
	       (stack->nr_kernel + stack->nr_user) * sizeof(u64);
}

/* Buffers */

struct pmusamp_ring;

/**
 * struct pmusamp_buffer - what one context has on one CPU
 * @ring: for pmusamp_reserve() and pmusamp_commit()
 * @ring_bytes: its size
 * @arg: the context's argument, as validate() left it
 * @state: as many bytes as size() asked for, zeroed at first
 */
struct pmusamp_buffer {
	struct pmusamp_ring *ring;
	u32 ring_bytes;
	const void *arg;
	void *state;
};

/*
 * Reserves contiguous room for up to *@nr records of @record_bytes, a multiple
 * of 8, and sets *@nr to how many fit. Returns NULL if none does. Otherwise,
 * write every byte and call pmusamp_commit(). User space can change the memory
 * at any time, so never read it back.
 *
 * Only from handle(), flush() and restart(). Reservations may nest.
 */
void *pmusamp_reserve(struct pmusamp_ring *ring, u32 record_bytes,
		      unsigned int *nr);
void pmusamp_commit(struct pmusamp_ring *ring);

/* Writes a struct pmusamp_sample_record for each sample that fits: how many. */
unsigned int pmusamp_write_samples(struct pmusamp_ring *ring,
				   const struct pmusamp_batch *batch);

/* Formats */

enum pmusamp_precision {
	PMUSAMP_PRECISION_ANY, /* whatever the counter asks for */
	PMUSAMP_PRECISION_PEBS, /* of Core 2 and later */
	PMUSAMP_PRECISION_NETBURST, /* the Pentium 4's PEBS */
};

/**
 * struct pmusamp_needs - what a context's samples must hold
 * @fields: PMUSAMP_FIELD_*
 * @stack_depth: the most frames in a stack, from 1 to PMUSAMP_MAX_STACK_DEPTH
 * @ring_bytes: the least that a ring must have; 0 if a page will do
 * @stack_bytes: the most in a copy of the user stack: a multiple of 8, up to
 *	PMUSAMP_MAX_STACK_BYTES
 */
struct pmusamp_needs {
	u32 fields;
	u32 stack_depth;
	u32 ring_bytes;
	u32 stack_bytes;
};

/* Queue a PMUSAMP_MESSAGE_OVERFLOW for the batch's last sample. */
#define PMUSAMP_ACTION_NOTIFY (1U << 0)
/* The same, and mask the context until PMUSAMP_RESTART. */
#define PMUSAMP_ACTION_MASK (1U << 1)

/**
 * struct pmusamp_format - a sampling format
 * @name: lower-case letters, digits and underscores
 * @version: of its argument and records; shown in sysfs
 * @owner: THIS_MODULE; each context holds a reference
 * @precision: the source that its sampling counters need
 * @arg_size: bytes in its argument, at most PMUSAMP_MAX_STRUCT_BYTES. An absent
 *	argument arrives as zeros
 * @min_arg_size: bytes in the argument's first version, if it has grown since
 * @probe: refuses if the format cannot run on this machine
 * @validate: checks a context's argument, may fill in defaults, and states what
 *	the samples must hold
 * @size: bytes of state for each CPU; they count as locked memory
 * @init: prepares one CPU's buffer, from any CPU
 * @handle: keeps a batch's samples and returns how many; the rest are counted
 *	as lost_full. It may set PMUSAMP_ACTION_* in *@actions
 * @flush: writes to the ring what the state holds back, and returns the number
 *	of samples that are still held for lack of room
 * @restart: masking ends, by a restart, a stop or an unload
 * @exit: undoes a successful @init, from any CPU
 *
 * Only @handle is required. @handle, @flush and @restart run on the buffer's
 * CPU unless it is offline, must not sleep or take locks, and can interrupt
 * each other; @handle runs in any context, NMI included, and can interrupt
 * itself. The others run in process context and may sleep. @flush and @restart
 * are left out for a buffer that has had no sample since their last call, and
 * holds none back.
 */
struct pmusamp_format {
	const char *name;
	unsigned int version;
	struct module *owner;
	enum pmusamp_precision precision;
	u32 arg_size;
	u32 min_arg_size;

	int (*probe)(struct pmusamp_reason *reason);
	int (*validate)(void *arg, struct pmusamp_needs *needs,
			struct pmusamp_reason *reason);
	size_t (*size)(const void *arg, u32 ring_bytes);
	int (*init)(struct pmusamp_buffer *buffer,
		    struct pmusamp_reason *reason);
	unsigned int (*handle)(struct pmusamp_buffer *buffer,
			       const struct pmusamp_batch *batch,
			       unsigned int *actions);
	u64 (*flush)(struct pmusamp_buffer *buffer);
	void (*restart)(struct pmusamp_buffer *buffer);
	void (*exit)(struct pmusamp_buffer *buffer);
};

/* Gives -EINVAL for a malformed format, and -EEXIST if its name is taken. */
int pmusamp_register_format(const struct pmusamp_format *format);

/* Only from the owner's exit function, or from its failing init function. */
void pmusamp_unregister_format(const struct pmusamp_format *format);

/* A validate() for a struct pmusamp_fields_arg that may have @allowed fields. */
int pmusamp_validate_fields(struct pmusamp_fields_arg *arg, u32 allowed,
			    struct pmusamp_needs *needs,
			    struct pmusamp_reason *reason);

/* Lets the first context that names the format load its module. */
#define MODULE_ALIAS_PMUSAMP_FORMAT(name) MODULE_ALIAS("pmusamp-format-" name)

#endif /* PMUSAMP_FORMAT_H */
