// SPDX-License-Identifier: MIT
/* pmusamp: finds the subcommand, and runs it. */
#include <stdio.h>

#include "cli.h"
#include "commands.h"
#include "util.h"

#define QUOTE_WORD(word) #word
#define QUOTE(macro) QUOTE_WORD(macro)

struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	int usage_status;
	const char *summary;
};

static const struct subcommand subcommands[] = {
	{ "record", record_main, EXIT_TROUBLE,
	  "sample a command, a process or CPUs into a profile" },
	{ "annotate", annotate_main, EXIT_USAGE,
	  "show a function's samples by line and by instruction" },
	{ "ctl", ctl_main, EXIT_USAGE,
	  "list running recorders, and switch them on and off" },
	{ "report", report_main, EXIT_USAGE,
	  "say where the samples of a profile fell, as tables or pictures" },
	{ "stat", stat_main, EXIT_TROUBLE, "count events" },
	{ "list", list_main, EXIT_USAGE, "show this machine's events" },
	{ "doctor", doctor_main, EXIT_USAGE,
	  "check what works here, and give the cures" },
	{}
};

static void print_help(FILE *out)
{
	fputs("Usage: pmusamp SUBCOMMAND [OPTION]...\n\n", out);
	for (const struct subcommand *each = subcommands; each->name; each++)
		fprintf(out, "  %-9s %s\n", each->name, each->summary);
	fputs("\n\"pmusamp SUBCOMMAND --help\" lists its options.\n", out);
}

static int run(int argc, char **argv)
{
	const char *const name = argv[1];

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(name, "--help") || !strcmp(name, "-h") ||
	    !strcmp(name, "help")) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(name, "--version")) {
		puts("pmusamp " QUOTE(PMUSAMP_RELEASE));
		return EXIT_SUCCESS;
	}
	for (const struct subcommand *each = subcommands; each->name; each++) {
		if (!strcmp(name, each->name)) {
			cli_begin(name, each->usage_status);
			return each->run(argc - 1, argv + 1);
		}
	}
	cli_reject("\"%.50s\" is no subcommand; --help lists them", name);
}

int main(int argc, char **argv)
{
	int status;

	/* Keeps a message whole when a command writes to the same terminal. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	status = run(argc, argv);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	cli_say("cannot write the output: %s", strerror(errno));
	return status ?: EXIT_FAILURE;
}
