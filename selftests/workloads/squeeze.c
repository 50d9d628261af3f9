// SPDX-License-Identifier: MIT
/* squeeze FILE [TIMES]: compresses a file with libbz2, and prints the sizes. */
#include <bzlib.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define BLOCK_SIZE 9 /* as bzip2 has by default */

int main(int argc, char **argv)
{
	long times = argc > 2 ? strtol(argv[2], NULL, 0) : 1;
	unsigned int room, size = 0;
	char *input, *output;
	struct stat status;
	int fd;

	if (argc < 2)
		errx(2, "usage: squeeze FILE [TIMES]");
	fd = open(argv[1], O_RDONLY);
	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", argv[1]);
	input = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	/* The most that libbz2's manual says the output can need. */
	room = status.st_size + status.st_size / 100 + 600;
	output = malloc(room);
	if (input == MAP_FAILED || !output)
		err(1, "%s", argv[1]);

	while (times-- > 0) {
		size = room;
		if (BZ2_bzBuffToBuffCompress(output, &size, input,
					     status.st_size, BLOCK_SIZE, 0, 0))
			errx(1, "%s did not compress", argv[1]);
	}
	printf("%lld bytes to %u\n", (long long)status.st_size, size);
	free(output);
	return 0;
}
