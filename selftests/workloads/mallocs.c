// SPDX-License-Identifier: MIT
/*
 * Calls malloc() and strlen() a known number of times, CALLS in each of some shares.
 *
 *   mallocs alone CALLS    one share
 *   mallocs family CALLS   four: here, in a thread, after a fork and after an exec
 *   mallocs relay CALLS    four, after SIGUSR1. Until then four threads keep handing
 *                          over to new ones. It prints a line once they have begun
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RELAYS 4
#define LEG_MICROSECONDS 20000

static long calls;
static const char *volatile word = "some bytes";
static volatile sig_atomic_t signalled;
static sem_t finished;

static __attribute__((noipa)) void allocate_once(void)
{
	void *volatile block = malloc(strlen(word));

	free(block);
}

static __attribute__((noipa)) void *do_share(void *unused)
{
	for (long i = 0; i < calls; i++)
		allocate_once();
	return NULL;
}

static pthread_t start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static void family(char **argv)
{
	do_share(NULL);
	pthread_join(start_thread(do_share), NULL);
	if (fork()) {
		wait(NULL);
		return;
	}
	do_share(NULL);
	execl("/proc/self/exe", argv[0], "alone", argv[2], NULL);
	err(1, "exec");
}

static void *run_leg(void *unused)
{
	usleep(LEG_MICROSECONDS);
	if (!signalled) {
		pthread_detach(start_thread(run_leg));
		return NULL;
	}
	do_share(NULL);
	sem_post(&finished);
	return NULL;
}

static void note_signal(int number)
{
	signalled = 1;
}

static void relay(void)
{
	static const char line[] = "ready\n";

	sem_init(&finished, 0, 0);
	signal(SIGUSR1, note_signal);
	for (int i = 0; i < RELAYS; i++)
		pthread_detach(start_thread(run_leg));
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		err(1, "write");
	for (int left = RELAYS; left;)
		left -= !sem_wait(&finished);
}

int main(int argc, char **argv)
{
	const char *const scene = argc == 3 ? argv[1] : "";

	calls = argc == 3 ? strtol(argv[2], NULL, 0) : 0;
	if (!strcmp(scene, "alone"))
		do_share(NULL);
	else if (!strcmp(scene, "family"))
		family(argv);
	else if (!strcmp(scene, "relay"))
		relay();
	else
		errx(2, "usage: mallocs alone|family|relay CALLS");
	return 0;
}
