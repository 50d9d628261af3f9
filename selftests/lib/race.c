// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include <kselftest.h>

#include "race.h"
#include "subject.h"

#define ROUND_SECONDS 600
#define ROUNDS_ON_REQUEST 3
#define LONGEST_PAUSE_BITS 13 /* of microseconds */
#define STORY_WORDS 24U

/* What a race's process leaves for the report. Words are constants of the program. */
struct progress {
	unsigned int rounds;
	unsigned int nr_words;
	const char *words[STORY_WORDS];
};

static struct progress *progress;
static unsigned int choices;

void race_fail(const char *file, int line, const char *condition, uint64_t left,
	       uint64_t right)
{
	fprintf(stderr,
		"# %s:%d: needed %s, and they are %" PRIu64 " and %" PRIu64
		"\n",
		file, line, condition, left, right);
	_exit(EXIT_FAILURE);
}

void race_note(const char *word)
{
	progress->words[progress->nr_words++ % STORY_WORDS] = word;
}

unsigned int race_below(unsigned int limit)
{
	return (unsigned int)rand_r(&choices) % limit;
}

void race_pause(void)
{
	const unsigned int length =
		race_below(1U << race_below(LONGEST_PAUSE_BITS + 1));

	/* Spinning keeps the CPU, so that the next call meets a target on the other. */
	if (race_below(2))
		subject_spin(1 + 16UL * length);
	else
		usleep(length);
}

pid_t race_clone(unsigned long flags)
{
	const unsigned int seed = rand_r(&choices);
	const pid_t child =
		flags ? (pid_t)syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0) :
			fork();

	client_need(child >= 0);
	if (!child) {
		client_need(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		choices = seed;
	}
	return child;
}

pid_t race_fork(void)
{
	return race_clone(0);
}

static bool reap(pid_t child, int options)
{
	int status = 0;
	const pid_t reaped = waitpid(child, &status, options);

	client_need(reaped >= 0);
	race_need(status, ==, 0);
	return reaped;
}

bool race_has_finished(pid_t child)
{
	return reap(child, WNOHANG);
}

void race_join(pid_t child)
{
	reap(child, 0);
}

bool race_write(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	bool accepted;

	client_need(fd >= 0);
	accepted = write(fd, text, strlen(text)) >= 0;
	close(fd);
	return accepted;
}

uint64_t race_read(const char *path)
{
	FILE *const file = fopen(path, "re");
	char line[32];

	client_need(file && fgets(line, sizeof(line), file) && !fclose(file));
	return strtoull(line, NULL, 10);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* @deadline is 0 outside a soak. */
static _Noreturn void run_rounds(const struct race *race, double deadline)
{
	const unsigned int rounds = race->rounds ?: ROUNDS_ON_REQUEST;

	client_need(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	do {
		alarm(ROUND_SECONDS);
		progress->nr_words = 0;
		race->round(progress->rounds);
		progress->rounds++;
	} while (deadline ? now() < deadline : progress->rounds < rounds);
	_exit(EXIT_SUCCESS);
}

static void tell_story(int status)
{
	const unsigned int nr = progress->nr_words;

	printf("# round %u %s, after:", progress->rounds,
	       WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hung" :
								    "failed");
	for (unsigned int i = nr < STORY_WORDS ? 0 : nr - STORY_WORDS; i < nr;
	     i++)
		printf(" %s", progress->words[i % STORY_WORDS]);
	putchar('\n');
}

static bool passes(const struct race *race, double deadline)
{
	const double start = now();
	pid_t child;
	int status;

	progress->rounds = 0;
	child = race_fork();
	if (!child)
		run_rounds(race, deadline);
	client_need(waitpid(child, &status, 0) == child);
	if (status)
		tell_story(status);
	ksft_print_msg("%u rounds in %.1f s\n", progress->rounds,
		       now() - start);
	return !status;
}

static bool is_chosen(const struct race *race, char **names)
{
	if (!*names)
		return race->rounds;
	while (*names && strcmp(*names, race->name) != 0)
		names++;
	return *names;
}

static unsigned int setting(const char *name, unsigned int otherwise)
{
	const char *const text = getenv(name);
	unsigned long value;
	char *end;

	if (!text || !*text)
		return otherwise;
	value = strtoul(text, &end, 0);
	if (*end || *text == '-')
		ksft_exit_fail_msg("%s is \"%s\"; give a whole number\n", name,
				   text);
	return value;
}

void race_main(const struct race *races, void (*tidy)(void), char **argv)
{
	const unsigned int seconds = setting("SOAK_SECONDS", 0);
	const unsigned int seed = setting("SOAK_SEED", 1);
	const double end = now() + seconds;
	unsigned int left = 0, nr_names = 0;

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	client_need(progress != MAP_FAILED);
	for (const struct race *race = races; race->name; race++)
		left += is_chosen(race, argv + 1);
	while (argv[nr_names + 1])
		nr_names++;

	ksft_print_header();
	if (left < nr_names)
		ksft_exit_fail_msg("only %u of the %u arguments name a race\n",
				   left, nr_names);
	ksft_set_plan(left);
	ksft_print_msg("SOAK_SEED=%u\n", seed);
	for (const struct race *race = races; race->name; race++) {
		bool passed;

		if (!is_chosen(race, argv + 1))
			continue;
		choices = seed ^ (unsigned int)(race - races) << 24;
		passed = passes(race,
				seconds ? now() + (end - now()) / left-- : 0);
		if (tidy)
			tidy();
		ksft_test_result(passed, "%s\n", race->name);
	}
	ksft_finished();
}
