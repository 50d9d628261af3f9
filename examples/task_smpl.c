// SPDX-License-Identifier: MIT
/*
 * task_smpl: samples a command, and prints each sample with the values of other
 * counters.
 *
 *   cc task_smpl.c -lpmusamp
 */
#include "common.h"

static const char synopsis[] =
	"task_smpl [-e EVENT] [-c PERIOD] [-f FIRST_PERIOD] [-l LONG_PERIOD] [-j JITTER] [-s SEED] [-r EVENT]... [-R EVENT]... [-w] COMMAND [ARGUMENT]...";

struct request {
	const char *event;
	struct pmusamp_counter sampling; /* its periods and masks */
	struct pmusamp_options options;
	struct events events;
};

/* Returns the command. */
static char **parse_options(int argc, char **argv, struct request *request)
{
	struct pmusamp_counter *sampling = &request->sampling;
	int option;

	while ((option = getopt(argc, argv, "+:e:c:f:l:j:s:r:R:w")) >= 0) {
		if (option == 'e')
			request->event = optarg;
		else if (option == 'c')
			sampling->period = parse_number(optarg, 1, INT64_MAX);
		else if (option == 'f')
			sampling->first_period =
				parse_number(optarg, 1, INT64_MAX);
		else if (option == 'l')
			sampling->long_period =
				parse_number(optarg, 1, INT64_MAX);
		else if (option == 'j')
			sampling->jitter =
				parse_number(optarg, 0, PMUSAMP_MAX_JITTER);
		else if (option == 's')
			request->options.seed =
				parse_number(optarg, 1, UINT64_MAX);
		else if (option == 'r')
			sampling->record_mask |=
				add_event(&request->events, optarg);
		else if (option == 'R')
			sampling->reset_mask |=
				add_event(&request->events, optarg);
		else if (option == 'w')
			request->options.flags |= PMUSAMP_CREATE_LOSSLESS;
		else
			show_usage(synopsis);
	}
	if (optind == argc)
		show_usage(synopsis);
	return argv + optind;
}

static void add_sampling_event(struct events *events, const char *name,
			       const struct pmusamp_counter *sampling)
{
	const unsigned int first = events->nr;

	add_event(events, name);
	for (unsigned int i = first; i < events->nr; i++) {
		struct pmusamp_counter *counter = &events->counters[i];

		counter->period = sampling->period;
		counter->jitter = sampling->jitter;
		counter->first_period = sampling->first_period;
		counter->long_period = sampling->long_period;
		counter->record_mask = sampling->record_mask |
				       sampling->reset_mask;
		counter->reset_mask = sampling->reset_mask;
		/* The long period begins at a restart, which follows a mask. */
		if (counter->long_period)
			counter->flags |= PMUSAMP_COUNTER_MASK;
	}
}

static int print_sample(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *sample = (const void *)record;
	const struct events *events = data;

	if (record->type != PMUSAMP_RECORD_SAMPLE)
		return 0;
	printf("tid %u cpu %u ip %#llx period %llu", sample->tid, sample->cpu,
	       sample->ip, sample->period);
	for (unsigned int i = 0; i < events->nr; i++) {
		const __u64 *value = pmusamp_sample_counter(sample, i);

		if (value)
			printf(" %s %llu", events->names[i], *value);
	}
	putchar('\n');
	return 0;
}

static void follow(struct pmusamp_context *context, struct events *events)
{
	struct pmusamp_message message;

	while (next_message(context, &message)) {
		check(pmusamp_drain(context, print_sample, events));
		if (message.flags & PMUSAMP_MESSAGE_MASKED)
			check(pmusamp_restart(context));
	}
	/* This also lets go of a thread that waits for the reader. */
	check(pmusamp_unload(context));
	check(pmusamp_drain_all(context, print_sample, events));
}

static void print_tally(struct pmusamp_context *context)
{
	struct pmusamp_status status;
	const struct pmusamp_tally *tally = &status.out_tally;

	check(pmusamp_get_status(context, &status));
	printf("%llu samples taken, %llu delivered, %llu masked, %llu without room; throttled %llu times\n",
	       tally->taken, tally->delivered, tally->lost_masked,
	       tally->lost_full, tally->throttles);
}

int main(int argc, char **argv)
{
	struct pmusamp_fields_arg arg = {};
	struct request request = {
		.event = "instructions",
		.sampling = { .period = 1000000,
			      .jitter = PMUSAMP_DEFAULT_JITTER },
		.options = { .format = "default",
			     .arg = &arg,
			     .arg_size = sizeof(arg) },
	};
	const struct command command =
		hold_command(parse_options(argc, argv, &request));
	unsigned int flags = PMUSAMP_LOAD_START_ON_EXEC;
	struct events *events = &request.events;
	struct pmusamp_context *context;

	if (events->nr)
		arg.fields = PMUSAMP_FIELD_COUNTERS;
	/* The counters of children cannot be restarted. */
	if (!request.sampling.long_period)
		flags |= PMUSAMP_LOAD_INHERIT;
	add_sampling_event(events, request.event, &request.sampling);

	check(pmusamp_create(&context, &request.options));
	check(pmusamp_write_counters(context, events->counters, events->nr));
	check(pmusamp_load_thread(context, command.pid, flags));

	catch_interrupt();
	release_command(&command);
	follow(context, events);

	print_counts(context, events);
	print_tally(context);
	pmusamp_close(context);
	return flushed(reap_command(&command));
}
