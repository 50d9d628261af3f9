// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

#include "base/registers.h"

#ifdef CONFIG_X86

void pmusamp_save_registers(u64 *to, const struct pt_regs *regs)
{
	*to++ = regs->ax;
	*to++ = regs->bx;
	*to++ = regs->cx;
	*to++ = regs->dx;
	*to++ = regs->si;
	*to++ = regs->di;
	*to++ = regs->bp;
	*to++ = regs->sp;
	*to++ = regs->ip;
	/* perf keeps notes of its own in two reserved flags. */
	*to++ = regs->flags & ~(PERF_EFLAGS_EXACT | PERF_EFLAGS_VM);
#ifdef CONFIG_X86_64
	*to++ = regs->r8;
	*to++ = regs->r9;
	*to++ = regs->r10;
	*to++ = regs->r11;
	*to++ = regs->r12;
	*to++ = regs->r13;
	*to++ = regs->r14;
	*to++ = regs->r15;
#endif
}

#else /* CONFIG_X86 */

/* As perf does, show a 32-bit thread in both numberings. */
#define COMPAT_ARM_PC 15

void pmusamp_save_registers(u64 *to, const struct pt_regs *regs)
{
	memcpy(to, regs->regs, sizeof(regs->regs));
	to[PERF_REG_ARM64_SP] = regs->sp;
	to[PERF_REG_ARM64_PC] = regs->pc;
	if (compat_user_mode(regs)) {
		to[COMPAT_ARM_PC] = regs->pc;
		to[PERF_REG_ARM64_SP] = regs->compat_sp;
		to[PERF_REG_ARM64_LR] = regs->compat_lr;
	}
}

#endif /* CONFIG_X86 */
