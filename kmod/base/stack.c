// SPDX-License-Identifier: GPL-2.0
/* perf's own walker is not exported. User stacks go by frame pointers. */
#include <linux/nospec.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#ifdef CONFIG_X86
#include <asm/unwind.h>
#endif

#include "base/registers.h"
#include "base/stack.h"
#include "base/user_stack.h"

/* Task, softirq, hardirq and NMI, as interrupt_context_level() numbers them. */
#define NR_LEVELS 4
#define STACK_WORDS (1 + PMUSAMP_MAX_STACK_DEPTH)

struct room {
	u64 stacks[NR_LEVELS][STACK_WORDS];
};

struct walk {
	struct pmusamp_stack *stack;
	unsigned int nr;
	unsigned int depth;
};

/* What a function's prologue pushes. */
struct frame {
	unsigned long caller;
	unsigned long return_address;
};

static struct room __percpu *rooms __ro_after_init;

int __init pmusamp_stacks_init(void)
{
	rooms = alloc_percpu(struct room);
	return rooms ? 0 : -ENOMEM;
}

void pmusamp_stacks_exit(void)
{
	free_percpu(rooms);
}

static bool add_frame(struct walk *walk, unsigned long address)
{
	if (walk->nr == walk->depth) {
		walk->stack->flags |= PMUSAMP_STACK_CUT;
		return false;
	}
	walk->stack->frames[walk->nr++] = address;
	return true;
}

#ifdef CONFIG_X86

/*
 * The registers of the kernel code that was interrupted, or NULL. Stops at them: the
 * frame-pointer unwinder warns if it is taken further after a nested NMI, or in the
 * middle of a context switch. @state is scratch.
 */
static struct pt_regs *find_interrupted(struct unwind_state *state)
{
	for (unwind_start(state, current, NULL, NULL); !unwind_done(state);
	     unwind_next_frame(state)) {
		bool partial = false;
		struct pt_regs *regs = unwind_get_entry_regs(state, &partial);

		if (regs)
			return partial || user_mode(regs) ? NULL : regs;
	}
	return NULL;
}

/* Adds the return addresses. Returns false if the chain broke. */
static bool walk_kernel(struct walk *walk, struct pt_regs *regs)
{
	struct unwind_state state;

	if (!regs)
		regs = find_interrupted(&state);
	if (!regs)
		return false;

	if (regs->flags & X86_EFLAGS_FIXED) {
		unwind_start(&state, current, regs, NULL);
		/* This unwinder ends without an error if bp is not a frame. */
		if (IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) &&
		    unwind_done(&state))
			return false;
	} else {
		/* A software event makes up its registers, from a live frame. */
		unwind_start(&state, current, NULL, (void *)regs->sp);
	}

	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		const unsigned long address = unwind_get_return_address(&state);

		if (!address || !add_frame(walk, address))
			break;
	}
	return !unwind_error(&state);
}

static bool read_frame(struct frame *frame, struct pt_regs *regs,
		       unsigned long address)
{
	u32 narrow[2];

	if (user_64bit_mode(regs))
		return pmusamp_peek_user(frame, address, sizeof(*frame));
	if (!pmusamp_peek_user(narrow, address, sizeof(narrow)))
		return false;
	*frame = (struct frame){ narrow[0], narrow[1] };
	return true;
}

static bool has_native_frames(struct pt_regs *regs)
{
	return IS_ENABLED(CONFIG_X86_32) || user_64bit_mode(regs);
}

/* A call pushes the return address, which lies where a frame's first word would. */
static unsigned long return_address_at_entry(struct pt_regs *regs)
{
	struct frame frame;

	return read_frame(&frame, regs, regs->sp) ? frame.caller : 0;
}

#else /* CONFIG_X86 */

/* Only the whole stack is exported, so the handler's own frames are dropped. */
static bool walk_kernel(struct walk *walk, struct pt_regs *regs)
{
	unsigned long *trace = (unsigned long *)walk->stack->frames + walk->nr;
	const unsigned int room = PMUSAMP_MAX_STACK_DEPTH - walk->nr;
	const unsigned int nr = stack_trace_save(trace, room, 0);
	unsigned int i = 0;

	while (i < nr && trace[i] != instruction_pointer(regs))
		i++;
	if (i == nr)
		return false;
	while (++i < nr && add_frame(walk, trace[i]))
		;
	if (nr == room)
		walk->stack->flags |= PMUSAMP_STACK_CUT;
	return true;
}

