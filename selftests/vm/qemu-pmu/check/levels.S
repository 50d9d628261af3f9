/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program whose loads are served by a known cache level. */
#include "linux.S"

/* Two addresses that are a cache's size apart keep evicting each other. */
.macro walk name, loads, distance
\name:
	mov	$\loads, %ecx
	xor	%edx, %edx
\name\()_load:
	mov	cells(%edx), %eax
	xor	$\distance, %edx
	dec	%ecx
	jnz	\name\()_load
\name\()_end:
.endm

	.text
	.globl	_start
_start:
	walk	l1, 400000, 0
	walk	l2, 300000, 32 << 10
	walk	l3, 200000, 256 << 10
	walk	ram, 100000, 4 << 20
	mov	$NR_EXIT, %eax
	xor	ARG1, ARG1
	SYSCALL

	.bss
	.balign	4096
cells:	.skip	(4 << 20) + 4
	.section .note.GNU-stack, "", @progbits
