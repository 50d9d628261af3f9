// SPDX-License-Identifier: MIT
/* pmusamp stat: counts events in a command, in live processes or on CPUs. */
#include <limits.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "command.h"
#include "commands.h"
#include "stat.h"
#include "targets.h"

static const char help[] =
	"Usage: pmusamp stat [OPTION]... [--] COMMAND...\n"
	"       pmusamp stat [OPTION]... -p PID | -a | -C CPUS [[--] COMMAND...]\n"
	"Counts events in a command and its descendants, and exits with its status. Other\n"
	"targets are counted until the command ends, they end, or Ctrl-C.\n"
	"\n"
	"  -e, --event EVENT,...  what to count; may be repeated. See \"pmusamp list\".\n"
	"                         probe:[FILE:]SYMBOL is the calls of a function\n"
	"  -p, --pid PID,...      live processes, with their future threads and children\n"
	"  -a, --all-cpus         everything on every CPU\n"
	"  -C, --cpu CPUS         everything on some, such as 0,2-5\n"
	"  -o, --output FILE      write the counts there, and not to standard error\n"
	"  -h, --help             print this\n";

struct options {
	char *events[PMUSAMP_MAX_COUNTERS];
	size_t nr_events;
	pid_t *pids;
	size_t nr_pids, pids_capacity;
	bool on_cpus;
	const char *cpus; /* NULL for all */
	const char *output;
	char **command; /* or NULL */
};

struct run {
	struct options options;
	struct stat_events set;
	struct pmusamp_context *context;
	struct command command;
	bool ended; /* whether every target has gone */
	bool exec_failed;
	double seconds;
};

static void take_events(struct options *options, char *list)
{
	char *name;

	while ((name = event_next_name(&list))) {
		if (options->nr_events == ARRAY_SIZE(options->events))
			cli_reject(
				"\"%.50s\" is one event too many; count at most %d in a run",
				name, PMUSAMP_MAX_COUNTERS);
		options->events[options->nr_events++] = name;
	}
}

static void take_pids(struct options *options, char *list)
{
	const char *word;

	while ((word = strsep(&list, ","))) {
		options->pids = reserve(options->pids, &options->pids_capacity,
					options->nr_pids + 1, sizeof(pid_t));
		if (!options->pids)
			cli_reject("there is no memory left");
		options->pids[options->nr_pids++] =
			(pid_t)cli_number(word, "a process id", 1, INT_MAX);
	}
}

static void parse(struct options *options, int argc, char **argv)
{
	static const struct option names[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "pid", required_argument, NULL, 'p' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = cli_option(argc, argv, "+:e:p:aC:o:h", names, help)) !=
	       -1) {
		options->on_cpus |= option == 'a' || option == 'C';
		if (option == 'e')
			take_events(options, optarg);
		else if (option == 'p')
			take_pids(options, optarg);
		else if (option == 'C')
			options->cpus = optarg;
		else if (option == 'o')
			options->output = optarg;
	}
	options->command = optind < argc ? argv + optind : NULL;

	if (options->nr_pids && options->on_cpus)
		cli_reject(
			"-p does not go with -a or -C; count processes or CPUs");
	if (!options->command && !options->nr_pids && !options->on_cpus)
		cli_reject(
			"there is nothing to count; give a command, -p PID or -a");
}

/* As opposed to a command that only says for how long to count. */
static bool command_is_target(const struct options *options)
{
	return !options->nr_pids && !options->on_cpus;
}

static int load_cpus(struct run *run)
{
	struct cpu_list list;
	int err = targets_parse_cpus(&list, run->options.cpus);

	for (size_t i = 0; !err && i < list.nr; i++)
		err = pmusamp_load_cpu(run->context, list.cpus[i]);
	free(list.cpus);
	return err;
}

static int load_thread(pid_t tid, void *context)
{
	return pmusamp_load_thread(context, tid, PMUSAMP_LOAD_INHERIT);
}

static int load_targets(struct run *run)
{
	const struct options *options = &run->options;
	int result = 0;

	if (command_is_target(options))
		return pmusamp_load_thread(run->context, run->command.pid,
					   PMUSAMP_LOAD_INHERIT |
						   PMUSAMP_LOAD_START_ON_EXEC);
	if (options->on_cpus)
		return load_cpus(run);
	for (size_t i = 0; result >= 0 && i < options->nr_pids; i++)
		result = targets_attach_process(options->pids[i], load_thread,
						run->context);
	return MIN(result, 0);
}

static int take_message(struct run *run)
{
	struct pmusamp_message message;
	const int taken = pmusamp_read_message(run->context, &message, 0);

	if (taken <= 0 || message.type != PMUSAMP_MESSAGE_END)
		return taken < 0 && taken != -EINTR ? taken : 0;
	run->ended = true;
	if (command_is_target(&run->options) &&
	    command_is_running(&run->command))
		cli_say("counting has ended, because the command ran a setuid program; run as root to count that");
	return 0;
}

