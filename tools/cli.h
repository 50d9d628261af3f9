/* SPDX-License-Identifier: MIT */
/* What every subcommand's command line and messages have in common. */
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include <getopt.h>
#include <stdint.h>

enum {
	EXIT_USAGE = 2,
	EXIT_DAMAGED = 3, /* the input was read only up to some damage */
	/* Any failure of a subcommand that passes on a command's status. */
	EXIT_TROUBLE = 125,
};

/* Names the subcommand in messages. Mistakes in its arguments exit with @usage_status. */
void cli_begin(const char *name, int usage_status);

/* Prints a line to standard error. Its text may come from anywhere. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says the same of a mistake in the arguments, and exits. */
void cli_reject(const char *format, ...)
	__attribute__((format(printf, 1, 2), noreturn));

/*
 * getopt_long(), which rejects what it does not know. @letters starts with ":",
 * or with "+:" if a command follows. For 'h' it prints @help and exits.
 */
int cli_option(int argc, char **argv, const char *letters,
	       const struct option *names, const char *help);

/* A decimal number within limits, or a rejection that calls it @what. */
uint64_t cli_number(const char *text, const char *what, uint64_t least,
		    uint64_t most);

/* The index of @text in @words, which ends with NULL, or a rejection likewise. */
unsigned int cli_choice(const char *text, const char *what,
			const char *const words[]);

#endif /* TOOLS_CLI_H */
