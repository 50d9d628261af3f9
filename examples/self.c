// SPDX-License-Identifier: MIT
/*
 * self: counts a loop of its own.
 *
 *   cc self.c -lpmusamp
 */
#include "common.h"

static const char synopsis[] = "self [-e EVENT]... [-n TURNS]";

int main(int argc, char **argv)
{
	struct pmusamp_context *context;
	unsigned long turns = 1000000;
	struct events events = {};
	int option;

	while ((option = getopt(argc, argv, ":e:n:")) >= 0) {
		if (option == 'e')
			add_event(&events, optarg);
		else if (option == 'n')
			turns = parse_number(optarg, 1, ULONG_MAX);
		else
			show_usage(synopsis);
	}
	if (optind < argc)
		show_usage(synopsis);
	if (!events.nr)
		add_event(&events, "instructions");

	/* Without a format a context has no rings, which counting does not need. */
	check(pmusamp_create(&context, NULL));
	check(pmusamp_write_counters(context, events.counters, events.nr));
	check(pmusamp_load_thread(context, 0, 0));

	check(pmusamp_start(context));
	spin(turns);
	check(pmusamp_stop(context));

	print_counts(context, &events);
	pmusamp_close(context);
	return flushed(EXIT_SUCCESS);
}
