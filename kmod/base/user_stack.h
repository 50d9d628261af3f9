/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the current thread's user stack. Any context. */
#ifndef PMUSAMP_BASE_USER_STACK_H
#define PMUSAMP_BASE_USER_STACK_H

#include <linux/sched.h>

#include <pmusamp.h>

#include "base/compat.h"

static inline bool pmusamp_has_user_stack(void)
{
	return current->mm && !(current->flags &
				(PF_KTHREAD | COMPAT_PF_WORKERS | PF_EXITING));
}

/*
 * The thread's registers as it last left user mode, given the @regs of a sample.
 * NULL if it has none, or if they cannot be found now.
 */
struct pt_regs *pmusamp_user_registers(struct pt_regs *regs);

/* How many of the first @most bytes are worth copying. */
u32 pmusamp_measure_user_stack(struct pt_regs *regs, u32 most);

/* The size of a struct pmusamp_user_stack with @bytes of stack. */
u32 pmusamp_user_stack_size(u32 bytes);

void pmusamp_copy_user_stack(struct pmusamp_user_stack *to,
			     struct pt_regs *regs, u32 bytes);

#endif /* PMUSAMP_BASE_USER_STACK_H */
