// SPDX-License-Identifier: MIT
/*
 * shares [TURNS]: has 60%, 30% and 10% of its instructions, and of its loads, in
 * three functions. Their loops differ only in length, so this holds on any
 * architecture.
 */
#include <stdlib.h>

#define DEFAULT_TURNS 20000
#define TENTH 1000 /* steps in a tenth of a turn */

static inline __attribute__((always_inline)) void spin(unsigned int steps)
{
	static volatile unsigned int cell;

	do {
		/* NetBurst's PEBS can sample a load, but not any instruction. */
		(void)cell;
	} while (--steps);
}

static __attribute__((noinline)) void sixty_percent(void)
{
	spin(6 * TENTH);
}

static __attribute__((noinline)) void thirty_percent(void)
{
	spin(3 * TENTH);
}

static __attribute__((noinline)) void ten_percent(void)
{
	spin(TENTH);
}

int main(int argc, char **argv)
{
	long turns = argc > 1 ? strtol(argv[1], NULL, 0) : DEFAULT_TURNS;

	while (turns-- > 0) {
		sixty_percent();
		thirty_percent();
		ten_percent();
	}
	return 0;
}
