/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives its parent a real-time priority. Debian's busybox has no chrt. */
#include "linux.S"

#define SCHED_FIFO 1

	.text
	.globl	_start
_start:
	mov	$NR_GETPPID, %eax
	SYSCALL
	mov	AX, ARG1
	mov	$SCHED_FIFO, ARG2
	push	$1
	mov	SP, ARG3
	mov	$NR_SCHED_SETSCHEDULER, %eax
	SYSCALL
	mov	AX, ARG1
	mov	$NR_EXIT, %eax
	SYSCALL
	.section .note.GNU-stack, "", @progbits
