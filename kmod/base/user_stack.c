// SPDX-License-Identifier: GPL-2.0
/*
 * A page that is not present cannot be brought in from here. It may be the end of
 * the stack, or a hole that a large frame has never touched, with callers above it.
 */
#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "base/registers.h"
#include "base/user_stack.h"

static bool is_readable(unsigned long address)
{
	char byte;

	return pmusamp_peek_user(&byte, address, 1);
}

/* A PEBS record's address may be paired with the registers of a later interrupt. */
static bool are_users(struct pt_regs *regs)
{
	return user_mode(regs) && !pmusamp_is_kernel_address(regs->sp) &&
	       !pmusamp_is_kernel_address(instruction_pointer(regs));
}

struct pt_regs *pmusamp_user_registers(struct pt_regs *regs)
{
	struct pt_regs *saved = task_pt_regs(current);

	if (!pmusamp_has_user_stack())
		return NULL;
	/* Unless it finds the thread's stack in use, this NMI runs on top of them. */
	if (IS_ENABLED(CONFIG_X86_32) && in_nmi()) {
		if (are_users(regs))
			return regs;
		if (!object_is_on_stack((void *)regs->sp))
			return NULL;
	}
	/* The entry code is still pushing them, or the exit code popping them. */
	if (regs->sp > (unsigned long)saved &&
	    regs->sp <= (unsigned long)(saved + 1))
		return NULL;
	return are_users(saved) ? saved : NULL;
}

u32 pmusamp_measure_user_stack(struct pt_regs *regs, u32 most)
{
	const unsigned long start = user_stack_pointer(regs);
	unsigned long end;

	if (start >= TASK_SIZE_MAX)
		return 0;
	end = start + min_t(unsigned long, most, TASK_SIZE_MAX - start);
	while (end > start && !is_readable(end - 1))
		end = (end - 1) & PAGE_MASK;
	return end > start ? round_down(end - start, sizeof(u64)) : 0;
}

u32 pmusamp_user_stack_size(u32 bytes)
{
	return sizeof(struct pmusamp_user_stack) +
	       PMUSAMP_NR_REGISTERS * sizeof(u64) + bytes;
}

void pmusamp_copy_user_stack(struct pmusamp_user_stack *to,
			     struct pt_regs *regs, u32 bytes)
{
	unsigned long from = user_stack_pointer(regs);
	void *data = to->words + PMUSAMP_NR_REGISTERS;

	to->register_mask = PMUSAMP_REGISTER_MASK;
	to->address_bits = pmusamp_user_is_64bit(regs) ? 64 : 32;
	to->bytes = bytes;
	pmusamp_save_registers(to->words, regs);

	while (bytes) {
		const u32 part =
			min_t(u32, bytes, PAGE_SIZE - offset_in_page(from));

		if (!pmusamp_peek_user(data, from, part))
			memset(data, 0, part);
		data += part;
		from += part;
		bytes -= part;
	}
}
