// SPDX-License-Identifier: MIT
/* Narrow windows that random calls would seldom meet, each made as wide as it goes. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "audit.h"
#include "crowd.h"
#include "subject.h"

#define PERIOD 10007UL
#define NR_CHILDREN 4
#define NR_FLUSHES 200
#define MOST_TRIES 1000
#define TURNS 10U
#define PERIODS_IN_A_TURN 10U

static void kill_child(pid_t child)
{
	client_need(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

static _Noreturn void take_turns(void)
{
	for (;;) {
		subject_spin(1 + race_below(2 * PERIOD));
		sched_yield();
	}
}

/* A tree whose members share CPU 1, and switch at about every second record. */
static pid_t start_restless(void)
{
	const pid_t head = race_fork();

	client_pin(!head);
	if (head) {
		client_need(waitpid(head, NULL, WUNTRACED) == head);
		return head;
	}
	raise(SIGSTOP);
	/* perf swaps the events of the first two, and switches the stranger's. */
	race_fork();
	take_turns();
}

static void on_a_restless_tree(const char *source,
			       void (*act)(struct audit *audit),
			       unsigned int times)
{
	const pid_t head = start_restless(), stranger = start_restless();
	struct audit audit = audit_open(source_named(source), head);

	audit_load(&audit, AUDIT_TREE);
	client_need(!kill(head, SIGCONT) && !kill(stranger, SIGCONT));
	audit_await(&audit, &audit.seen);
	while (times--) {
		audit_run(&audit);
		subject_spin(1 + race_below(PERIOD));
		act(&audit);
	}
	audit_close(&audit);
	kill_child(head);
	kill_child(stranger);
	while (wait(NULL) > 0)
		;
}

/* The switch has begun to drain a batch, and the flush must wait for it. */
static void a_flush_meets_a_switch(unsigned int number)
{
	on_a_restless_tree(number % 2 ? "kernel" : "batches", audit_flush,
			   NR_FLUSHES);
}

/* The sample has passed the gate, and the stop must wait for it. */
static void a_stop_meets_a_sample(unsigned int number)
{
	on_a_restless_tree(number % 2 ? "unbatched" : "batches", audit_stop,
			   10);
}

/* Counters are closed in order, and the last records the first. */
static void write_distant_peers(struct pmusamp_context *context)
{
	struct pmusamp_counter last = client_counter("instructions:p", PERIOD);

	for (unsigned int i = 0; i < PMUSAMP_MAX_COUNTERS - 1; i++)
		client_add(context, i, client_counter("page-faults", 0));
	last.record_mask = (1U << PMUSAMP_MAX_RECORDED) - 1;
	last.reset_mask = last.record_mask;
	client_add(context, PMUSAMP_MAX_COUNTERS - 1, last);
}

/*
 * An exec starts the counters of a stopped context, so they run while they are
 * closed. It takes KASAN to see a read of one that has gone.
 */
static void peers_run_while_they_are_closed(unsigned int number)
{
	struct source source = *source_named("peers");
	struct crowd crowd = crowd_start();
	struct audit audit;

	source.write = write_distant_peers;
	audit = audit_open(&source, crowd.head);
	audit_load(&audit, AUDIT_THREAD_AT_EXEC);
	audit_stop(&audit);
	crowd_exec(&crowd);
	while (!client_status(audit.context).out_tally.lost_stopped)
		usleep(1000);

	/* A closer that keeps stopping lets grace periods pass. */
	client_need(!setpriority(PRIO_PROCESS, 0, 10));
	client_need(!sched_setaffinity(0, sizeof(cpu_set_t),
				       &(cpu_set_t){ { 1 } }));
	client_need(!sched_setaffinity(crowd.head, sizeof(cpu_set_t),
				       &(cpu_set_t){ { 1 } }));
	audit_close(&audit);
	client_need(!setpriority(PRIO_PROCESS, 0, 0));
	crowd_finish(&crowd);
}

static void move_to_cpu(unsigned int cpu)
{
	client_pin((int)cpu);
}

static void make_children(unsigned int unused)
{
	for (int i = 0; i < NR_CHILDREN; i++) {
		if (!race_fork())
			for (;;)
				sched_yield();
	}
}