static int take_exit(struct run *run)
{
	struct pmusamp_status status;
	int err = command_reap(&run->command);

	if (err || run->ended || !command_is_target(&run->options))
		return err;
	err = pmusamp_get_status(run->context, &status);
	if (err)
		return err;
	run->ended = status.out_nr_ended == status.out_nr_targets;
	if (!run->ended && !run->command.interruptions)
		cli_say("the command has exited; waiting for its descendants (Ctrl-C stops)");
	return 0;
}

static bool is_over(const struct run *run)
{
	const struct command *command = &run->command;

	/* The first signal is for the command to act on, while it is there. */
	if (command->pid)
		return command->interruptions > 1;
	return command->interruptions || run->ended ||
	       (run->options.command && !command_is_target(&run->options));
}

static int await_news(struct run *run)
{
	struct command *command = &run->command;
	enum {
		SIGNAL,
		CONTEXT,
		EXIT
	};
	struct pollfd fds[] = {
		[SIGNAL] = { .fd = command->signal_fd, .events = POLLIN },
		[CONTEXT] = { .fd = run->ended ? -1 : pmusamp_fd(run->context),
			      .events = POLLIN },
		[EXIT] = { .fd = command->pid ? command->exit_fd : -1,
			   .events = POLLIN },
	};
	int err = 0;

	if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
		return errno == EINTR ? 0 :
					refuse_system("wait for the targets");
	if (fds[SIGNAL].revents)
		command_take_signals(command);
	if (fds[CONTEXT].revents)
		err = take_message(run);
	if (!err && fds[EXIT].revents)
		err = take_exit(run);
	return err;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int warn_of_gone_cpus(const struct run *run)
{
	struct pmusamp_status status;
	const int err = pmusamp_get_status(run->context, &status);

	if (!err && status.out_nr_ended)
		cli_say("%u of %u CPUs went offline, as they do in a suspend, and were counted only until then",
			status.out_nr_ended, status.out_nr_targets);
	return err;
}

static int count(struct run *run)
{
	const struct options *options = &run->options;
	const double start = now();
	int err = 0;

	if (!command_is_target(options))
		err = pmusamp_start(run->context);
	if (!err && options->command) {
		err = command_release(&run->command, options->command[0]);
		run->exec_failed = err;
	} else if (!err) {
		cli_say("counting (Ctrl-C stops)");
	}
	while (!err && !is_over(run))
		err = await_news(run);
	if (!err)
		err = pmusamp_stop(run->context);
	run->seconds = now() - start;
	if (!err && options->on_cpus)
		err = warn_of_gone_cpus(run);
	return err   ?:
		       pmusamp_read_counters(run->context, run->set.counts,
					     run->set.nr_counters);
}

static int make_empty(FILE *file)
{
	/* EINVAL says that it is a pipe or a device. */
	if (ftruncate(fileno(file), 0) && errno != EINVAL)
		return refuse_system("empty the output file");
	return 0;
}

static int count_and_print(struct run *run)
{
	const char *const path = run->options.output;
	/* It keeps what it holds until there are counts to replace that. */
	FILE *const out = path ? fopen(path, "ae") : stderr;
	int err;

	if (out) {
		stat_warn_of_limits(&run->set);
		err = count(run);
		if (!err && path)
			err = make_empty(out);
		if (!err)
			err = stat_print(out, &run->set, run->seconds);
		if (!path || !fclose(out) || err)
			return err;
	}
	return pmusamp_refuse(PMUSAMP_REASON_SYSTEM, errno,
			      "cannot write \"%.200s\": %s", path,
			      strerror(errno));
}

static int set_up(struct run *run)
{
	const struct options *options = &run->options;
	const struct program program = {
		.pid = options->nr_pids ? options->pids[0] : 0,
		.command = options->command ? options->command[0] : NULL,
	};
	struct stat_events *set = &run->set;
	int err;

	set->on_cpus = options->on_cpus;
	err = pmusamp_create(&run->context, NULL);
	if (!err)
		err = stat_choose_events(set, options->events,
					 options->nr_events, &program);
	if (!err)
		err = pmusamp_write_counters(run->context, set->counters,
					     set->nr_counters);
	return err ?: load_targets(run);
}

static int fail(const struct run *run)
{
	const struct stat_event *culprit =
		stat_blame(&run->set, pmusamp_error());

	if (culprit)
		cli_say("%s: %s", culprit->name, pmusamp_error());
	else
		cli_say("%s", pmusamp_error());
	/* A command that could not be run has the status that a shell would give. */
	return run->exec_failed ? run->command.status : EXIT_TROUBLE;
}

int stat_main(int argc, char **argv)
{
	struct run run = {};
	int status;

	parse(&run.options, argc, argv);
	if (command_prepare(&run.command, run.options.command)) {
		status = fail(&run);
	} else {
		command_heed_interrupts(&run.command);
		if (set_up(&run) || count_and_print(&run))
			status = fail(&run);
		else
			status = run.options.command ? run.command.status :
						       EXIT_SUCCESS;
		pmusamp_close(run.context);
		stat_release_events(&run.set);
		command_close(&run.command);
	}
	free(run.options.pids);
	return status;
}
