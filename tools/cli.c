// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "cli.h"
#include "text.h"
#include "util.h"

static const char *subcommand;
static int reject_status = EXIT_USAGE;

void cli_begin(const char *name, int usage_status)
{
	subcommand = name;
	reject_status = usage_status;
}

static __attribute__((format(printf, 1, 0))) void say(const char *format,
						      va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	fprintf(stderr, "pmusamp%s%s: ", subcommand ? " " : "",
		subcommand ?: "");
	text_print(stderr, text ?: "there is no memory left");
	fputc('\n', stderr);
	free(text);
}

void cli_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void cli_reject(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	exit(reject_status);
}

int cli_option(int argc, char **argv, const char *letters,
	       const struct option *names, const char *help)
{
	int word = optind;
	int option;

	/* getopt_long() steps over operands before it reads an option. */
	while (word < argc - 1 && (argv[word][0] != '-' || !argv[word][1]))
		word++;
	option = getopt_long(argc, argv, letters, names, NULL);
	if (option == ':')
		cli_reject("\"%.50s\" needs a value", argv[word]);
	if (option == '?')
		cli_reject("\"%.50s\" is no option; --help lists them",
			   argv[word]);
	if (option == 'h')
		exit(fputs(help, stdout) < 0 || fflush(stdout));
	return option;
}

uint64_t cli_number(const char *text, const char *what, uint64_t least,
		    uint64_t most)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < least ||
	    number > most)
		cli_reject(
			"\"%.50s\" is not %s; give a whole number from %" PRIu64
			" to %" PRIu64,
			text, what, least, most);
	return number;
}

unsigned int cli_choice(const char *text, const char *what,
			const char *const words[])
{
	char list[256] = "";
	size_t used = 0;

	for (unsigned int i = 0; words[i]; i++)
		if (!strcmp(text, words[i]))
			return i;
	for (unsigned int i = 0; words[i] && used < sizeof(list); i++) {
		const char *const separator = words[i + 1] ? ", " : " or ";

		used += snprintf(list + used, sizeof(list) - used, "%s%s",
				 i ? separator : "", words[i]);
	}
	cli_reject("\"%.50s\" is not %s; give %s", text, what, list);
}
