// SPDX-License-Identifier: MIT
/*
 * bench_meter FILE COMMAND...: writes to FILE the instructions that the whole guest
 * executed while the command ran, and the PEBS records that the model wrote.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "model.h"

int main(int argc, char **argv)
{
	uint64_t instructions, records;
	FILE *file;
	pid_t child;
	int status;

	if (argc < 3)
		errx(2, "usage: bench_meter FILE COMMAND...");
	records = model_read(MODEL_RECORDS);
	instructions = model_read(MODEL_INSTRUCTIONS);
	if (!instructions)
		errx(2,
		     "the guest counts no instructions; boot it with --icount");

	child = fork();
	if (!child) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	client_need(child > 0 && waitpid(child, &status, 0) == child);
	instructions = model_read(MODEL_INSTRUCTIONS) - instructions;
	records = model_read(MODEL_RECORDS) - records;

	file = fopen(argv[1], "w");
	client_need(file);
	fprintf(file, "%" PRIu64 " %" PRIu64 "\n", instructions, records);
	client_need(!fclose(file));
	return !!status;
}
