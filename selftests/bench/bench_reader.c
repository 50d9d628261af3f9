// SPDX-License-Identifier: MIT
/*
 * bench_reader FORMAT EVENT PERIOD COMMAND...: the least that a profiler does. It
 * follows the command in batches, steps through the rings' samples, and prints how
 * many there were.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

enum {
	FORMAT = 1,
	EVENT,
	PERIOD,
	COMMAND
};

static unsigned long read_rings(struct pmusamp_context *context)
{
	unsigned long samples = 0;

	for (unsigned int ring = 0; ring < pmusamp_nr_rings(context); ring++) {
		const struct pmusamp_record *record;
		const size_t bytes = pmusamp_ring_peek(context, ring, &record);
		const char *const end = (const char *)record + bytes;

		if (!bytes)
			continue;
		for (; (const char *)record < end;
		     record = (const void *)((const char *)record +
					     record->size))
			samples += record->type == PMUSAMP_RECORD_SAMPLE;
		pmusamp_ring_consume(context, ring, bytes);
	}
	return samples;
}

static pid_t launch(struct pmusamp_context *context, char **command)
{
	int gate[2];
	pid_t child;
	char byte;

	client_need(!pipe2(gate, O_CLOEXEC));
	child = fork();
	client_need(child >= 0);
	if (!child) {
		close(gate[1]);
		if (read(gate[0], &byte, 1) == 1)
			execvp(command[0], command);
		_exit(EXIT_FAILURE);
	}
	client_need(!pmusamp_load_thread(context, child,
					 PMUSAMP_LOAD_INHERIT |
						 PMUSAMP_LOAD_START_ON_EXEC));
	client_need(write(gate[1], "", 1) == 1);
	return child;
}

int main(int argc, char **argv)
{
	struct pmusamp_options options = {};
	struct pmusamp_context *context;
	struct pmusamp_counter counter;
	struct pmusamp_message message;
	unsigned long samples = 0;
	int status;
	pid_t child;

	if (argc <= COMMAND)
		errx(2, "usage: bench_reader FORMAT EVENT PERIOD COMMAND...");
	options.format = argv[FORMAT];
	options.flags = PMUSAMP_CREATE_MUST_BATCH;
	counter = client_counter(argv[EVENT], strtoull(argv[PERIOD], NULL, 10));
	counter.jitter = PMUSAMP_DEFAULT_JITTER;
	client_need(!pmusamp_create(&context, &options));
	client_need(!pmusamp_write_counters(context, &counter, 1));

	child = launch(context, argv + COMMAND);
	do {
		client_need(pmusamp_read_message(context, &message, -1) == 1);
		samples += read_rings(context);
	} while (message.type != PMUSAMP_MESSAGE_END);

	client_need(waitpid(child, &status, 0) == child && !status);
	client_need(client_status(context).out_tally.taken == samples);
	printf("%lu\n", samples);
	return 0;
}
