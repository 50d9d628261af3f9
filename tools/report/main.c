// SPDX-License-Identifier: MIT
/* The command line of "pmusamp report", and its exit status. */
#include <inttypes.h>
#include <locale.h>

#include "cli.h"
#include "commands.h"
#include "report.h"

#define MAX_LISTED_EVENTS 8

static const char help[] =
	"Usage: pmusamp report [OPTION]...\n"
	"Says where the samples of a profile fell. It reads perf's profiles too.\n"
	"\n"
	"  -i, --input FILE       the profile (perf.data); - is standard input\n"
	"  -s, --sort KEY,...     a row for each function, line, file, binary,\n"
	"                         instruction, command, process, thread, cpu,\n"
	"                         variable or level (function,binary)\n"
	"      --inclusive        rank rows with their callees' samples\n"
	"      --inline           show inlined functions apart from their callers\n"
	"  -S, --symbol NAME      keep the samples in or under this function, and\n"
	"                         show its callers and callees\n"
	"  -e, --event NAME       show this event only\n"
	"      --percent-limit N  leave out what has less than N% of the profile\n"
	"      --as FORMAT        text, json, folded, flamegraph, dot or callgrind\n"
	"  -h, --help\n"
	"\n"
	"The exit status is 3 if the profile was read only up to some damage, and 1\n"
	"if it could not be read or there was no sample to show.\n";

enum {
	OPTION_AS = 256,
	OPTION_INCLUSIVE,
	OPTION_INLINE,
	OPTION_LIMIT
};

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "sort", required_argument, NULL, 's' },
	{ "inclusive", no_argument, NULL, OPTION_INCLUSIVE },
	{ "children", no_argument, NULL, OPTION_INCLUSIVE },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	{ "symbol", required_argument, NULL, 'S' },
	{ "event", required_argument, NULL, 'e' },
	{ "percent-limit", required_argument, NULL, OPTION_LIMIT },
	{ "as", required_argument, NULL, OPTION_AS },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const struct output *parse_output(const char *text)
{
	static const char *const names[] = { "text",	   "json", "folded",
					     "flamegraph", "dot",  "callgrind",
					     NULL };
	static const struct output *const outputs[] = {
		&text_output,	    &json_output, &folded_output,
		&flamegraph_output, &dot_output,  &callgrind_output,
	};

	return outputs[cli_choice(text, "a format", names)];
}

static double parse_limit(const char *text)
{
	char *end;
	const double limit = strtod(text, &end);

	if (end == text || *end || !(limit >= 0 && limit <= 100))
		cli_reject(
			"\"%.50s\" is not a percentage; give a number from 0 to 100",
			text);
	return limit;
}

static void take_option(struct report *report, int option)
{
	switch (option) {
	case 'i':
		report->input = optarg;
		break;
	case 's':
		keys_parse(&report->keys, optarg);
		break;
	case 'S':
		report->symbol = optarg;
		break;
	case 'e':
		report->event = optarg;
		break;
	case OPTION_AS:
		report->output = parse_output(optarg);
		break;
	case OPTION_INCLUSIVE:
		report->inclusive = true;
		break;
	case OPTION_INLINE:
		report->inlined = true;
		break;
	case OPTION_LIMIT:
		report->limit = parse_limit(optarg);
		report->has_limit = true;
		break;
	}
}

static void parse(struct report *report, int argc, char **argv)
{
	int option;

	while ((option = cli_option(argc, argv, ":i:s:S:e:h", options, help)) !=
	       -1)
		take_option(report, option);
	if (optind < argc)
		cli_reject("\"%.50s\" is no option; name a profile with -i",
			   argv[optind]);
	if (report->symbol && !report->symbol[0])
		cli_reject("--symbol needs the name of a function");
	if (report->keys.nr && !(report->output->needs & NEEDS_VIEWS))
		cli_reject(
			"--sort applies to text and json; other formats are by function");
	if (report->has_limit && report->output == &callgrind_output)
		cli_reject(
			"--percent-limit does not apply to callgrind; its viewers have their own");
	if (!report->has_limit)
		report->limit = report->output->limit;
}