static void work_in_turns(unsigned int unused)
{
	for (unsigned int i = 0; i < TURNS; i++) {
		subject_spin(PERIODS_IN_A_TURN * PERIOD /
			     SUBJECT_TURN_INSTRUCTIONS);
		sched_yield();
	}
}

static int count_own(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	struct audit *const audit = data;

	audit->seen += (pid_t)sample->tid == audit->head;
	return 0;
}

/* Such a child's events stay off, and perf must not swap them with its parent's. */
static void a_child_is_born_during_the_load(unsigned int number)
{
	const struct subject head = subject_start(0);
	struct audit audit = {
		.context = client_open(
			"default", 0, client_counter("instructions:p", PERIOD)),
		.head = head.pid,
	};

	/* None is enabled before all have been made. */
	for (unsigned int i = 1; i < PMUSAMP_MAX_COUNTERS / 2; i++)
		client_add(audit.context, i, client_counter("page-faults", 0));
	client_pin(0);
	subject_call(&head, move_to_cpu, 1);
	subject_order(&head, make_children, 0);
	race_pause();
	client_start_thread(audit.context, head.pid, PMUSAMP_LOAD_INHERIT);
	subject_wait(&head);

	subject_call(&head, work_in_turns, 0);
	client_need(pmusamp_drain_all(audit.context, count_own, &audit) >= 0);
	/* A swap with a live child can cost a turn the part of a period. */
	race_need(audit.seen, >=, TURNS * (PERIODS_IN_A_TURN - 2));
	kill_child(head.pid);
	close(head.socket);
	while (wait(NULL) > 0)
		;
	pmusamp_close(audit.context);
}

/* The worker is on this CPU and outranked, as if it never found the lock free. */
static void calls_do_not_put_off_a_switch(unsigned int number)
{
	const struct sched_param ordinary = {};
	struct pmusamp_counter trigger = client_counter("page-faults", 1);
	struct pmusamp_set second = { .index = 1 };
	struct pmusamp_context *context;

	trigger.switch_after = 1;
	client_need(!pmusamp_create(&context, NULL));
	client_need(!pmusamp_write_sets(context, &second, 1));
	client_add(context, 0, trigger);
	client_pin(0);
	client_keep_the_cpu();
	client_start_self(context);
	subject_fault(1);
	client_count(context);
	client_need(!pmusamp_read_sets(context, &second, 1));
	client_need(!sched_setscheduler(0, SCHED_OTHER, &ordinary));
	race_need(second.out_runs, ==, 1);
	pmusamp_close(context);
}

static uint64_t calls_on_cpu1(void)
{
	FILE *const file = fopen("/proc/interrupts", "re");
	char line[256], *at = NULL;

	while (file && !at && fgets(line, sizeof(line), file))
		at = strstr(line, "CAL:");
	client_need(at && !fclose(file));
	strtoull(at + strlen("CAL:"), &at, 10);
	return strtoull(at, NULL, 10);
}

/* Linux makes such calls of its own, so one quiet try is enough. */
static void other_cpus_are_left_alone(unsigned int number)
{
	const struct source *const source = source_named("histogram");
	struct pmusamp_context *context;
	unsigned int tries = 0;
	uint64_t before;

	client_pin(0);
	client_need(!pmusamp_create(&context, &source->options));
	source->write(context);
	client_need(!pmusamp_load_thread(context, 0, 0));
	do {
		race_need(tries++, <, MOST_TRIES);
		before = calls_on_cpu1();
		client_need(!pmusamp_start(context));
		subject_spin(PERIOD);
		client_count(context);
		client_need(!pmusamp_flush(context));
		client_need(!pmusamp_stop(context));
	} while (calls_on_cpu1() != before);
	pmusamp_close(context);
}

int main(int argc, char **argv)
{
	static const struct race races[] = {
		RACE(a_flush_meets_a_switch, 2),
		RACE(a_stop_meets_a_sample, 2),
		RACE(peers_run_while_they_are_closed, 1),
		RACE(a_child_is_born_during_the_load, 3),
		RACE(calls_do_not_put_off_a_switch, 1),
		RACE(other_cpus_are_left_alone, 1),
		{},
	};

	race_main(races, audit_tidy, argv);
}
