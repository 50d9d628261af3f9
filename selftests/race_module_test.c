// SPDX-License-Identifier: MIT
/*
 * Removing the module and a format's module, and a format that masks. Run with
 * --kmod examples/format; nothing else may use the module meanwhile.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "audit.h"
#include "crowd.h"
#include "subject.h"

#include "../examples/format/burst.h"

#define BURST_LENGTH 2U

/* Another process may have been first. */
static void insert(const char *file)
{
	const int fd = open(file, O_RDONLY | O_CLOEXEC);

	client_need(fd >= 0);
	client_need(!syscall(SYS_finit_module, fd, "", 0) || errno == EEXIST);
	close(fd);
}

/* Gives the errno: EWOULDBLOCK while it is in use. */
static int try_removal(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

static _Noreturn void be_a_client(const struct source *source, pid_t head,
				  enum audit_place place)
{
	struct audit audit = audit_open(source, head);

	audit_load(&audit, place);
	audit_await(&audit, &audit.seen);
	raise(SIGSTOP);
	for (;;)
		audit_step(&audit);
}

/* The targets run on, with breakpoints, records or a wait for their reader. */
static void the_module_goes_after_its_client(unsigned int number)
{
	const struct source *const source = source_in_turn(2 * number);
	const struct audit_totals before = audit_totals();
	struct crowd crowd = crowd_start();
	const pid_t client = race_fork();
	int status;

	if (!client)
		be_a_client(source, crowd.head, number % AUDIT_TREE_AT_EXEC);
	client_need(waitpid(client, &status, WUNTRACED) == client &&
		    WIFSTOPPED(status));
	client_need(!kill(client, SIGCONT));
	race_need(try_removal("pmusamp"), ==, EWOULDBLOCK);
	for (unsigned int left = race_below(8); left; left--)
		race_pause();
	client_need(!kill(client, SIGKILL));
	client_need(waitpid(client, &status, 0) == client &&
		    WIFSIGNALED(status));

	if (source->traits & SOURCE_PEBS)
		audit_need_all_taken(before);
	while (try_removal("pmusamp"))
		client_need(errno == EWOULDBLOCK);
	race_pause();
	crowd_finish(&crowd);
	insert("pmusamp.ko");
}

static void write_faults(struct pmusamp_context *context)
{
	source_named("faults")->write(context);
}

static void write_precise(struct pmusamp_context *context)
{
	source_named("batches")->write(context);
}

static const struct burst_arg burst_arg = { BURST_LENGTH };

static const struct source bursts[] = {
	{ "bursts of faults",
	  { .format = "burst",
	    .arg = &burst_arg,
	    .arg_size = sizeof(burst_arg) },
	  write_faults },
	{ "bursts of records",
	  { .format = "burst",
	    .arg = &burst_arg,
	    .arg_size = sizeof(burst_arg) },
	  write_precise,
	  SOURCE_PEBS },
};

static _Noreturn void come_and_go(void)
{
	for (;;) {
		insert("pmusamp_burst.ko");
		race_pause();
		while (try_removal("pmusamp_burst"))
			race_pause();
	}
}

/* Its file goes with the module. */
static void read_format_file(void)
{
	const int fd = open("/sys/kernel/pmusamp/formats/burst", O_RDONLY);
	char line[128];

	client_need(fd >= 0 ? read(fd, line, sizeof(line)) > 0 ||
				      errno == ENODEV :
			      errno == ENOENT || errno == ENODEV);
	close(fd);
}

static void a_format_comes_and_goes(unsigned int number)
{
	struct crowd crowd = crowd_start();
	const pid_t child = race_fork();
	struct audit audit;
	int status;

	if (!child)
		come_and_go();
	for (int i = 0; i < 2; i++) {
		while (!audit_try_open(&audit, &bursts[i], crowd.head))
			read_format_file();
		audit_load(&audit, (number + i) % AUDIT_TREE_AT_EXEC);
		audit_await(&audit, &audit.seen);
		race_need(try_removal("pmusamp_burst"), ==, EWOULDBLOCK);
		for (unsigned int left = race_below(8); left; left--)
			audit_step_or_reload(&audit);
		audit_close(&audit);
		race_pause();
	}
	client_need(!kill(child, SIGKILL));
	client_need(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
	crowd_finish(&crowd);
}

/*
 * The format is restarted each time that it has asked to mask, even if the context
 * had just been stopped. So on one CPU, it asks at each multiple of its length.
 */
static void a_format_masks_at_a_stop(unsigned int number)
{
	const pid_t child = race_fork();
	struct audit audit;

	client_pin(!child);
	if (!child)
		for (;;)
			subject_fault(1 + race_below(16));
	insert("pmusamp_burst.ko");
	audit = audit_open(&bursts[0], child);
	audit_load(&audit, AUDIT_TREE);
	for (int i = 0; i < 20; i++) {
		client_need(!pmusamp_start(audit.context));
		subject_spin(1 + race_below(1U << race_below(14)));
		audit_stop(&audit);

		client_need(!pmusamp_start(audit.context));
		while (client_status(audit.context).out_state !=
		       PMUSAMP_STATE_MASKED)
			usleep(100);
		audit_stop(&audit);
		race_need(audit.seen % BURST_LENGTH, ==, 0);
	}
	audit_close(&audit);
	client_need(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

static void tidy(void)
{
	try_removal("pmusamp_burst");
	if (access(PMUSAMP_DEVICE, F_OK))
		insert("pmusamp.ko");
	audit_tidy();
}

int main(int argc, char **argv)
{
	static const struct race races[] = {
		RACE(the_module_goes_after_its_client, 2),
		RACE(a_format_comes_and_goes, 2),
		RACE(a_format_masks_at_a_stop, 1),
		{},
	};

	race_main(races, tidy, argv);
}