/* The first event that is shown and has samples, or else the first shown. */
static const struct recorded_event *first_event(const struct report *report,
						size_t *nr_sampled)
{
	const struct recording *recording = report->recording;
	const struct recorded_event *first = NULL;

	*nr_sampled = 0;
	for (size_t i = 0; i < recording->nr_events; i++) {
		const struct recorded_event *event = recording->events[i];

		if (!event_is_shown(report, event))
			continue;
		if (!first || (event->all.weight.samples && !*nr_sampled))
			first = event;
		*nr_sampled += !!event->all.weight.samples;
	}
	return first;
}

static const char *list_events(const struct recording *recording)
{
	static char list[MAX_LISTED_EVENTS * 64];
	size_t used = 0, nr = 0;

	for (size_t i = 0; i < recording->nr_events; i++)
		if (!event_is_dummy(recording->events[i]) &&
		    nr++ < MAX_LISTED_EVENTS)
			used += snprintf(list + used, sizeof(list) - used,
					 "%s%.60s", used ? ", " : "",
					 recording->events[i]->name);
	return used ? list : "none";
}

static bool has_rows(struct report *report)
{
	for (size_t i = 0; i < report->sums.nr; i++) {
		const struct sums *sums = report->sums.entries[i];

		if (sums->samples && event_is_shown(report, sums->event))
			return true;
	}
	return false;
}

/* What the text and JSON have in them, the other formats leave to the terminal. */
static int remark_on_export(struct report *report, const struct sums *sums,
			    size_t nr_sampled)
{
	const uint64_t lost = event_lost(report->recording, sums->event);
	struct index list = {};
	const int err = list_unnamed(report, &list);

	if (nr_sampled > 1)
		cli_say("this shows %s; --event chooses among %s",
			sums->event->name, list_events(report->recording));
	if (!nr_sampled)
		cli_say("the profile has no samples; a report as text says why");
	if (lost)
		cli_say("%" PRIu64 " samples were lost", lost);
	for (size_t i = 0; !err && i < list.nr; i++) {
		const struct unnamed *unnamed = list.entries[i];

		cli_say("%s", unnamed->sentence);
	}
	index_free(&list);
	return err;
}

/* Returns an exit status, or an error. */
static int print_report(struct report *report)
{
	const bool is_export = !(report->output->needs & NEEDS_VIEWS);
	const struct recorded_event *event;
	struct sums *sums = NULL;
	size_t nr_sampled;
	int err;

	event = first_event(report, &nr_sampled);
	if (!event && (report->event || is_export)) {
		cli_say("the profile has no event \"%.50s\"; it has %s",
			report->event ?: "to show",
			list_events(report->recording));
		return EXIT_FAILURE;
	}
	if (report->symbol && nr_sampled && !has_rows(report)) {
		explain_no_symbol(report);
		return EXIT_FAILURE;
	}

	if (is_export) {
		sums = sums_of(report, event);
		if (!sums)
			return refuse_memory();
	}
	err = report->output->print(stdout, report, sums);
	/* Remarks come last, also where both outputs go to one file. */
	fflush(stdout);
	if (!err && is_export)
		err = remark_on_export(report, sums, nr_sampled);
	if (event && nr_sampled && !event->with_stack && !report->inlined &&
	    (is_export || report->symbol || report->inclusive))
		cli_say("the profile has no stacks, and so no callers; record with -g");
	return err ?: (nr_sampled ? EXIT_SUCCESS : EXIT_FAILURE);
}

int report_main(int argc, char **argv)
{
	struct report report = { .output = &text_output,
				 .input = DEFAULT_RECORDING };
	int status;

	parse(&report, argc, argv);
	/*
	 * For the widths of characters. In an export each is one column wide, so
	 * that a limit on columns also limits bytes.
	 */
	if (report.output == &text_output)
		setlocale(LC_CTYPE, "");
	status = recording_open(&report.recording, report.input);
	status = status ?: recording_read(report.recording, sums_add, &report);
	status = status ?: print_report(&report);
	if (status < 0) {
		cli_say("%s", pmusamp_last_reason()->text);
		status = EXIT_FAILURE;
	} else if (report.recording->damage[0]) {
		cli_say("%s", report.recording->damage);
		status = EXIT_DAMAGED;
	}

	sums_free(&report);
	frames_free(&report);
	recording_close(report.recording);
	return status;
}
