// SPDX-License-Identifier: MIT
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "family.h"

#define NR_THREADS (NR_LOOPS / 2)
#define ROUNDS_ON_A_CPU 4

struct board {
	struct family_work work;
	pid_t pid[NR_LOOPS];
	pid_t tid[NR_LOOPS];
	unsigned int done;
};

static struct board *shared;

static pthread_t threads[NR_THREADS];

static void *member(void *number)
{
	const unsigned int loop = (uintptr_t)number;
	const struct family_work work = shared->work;

	shared->pid[loop] = getpid();
	shared->tid[loop] = gettid();
	client_pin(loop % 2);
	for (unsigned int round = 0; round < work.rounds; round++) {
		if (work.roams && round % ROUNDS_ON_A_CPU == 0)
			client_pin((loop + round / ROUNDS_ON_A_CPU) % 2);
		loop_run(loop, work.instructions);
		sched_yield();
	}
	__atomic_add_fetch(&shared->done, 1, __ATOMIC_RELEASE);
	return NULL;
}

static void make_members(unsigned int unused)
{
	for (uintptr_t loop = NR_THREADS; loop < NR_LOOPS; loop++) {
		const pid_t child = fork();

		client_need(child >= 0);
		if (!child) {
			member((void *)loop);
			_exit(0);
		}
	}
	for (uintptr_t loop = 0; loop < NR_THREADS; loop++)
		client_need(!pthread_create(&threads[loop], NULL, member,
					    (void *)loop));
}

static void await_members(unsigned int unused)
{
	for (unsigned int loop = 0; loop < NR_THREADS; loop++)
		client_need(!pthread_join(threads[loop], NULL));
	while (wait(NULL) > 0)
		;
}

struct subject family_prepare(struct family_work work)
{
	struct subject head;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	client_need(shared != MAP_FAILED);
	shared->work = work;

	head = subject_start(getuid());
	client_need(!kill(head.pid, SIGSTOP));
	client_need(waitpid(head.pid, NULL, WUNTRACED) == head.pid);
	return head;
}

void family_start(const struct subject *head)
{
	client_need(!kill(head->pid, SIGCONT));
	subject_call(head, make_members, 0);
}

bool family_is_done(void)
{
	return __atomic_load_n(&shared->done, __ATOMIC_ACQUIRE) == NR_LOOPS;
}

void family_finish(const struct subject *head)
{
	subject_call(head, await_members, 0);
	client_need(!subject_finish(head) && family_is_done());
}

static int compare(const void *a, const void *b)
{
	const uint64_t left = *(const uint64_t *)a,
		       right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static unsigned int count_repeats(uint64_t *keys, size_t nr)
{
	unsigned int repeats = 0;

	qsort(keys, nr, sizeof(*keys), compare);
	for (size_t i = 1; i < nr; i++)
		repeats += keys[i] == keys[i - 1];
	return repeats;
}

struct family_verdict family_judge(const struct trial *trial)
{
	struct family_verdict verdict = { .fewest = UINT_MAX };
	uint64_t *const keys = calloc(trial->nr + 1, sizeof(*keys));
	unsigned int samples[NR_LOOPS] = {};
	size_t nr_keys = 0;

	client_need(keys);
	for (size_t i = 0; i < trial->nr; i++) {
		const struct pmusamp_sample_record *sample = trial->samples[i];
		const int loop = loop_of(sample);

		if (loop < 0)
			continue;
		samples[loop]++;
		verdict.misplaced += (pid_t)sample->pid != shared->pid[loop] ||
				     (pid_t)sample->tid != shared->tid[loop];
		if (sample->fields & PMUSAMP_FIELD_REGISTERS)
			keys[nr_keys++] =
				loop_position_of(sample) * NR_LOOPS + loop;
	}
	verdict.doubled = count_repeats(keys, nr_keys);
	free(keys);

	for (unsigned int loop = 0; loop < NR_LOOPS; loop++)
		if (samples[loop] < verdict.fewest)
			verdict.fewest = samples[loop];
	return verdict;
}
