// SPDX-License-Identifier: MIT
/*
 * callers SCENE TURNS: two callers of one leaf, which does 90% and 10% of its work
 * for them. It is built without frame pointers. The scene is what lies between
 * main() and them:
 *
 *   plain      nothing
 *   wide       a frame of 32 KiB, most of which is never touched
 *   deep       200 frames
 *   signalled  a signal's handler, and a frame that is realigned
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define TENTH 1000 /* steps in a tenth of a turn */
#define WIDE_BYTES 32768
#define DEEP_FRAMES 200

static long turns;

static __attribute__((noinline)) void leaf(long steps)
{
	static volatile int cell;

	/* NetBurst's PEBS can sample a load, but not any instruction. */
	while (steps-- > 0)
		(void)cell;
#ifdef WITH_FRAME_POINTERS
	/* The compiler would give a leaf none. */
	/* NOLINTNEXTLINE(bugprone-signal-handler) */
	asm volatile("" : : "r"(__builtin_frame_address(0)));
#endif
}

static __attribute__((noinline)) void often(void)
{
	leaf(9L * TENTH);
}

static __attribute__((noinline)) void seldom(void)
{
	leaf(TENTH);
}

static __attribute__((noinline)) void work(void)
{
	for (long turn = 0; turn < turns; turn++) {
		often();
		seldom();
	}
}

static __attribute__((noinline)) void wide(void)
{
	char room[WIDE_BYTES];

	work();
	asm volatile("" : : "r"(room) : "memory");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void deep(int frames)
{
	if (frames)
		deep(frames - 1);
	else
		work();
}

/* On x86 only an expression can say where this frame starts. */
static __attribute__((noinline)) void handler(int number)
{
	char aligned[64] __attribute__((aligned(64)));
	/* NOLINTNEXTLINE(bugprone-signal-handler) */
	void *grown = __builtin_alloca(number);

	work();
	asm volatile("" : : "r"(aligned), "r"(grown) : "memory");
}

int main(int argc, char **argv)
{
	const char *scene = argc == 3 ? argv[1] : "";

	turns = argc == 3 ? strtol(argv[2], NULL, 0) : 0;
	if (!strcmp(scene, "plain"))
		work();
	else if (!strcmp(scene, "wide"))
		wide();
	else if (!strcmp(scene, "deep"))
		deep(DEEP_FRAMES);
	else if (!strcmp(scene, "signalled") &&
		 signal(SIGUSR1, handler) != SIG_ERR)
		raise(SIGUSR1);
	else
		errx(2, "usage: callers plain|wide|deep|signalled TURNS");
	return 0;
}
