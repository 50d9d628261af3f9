// SPDX-License-Identifier: MIT
/*
 * The manual's ./app: it allocates, adds up an array and sleeps, briefly. Given two
 * FIFOs it is the manual's server, which does so for each byte of the first.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUNDS 20
#define NAP_MICROSECONDS 10000

int table[1 << 18];

long total(const int *values, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static void work(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		long *volatile result = malloc(sizeof(*result));

		if (!result)
			err(1, "malloc");
		*result = total(table, sizeof(table) / sizeof(*table));
		free(result);
	}
	usleep(NAP_MICROSECONDS);
}

static void serve(int requests, int replies)
{
	char byte;

	while (read(requests, &byte, 1) == 1) {
		work();
		if (write(replies, &byte, 1) != 1)
			break;
	}
	err(1, "cannot use the FIFOs");
}

int main(int argc, char **argv)
{
	if (argc == 3)
		serve(open(argv[1], O_RDWR), open(argv[2], O_RDWR));
	work();
	return 0;
}
