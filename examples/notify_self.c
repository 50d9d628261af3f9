// SPDX-License-Identifier: MIT
/*
 * notify_self: takes SIGIO whenever a counter of its own overflows. Each overflow
 * masks the context, so that none can follow until the handler restarts it.
 *
 *   cc notify_self.c -lpmusamp
 */
#include <fcntl.h>

#include "common.h"

static const char synopsis[] = "notify_self [-e EVENT] [-c PERIOD] [-n TURNS]";

static struct pmusamp_context *context;
static volatile sig_atomic_t notifications;
static volatile uintptr_t last_ip;

/* Both calls are plain system calls while they succeed. */
static void on_overflow(int number)
{
	const int saved_errno = errno;
	struct pmusamp_message message;

	while (pmusamp_read_message(context, &message, 0) > 0) {
		if (message.type != PMUSAMP_MESSAGE_OVERFLOW)
			continue;
		notifications++;
		last_ip = message.ip;
		/* This fails only if the context was stopped meanwhile. */
		pmusamp_restart(context);
	}
	errno = saved_errno;
}

static void ask_for_sigio(int fd)
{
	const struct sigaction action = { .sa_handler = on_overflow,
					  .sa_flags = SA_RESTART };

	/* With several threads, name the one to signal with F_SETOWN_EX. */
	if (sigaction(SIGIO, &action, NULL) || fcntl(fd, F_SETOWN, getpid()) ||
	    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_ASYNC))
		err(EXIT_TROUBLE, "cannot ask for SIGIO");
}

int main(int argc, char **argv)
{
	const char *event = "instructions";
	unsigned long turns = 10000000;
	struct pmusamp_status status;
	uint64_t period = 1000000;
	struct events events = {};
	int option;

	while ((option = getopt(argc, argv, ":e:c:n:")) >= 0) {
		if (option == 'e')
			event = optarg;
		else if (option == 'c')
			period = parse_number(optarg, 1, INT64_MAX);
		else if (option == 'n')
			turns = parse_number(optarg, 1, ULONG_MAX);
		else
			show_usage(synopsis);
	}
	if (optind < argc)
		show_usage(synopsis);

	add_event(&events, event);
	for (unsigned int i = 0; i < events.nr; i++) {
		events.counters[i].flags |= PMUSAMP_COUNTER_MASK;
		events.counters[i].period = period;
		events.counters[i].jitter = 0;
		/* A whole period follows each restart, however long the handler took. */
		events.counters[i].long_period = period;
	}
	check(pmusamp_create(&context, NULL));
	check(pmusamp_write_counters(context, events.counters, events.nr));
	check(pmusamp_load_thread(context, 0, 0));
	ask_for_sigio(pmusamp_fd(context));

	check(pmusamp_start(context));
	spin(turns);
	check(pmusamp_stop(context));
	signal(SIGIO, SIG_IGN);

	check(pmusamp_get_status(context, &status));
	print_counts(context, &events);
	printf("%d notifications, the last at %#lx; %llu overflows while masked\n",
	       notifications, (unsigned long)last_ip,
	       status.out_tally.lost_masked);
	pmusamp_close(context);
	return flushed(EXIT_SUCCESS);
}
