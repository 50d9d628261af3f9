/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the current thread's user stack. Any context. */
#ifndef PMUSAMP_BASE_USER_STACK_H
#define PMUSAMP_BASE_USER_STACK_H

#include <linux/sched.h>
#include <linux/uaccess.h>

#include <pmusamp.h>

#include "base/compat.h"

static inline bool pmusamp_has_user_stack(void)
{
	return current->mm && !(current->flags &
				(PF_KTHREAD | COMPAT_PF_WORKERS | PF_EXITING));
}

/*
 * Fails if a page is absent, or if an NMI has found another process's page tables.
 * Before Linux 6.4 and its backports, copy_from_user_nofault() does not check that.
 */
static inline bool pmusamp_peek_user(void *to, unsigned long from, size_t bytes)
{
#ifdef CONFIG_X86
	return !copy_from_user_nmi(to, (const void __user *)from, bytes);
#else
	return !copy_from_user_nofault(to, (const void __user *)from, bytes);
#endif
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
