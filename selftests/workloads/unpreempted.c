// SPDX-License-Identifier: MIT
/* unpreempted COMMAND...: runs a command that only real-time threads can preempt. */
#include <err.h>
#include <sched.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct sched_param priority = { .sched_priority = 1 };

	if (argc < 2)
		errx(2, "usage: unpreempted COMMAND...");
	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		err(2, "cannot become a real-time thread");
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
