/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the model's first four totals to standard output, 8 bytes each. */
#include "linux.S"

	.text
	.globl	_start
_start:
	xor	%esi, %esi
1:	mov	$0x40000f00, %eax
	mov	%esi, %ecx
	cpuid
	mov	%eax, totals(, %esi, 8)
	mov	%edx, totals + 4(, %esi, 8)
	inc	%esi
	cmp	$4, %esi
	jne	1b

	mov	$NR_WRITE, %eax
	mov	$1, ARG1
	mov	$totals, ARG2
	mov	$4 * 8, ARG3
	SYSCALL
	mov	$NR_EXIT, %eax
	xor	ARG1, ARG1
	SYSCALL

	.bss
totals:	.skip	4 * 8
	.section .note.GNU-stack, "", @progbits
