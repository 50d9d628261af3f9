/* SPDX-License-Identifier: GPL-2.0 */
/* Call stacks of the current thread. */
#ifndef PMUSAMP_BASE_STACK_H
#define PMUSAMP_BASE_STACK_H

#include <linux/ptrace.h>

#include <pmusamp/format.h>

int pmusamp_stacks_init(void);
void pmusamp_stacks_exit(void);

/*
 * Walks up to @depth frames from @sample. @regs are those of the interrupt or the
 * software event; NULL for PEBS, whose record is older than the stack.
 * @user is from pmusamp_user_registers().
 * @at_entry says that a function has been called, and has made no frame yet.
 *
 * Any context, with preemption off. The result lasts until the next call from
 * the same kind of context on this CPU.
 */
const struct pmusamp_stack *pmusamp_walk_stack(
	const struct pmusamp_sample *sample, struct pt_regs *regs,
	struct pt_regs *user, unsigned int depth, bool at_entry);

#endif /* PMUSAMP_BASE_STACK_H */
