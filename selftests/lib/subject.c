// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "subject.h"

struct order {
	void (*function)(unsigned int argument);
	unsigned int argument;
};

/* Aligned, so that only its first instruction can fault for want of code. */
static __attribute__((noipa, aligned(256), section("subject_text"))) void touch(
	volatile char *page, const char *end, size_t page_bytes)
{
	for (; page < end; page += page_bytes)
		*page = 1;
}

void subject_fault(unsigned int nr)
{
	const size_t page_bytes = getpagesize();
	const size_t bytes = nr * page_bytes;
	char *const pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	client_need(pages != MAP_FAILED);
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	touch(pages, pages + bytes, page_bytes);
	munmap(pages, bytes);
}

bool subject_faulted_at(uint64_t ip)
{
	return ip > (uintptr_t)touch && ip < (uintptr_t)__stop_subject_text;
}

struct faults {
	pid_t tid;
	unsigned int nr;
};

static int count_fault(const struct pmusamp_record *record, void *data)
{
	const struct pmusamp_sample_record *const sample = (const void *)record;
	struct faults *const faults = data;

	if (subject_faulted_at(sample->ip) &&
	    (!faults->tid || (pid_t)sample->tid == faults->tid))
		faults->nr++;
	return 0;
}

unsigned int subject_drain(struct pmusamp_context *context, pid_t tid)
{
	struct faults faults = { .tid = tid };

	client_need(pmusamp_drain(context, count_fault, &faults) >= 0);
	return faults.nr;
}

void subject_spin(unsigned long turns)
{
#ifdef __aarch64__
	asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

void subject_walk(unsigned int turns)
{
	static const unsigned int word;
	unsigned int loaded;

#ifdef __aarch64__
	asm volatile("1: ldr %w1, %2; subs %w0, %w0, 1; b.ne 1b"
		     : "+r"(turns), "=&r"(loaded)
		     : "m"(word)
		     : "cc");
#else
	asm volatile("1: mov %2, %1; dec %0; jnz 1b"
		     : "+r"(turns), "=&r"(loaded)
		     : "m"(word)
		     : "cc");
#endif
}

static _Noreturn void obey(int socket)
{
	struct order order;

	while (write(socket, "", 1) == 1 &&
	       read(socket, &order, sizeof(order)) == sizeof(order))
		order.function(order.argument);
	_exit(0);
}

void subject_wait(const struct subject *subject)
{
	char byte;

	client_need(read(subject->socket, &byte, 1) >= 0);
}

struct subject subject_start(uid_t uid)
{
	struct subject subject;
	int sockets[2];

	client_need(
		!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets));
	subject = (struct subject){ .pid = fork(), .socket = sockets[0] };
	client_need(subject.pid >= 0);
	if (!subject.pid) {
		close(sockets[0]);
		/* One thread's stack could else fill another's fresh pages. */
		client_need(!prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
		if (uid != getuid())
			client_become(uid);
		obey(sockets[1]);
	}
	close(sockets[1]);
	subject_wait(&subject);
	return subject;
}

void subject_order(const struct subject *subject,
		   void (*function)(unsigned int argument),
		   unsigned int argument)
{
	const struct order order = { function, argument };

	client_need(write(subject->socket, &order, sizeof(order)) ==
		    sizeof(order));
}

void subject_call(const struct subject *subject,
		  void (*function)(unsigned int argument),
		  unsigned int argument)
{
	subject_order(subject, function, argument);
	subject_wait(subject);
}

void subject_settle(const struct subject *subject)
{
	char path[32], state;

	snprintf(path, sizeof(path), "/proc/%d/stat", subject->pid);
	do {
		FILE *const file = fopen(path, "r");

		client_need(file && fscanf(file, "%*d %*s %c", &state) == 1);
		fclose(file);
	} while (state != 'S' && !usleep(1000));
}

struct subject subject_start_quiet(void)
{
	const struct subject subject = subject_start(0);

	subject_call(&subject, subject_walk, 1);
	subject_call(&subject, subject_fault, 1);
	subject_call(&subject, subject_fault, 1);
	subject_settle(&subject);
	return subject;
}

int subject_finish(const struct subject *subject)
{
	int status;

	/* Later subjects hold copies of the socket, so closing is not enough. */
	shutdown(subject->socket, SHUT_WR);
	client_need(waitpid(subject->pid, &status, 0) == subject->pid);
	close(subject->socket);
	return status;
}
