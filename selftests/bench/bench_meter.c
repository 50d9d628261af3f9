// SPDX-License-Identifier: MIT
/*
 * bench_meter instructions|time CPUS FILE COMMAND...: runs the command on so many
 * CPUs, and writes to FILE what it took: the instructions of the whole guest, or the
 * nanoseconds of wall time, once for each CPU.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "machine.h"
#include "model.h"

enum {
	UNIT = 1,
	CPUS,
	RESULT,
	COMMAND
};

static void keep_first_cpus(int nr)
{
	cpu_set_t allowed;

	client_need(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = CPU_SETSIZE - 1; cpu && CPU_COUNT(&allowed) > nr; cpu--)
		CPU_CLR(cpu, &allowed);
	client_need(CPU_COUNT(&allowed) == nr);
	client_need(!sched_setaffinity(0, sizeof(allowed), &allowed));
}

static uint64_t read_meter(bool in_time, int cpus)
{
	if (in_time)
		return machine_time(CLOCK_MONOTONIC) * cpus;
	if (!model_is_present() || !model_read(MODEL_INSTRUCTIONS))
		errx(2, "only a guest that has --icount counts instructions");
	return model_read(MODEL_INSTRUCTIONS);
}

int main(int argc, char **argv)
{
	uint64_t reading;
	int cpus, status;
	bool in_time;
	FILE *file;
	pid_t child;

	if (argc <= COMMAND)
		errx(2,
		     "usage: bench_meter instructions|time CPUS FILE COMMAND...");
	in_time = !strcmp(argv[UNIT], "time");
	cpus = (int)strtol(argv[CPUS], NULL, 10);
	keep_first_cpus(cpus);

	reading = read_meter(in_time, cpus);
	child = fork();
	if (!child) {
		execvp(argv[COMMAND], argv + COMMAND);
		err(127, "%s", argv[COMMAND]);
	}
	client_need(child > 0 && waitpid(child, &status, 0) == child);
	reading = read_meter(in_time, cpus) - reading;

	file = fopen(argv[RESULT], "w");
	client_need(file);
	fprintf(file, "%" PRIu64 "\n", reading);
	client_need(!fclose(file));
	return !!status;
}
