/* SPDX-License-Identifier: MIT */
/* A loop with one event for each kind of NetBurst's tagging, and known registers. */
#ifndef SELFTESTS_NETBURST_LOOP_H
#define SELFTESTS_NETBURST_LOOP_H

#include <stdint.h>
#include <unistd.h>

#define LOOP_LINE_SHIFT 6

/* Spans for loop_run(), given caches of 32 KiB and 256 KiB. */
#define LOOP_FITS_L1 (4UL << 10)
#define LOOP_FITS_L2 (128UL << 10)
#define LOOP_FITS_NEITHER (1UL << 20)

static char loop_memory[LOOP_FITS_NEITHER] __attribute__((aligned(4096)));

extern const char loop_after_load[], loop_after_store[], loop_after_x87[],
	loop_after_sse[];

/*
 * Each turn loads from the next cache line of @span, stores, and has an x87 and
 * an SSE operation. Meanwhile CX counts @turns down to 1, AX is the line's offset,
 * BX is @mark, DX is @span - 1, SI is loop_memory, DI is the thread's id, and R8
 * and R15 hold their own numbers.
 */
#if defined(__x86_64__) || defined(__i386__)
static __attribute__((noinline, target("sse2"))) void loop_walk(
	unsigned long turns, unsigned long span, unsigned long mark)
{
	const unsigned long tid = gettid();
	unsigned long offset;

	asm volatile(
#ifdef __x86_64__
		"mov $8, %%r8; mov $15, %%r15\n"
#endif
		"1: mov %[turns], %[offset]\n"
		"shl %[shift], %[offset]\n"
		"and %[mask], %[offset]\n"
		"cmp (%[memory], %[offset]), %[mark]\n"
		"loop_after_load: mov %[mark], (%[memory])\n"
		"loop_after_store: fnop\n"
		"loop_after_x87: addsd %%xmm0, %%xmm0\n"
		"loop_after_sse: dec %[turns]\n"
		"jnz 1b"
		: [turns] "+c"(turns), [offset] "=&a"(offset)
		: [mark] "b"(mark), [mask] "d"(span - 1),
		  [memory] "S"(loop_memory),
		  "D"(tid), [shift] "i"(LOOP_LINE_SHIFT)
		:
#ifdef __x86_64__
		"r8", "r15",
#endif
		"xmm0", "cc", "memory");
}

/* Through a pointer, so that the compiler makes no second copy of the labels. */
static void (*volatile const loop_run)(unsigned long turns, unsigned long span,
				       unsigned long mark) = loop_walk;
#endif

#endif /* SELFTESTS_NETBURST_LOOP_H */
