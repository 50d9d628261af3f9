// SPDX-License-Identifier: MIT
/*
 * task: counts a command or a running thread, with all that it goes on to create.
 *
 *   cc task.c -lpmusamp
 */
#include "common.h"

static const char synopsis[] =
	"task [-e EVENT]... [-i] (-t TID | COMMAND [ARGUMENT]...)";

/* The thread is neither stopped nor traced. */
static void attach(struct pmusamp_context *context, pid_t tid,
		   unsigned int flags)
{
	catch_interrupt();
	check(pmusamp_load_thread(context, tid, flags));
	check(pmusamp_start(context));
	warnx("counting thread %d until it exits, or Ctrl-C", tid);
	await_end(context);
}

static int run(struct pmusamp_context *context, char **argv, unsigned int flags)
{
	const struct command command = hold_command(argv);

	catch_interrupt();
	check(pmusamp_load_thread(context, command.pid,
				  flags | PMUSAMP_LOAD_START_ON_EXEC));
	release_command(&command);
	await_end(context);
	return reap_command(&command);
}

int main(int argc, char **argv)
{
	unsigned int flags = PMUSAMP_LOAD_INHERIT;
	int option, status = EXIT_SUCCESS;
	struct pmusamp_context *context;
	struct events events = {};
	pid_t tid = 0;

	while ((option = getopt(argc, argv, "+:e:it:")) >= 0) {
		if (option == 'e')
			add_event(&events, optarg);
		else if (option == 'i')
			flags = 0;
		else if (option == 't')
			tid = parse_number(optarg, 1, INT_MAX);
		else
			show_usage(synopsis);
	}
	if (tid ? optind < argc : optind == argc)
		show_usage(synopsis);
	if (!events.nr)
		add_event(&events, "instructions");

	check(pmusamp_create(&context, NULL));
	check(pmusamp_write_counters(context, events.counters, events.nr));
	if (tid)
		attach(context, tid, flags);
	else
		status = run(context, argv + optind, flags);

	/* The counts outlive their targets. */
	print_counts(context, &events);
	pmusamp_close(context);
	return flushed(status);
}
