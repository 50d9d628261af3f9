// SPDX-License-Identifier: MIT
/*
 * smpl_pebs: runs a command, and prints where it spent its time.
 *
 *   cc smpl_pebs.c -lpmusamp-profile -lpmusamp
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pmusamp/profile.h>

/* As with env and timeout, so that lower statuses are the command's. */
#define EXIT_TROUBLE 125

static const char help[] =
	"Usage: smpl_pebs [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"Runs COMMAND, with its threads and children, and prints where it spent its time.\n"
	"\n"
	"  -e, --event EVENT   sample this, in libpfm4's or perf's spelling\n"
	"                      (default: the best precise event for instructions)\n"
	"  -c, --count PERIOD  mean events between two samples; nanoseconds for a clock\n"
	"  -d, --data          sample loads: their latency, cache level and variable\n"
	"      --batch WHEN    take PEBS records in batches: auto (default), on or off\n"
	"      --strict        without PEBS, refuse instead of falling back\n"
	"  -h, --help          print this\n"
	"\n"
	"The exit status is the command's; 125 if it could not be profiled.\n";

/* Through the library's reasons, which keep what was typed from the terminal. */
static __attribute__((noreturn)) void reject(const char *text, const char *why)
{
	pmusamp_refuse(PMUSAMP_REASON_BAD_VALUE, EINVAL, "\"%.50s\" %s", text,
		       why);
	errx(EXIT_TROUBLE, "%s", pmusamp_error());
}

static uint64_t parse_period(const char *text)
{
	unsigned long long period;
	char *end;

	errno = 0;
	period = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || !period)
		reject(text,
		       "is not a period; give a positive whole number, such as 100000");
	return period;
}

static enum pmusamp_batching parse_batching(const char *text)
{
	if (!strcmp(text, "auto"))
		return PMUSAMP_BATCH_AUTO;
	if (!strcmp(text, "on"))
		return PMUSAMP_BATCH_ON;
	if (!strcmp(text, "off"))
		return PMUSAMP_BATCH_OFF;
	reject(text, "is no value for --batch; give auto, on or off");
}

/* Returns the command. */
static char **parse_options(int argc, char **argv,
			    struct pmusamp_profile_options *options)
{
	static const struct option names[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "count", required_argument, NULL, 'c' },
		{ "data", no_argument, NULL, 'd' },
		{ "batch", required_argument, NULL, 'B' },
		{ "strict", no_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	/* "+" leaves the command its own options, and ":" the errors to us. */
	static const char letters[] = "+:e:c:dh";
	int option, events = 0;

	for (int word = optind;
	     (option = getopt_long(argc, argv, letters, names, NULL)) >= 0;
	     word = optind) {
		switch (option) {
		case 'e':
			if (events++)
				reject(optarg, "is a second event; give one");
			options->event = optarg;
			break;
		case 'c':
			options->period = parse_period(optarg);
			break;
		case 'd':
			options->flags |= PMUSAMP_PROFILE_MEMORY;
			break;
		case 'B':
			options->batching = parse_batching(optarg);
			break;
		case 'S':
			options->flags |= PMUSAMP_PROFILE_STRICT;
			break;
		case 'h':
			fputs(help, stdout);
			exit(EXIT_SUCCESS);
		case ':':
			reject(argv[word], "needs a value");
		default:
			reject(argv[word], "is no option; --help lists them");
		}
	}
	if (optind == argc)
		errx(EXIT_TROUBLE,
		     "name a command to profile, as in \"smpl_pebs ./app\"; --help lists the options");
	return argv + optind;
}

static void print_notice(const char *text, void *data)
{
	warnx("%s", text);
}

int main(int argc, char **argv)
{
	struct pmusamp_profile_options options = { .notice = print_notice };
	char **command = parse_options(argc, argv, &options);
	struct pmusamp_profile *profile;
	int error, status;

	if (pmusamp_profile_create(&profile, &options))
		errx(EXIT_TROUBLE, "%s", pmusamp_error());

	error = pmusamp_profile_run(profile, command);
	if (!error)
		error = pmusamp_profile_print(profile, stdout);
	if (error)
		warnx("%s", pmusamp_error());

	status = pmusamp_profile_exit_status(profile);
	pmusamp_profile_close(profile);

	/* A command's failure says more than ours; its success must not hide ours. */
	return error && status <= 0 ? EXIT_TROUBLE : status;
}
