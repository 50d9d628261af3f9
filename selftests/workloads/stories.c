// SPDX-License-Identifier: MIT
/*
 * stories SCENE N: programs that profilers get wrong. Where a scene "waits", it
 * stops itself until it is sent SIGCONT.
 *
 *   phases   three phases of N turns, and waits before each and after the last
 *   swarm    200 threads of N turns each, eight at a time
 *   crowd    waits with one thread; then that, a new thread and a child do N turns
 *   daemon   forks twice, prints its pid, and does N turns every 100 ms for ever
 *   naps     sleeps N times, for 30 ms in one place and 10 ms in another
 *   paced    N frames of 100 us, each half in one function and half in another
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEPS 10000 /* in a turn */
#define SWARM 200
#define AT_A_TIME 8
#define FRAME_NS 100000
#define MS 1000 /* microseconds */

#define SPINNER(name)                                          \
	static __attribute__((noinline)) void name(long steps) \
	{                                                      \
		while (steps-- > 0)                            \
			asm volatile("" : "+r"(steps));        \
	}

SPINNER(first_phase)
SPINNER(second_phase)
SPINNER(third_phase)
SPINNER(in_swarm)
SPINNER(in_old_thread)
SPINNER(in_new_thread)
SPINNER(in_new_child)
SPINNER(in_daemon)
SPINNER(first_half)
SPINNER(second_half)

static long amount;
static pthread_barrier_t barrier;

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "cannot create a thread");
	return thread;
}

static void phases(void)
{
	raise(SIGSTOP);
	first_phase(amount * STEPS);
	raise(SIGSTOP);
	second_phase(amount * STEPS);
	raise(SIGSTOP);
	third_phase(amount * STEPS);
	raise(SIGSTOP);
}

static void *swarm_thread(void *unused)
{
	in_swarm(amount * STEPS);
	return NULL;
}

static void swarm(void)
{
	pthread_t threads[AT_A_TIME];

	for (int done = 0; done < SWARM; done += AT_A_TIME) {
		for (int i = 0; i < AT_A_TIME; i++)
			threads[i] = start(swarm_thread);
		for (int i = 0; i < AT_A_TIME; i++)
			pthread_join(threads[i], NULL);
	}
}

static void *old_thread(void *unused)
{
	pthread_barrier_wait(&barrier);
	in_old_thread(amount * STEPS);
	return NULL;
}

static void *new_thread(void *unused)
{
	in_new_thread(amount * STEPS);
	return NULL;
}

static void crowd(void)
{
	pthread_t old;

	pthread_barrier_init(&barrier, NULL, 2);
	old = start(old_thread);
	pthread_setname_np(old, "veteran");
	raise(SIGSTOP);
	pthread_barrier_wait(&barrier);
	pthread_join(old, NULL);
	pthread_join(start(new_thread), NULL);
	if (!fork())
		in_new_child(amount * STEPS);
	wait(NULL);
}

static void become_daemon(void)
{
	if (fork() || setsid() < 0 || fork())
		return;
	printf("%d\n", getpid());
	fclose(stdout);
	for (;;) {
		in_daemon(amount * STEPS);
		usleep(100 * MS);
	}
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static __attribute__((noinline)) long long long_nap(void)
{
	const long long before = now();

	usleep(30 * MS);
	return now() - before;
}

static __attribute__((noinline)) long long short_nap(void)
{
	const long long before = now();

	usleep(10 * MS);
	return now() - before;
}

/* Prints how long each really took, in nanoseconds. */
static void naps(void)
{
	long long long_time = 0, short_time = 0;

	for (long i = 0; i < amount; i++) {
		long_time += long_nap();
		short_time += short_nap();
	}
	printf("%lld %lld\n", long_time, short_time);
}

static void paced(void)
{
	const long long end = now() + amount * FRAME_NS;

	for (long long time; (time = now()) < end;)
		(time % FRAME_NS < FRAME_NS / 2 ? first_half :
						  second_half)(300);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "phases", phases }, { "swarm", swarm },
		{ "crowd", crowd },   { "daemon", become_daemon },
		{ "naps", naps },     { "paced", paced },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(scenes) / sizeof(*scenes);
	     i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		amount = strtol(argv[2], NULL, 0);
		scenes[i].play();
		return 0;
	}
	errx(2, "usage: stories phases|swarm|crowd|daemon|naps|paced N");
}
