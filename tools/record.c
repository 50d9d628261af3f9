// SPDX-License-Identifier: MIT
/* pmusamp record: its command line. */
#include <ctype.h>
#include <unistd.h>

#include "cli.h"
#include "commands.h"
#include "event.h"
#include "record.h"

#define DEFAULT_STACK_BYTES 16384
#define MAX_FREQUENCY 100000

static const char help[] =
	"Usage: pmusamp record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"       pmusamp record [OPTION]... -p PID | -a | -C CPUS [-- COMMAND...]\n"
	"Samples a command with all its descendants, a process, or CPUs, and writes a\n"
	"profile that \"pmusamp report\" and perf can read. Beside -p, -a or -C, a command\n"
	"only says how long to record.\n"
	"\n"
	"  -p, --pid PID          a running process, with its threads and future children\n"
	"  -a, --all-cpus         everything on every CPU\n"
	"  -C, --cpu CPUS         everything on these CPUs, as in 0,2-5\n"
	"  -e, --event EVENT      what to sample; repeat it for more (default: the best\n"
	"                         that this CPU has; \"pmusamp list\" shows them)\n"
	"  -c, --count PERIOD     the mean number of events between two samples\n"
	"  -F, --freq HZ          or samples a second, of a clock or of cycles\n"
	"      --jitter PERCENT   how far each period may stray (default: 50)\n"
	"  -g                     record call stacks, by frame pointers\n"
	"      --call-graph fp|dwarf[,BYTES]\n"
	"                         dwarf needs no frame pointers, and sees BYTES of the\n"
	"                         stack (default: 16384)\n"
	"  -d, --data             sample loads, with address, cache level and latency\n"
	"      --off-cpu          also record where threads sleep, and for how long\n"
	"      --paused           wait for \"pmusamp ctl on PID\"\n"
	"      --format NAME      default, pebs, pebs_p4, or histogram for totals alone\n"
	"      --batch auto|on|off  whether PEBS takes an interrupt only for each buffer\n"
	"      --lossless         hold threads back rather than lose their samples\n"
	"  -m, --mmap-pages SIZE  each CPU's ring: pages, or bytes with B, K, M or G\n"
	"      --strict           refuse, rather than fall back on a lesser way\n"
	"  -o, --output FILE      default: perf.data. The last one is kept as FILE.old\n"
	"  -q, --quiet            print only warnings and errors\n"
	"  -h, --help             print this\n";

enum {
	OPTION_JITTER = 256,
	OPTION_CALL_GRAPH,
	OPTION_OFF_CPU,
	OPTION_PAUSED,
	OPTION_FORMAT,
	OPTION_BATCH,
	OPTION_LOSSLESS,
	OPTION_STRICT,
};

static const struct option names[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "event", required_argument, NULL, 'e' },
	{ "count", required_argument, NULL, 'c' },
	{ "freq", required_argument, NULL, 'F' },
	{ "jitter", required_argument, NULL, OPTION_JITTER },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "data", no_argument, NULL, 'd' },
	{ "off-cpu", no_argument, NULL, OPTION_OFF_CPU },
	{ "paused", no_argument, NULL, OPTION_PAUSED },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "batch", required_argument, NULL, OPTION_BATCH },
	{ "lossless", no_argument, NULL, OPTION_LOSSLESS },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "strict", no_argument, NULL, OPTION_STRICT },
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void add_events(struct recorder_options *options, const char *list)
{
	/* The command line goes into the profile, so it must stay whole. */
	char *rest = strdup(list);
	const char *name;

	if (!rest)
		cli_reject("there is no memory left");
	while ((name = event_next_name(&rest))) {
		if (options->nr_events == MAX_EVENTS)
			cli_reject(
				"\"%.50s\" is one event too many; give at most %d",
				name, MAX_EVENTS);
		options->events[options->nr_events++] = name;
	}
}

/* As in perf, it is rounded up to a power of two. */
static uint32_t parse_ring_bytes(const char *text)
{
	static const char units[] = "BKMG";
	uint64_t bytes = sysconf(_SC_PAGESIZE), unit = bytes, number;
	const char *letter;
	char *end;

	number = strtoull(text, &end, 10);
	letter = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	if (letter) {
		unit = 1ULL << 10 * (letter - units);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || !number ||
	    number > PMUSAMP_MAX_RING_BYTES / unit)
		cli_reject(
			"\"%.50s\" is not the size of a ring; give pages, or bytes with B, K or M, up to %uM",
			text, PMUSAMP_MAX_RING_BYTES >> 20);
	while (bytes < number * unit)
		bytes *= 2;
	return bytes;
}

static void parse_call_graph(struct recorder_options *options, const char *text)
{
	static const char sized[] = "dwarf,";
	static const char *const ways[] = { "fp", "dwarf", NULL };

	if (strncmp(text, sized, strlen(sized)) != 0) {
		options->stacks =
			NOTE_STACKS_FP +
			cli_choice(text, "a way to find callers", ways);
		return;
	}
	options->stacks = NOTE_STACKS_DWARF;
	options->stack_bytes = padded(cli_number(text + strlen(sized),
						 "a number of stack bytes", 1,
						 PMUSAMP_MAX_STACK_BYTES));
}

static void set_target(struct recorder_options *options,
		       enum note_target target)
{
	if (options->pid || (options->target && options->target != target))
		cli_reject(
			"there is more than one target; give one -p PID, or -a or -C CPUS");
	options->target = target;
}

