// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crowd.h"
#include "race.h"
#include "subject.h"

#define EXEC_SIGNAL SIGUSR1
#define EXIT_SIGNAL SIGUSR2
#define MOST_CHILDREN 3

static volatile sig_atomic_t fate;

__attribute__((noipa)) void crowd_probed(void)
{
	asm volatile("nop");
}

/* This fails while the CPU is offline. */
static void move_to(unsigned int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void *work(void *unused)
{
	for (unsigned int left = 1 + race_below(4); left; left--) {
		subject_spin(1 + race_below(1U << (10 + race_below(8))));
		subject_fault(1 + race_below(3));
		crowd_probed();
		if (race_below(4))
			sched_yield();
		else
			move_to(race_below(2));
	}
	return NULL;
}

static _Noreturn void be_a_child(void)
{
	if (!race_below(4) && !fork())
		race_pause();
	work(NULL);
	if (!race_below(4))
		execlp("true", "true", NULL);
	_exit(EXIT_SUCCESS);
}

static _Noreturn void be_the_head(void)
{
	unsigned int children = 0;
	pthread_t thread;

	while (!fate) {
		const unsigned int choice = race_below(8);
		const bool has_thread =
			!choice && !pthread_create(&thread, NULL, work, NULL);

		if (choice == 1 && children < MOST_CHILDREN) {
			/* Not race_fork(): it is to outlive the head. */
			if (!fork())
				be_a_child();
			children++;
		}
		work(NULL);
		/* An exec or an exit is to find a thread to kill. */
		if (has_thread && !fate)
			pthread_join(thread, NULL);
		children -= waitpid(-1, NULL, WNOHANG) > 0;
	}
	if (fate == EXEC_SIGNAL)
		execlp("sh", "sh", "-c", "while :; do :; done", NULL);
	_exit(EXIT_SUCCESS);
}

static void meet_fate(int number)
{
	fate = number;
}

struct crowd crowd_start(void)
{
	struct crowd crowd;

	signal(EXEC_SIGNAL, meet_fate);
	signal(EXIT_SIGNAL, meet_fate);
	crowd.head = race_fork();
	/* Whichever runs first makes the group. */
	setpgid(crowd.head, 0);
	if (!crowd.head)
		be_the_head();
	return crowd;
}

void crowd_exec(const struct crowd *crowd)
{
	race_note("(exec)");
	client_need(!kill(crowd->head, EXEC_SIGNAL));
}

void crowd_exit(const struct crowd *crowd)
{
	race_note("(exit)");
	client_need(!kill(crowd->head, EXIT_SIGNAL));
}

/* A race's process is the reaper of orphans. */
void crowd_finish(struct crowd *crowd)
{
	if (!crowd->head)
		return;
	client_need(!kill(-crowd->head, SIGKILL));
	while (waitpid(-crowd->head, NULL, 0) > 0)
		;
	client_need(errno == ECHILD);
	crowd->head = 0;
}
