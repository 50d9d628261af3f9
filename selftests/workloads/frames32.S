/* SPDX-License-Identifier: MIT */
/*
 * A 32-bit program that spins two calls deep, with frame pointers. It first
 * writes the two return addresses, innermost first, to standard output.
 */
#define SYS_EXIT 1
#define SYS_WRITE 4

	.text
	.globl	_start
_start:
	mov	$SYS_WRITE, %eax
	mov	$1, %ebx
	mov	$returns, %ecx
	mov	$8, %edx
	int	$0x80

	/*
	 * The frames take the place of the arguments: below those, they would now and
	 * then reach another page, and fault. Linux has cleared %ebp.
	 */
	add	$16, %esp
	call	outer
in_start:
	mov	$SYS_EXIT, %eax
	xor	%ebx, %ebx
	int	$0x80

outer:
	push	%ebp
	mov	%esp, %ebp
	call	inner
in_outer:
	pop	%ebp
	ret

inner:
	push	%ebp
	mov	%esp, %ebp
	mov	$5000000, %ecx
1:	dec	%ecx
	jnz	1b
	pop	%ebp
	ret

	.section .rodata
returns:
	.long	in_outer, in_start

	.section .note.GNU-stack, "", @progbits
