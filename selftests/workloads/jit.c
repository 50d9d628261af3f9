// SPDX-License-Identifier: MIT
/*
 * Makes two functions as a JIT compiler would, and names each in its map just before
 * it first runs. The first runs three times as many instructions as the second.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 20000000

static void run(FILE *map, uint8_t *code, const char *name, uint32_t rounds)
{
	/* mov $rounds, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const uint8_t loop[] = { 0xb9, 0,    0,	  0,	0,
					0xff, 0xc9, 0x75, 0xfc, 0xc3 };

	memcpy(code, loop, sizeof(loop));
	memcpy(code + 1, &rounds, sizeof(rounds));
	fprintf(map, "%" PRIxPTR " %zx %s\n", (uintptr_t)code, sizeof(loop),
		name);
	fflush(map);
	((void (*)(void))code)();
}

int main(void)
{
	uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (code == MAP_FAILED || !map) {
		perror("jit");
		return EXIT_FAILURE;
	}
	run(map, code, "script:first", 3 * ROUNDS);
	run(map, code + 64, "script:second", ROUNDS);
	return fclose(map) ? EXIT_FAILURE : EXIT_SUCCESS;
}
