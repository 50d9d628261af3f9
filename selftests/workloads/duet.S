/* SPDX-License-Identifier: MIT */
/*
 * duet lockstep|random TURNS: runs 1,000 instructions for each turn, and some
 * dozens more. It has no C library, so every run is the same to the instruction.
 *
 *   lockstep  a turn is 500 in left(), then 500 in right(); 499 are branches
 *   random    stints of 100 in rare() or common(), shuffled; exactly 30% in rare()
 */
#include "duet.h"

#define SYS_EXIT 60
#define STINTS 10 /* in a turn */

.macro function name
	.type	\name, @function
\name:
.endm

/* Runs 2 * \steps + 1 instructions. */
.macro spin steps
	mov	$\steps, %ecx
1:	dec	%ecx
	jnz	1b
.endm

/*
 * %r8 stints are left, and %r9 of them are due to rare(). The next is drawn from
 * those without replacement, by the linear congruential generator in %r10.
 */
.macro stint name, is_rare
function \name
	spin	44
	sub	$\is_rare, %r9
	dec	%r8
	jz	exit
	imul	%r11, %r10
	inc	%r10
	mov	%r8, %rax
	mul	%r10
	cmp	%r9, %rdx
	mov	%r12, %rax
	cmovb	%r13, %rax
	jmp	*%rax
	.size	\name, . - \name
.endm

	.text
	.balign	4096
	.globl	_start
function _start
	mov	$2, %edi
	cmpq	$3, (%rsp)
	jne	exit

	mov	24(%rsp), %rsi
	xor	%r8d, %r8d
1:	movzbl	(%rsi), %eax
	sub	$'0', %eax
	jb	2f
	imul	$10, %r8
	add	%rax, %r8
	inc	%rsi
	jmp	1b
2:	test	%r8, %r8
	jz	exit

	xor	%edi, %edi
	mov	16(%rsp), %rsi
	cmpb	$'r', (%rsi)
	jne	left
	imul	$STINTS * DUET_RARE_SHARE / 100, %r8, %r9
	imul	$STINTS, %r8
	mov	%r8, %r10
	movabs	$6364136223846793005, %r11
	lea	common(%rip), %r12
	lea	rare(%rip), %r13
	jmp	common
	.size	_start, . - _start

	.org	DUET_LEFT
function left
	spin	249
	jmp	right
	.size	left, . - left

	.org	DUET_RIGHT
function right
	spin	248
	nop
	dec	%r8
	jnz	left
	jmp	exit
	.size	right, . - right

	.org	DUET_RIGHT + DUET_ROOM
	stint	rare, 1
	stint	common, 0

function exit
	mov	$SYS_EXIT, %eax
	syscall
	.size	exit, . - exit

	.section .note.GNU-stack, "", @progbits