/* 32-bit Arm has no one layout of frames. */
static bool read_frame(struct frame *frame, struct pt_regs *regs,
		       unsigned long address)
{
	if (compat_user_mode(regs) ||
	    !pmusamp_peek_user(frame, address, sizeof(*frame)))
		return false;
	/* The bits above the address may hold a signature. */
	frame->return_address &= TASK_SIZE_MAX - 1;
	return true;
}

static bool has_native_frames(struct pt_regs *regs)
{
	return false;
}

static unsigned long return_address_at_entry(struct pt_regs *regs)
{
	return procedure_link_pointer(regs) & (TASK_SIZE_MAX - 1);
}

#endif /* CONFIG_X86 */

/*
 * Carries on as walk_user() would from @frame, which lay at @below, but opens user
 * memory once for all frames. In an NMI the page tables need not be the thread's;
 * reading @frame has shown that they are. Page faults must be disabled.
 */
static noinline bool walk_native(struct walk *walk, struct frame frame,
				 unsigned long below)
{
	unsigned long limit = TASK_SIZE_MAX - sizeof(frame);
	u64 *const frames = walk->stack->frames;
	u64 *to = frames + walk->nr, *const end = frames + walk->depth;
	bool is_whole = false;

	/* x86's array_index_mask_nospec() cannot take a 64-bit constant. */
	OPTIMIZER_HIDE_VAR(limit);
	if (!user_read_access_begin((const void __user *)below,
				    TASK_SIZE_MAX - 1 - below))
		return false;
	while (frame.return_address && to < end) {
		const struct frame __user *from;

		if (frame.return_address >= limit + sizeof(frame))
			goto out;
		*to++ = frame.return_address;
		if (frame.caller <= below || frame.caller > limit) {
			is_whole = !frame.caller;
			goto out;
		}
		below = frame.caller &
			array_index_mask_nospec(frame.caller, limit + 1);
		from = (const void __user *)below;
		unsafe_get_user(frame.caller, &from->caller, out);
		unsafe_get_user(frame.return_address, &from->return_address,
				out);
	}
	is_whole = !pmusamp_is_kernel_address(frame.return_address);
	if (is_whole && frame.return_address)
		walk->stack->flags |= PMUSAMP_STACK_CUT;
out:
	user_read_access_end();
	walk->nr = to - frames;
	return is_whole;
}

/* Adds @ip and the return addresses. Returns false if the chain broke. */
static bool walk_user(struct walk *walk, struct pt_regs *regs, unsigned long ip)
{
	unsigned long address = frame_pointer(regs), below = 0;
	struct frame frame = { .return_address = ip };

	while (!pmusamp_is_kernel_address(frame.return_address)) {
		/* The ABI ends the chain with a null frame pointer. */
		if (!add_frame(walk, frame.return_address) || !address)
			return true;
		if (address <= below || !read_frame(&frame, regs, address))
			return false;
		if (!frame.return_address)
			return true;
		if (has_native_frames(regs)) {
			bool is_whole;

			pagefault_disable();
			is_whole = walk_native(walk, frame, address);
			pagefault_enable();
			return is_whole;
		}
		below = address;
		address = frame.caller;
	}
	return false;
}

const struct pmusamp_stack *pmusamp_walk_stack(
	const struct pmusamp_sample *sample, struct pt_regs *regs,
	struct pt_regs *user, unsigned int depth, bool at_entry)
{
	struct pmusamp_stack *stack =
		(void *)this_cpu_ptr(rooms)->stacks[interrupt_context_level()];
	const bool in_user = !(sample->flags &
			       (PMUSAMP_SAMPLE_KERNEL | PMUSAMP_SAMPLE_HIDDEN));
	struct walk walk = { .stack = stack, .depth = depth };

	stack->flags = 0;
	if (sample->flags & PMUSAMP_SAMPLE_KERNEL) {
		add_frame(&walk, sample->ip);
		if (!walk_kernel(&walk, regs))
			stack->flags |= PMUSAMP_STACK_BROKEN;
	}
	stack->nr_kernel = walk.nr;

	if (user) {
		unsigned long ip = in_user ? sample->ip :
					     instruction_pointer(user);

		if (at_entry) {
			add_frame(&walk, ip);
			ip = return_address_at_entry(user);
		}
		if ((at_entry && !ip) || !walk_user(&walk, user, ip))
			stack->flags |= PMUSAMP_STACK_BROKEN;
	} else if (pmusamp_has_user_stack()) {
		if (in_user)
			add_frame(&walk, sample->ip);
		stack->flags |= PMUSAMP_STACK_BROKEN;
	}
	stack->nr_user = walk.nr - stack->nr_kernel;
	return stack;
}
