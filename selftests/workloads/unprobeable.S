/* SPDX-License-Identifier: MIT */
/* Functions whose first instruction uprobes refuses, or would take for a jump. */
	.macro	function name, first:vararg
	.globl	\name
	.type	\name, @function
\name:
	\first
	ret
	.size	\name, . - \name
	.endm

	.text
	function main, xor %eax, %eax
	function locked, lock incl (%rdi)
	function vex2, vpcmpeqb (%rdi), %ymm0, %ymm1
	function vex3, vpor %ymm8, %ymm9, %ymm1
	function evex, vpbroadcastb %esi, %ymm16
	function harmless, vaddsd %xmm1, %xmm0, %xmm0

	.section .note.GNU-stack, "", @progbits
