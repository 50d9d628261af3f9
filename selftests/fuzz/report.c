// SPDX-License-Identifier: MIT
/* libFuzzer's entry: "pmusamp report" on one input, in a way that its size picks. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli.h"
#include "commands.h"
#include "util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *const ways[][2] = {
	{ "--as=text", "--inclusive" },
	{ "--as=text", "--symbol=main" },
	{ "--as=text", "--sort=line,file,instruction,process,variable,level" },
	{ "--as=json", "--inline" },
	{ "--as=json", "--symbol=work" },
	{ "--as=json", "--sort=command,thread,cpu,binary" },
	{ "--as=folded", "--inline" },
	{ "--as=flamegraph", "--percent-limit=10" },
	{ "--as=dot", "--percent-limit=10" },
	{ "--as=callgrind", "--inline" },
	{ "--as=text", "--event=cycles" },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *const *way = ways[size % ARRAY_SIZE(ways)];
	char *argv[5] = { "report", "--input=-", way[0], way[1] };
	const int fd = memfd_create("profile", 0);
	int status;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size ||
	    dup2(fd, STDIN_FILENO) < 0)
		abort();
	if (fd != STDIN_FILENO)
		close(fd);
	optind = 1;
	status = report_main(ARRAY_SIZE(argv) - 1, argv);
	if (status && status != EXIT_FAILURE && status != EXIT_DAMAGED)
		abort();
	return 0;
}
