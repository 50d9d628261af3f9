// SPDX-License-Identifier: MIT
/*
 * misses [LOADS]: makes that many loads from each of six places, one place after
 * another. The arrays are sized for caches of 32 KiB, 256 KiB and 4 MiB.
 */
#include <stdlib.h>

#define KIB ((size_t)1024)
#define LINE 64
#define DEFAULT_LOADS (1L << 20)

/* With a value, so that it lies in the file and the others in .bss. */
char fits_l1[4 * KIB] = { 1 };
char fits_l2[128 * KIB];
char fits_l3[1024 * KIB];
char fits_nowhere[8192 * KIB];

static inline __attribute__((always_inline)) void walk(
	const volatile char *bytes, size_t size, long loads)
{
	for (size_t at = 0; loads > 0; loads--, at = (at + LINE) % size)
		(void)bytes[at];
}

static __attribute__((noinline)) void read_cached(long loads)
{
	walk(fits_l1, sizeof(fits_l1), loads);
	walk(fits_l2, sizeof(fits_l2), loads);
	walk(fits_l3, sizeof(fits_l3), loads);
}

static __attribute__((noinline)) void read_uncached(long loads)
{
	walk(fits_nowhere, sizeof(fits_nowhere), loads);
}

int main(int argc, char **argv)
{
	const long loads = argc > 1 ? strtol(argv[1], NULL, 0) : DEFAULT_LOADS;
	char *heap = calloc(4, KIB);
	char stack[4 * KIB] = {};

	if (!heap)
		return 1;
	read_cached(loads);
	read_uncached(loads);
	walk(heap, 4 * KIB, loads);
	walk(stack, sizeof(stack), loads);
	free(heap);
	return 0;
}
