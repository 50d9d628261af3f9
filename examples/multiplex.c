// SPDX-License-Identifier: MIT
/*
 * multiplex: counts a command's first thread with sets of events that take turns,
 * or with a second set that starts once the first event has reached a count.
 *
 *   cc multiplex.c -lpmusamp
 */
#include <math.h>

#include "common.h"

#define MICROSECOND 1000ULL

static const char synopsis[] =
	"multiplex [-t MICROSECONDS | -c COUNT] -e EVENT... (-n -e EVENT...)... COMMAND [ARGUMENT]...";

struct request {
	struct events events;
	unsigned int nr_sets;
	uint64_t timeout;
	uint64_t cascade; /* the first event's count, or 0 */
};

static void add_to_last_set(struct request *request, const char *name)
{
	struct events *events = &request->events;
	const unsigned int index = events->nr;

	add_event(events, name);
	/* Scaling by time would count one core type's events for the other too. */
	if (events->nr > index + 1)
		errx(EXIT_TROUBLE,
		     "each core type has its own %s; name one, as in cpu_core/instructions/, and keep the command there with taskset",
		     name);
	events->counters[index].set = request->nr_sets - 1;
}

/* Returns the command. */
static char **parse_options(int argc, char **argv, struct request *request)
{
	int option;

	while ((option = getopt(argc, argv, "+:e:nt:c:")) >= 0) {
		if (option == 'e')
			add_to_last_set(request, optarg);
		else if (option == 'n')
			request->nr_sets++;
		else if (option == 't')
			request->timeout =
				MICROSECOND *
				parse_number(optarg,
					     PMUSAMP_MIN_TIMEOUT / MICROSECOND,
					     INT_MAX);
		else if (option == 'c')
			request->cascade = parse_number(optarg, 1, INT64_MAX);
		else
			show_usage(synopsis);
	}
	if (optind == argc || !request->events.nr || request->nr_sets < 2)
		show_usage(synopsis);
	if (request->cascade && (request->nr_sets > 2 || request->timeout))
		errx(EXIT_TROUBLE,
		     "a cascade has two sets and no timeout; give -n once, and no -t");
	return argv + optind;
}

static void take_turns(struct pmusamp_context *context,
		       const struct request *request)
{
	struct pmusamp_set set = { .timeout = request->timeout ?:
						      1000 * MICROSECOND };

	for (; set.index < request->nr_sets; set.index++)
		check(pmusamp_write_sets(context, &set, 1));
}

/* Set 1 has no rule for switching, so it lasts. */
static void cascade(struct pmusamp_context *context, struct request *request)
{
	const struct pmusamp_set sets[] = {
		{ .index = 0, .flags = PMUSAMP_SET_EXACT },
		{ .index = 1 },
	};
	struct pmusamp_counter *trigger = &request->events.counters[0];

	trigger->period = request->cascade;
	trigger->jitter = 0;
	trigger->switch_after = 1;
	check(pmusamp_write_sets(context, sets, 2));
}

static void print_set(struct pmusamp_context *context,
		      const struct request *request, unsigned int index)
{
	const struct events *events = &request->events;
	struct pmusamp_set set = { .index = index };

	check(pmusamp_read_sets(context, &set, 1));
	printf("Set %u: %llu runs, active for %.6f s\n", index, set.out_runs,
	       set.out_active_time / 1e9);

	for (unsigned int i = 0; i < events->nr; i++) {
		struct pmusamp_count count;

		if (events->counters[i].set != index)
			continue;
		count = read_count(context, i);
		printf("%15llu  %s", count.out_value, events->names[i]);
		/* A cascade's sets see different parts of the run: neither scales. */
		if (request->cascade)
			putchar('\n');
		else if (isnan(pmusamp_estimate(&count)))
			printf(", never counted\n");
		else
			printf(", estimated %.0f\n", pmusamp_estimate(&count));
	}
}

int main(int argc, char **argv)
{
	struct request request = { .nr_sets = 1 };
	const struct command command =
		hold_command(parse_options(argc, argv, &request));
	struct pmusamp_context *context;
	int status;

	check(pmusamp_create(&context, NULL));
	if (request.cascade)
		cascade(context, &request);
	else
		take_turns(context, &request);
	check(pmusamp_write_counters(context, request.events.counters,
				     request.events.nr));
	/* Sets cannot be inherited. */
	check(pmusamp_load_thread(context, command.pid,
				  PMUSAMP_LOAD_START_ON_EXEC));

	catch_interrupt();
	release_command(&command);
	status = reap_command(&command);
	check(pmusamp_unload(context));

	for (unsigned int i = 0; i < request.nr_sets; i++)
		print_set(context, &request, i);
	pmusamp_close(context);
	return flushed(status);
}
