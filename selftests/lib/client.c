// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client.h"

void client_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "# %s:%d: needed %s (errno %d; last reason: %s)\n",
		file, line, condition, errno, pmusamp_error());
	_exit(EXIT_FAILURE);
}

struct pmusamp_counter client_counter(const char *event, uint64_t period)
{
	struct pmusamp_counter counter;

	client_need(pmusamp_encode_event(event, PMUSAMP_COUNTER_USER, &counter,
					 1) == 1);
	counter.period = period;
	counter.jitter = 0;
	return counter;
}

static uint64_t file_offset_of(uintptr_t address)
{
	FILE *const maps = fopen("/proc/self/maps", "re");
	uint64_t start, end, offset;

	client_need(maps);
	do {
		/* NOLINTNEXTLINE(cert-err34-c) */
		client_need(fscanf(maps,
				   "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64
				   "%*[^\n]",
				   &start, &end, &offset) == 3);
	} while (address >= end);
	fclose(maps);
	return address - start + offset;
}

struct pmusamp_counter client_probe(void (*function)(void), uint64_t period)
{
	return (struct pmusamp_counter){
		.flags = PMUSAMP_COUNTER_USER,
		.type = PERF_TYPE_SOFTWARE,
		.config = PMUSAMP_SW_PROBE,
		.config1 = open("/proc/self/exe", O_RDONLY | O_CLOEXEC),
		.config2 = file_offset_of((uintptr_t)function),
		.period = period,
	};
}

struct pmusamp_context *client_open(const char *format, uint32_t fields,
				    struct pmusamp_counter counter)
{
	const struct pmusamp_fields_arg arg = { .fields = fields };
	const struct pmusamp_options options = {
		.format = format,
		.arg = &arg,
		.arg_size = sizeof(arg),
		.ring_bytes = 256 << 10,
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, format ? &options : NULL));
	client_need(!pmusamp_write_counters(context, &counter, 1));
	return context;
}

void client_start_thread(struct pmusamp_context *context, pid_t tid,
			 unsigned int flags)
{
	client_need(!pmusamp_load_thread(context, tid, flags));
	client_need(!pmusamp_start(context));
}

void client_start_self(struct pmusamp_context *context)
{
	client_start_thread(context, 0, 0);
}

struct pmusamp_status client_status(struct pmusamp_context *context)
{
	struct pmusamp_status status;

	client_need(!pmusamp_get_status(context, &status));
	return status;
}

struct pmusamp_count client_read(struct pmusamp_context *context,
				 unsigned int index)
{
	struct pmusamp_count count = { .index = index };

	client_need(!pmusamp_read_counters(context, &count, 1));
	return count;
}

uint64_t client_count(struct pmusamp_context *context)
{
	return client_read(context, 0).out_value;
}

enum pmusamp_method client_method(struct pmusamp_context *context)
{
	struct pmusamp_inspect inspect;

	client_need(!pmusamp_inspect_counter(context, 0, &inspect));
	return inspect.out_method;
}

void client_add(struct pmusamp_context *context, unsigned int index,
		struct pmusamp_counter counter)
{
	counter.index = index;
	client_need(!pmusamp_write_counters(context, &counter, 1));
}

struct perf_event_attr client_attr(struct pmusamp_counter counter)
{
	return (struct perf_event_attr){
		.type = counter.type,
		.size = sizeof(struct perf_event_attr),
		.config = counter.config,
		.sample_period = counter.period,
		.sample_type = PERF_SAMPLE_IP,
		.disabled = 1,
		.exclude_user = !(counter.flags & PMUSAMP_COUNTER_USER),
		.exclude_kernel = !(counter.flags & PMUSAMP_COUNTER_KERNEL),
		.exclude_hv = 1,
		.precise_ip = counter.precise,
	};
}

struct perf_event_attr client_proof_attr(void)
{
	return client_attr((struct pmusamp_counter){
		.flags = PMUSAMP_COUNTER_USER,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	});
}

int client_perf_open(struct perf_event_attr attr, pid_t tid, int cpu)
{
	return syscall(SYS_perf_event_open, &attr, tid, cpu, -1,
		       PERF_FLAG_FD_CLOEXEC);
}

bool client_perf_has(const char *event)
{
	const int fd = client_perf_open(
		client_attr(client_counter(event, 100000)), 0, -1);

	if (fd < 0)
		return false;
	close(fd);
	return true;
}

bool client_is_on_netburst(void)
{
	/* The module registers this PMU there, and nowhere else. */
	return !access("/sys/bus/event_source/devices/pmusamp_netburst", F_OK);
}

void client_become(uid_t uid)
{
	client_need(!setgroups(0, NULL));
	client_need(!setresgid(uid, uid, uid));
	client_need(!setresuid(uid, uid, uid));
	/* As after a login; otherwise only root could watch this process. */
	client_need(!prctl(PR_SET_DUMPABLE, 1));
}

void client_pin(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	client_need(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

void client_keep_the_cpu(void)
{
	const struct sched_param priority = { .sched_priority = 1 };

	client_need(!sched_setscheduler(0, SCHED_FIFO, &priority));
}

int client_set_paranoid(int level)
{
	FILE *const file = fopen("/proc/sys/kernel/perf_event_paranoid", "r+");
	int old;

	client_need(file && fscanf(file, "%d", &old) == 1);
	rewind(file);
	client_need(fprintf(file, "%d\n", level) > 0 && !fclose(file));
	return old;
}
