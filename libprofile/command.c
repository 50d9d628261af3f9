// SPDX-License-Identifier: MIT
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "proc.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static int hold_signals(struct command *command)
{
	static const int signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	const struct sigaction by_default = { .sa_handler = SIG_DFL };
	struct sigaction action;

	/* Under nohup, SIGHUP must go on being ignored. */
	sigemptyset(&command->held);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &action) &&
		    action.sa_handler != SIG_IGN)
			sigaddset(&command->held, signals[i]);
	command->signal_fd =
		signalfd(-1, &command->held, SFD_CLOEXEC | SFD_NONBLOCK);
	if (command->signal_fd < 0)
		return refuse_system("watch for signals");
	pthread_sigmask(SIG_BLOCK, &command->held, &command->mask);

	/* If SIGCHLD were ignored, the exit status would be thrown away. */
	sigaction(SIGCHLD, &by_default, &command->on_child);
	return 0;
}

static __attribute__((noreturn)) void run_child(const struct command *command,
						int gate, char *const argv[])
{
	int error;
	char go;

	sigaction(SIGCHLD, &command->on_child, NULL);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(STATUS_CANNOT_RUN);
	sigprocmask(SIG_SETMASK, &command->mask, NULL);
	execvp(argv[0], argv);
	error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static int fork_child(struct command *command, char *const argv[])
{
	int gate[2], err = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate))
		return refuse_system("start the command");
	command->gate = gate[0];
	command->pid = fork();
	if (!command->pid) {
		close(gate[0]);
		run_child(command, gate[1], argv);
	}

	if (command->pid > 0)
		command->exit_fd = syscall(SYS_pidfd_open, command->pid, 0);
	if (command->exit_fd < 0)
		err = refuse_system("start the command");
	close(gate[1]);
	return err;
}

int command_prepare(struct command *command, char *const argv[])
{
	int err;

	*command = (struct command){ .status = -1, .gate = -1, .exit_fd = -1 };
	err = hold_signals(command);
	if (err || !argv)
		return err;
	err = fork_child(command, argv);
	if (err)
		command_close(command);
	return err;
}

void command_heed_interrupts(struct command *command)
{
	command->ignores_interrupts = !sigismember(&command->held, SIGINT);
	/* A signal that is blocked is queued, whatever its action. */
	sigaddset(&command->held, SIGINT);
	signalfd(command->signal_fd, &command->held, 0);
	pthread_sigmask(SIG_BLOCK, &command->held, NULL);
}

int command_release(struct command *command, const char *name)
{
	int error;

	command->released = true;
	/* If the child has been killed, its exit status will tell. */
	send(command->gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(command->gate, &error, sizeof(error))) !=
	    sizeof(error))
		return 0;

	command_reap(command);
	return pmusamp_refuse(PMUSAMP_REASON_SYSTEM, error,
			      "cannot run \"%.200s\": %s", name,
			      error == ENOENT && !strchr(name, '/') ?
				      "command not found" :
				      strerror(error));
}

int command_reap(struct command *command)
{
	const pid_t pid = command->pid;
	int status;

	command->pid = 0;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return refuse_system("wait for the command");
	if (WIFSIGNALED(status))
		command->signal = WTERMSIG(status);
	command->status = command->signal ? STATUS_SIGNALLED + command->signal :
					    WEXITSTATUS(status);
	return 0;
}

/* A terminal signals a whole process group, but hangs up on a session's leader. */
static bool has_reached(const struct command *command,
			const struct signalfd_siginfo *info)
{
	if (info->ssi_signo == SIGHUP && getsid(0) == getpid())
		return false;
	return info->ssi_code == SI_KERNEL &&
	       getpgid(command->pid) == getpgrp();
}

void command_take_signals(struct command *command)
{
	struct signalfd_siginfo info;

	while (read(command->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		command->interruptions++;
		if (!command->pid)
			continue;
		if (info.ssi_signo == SIGINT && command->ignores_interrupts)
			kill(command->pid, SIGTERM);
		else if (!has_reached(command, &info))
			kill(command->pid, info.ssi_signo);
		/* The status to give if the command is not waited for. */
		command->status = STATUS_SIGNALLED + info.ssi_signo;
	}
}

bool command_is_running(const struct command *command)
{
	return command->pid && proc_is_running(command->pid);
}

void command_finish(struct command *command)
{
	sigset_t mask = command->mask;

	command_take_signals(command);
	sigaddset(&mask, SIGINT);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void command_close(struct command *command)
{
	/* A child that still waits takes this as the word to exit. */
	if (command->gate >= 0)
		close(command->gate);
	if (command->pid > 0 && !command->released)
		TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
	command->pid = 0;
	if (command->exit_fd >= 0)
		close(command->exit_fd);

	command_take_signals(command);
	close(command->signal_fd);
	sigaction(SIGCHLD, &command->on_child, NULL);
	pthread_sigmask(SIG_SETMASK, &command->mask, NULL);
}
