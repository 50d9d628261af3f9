// SPDX-License-Identifier: MIT
/*
 * What the benchmark profiles. A turn is about 1,000 instructions at 250 addresses,
 * under 16 frames.
 *
 *   chores spin WORKERS TURNS   each worker has a CPU, and does all the turns
 *   chores ask TURNS ROUNDS     does the turns, and waits for an answer, each round
 *   chores answer               gives those answers, for ever
 *   chores write FILE SAMPLES   only writes as many bytes as a recorder would
 *
 * Questions and answers go through the pipes on descriptors 5 and 6.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAPS 4 /* in a turn */
#define STEPS 248 /* in a lap, which takes two more instructions to repeat */
#define OUTER_FRAMES 4 /* leaf(), spin(), main() and its caller */
#define FRAMES 16
#define QUESTIONS 5
#define ANSWERS 6
#define SAMPLE_BYTES 48
#define BLOCK_BYTES (256L * 1024)

static __attribute__((noinline)) void leaf(long turns)
{
	unsigned long value = (unsigned long)__builtin_frame_address(0);

	for (long laps = turns * LAPS; laps > 0; laps--) {
#pragma GCC unroll 256
		for (int step = 0; step < STEPS; step++) {
			value *= 3;
			asm volatile("" : "+r"(value));
		}
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(int frames, long turns)
{
	if (frames > 1)
		descend(frames - 1, turns);
	else
		leaf(turns);
}

/* To one of the CPUs that it may use, counted from 0. */
static void move_to(long place)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && place--)
			CPU_CLR(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "too few CPUs");
}

static __attribute__((noinline)) void spin(long workers, long turns)
{
	pid_t child = 1;
	int status;

	while (--workers > 0 && (child = fork()) > 0)
		;
	if (child < 0)
		err(1, "fork");
	move_to(workers);
	descend(FRAMES - OUTER_FRAMES, turns);
	/* Ends the last batch. At an exit, its cost would vary with its length. */
	usleep(1000);
	while (wait(&status) > 0)
		if (status)
			errx(1, "a worker failed");
}

static void ask(long turns, long rounds)
{
	char byte = 0;

	while (rounds-- > 0) {
		leaf(turns);
		if (write(QUESTIONS, &byte, 1) != 1 ||
		    read(ANSWERS, &byte, 1) != 1)
			err(1, "no answer");
	}
}

static void answer(void)
{
	char byte;

	move_to(0);
	while (read(QUESTIONS, &byte, 1) == 1 && write(ANSWERS, &byte, 1) == 1)
		;
}

static void write_samples(const char *path, long samples)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	static char block[BLOCK_BYTES];

	for (long left = samples * SAMPLE_BYTES; left > 0; left -= BLOCK_BYTES)
		if (write(fd, block, MIN(left, BLOCK_BYTES)) < 0)
			err(1, "%s", path);
}

int main(int argc, char **argv)
{
	const char *chore = argc == 4 ? argv[1] : "";
	const long amount = strtol(argv[argc - 1], NULL, 10);

	if (!strcmp(chore, "spin"))
		spin(strtol(argv[2], NULL, 10), amount);
	else if (!strcmp(chore, "ask"))
		ask(strtol(argv[2], NULL, 10), amount);
	else if (!strcmp(chore, "write"))
		write_samples(argv[2], amount);
	else if (argc == 2 && !strcmp(argv[1], "answer"))
		answer();
	else
		errx(2,
		     "usage: chores spin WORKERS TURNS | ask TURNS ROUNDS | answer | write FILE SAMPLES");
	return 0;
}
