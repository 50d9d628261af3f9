/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that a sample can hold, in the order of <asm/perf_regs.h>. */
#ifndef PMUSAMP_BASE_REGISTERS_H
#define PMUSAMP_BASE_REGISTERS_H

#include <linux/bits.h>
#include <linux/ptrace.h>
#include <linux/perf_regs.h>
#include <linux/uaccess.h>

#if defined(CONFIG_X86_64)
#define PMUSAMP_NR_REGISTERS 18
#define PMUSAMP_REGISTER_MASK                 \
	(GENMASK_ULL(PERF_REG_X86_FLAGS, 0) | \
	 GENMASK_ULL(PERF_REG_X86_R15, PERF_REG_X86_R8))
#elif defined(CONFIG_X86_32)
#define PMUSAMP_NR_REGISTERS 10
#define PMUSAMP_REGISTER_MASK GENMASK_ULL(PERF_REG_X86_FLAGS, 0)
#elif defined(CONFIG_ARM64)
#define PMUSAMP_NR_REGISTERS 33
#define PMUSAMP_REGISTER_MASK GENMASK_ULL(PERF_REG_ARM64_PC, 0)
#else
#error "pmusamp knows the registers of x86 and arm64 only"
#endif

/* The stack pointer's place among them. */
#ifdef CONFIG_X86
#define PMUSAMP_REGISTER_SP PERF_REG_X86_SP
#else
#define PMUSAMP_REGISTER_SP PERF_REG_ARM64_SP
#endif

/* Any context. */
void pmusamp_save_registers(u64 *to, const struct pt_regs *regs);

static inline bool pmusamp_user_is_64bit(struct pt_regs *regs)
{
#ifdef CONFIG_X86
	return user_64bit_mode(regs);
#else
	return !compat_user_mode(regs);
#endif
}

static inline bool pmusamp_is_kernel_address(u64 address)
{
	return address >= TASK_SIZE_MAX;
}

#endif /* PMUSAMP_BASE_REGISTERS_H */
