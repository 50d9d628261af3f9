// SPDX-License-Identifier: MIT
/* pmusamp annotate: a function's samples, line by line and instruction by instruction. */
#include <inttypes.h>
#include <locale.h>

#include "annotate/annotate.h"
#include "cli.h"
#include "commands.h"
#include "head.h"

#define MAX_SYMBOL_BYTES 8192

enum {
	OPTION_FULL = 256,
	OPTION_SOURCE
};

static const char help[] =
	"Usage: pmusamp annotate [OPTION]... SYMBOL\n"
	"Shows the samples of a function for each source line and instruction, and\n"
	"the variables in scope at the hottest instructions.\n"
	"\n"
	"  -i, --input FILE   the profile, or - for standard input (" DEFAULT_RECORDING
	")\n"
	"      --full         also show long stretches that have no samples\n"
	"      --source DIR   look for source files in DIR first\n"
	"\n"
	"SYMBOL is any name of the function, or for one without a name the address\n"
	"that \"pmusamp report\" shows.\n";

static const struct option names[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "full", no_argument, NULL, OPTION_FULL },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void print_aliases(const struct symbol *symbol)
{
	char text[DESCRIPTION_BYTES] = "";
	size_t shown = 0, more = 0;

	for (struct alias *alias = symbol->aliases; alias;
	     alias = alias->next) {
		/* Versions, and glibc's names for its calls to itself, are noise. */
		if (strchr(alias->name, '@') ||
		    !strncmp(alias->name, "__GI_", 5))
			continue;
		if (strlen(text) + strlen(alias->name) + 2 < sizeof(text))
			describe(text, "%s%s", shown++ ? ", " : "",
				 alias->name);
		else
			more++;
	}
	if (shown && more)
		head_line(stdout, "Aliases:", "%s and %zu more", text, more);
	else if (shown)
		head_line(stdout, "Aliases:", "%s", text);
}

static void print_share(const struct subject *subject)
{
	const struct population *all = &subject->event->all;
	const struct interval interval = interval_of(&subject->weight, all);

	if (all->weight.samples < FEW_SAMPLES)
		head_line(stdout,
			  "Share:", "%" PRIu64 " of %" PRIu64 " samples",
			  subject->weight.samples, all->weight.samples);
	else
		head_line(stdout, "Share:",
			  "%.2f%% (95%% interval %.2f-%.2f%%), in %" PRIu64
			  " samples",
			  100 * interval.share, 100 * interval.low,
			  100 * interval.high, subject->weight.samples);
}

static void print_exactness(const struct recorded_event *event)
{
	const uint64_t samples = event->all.weight.samples;

	if (event->exact >= samples)
		return;
	if (event->exact)
		head_line(
			stdout, "Inexact:",
			"%" PRIu64 " of the event's %" PRIu64
			" samples may lie after the instruction that caused them",
			samples - event->exact, samples);
	else
		head_line(
			stdout, "Inexact:",
			"a sample lies after the instruction that caused it, so look at those just before a hot one");
}

static void print_name(const struct subject *subject)
{
	const struct symbol *symbol = subject->symbol;
	const char *name = symbol_shown(symbol);
	char address[24];

	snprintf(address, sizeof(address), "[0x%" PRIx64 "]", symbol->start);
	if (subject->inlined) {
		head_line(stdout, "Function:", "%s, inlined in %s",
			  subject->inlined, name ?: address);
		return;
	}
	head_line(stdout, "Function:", "%s%s", name ?: address,
		  symbol->type == SYMBOL_VARIANT ?
			  ", the variant that was chosen for the CPU" :
			  "");
	print_aliases(symbol);
}

static int print_subject(const struct subject *subject,
			 const struct annotate_options *options)
{
	putchar('\n');
	print_name(subject);
	head_line(stdout, "File:", "%s", subject->image->key.path);
	print_share(subject);
	print_exactness(subject->event);
	return print_lines(subject, options)		    ?:
		       print_instructions(subject, options) ?:
		       print_variables(subject);
}

static int print_subjects(const struct recording *recording,
			  const struct subjects *found,
			  const struct annotate_options *options)
{
	int err = 0;

	recording_print_run(stdout, recording);
	for (size_t i = 0; !err && i < found->nr; i++) {
		const struct subject *subject = &found->subjects[i];

		if (!i || subject->event != subject[-1].event) {
			if (i)
				putchar('\n');
			recording_print_event(stdout, recording,
					      subject->event);
		}
		err = print_subject(subject, options);
	}
	return err;
}

/* Returns how many functions it has shown. */
static ssize_t annotate(struct recording *recording, const char *name,
			const struct annotate_options *options)
{
	struct subjects found = {};
	struct hit *hits;
	const ssize_t nr_hits = recording_read_hits(recording, &hits);
	ssize_t result;

	if (nr_hits < 0)
		return nr_hits;
	result = subjects_find(&found, hits, nr_hits, name);
	if (!result && found.nr)
		result = print_subjects(recording, &found, options) ?:
				 (ssize_t)found.nr;
	else if (!result)
		subjects_explain(recording, hits, nr_hits, name);
	subjects_free(&found);
	free(hits);
	return result;
}

static const char *take_directory(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		cli_reject("--source needs a directory, and \"%.200s\" is none",
			   path);
	return path;
}

static const char *take_symbol(int argc, char **argv)
{
	if (optind == argc || !argv[optind][0])
		cli_reject("name a function; \"pmusamp report\" lists them");
	if (optind + 1 < argc)
		cli_reject(
			"\"%.50s\" is one name too many; quote a name with spaces, and give the profile with -i",
			argv[optind + 1]);
	if (strlen(argv[optind]) > MAX_SYMBOL_BYTES)
		cli_reject(
			"the name has more than %d bytes; its last part will do",
			MAX_SYMBOL_BYTES);
	return argv[optind];
}

int annotate_main(int argc, char **argv)
{
	struct annotate_options options = {};
	const char *input = DEFAULT_RECORDING, *name;
	struct recording *recording = NULL;
	ssize_t shown;
	int option, status;

	/* For the widths of characters. */
	setlocale(LC_CTYPE, "");
	while ((option = cli_option(argc, argv, ":i:h", names, help)) != -1) {
		if (option == 'i')
			input = optarg;
		else if (option == OPTION_FULL)
			options.full = true;
		else
			options.source_directory = take_directory(optarg);
	}
	name = take_symbol(argc, argv);

	shown = recording_open(&recording, input) ?:
			annotate(recording, name, &options);
	status = shown > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
	if (shown < 0) {
		cli_say("%s", pmusamp_error());
	} else if (recording->damage[0]) {
		cli_say("%s", recording->damage);
		status = EXIT_DAMAGED;
	}
	recording_close(recording);
	return status;
}
