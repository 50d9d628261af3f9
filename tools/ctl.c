// SPDX-License-Identifier: MIT
/* pmusamp ctl: lists contexts, and sends requests to running recorders. */
#include <limits.h>
#include <pwd.h>
#include <signal.h>

#include "cli.h"
#include "commands.h"
#include "table.h"
#include "text.h"

#define DEFAULT_SECONDS 10
#define MS_PER_SECOND 1000

static const char help[] =
	"Usage: pmusamp ctl list [PID]\n"
	"       pmusamp ctl [--timeout SECONDS] on|off|dump|zero PID\n"
	"Controls a running \"pmusamp record\". PID is the recorder, or a process that it\n"
	"samples.\n"
	"\n"
	"  list  show this user's contexts; root sees everyone's\n"
	"  on    start sampling\n"
	"  off   pause it\n"
	"  dump  write out all that has been sampled so far\n"
	"  zero  start the profile afresh\n"
	"\n"
	"      --timeout SECONDS  how long to wait for the answer (default: 10)\n"
	"  -h, --help             print this\n";

/* Each request at its own number. */
static const char *const actions[] = {
	"list",
	[PMUSAMP_REQUEST_ON] = "on",
	[PMUSAMP_REQUEST_OFF] = "off",
	[PMUSAMP_REQUEST_DUMP] = "dump",
	[PMUSAMP_REQUEST_ZERO] = "zero",
	NULL,
};

static int fail(void)
{
	cli_say("%s", pmusamp_error());
	return EXIT_FAILURE;
}

static int fail_for_none(pid_t pid)
{
	if (kill(pid, 0) && errno == ESRCH)
		cli_say("there is no process %d; \"pmusamp ctl list\" shows the recorders",
			pid);
	else
		cli_say("process %d neither has nor is sampled by a context of this user; \"pmusamp ctl list\" shows them",
			pid);
	return EXIT_FAILURE;
}

static void add_row(struct table *table, const struct pmusamp_list *context)
{
	static const char *const states[] = {
		[PMUSAMP_STATE_UNLOADED] = "unloaded",
		[PMUSAMP_STATE_STOPPED] = "off",
		[PMUSAMP_STATE_RUNNING] = "on",
		[PMUSAMP_STATE_MASKED] = "masked",
	};
	const struct passwd *const user = getpwuid(context->out_uid);

	table_add(table, "%u", context->out_pid);
	table_add(table, "%s",
		  context->out_state < ARRAY_SIZE(states) ?
			  states[context->out_state] :
			  "?");
	if (user)
		table_add(table, "%s", user->pw_name);
	else
		table_add(table, "%u", context->out_uid);
	table_add(table, "%s",
		  *context->out_format ? context->out_format : "-");
	table_add(table, "%u %s%s", context->out_nr_targets,
		  context->out_nr_cpus ? "CPU" : "thread",
		  context->out_nr_targets == 1 ? "" : "s");
	table_add(table, "%s",
		  context->out_flags & PMUSAMP_CREATE_CONTROLLED ? "yes" :
								   "no");
	table_add(table, "%s", context->out_command);
}

static int list(pid_t pid)
{
	struct table table = {
		.columns = { { .title = "PID", .numeric = true },
			     { .title = "State" },
			     { .title = "User" },
			     { .title = "Format" },
			     { .title = "Targets" },
			     { .title = "Requests" },
			     { .title = "Command" } },
	};
	struct pmusamp_list context = {};
	int found;

	while ((found = pmusamp_next_context(context.out_id, pid, &context)) >
	       0)
		add_row(&table, &context);
	if (table.nr_cells || table.err)
		return table_print(stdout, &table) || found ? fail() :
							      EXIT_SUCCESS;
	if (found)
		return fail();
	if (pid)
		return fail_for_none(pid);
	puts("This user has no contexts.");
	return EXIT_SUCCESS;
}

/* A recorder's own pid wins over the recorders that sample it. */
static int choose(pid_t pid, struct pmusamp_list *chosen)
{
	struct pmusamp_list each = {};
	unsigned int best = 0, rival = 0;
	int found;

	while ((found = pmusamp_next_context(each.out_id, pid, &each)) > 0) {
		const bool listens = each.out_flags & PMUSAMP_CREATE_CONTROLLED;
		const unsigned int rank =
			1 + listens + (listens && each.out_pid == (__u32)pid);

		if (rank > best) {
			*chosen = each;
			best = rank;
			rival = 0;
		} else if (rank == best && listens &&
			   each.out_pid != chosen->out_pid) {
			rival = each.out_pid;
		}
	}
	if (found)
		return fail();
	if (!best)
		return fail_for_none(pid);
	if (!rival)
		return EXIT_SUCCESS;
	cli_say("process %d is sampled by the recorders %u and %u; give the PID of one",
		pid, chosen->out_pid, rival);
	return EXIT_FAILURE;
}

static int ask(pid_t pid, enum pmusamp_request request, unsigned int seconds)
{
	struct pmusamp_list context = {};
	char text[PMUSAMP_ANSWER_BYTES];
	int refused;

	if (choose(pid, &context))
		return EXIT_FAILURE;
	refused = pmusamp_request(context.out_id, request,
				  seconds * MS_PER_SECOND, text, sizeof(text));
	if (refused < 0)
		return fail();
	if (refused) {
		cli_say("%s", text);
		return EXIT_FAILURE;
	}
	text_print(stdout, text);
	putchar('\n');
	return EXIT_SUCCESS;
}

int ctl_main(int argc, char **argv)
{
	static const struct option names[] = {
		{ "timeout", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	unsigned int action, seconds = DEFAULT_SECONDS;
	pid_t pid = 0;

	while (cli_option(argc, argv, ":h", names, help) >= 0)
		seconds = cli_number(optarg, "a number of seconds", 1,
				     PMUSAMP_MAX_REQUEST_MS / MS_PER_SECOND);
	if (optind == argc)
		cli_reject("say what to do: list, on, off, dump or zero");
	action = cli_choice(argv[optind++], "an action", actions);
	if (optind < argc)
		pid = (pid_t)cli_number(argv[optind++], "a PID", 1, INT_MAX);
	if (optind < argc)
		cli_reject("\"%.50s\" is one argument too many; give one PID",
			   argv[optind]);
	if (action && !pid)
		cli_reject(
			"\"%s\" needs the PID of a recorder or of a process that it samples; \"pmusamp ctl list\" shows them",
			actions[action]);
	return action ? ask(pid, action, seconds) : list(pid);
}
