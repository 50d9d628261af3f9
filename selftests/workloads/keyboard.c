// SPDX-License-Identifier: MIT
/*
 * keyboard COMMAND...: runs a command on a terminal and copies its output,
 * typing Ctrl-C after each line that holds "Ctrl-C", and closing the terminal
 * after one that holds "Hang up". Exits as the command did.
 */
#include <err.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	/* No echo, no carriage returns, and no output thrown away at a signal. */
	const struct termios modes = {
		.c_cflag = CS8 | CREAD,
		.c_lflag = ISIG | NOFLSH,
		.c_cc[VINTR] = CINTR,
	};
	int terminal, status;
	char line[1024];
	FILE *screen;
	pid_t child;

	if (argc < 2)
		errx(2, "usage: keyboard COMMAND...");
	child = forkpty(&terminal, NULL, &modes, NULL);
	if (!child) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	screen = child > 0 ? fdopen(terminal, "r") : NULL;
	if (!screen)
		err(2, "cannot open a terminal");

	while (fgets(line, sizeof(line), screen)) {
		fputs(line, stdout);
		if (strstr(line, "Ctrl-C") &&
		    write(terminal, &modes.c_cc[VINTR], 1) != 1)
			err(2, "cannot type");
		if (strstr(line, "Hang up")) {
			fclose(screen);
			break;
		}
	}
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		errx(2, "%s was killed", argv[1]);
	return WEXITSTATUS(status);
}
