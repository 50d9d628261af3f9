// SPDX-License-Identifier: MIT
/* pmusamp list: the events of this machine. It needs no module. */
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../libuser/event.h"
#include "cli.h"
#include "commands.h"
#include "event.h"
#include "machine.h"
#include "table.h"

#define MIDDLE_WIDTH (sizeof("  hardware  Precise  ") - 1)
#define ELLIPSIS "..."
#define LEAST_DESCRIPTION 16

enum {
	COLUMN_EVENT,
	COLUMN_KIND,
	COLUMN_PRECISE,
	COLUMN_DESCRIPTION,
	NR_COLUMNS
};

static const char help[] =
	"Usage: pmusamp list [PATTERN]\n"
	"Lists this machine's events, and says which are precise: those that PEBS can\n"
	"sample. PATTERN is part of a name in any case, with * and ? as wildcards; or a\n"
	"kind (software, hardware, cache, sysfs, libpfm4); or \"precise\".\n"
	"\n"
	"  -h, --help  print this\n";

static const char other_spellings[] =
	"\n"
	"Also: rNNNN and cpu/event=N,umask=N/ for raw codes, and probe:[FILE:]SYMBOL for the\n"
	"calls of a function. Add :u or :k for one mode, and :p for precision.\n";

struct listing {
	const char *pattern; /* or NULL */
	char *wildcards; /* the pattern, to match anywhere in a name */
	struct machine machine;
	bool has_pebs;
	struct table table;
	struct nearest nearest;
};

static const char *kind_of(const struct known_event *event)
{
	if (event->origin != EVENT_GENERIC)
		return event->origin == EVENT_SYSFS ? "sysfs" : "libpfm4";
	if (event->type == PERF_TYPE_SOFTWARE)
		return "software";
	return event->type == PERF_TYPE_HARDWARE ? "hardware" : "cache";
}

static bool is_precise(const struct listing *listing,
		       const struct known_event *event)
{
	if (machine_is_netburst())
		return event->precise && event->origin == EVENT_LIBPFM;
	return event->precise && listing->has_pebs;
}

static bool is_present(const struct listing *listing,
		       const struct known_event *event)
{
	if (event->origin == EVENT_LIBPFM)
		return true;
	if (event->origin == EVENT_GENERIC &&
	    event->type != PERF_TYPE_SOFTWARE && !listing->machine.nr_cores)
		return false;
	/* perf will not open these without precision, on some CPUs. */
	if (event->origin == EVENT_SYSFS && is_precise(listing, event))
		return true;
	return !event_is_absent(event->name);
}

static bool is_wanted(const struct listing *listing,
		      const struct known_event *event)
{
	const char *const pattern = listing->pattern;

	if (!pattern || !strcmp(pattern, kind_of(event)))
		return true;
	if (!strcmp(pattern, "precise"))
		return is_precise(listing, event);
	return !fnmatch(listing->wildcards, event->name, FNM_CASEFOLD);
}

static void add_event(const struct known_event *event, void *data)
{
	struct listing *listing = data;
	struct table *table = &listing->table;

	if (!is_present(listing, event))
		return;
	if (!is_wanted(listing, event)) {
		char *const base =
			strndupa(event->name, strcspn(event->name, ":"));

		pmusamp__offer_name(&listing->nearest, base);
		return;
	}
	table_add(table, "%s", event->name);
	table_add(table, "%s", kind_of(event));
	table_add(table, "%s", is_precise(listing, event) ? "yes" : "no");
	table_add(table, "%s", event->description ?: "");
}

/* Names are for typing, so on a terminal only descriptions are cut. */
static void fit_descriptions(struct table *table)
{
	size_t taken = 0, room;
	struct winsize window;

	if (table->err || ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) ||
	    !window.ws_col)
		return;
	for (size_t i = COLUMN_EVENT; i < table->nr_cells; i += NR_COLUMNS)
		taken = MAX(taken, strlen(table->cells[i]) + MIDDLE_WIDTH);
	if (window.ws_col < taken + LEAST_DESCRIPTION) {
		table->columns[COLUMN_DESCRIPTION].hidden = true;
		return;
	}
	room = window.ws_col - taken;
	for (size_t i = COLUMN_DESCRIPTION; i < table->nr_cells;
	     i += NR_COLUMNS)
		if (strlen(table->cells[i]) > room)
			memcpy(table->cells[i] + room - strlen(ELLIPSIS),
			       ELLIPSIS, sizeof(ELLIPSIS));
}

static void add_events(struct listing *listing)
{
	const struct machine *machine = &listing->machine;

	pmusamp__read_machine(&listing->machine, PMU_DEVICES);
	for (size_t i = 0; i < machine->nr_cores; i++)
		listing->has_pebs |= machine->cores[i].max_precise > 0;

	pmusamp__list_generic(add_event, listing);
	pmusamp__list_aliases(machine, add_event, listing);
	if (machine->nr_cores)
		pmusamp__list_libpfm(add_event, listing);
}

static void say_what_is_missing(const struct listing *listing)
{
	if (!listing->machine.nr_cores)
		cli_say("there are no hardware events, because Linux found no PMU here; see \"pmusamp doctor\"");
	else if (!pmusamp__libpfm_knows_cpu())
		cli_say("libpfm4 does not know this CPU, so its own events have no names here; use raw codes, or a newer libpfm4");
	if (listing->machine.nr_cores &&
	    event_try_modes(PMUSAMP_COUNTER_USER, -1))
		cli_say("perf does not tell this user which generic events the CPU has, so all are listed");
}

static int print_events(struct listing *listing)
{
	if (!listing->table.nr_cells && listing->nearest.nr) {
		cli_say("no event matches \"%.50s\"; did you mean %s?",
			listing->pattern,
			pmusamp__list_nearest(&listing->nearest));
		return EXIT_FAILURE;
	}
	if (!listing->table.nr_cells) {
		cli_say("no event matches \"%.50s\"; \"pmusamp list\" shows them all",
			listing->pattern ?: "");
		return EXIT_FAILURE;
	}
	fit_descriptions(&listing->table);
	if (table_print(stdout, &listing->table)) {
		cli_say("%s", pmusamp_error());
		return EXIT_FAILURE;
	}
	if (!listing->pattern)
		fputs(other_spellings, stdout);
	return EXIT_SUCCESS;
}

int list_main(int argc, char **argv)
{
	static const struct option names[] = {
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct listing listing = {
		.table.columns = {
[COLUMN_EVENT] = { .title = "Event" },
[COLUMN_KIND] = { .title = "Kind" },
[COLUMN_PRECISE] = { .title = "Precise" },
[COLUMN_DESCRIPTION] = { .title = "" },
},
	};
	int status;

	while (cli_option(argc, argv, ":h", names, help) != -1)
		;
	if (argc - optind > 1)
		cli_reject(
			"\"%.50s\" is a second pattern; give one, in quotes if it has wildcards",
			argv[optind + 1]);
	listing.pattern = argv[optind];
	listing.nearest.wanted = listing.pattern;
	if (asprintf(&listing.wildcards, "*%s*", listing.pattern ?: "") < 0)
		cli_reject("there is no memory left");

	add_events(&listing);
	status = print_events(&listing);
	fflush(stdout);
	say_what_is_missing(&listing);
	free(listing.wildcards);
	return status;
}