/* The options that each event's context is made with. */
static void take_sampling_option(struct sampler_request *how, int option)
{
	static const char *const batching[] = {
		[PMUSAMP_BATCH_AUTO] = "auto",
		[PMUSAMP_BATCH_ON] = "on",
		[PMUSAMP_BATCH_OFF] = "off",
		NULL,
	};

	switch (option) {
	case 'c':
		how->options.period =
			cli_number(optarg, "a period", 1, INT64_MAX);
		break;
	case 'F':
		how->frequency =
			cli_number(optarg, "a frequency", 1, MAX_FREQUENCY);
		break;
	case OPTION_JITTER:
		how->jitter = cli_number(optarg, "a jitter in percent", 0,
					 PMUSAMP_MAX_JITTER);
		break;
	case 'd':
		how->options.flags |= PMUSAMP_PROFILE_MEMORY;
		break;
	case OPTION_FORMAT:
		how->format = optarg;
		break;
	case OPTION_BATCH:
		how->options.batching =
			cli_choice(optarg, "a value for --batch", batching);
		break;
	case OPTION_LOSSLESS:
		how->create_flags |= PMUSAMP_CREATE_LOSSLESS;
		break;
	case 'm':
		how->ring_bytes = parse_ring_bytes(optarg);
		break;
	default:
		how->options.flags |= PMUSAMP_PROFILE_STRICT;
	}
}

static void take_option(struct recorder_options *options, int option)
{
	switch (option) {
	case 'p':
		set_target(options, NOTE_TARGET_PROCESS);
		options->pid = (pid_t)cli_number(optarg, "a PID", 1, INT_MAX);
		break;
	case 'C':
		options->cpus = optarg;
		__attribute__((fallthrough));
	case 'a':
		set_target(options, NOTE_TARGET_CPUS);
		break;
	case 'e':
		add_events(options, optarg);
		break;
	case 'g':
		options->stacks = options->stacks ?: NOTE_STACKS_FP;
		break;
	case OPTION_CALL_GRAPH:
		parse_call_graph(options, optarg);
		break;
	case OPTION_OFF_CPU:
		options->off_cpu = true;
		break;
	case OPTION_PAUSED:
		options->paused = true;
		break;
	case 'o':
		options->path = optarg;
		break;
	case 'q':
		options->progress = NULL;
		break;
	default:
		take_sampling_option(&options->how, option);
	}
}

static void check_options(const struct recorder_options *options)
{
	const struct sampler_request *how = &options->how;

	if (options->target == NOTE_TARGET_COMMAND && !options->command)
		cli_reject(
			"name a command, as in \"pmusamp record ./app\", or give -p PID or -a; --help lists the options");
	if (!*options->path || !strcmp(options->path, "-"))
		cli_reject(
			"a profile is rewritten as it grows, so it cannot go to \"%s\"; name a file with -o",
			options->path);
	if (how->frequency && how->options.period)
		cli_reject("-c and -F both say how often to sample; give one");
	if (!how->format)
		return;
	if (!*how->format)
		cli_reject(
			"the format's name is empty; /sys/kernel/pmusamp/formats lists them");
	if ((how->options.flags & PMUSAMP_PROFILE_MEMORY) &&
	    !is_pebs_format(how->format))
		cli_reject(
			"the format \"%.50s\" keeps no data addresses; leave out -d or --format",
			how->format);
	if (options->stacks == NOTE_STACKS_DWARF &&
	    !strcmp(how->format, HISTOGRAM_FORMAT))
		cli_reject(
			"the kernel cannot add up stacks that only we can unwind; use -g with --format histogram");
}

static void notice(const char *text)
{
	record_hide_progress();
	cli_say("%s", text);
}

static void announce(const struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;

	if (options->paused)
		cli_say("paused; \"pmusamp ctl on %d\" starts sampling",
			getpid());
	else if (!options->command)
		cli_say("recording; Ctrl-C stops");
}

/* A command's failure says more than ours; its success must not hide ours. */
static int exit_status(const struct recorder *recorder, int err)
{
	const struct command *command = &recorder->command;
	const int status = command->released ? command->status : 0;

	return status > 0 ? status : err ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int record(const struct recorder_options *options)
{
	static struct recorder recorder;
	const bool quiet = !options->progress;
	int err = recorder_start(&recorder, options);
	const bool has_file = !err;
	int status;

	if (has_file && !quiet)
		announce(&recorder);
	if (has_file)
		err = recorder_follow(&recorder);
	record_hide_progress();

	if (err)
		cli_say("%s", pmusamp_error());
	else
		record_summarise(&recorder, quiet);
	if (err && has_file)
		record_say_what_is_left(&recorder);
	if (err)
		recorder_await_command(&recorder);
	status = exit_status(&recorder, err);
	recorder_close(&recorder);
	return status;
}

int record_main(int argc, char **argv)
{
	static struct recorder_options options = {
		.path = "perf.data",
		.how.jitter = PMUSAMP_DEFAULT_JITTER,
		.stack_bytes = DEFAULT_STACK_BYTES,
		.notice = notice,
		.progress = record_show_progress,
	};
	int option;

	while ((option = cli_option(argc, argv, "+:p:aC:e:c:F:gdm:o:qh", names,
				    help)) >= 0)
		take_option(&options, option);
	options.words = argv;
	options.command = optind < argc ? argv + optind : NULL;
	check_options(&options);
	return record(&options);
}
