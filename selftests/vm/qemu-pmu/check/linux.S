/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Included by the other programs, so that each serves 32 and 64 bits. */

#ifdef __x86_64__
#define AX		%rax
#define SP		%rsp
#define ARG1		%rdi
#define ARG2		%rsi
#define ARG3		%rdx
#define SYSCALL		syscall
#define NR_WRITE	1
#define NR_NANOSLEEP	35
#define NR_EXIT		60
#define NR_GETPPID	110
#define NR_SCHED_SETSCHEDULER 144
#else
#define AX		%eax
#define SP		%esp
#define ARG1		%ebx
#define ARG2		%ecx
#define ARG3		%edx
#define SYSCALL		int $0x80
#define NR_WRITE	4
#define NR_NANOSLEEP	162
#define NR_EXIT		1
#define NR_GETPPID	64
#define NR_SCHED_SETSCHEDULER 156
#endif
