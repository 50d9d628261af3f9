// SPDX-License-Identifier: MIT
/*
 * Programs whose samples are hard to name.
 *
 *   scenes family TURNS       equal work in a thread, a child and their parent
 *   scenes calls TURNS        calls through the PLT, into libc and the vDSO
 *   scenes remap TURNS A B    maps two copies of this program at one address in
 *                             turn, and runs only_in_a() and only_in_b() there
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEPS 10000 /* in a turn */

/* @tag keeps the compiler from merging the functions that use this. */
static inline __attribute__((always_inline)) void spin(long steps, long tag)
{
	while (steps-- > 0)
		asm volatile("" : "+r"(tag), "+r"(steps));
}

static __attribute__((noinline)) void *in_thread(void *turns)
{
	spin(*(const long *)turns * STEPS, 1);
	return NULL;
}

static __attribute__((noinline)) void in_child(long turns)
{
	spin(turns * STEPS, 2);
}

static __attribute__((noinline)) void in_parent(long turns)
{
	spin(turns * STEPS, 3);
}

static void family(long turns)
{
	const pid_t child = fork();
	pthread_t thread;

	if (!child) {
		in_child(turns);
		return;
	}
	if (child < 0 || pthread_create(&thread, NULL, in_thread, &turns))
		errx(1, "cannot start a child and a thread");
	/* The process must keep its mappings when a thread exits. */
	pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
	in_parent(turns);
}

static void calls(long turns)
{
	struct timespec now;

	while (turns-- > 0) {
		void *volatile block = malloc(32);

		free(block);
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
}

static void only_in_a(void)
{
	spin(3L * STEPS, 4);
}

static void only_in_b(void)
{
	spin(STEPS, 5);
}

static void *run_copy(void *place, int fd, void (*function)(void))
{
	/* The headers and the code lie in memory as they do in the file. */
	const uintptr_t start = getauxval(AT_PHDR) & -getauxval(AT_PAGESZ);

	place = mmap(place, lseek(fd, 0, SEEK_END), PROT_READ | PROT_EXEC,
		     MAP_PRIVATE | (place ? MAP_FIXED : 0), fd, 0);
	if (place == MAP_FAILED)
		err(1, "mmap");
	((void (*)(void))((uintptr_t)place + (uintptr_t)function - start))();
	return place;
}

static void remap(long turns, const char *path_a, const char *path_b)
{
	const int a = open(path_a, O_RDONLY), b = open(path_b, O_RDONLY);
	void *place = NULL;

	while (turns-- > 0) {
		place = run_copy(place, a, only_in_a);
		place = run_copy(place, b, only_in_b);
	}
}

int main(int argc, char **argv)
{
	const long turns = argc > 2 ? strtol(argv[2], NULL, 0) : 0;

	if (argc == 3 && !strcmp(argv[1], "family"))
		family(turns);
	else if (argc == 3 && !strcmp(argv[1], "calls"))
		calls(turns);
	else if (argc == 5 && !strcmp(argv[1], "remap"))
		remap(turns, argv[3], argv[4]);
	else
		errx(2, "usage: scenes family|calls TURNS | remap TURNS A B");
	return 0;
}
