// SPDX-License-Identifier: MIT
/* A client in a pid namespace, whose threads have other numbers outside. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "audit.h"
#include "crowd.h"

#define LEFT_OPEN 100 /* a descriptor */

/* No namespace gets this far within a round, and outside there is none below. */
#define FIRST_OUTER_PID 20000

static struct crowd start_outsiders(void)
{
	client_need(race_write("/proc/sys/kernel/ns_last_pid", "19999"));
	return crowd_start();
}

/* The creator of the one context that concerns @pid, as the caller sees it. */
static pid_t creator_for(pid_t pid)
{
	struct pmusamp_list list, next;

	client_need(pmusamp_next_context(0, pid, &list) == 1);
	client_need(pmusamp_next_context(list.out_id, pid, &next) == 0);
	return (pid_t)list.out_pid;
}

static _Noreturn void sample_from_inside(const struct source *source,
					 enum audit_place place)
{
	struct crowd crowd = crowd_start();
	struct audit audit = audit_open(source, crowd.head);

	audit_load(&audit, place);
	do {
		audit_await(&audit, &audit.seen);
	} while (audit.seen == audit.strangers);
	if (audit.place == AUDIT_CPUS)
		audit_await(&audit, &audit.strangers);
	else
		race_need(creator_for(crowd.head), ==, 1);
	race_need(creator_for(1), ==, 1);

	/* A thread loses its number as it exits, and may have records waiting. */
	crowd_exit(&crowd);
	for (unsigned int left = race_below(8); left; left--)
		audit_step(&audit);
	crowd_finish(&crowd);
	audit_close(&audit);
	race_need(audit.highest_pid, <, FIRST_OUTER_PID);
	_exit(EXIT_SUCCESS);
}

static void pids_are_the_clients_own(unsigned int number)
{
	/* Records in bulk, totals and messages each take their pids on their own way. */
	static const char *const first[] = { "batches", "histogram",
					     "messages" };
	struct crowd outsiders = start_outsiders();
	const pid_t client = race_clone(CLONE_NEWPID);

	if (!client)
		sample_from_inside(number < 6 ?
					   source_named(first[number / 2]) :
					   source_in_turn(number),
				   number % 2 ? AUDIT_CPUS :
				   number % 4 ? AUDIT_TREE :
						AUDIT_THREAD);
	race_join(client);
	crowd_finish(&outsiders);
}

static uint64_t taken_by(int context)
{
	struct pmusamp_call flush = { .size = sizeof(flush) };
	struct pmusamp_status status = { .call.size = sizeof(status) };

	client_need(!ioctl(context, PMUSAMP_FLUSH, &flush));
	client_need(!ioctl(context, PMUSAMP_STATUS, &status));
	return status.out_tally.taken;
}

static void a_context_outlives_its_namespace(unsigned int number)
{
	const struct audit_totals before = audit_totals();
	struct crowd outsiders = start_outsiders();
	const pid_t client = race_clone(CLONE_NEWPID | CLONE_FILES);
	uint64_t taken;

	if (!client) {
		struct audit audit = audit_open(
			source_named(number % 2 ? "messages" : "batches"), 0);

		audit_load(&audit, AUDIT_CPUS);
		audit_run(&audit);
		client_need(dup2(pmusamp_fd(audit.context), LEFT_OPEN) >= 0);
		pmusamp_close(audit.context);
		_exit(EXIT_SUCCESS);
	}
	race_join(client);
	race_need(creator_for(0), ==, client);

	for (int i = 0; i < 8; i++) {
		race_pause();
		taken = taken_by(LEFT_OPEN);
		while (taken_by(LEFT_OPEN) == taken)
			usleep(1000);
	}
	client_need(!close(LEFT_OPEN));
	audit_need_all_taken(before);
	crowd_finish(&outsiders);
}

int main(int argc, char **argv)
{
	static const struct race races[] = {
		RACE(pids_are_the_clients_own, 6),
		RACE(a_context_outlives_its_namespace, 1),
		{},
	};

	race_main(races, audit_tidy, argv);
}
