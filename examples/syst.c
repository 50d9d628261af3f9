// SPDX-License-Identifier: MIT
/*
 * syst: counts whatever runs on each CPU, for as long as a command does.
 *
 *   cc syst.c -lpmusamp
 */
#include "common.h"

static const char synopsis[] =
	"syst [-e EVENT]... [-C CPU] COMMAND [ARGUMENT]...";

/*
 * A context adds up its targets, so each CPU gets its own. The caller need not run
 * there. Returns NULL for an offline CPU, unless that is @needed.
 */
static struct pmusamp_context *open_cpu(int cpu, const struct events *events,
					bool needed)
{
	struct pmusamp_context *context;
	int error;

	check(pmusamp_create(&context, NULL));
	check(pmusamp_write_counters(context, events->counters, events->nr));
	error = pmusamp_load_cpu(context, cpu);
	if (error && !needed &&
	    pmusamp_last_reason()->code == PMUSAMP_REASON_NO_TARGET) {
		pmusamp_close(context);
		return NULL;
	}
	check(error);
	return context;
}

static void for_all(struct pmusamp_context **contexts, int nr,
		    int (*call)(struct pmusamp_context *context))
{
	for (int i = 0; i < nr; i++)
		if (contexts[i])
			check(call(contexts[i]));
}

int main(int argc, char **argv)
{
	int option, status, first = 0, nr = sysconf(_SC_NPROCESSORS_CONF);
	struct pmusamp_context **contexts;
	struct events events = {};
	struct command command;

	while ((option = getopt(argc, argv, "+:e:C:")) >= 0) {
		if (option == 'e') {
			add_event(&events, optarg);
		} else if (option == 'C') {
			first = parse_number(optarg, 0, INT_MAX);
			nr = 1;
		} else {
			show_usage(synopsis);
		}
	}
	if (optind == argc)
		show_usage(synopsis);
	if (!events.nr)
		add_event(&events, "instructions:uk");

	command = hold_command(argv + optind);
	contexts = calloc(nr, sizeof(struct pmusamp_context *));
	if (!contexts)
		err(EXIT_TROUBLE, "calloc");
	for (int i = 0; i < nr; i++)
		contexts[i] = open_cpu(first + i, &events, nr == 1);

	catch_interrupt();
	for_all(contexts, nr, pmusamp_start);
	release_command(&command);
	status = reap_command(&command);
	for_all(contexts, nr, pmusamp_stop);

	for (int i = 0; i < nr; i++) {
		if (!contexts[i])
			continue;
		printf("CPU %d\n", first + i);
		print_counts(contexts[i], &events);
		pmusamp_close(contexts[i]);
	}
	free(contexts);
	return flushed(status);
}
