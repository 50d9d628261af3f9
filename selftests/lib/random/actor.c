// SPDX-License-Identifier: MIT
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "actor.h"
#include "client.h"
#include "subject.h"

/* Carries pointers to the actors that need a process. */
static int births[2];

__attribute__((noipa)) void actor_probed(void)
{
	subject_walk(10000);
}

void actor_work(void)
{
	for (int i = 0; i < 2; i++) {
		subject_fault(6);
		actor_probed();
		sched_yield();
	}
}

static void *work_in_thread(void *unused)
{
	actor_work();
	return NULL;
}

static void work_with_thread(void)
{
	pthread_t thread;

	client_need(!pthread_create(&thread, NULL, work_in_thread, NULL));
	actor_work();
	client_need(!pthread_join(thread, NULL));
}

static void work_with_child(void)
{
	const pid_t child = fork();

	client_need(child >= 0);
	actor_work();
	if (!child)
		_exit(0);
	client_need(waitpid(child, NULL, 0) == child);
}

static _Noreturn void act(struct actor *actor)
{
	client_need(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	signal(SIGCHLD, SIG_DFL);
	actor->pid = getpid();
	for (;;) {
		client_need(!sem_post(&actor->done) &&
			    !sem_wait(&actor->ordered));
		if (actor->order == ORDER_WORK_WITH_THREAD)
			work_with_thread();
		else if (actor->order == ORDER_WORK_WITH_CHILD)
			work_with_child();
		else
			actor_work();

		if (actor->order == ORDER_EXEC)
			client_need(!execl("/bin/true", "true", NULL));
		if (actor->order == ORDER_EXIT)
			_exit(0);
	}
}

static _Noreturn void bear_actors(void)
{
	void *actor;

	signal(SIGCHLD, SIG_IGN);
	close(births[1]);
	while (read(births[0], &actor, sizeof(actor)) == sizeof(actor)) {
		const pid_t child = fork();

		client_need(child >= 0);
		if (!child)
			act(actor);
	}
	_exit(0);
}

static void bring_to_life(struct actor *actor)
{
	const void *const pointer = actor;

	client_need(!sem_init(&actor->ordered, true, 0) &&
		    !sem_init(&actor->done, true, 0));
	client_need(write(births[1], &pointer, sizeof(pointer)) ==
		    sizeof(pointer));
	client_need(!sem_wait(&actor->done));
	actor->pidfd = syscall(SYS_pidfd_open, actor->pid, 0);
	client_need(actor->pidfd >= 0);
}

struct actor *actors_start(unsigned int nr)
{
	struct actor *const actors = mmap(NULL, nr * sizeof(*actors),
					  PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent;

	client_need(actors != MAP_FAILED && !pipe(births));
	parent = fork();
	client_need(parent >= 0);
	if (!parent)
		bear_actors();
	for (unsigned int i = 0; i < nr; i++)
		bring_to_life(&actors[i]);
	return actors;
}

void actor_replace(struct actor *actor)
{
	close(actor->pidfd);
	bring_to_life(actor);
}

void actor_order(struct actor *actor, enum order order)
{
	actor->order = order;
	actor->busy = true;
	client_need(!sem_post(&actor->ordered));
}

bool actor_is_busy(struct actor *actor, int timeout_ms)
{
	struct pollfd gone = { .fd = actor->pidfd, .events = POLLIN };
	struct timespec limit;

	if (!actor->busy)
		return false;
	if (actor->order >= ORDER_EXIT) {
		actor->busy = poll(&gone, 1, timeout_ms) != 1;
		return actor->busy;
	}

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_nsec += timeout_ms * 1000000L;
	limit.tv_sec += limit.tv_nsec / 1000000000;
	limit.tv_nsec %= 1000000000;
	actor->busy = sem_clockwait(&actor->done, CLOCK_MONOTONIC, &limit);
	return actor->busy;
}
