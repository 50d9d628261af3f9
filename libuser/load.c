// SPDX-License-Identifier: MIT
/*
 * Loading a target. The module is shown a dummy perf event on it, as proof that
 * perf lets the caller watch it; so most refusals come from perf_event_open(),
 * as a bare errno that is explained here.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "context.h"
#include "sysfs.h"

/* A thread has -1 for @cpu, and a CPU has -1 for @tid. */
struct request {
	pid_t tid;
	int cpu;
	unsigned int flags;
	bool kernel;
	bool registers;
};

static int open_proof(const struct request *request)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = !request->kernel,
		.exclude_hv = 1,
	};

	if (request->registers) {
		attr.sample_type = PERF_SAMPLE_REGS_INTR;
		attr.sample_regs_intr = 1; /* perf refuses an empty mask */
	}
	return (int)syscall(SYS_perf_event_open, &attr, request->tid,
			    request->cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool belongs_to_another(pid_t tid, uid_t *owner)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", tid);
	if (tid <= 0 || stat(path, &status))
		return false;
	*owner = status.st_uid;
	return *owner != getuid();
}

static int explain_denial(const struct request *request, const char *target,
			  int error)
{
	const int needed = request->cpu >= 0 ? 0 : request->kernel ? 1 : 2;
	long paranoid;
	uid_t owner;

	if (error == EPERM && request->registers)
		return refuse(
			NO_PERMISSION, EACCES,
			"kernel-mode registers of %s are refused, as they are under kernel lockdown; leave out the registers, or kernel mode",
			target);
	if (geteuid() && belongs_to_another(request->tid, &owner))
		return refuse(
			NO_PERMISSION, EACCES,
			"%s belongs to uid %u, and this is uid %u; run as that user, or as root",
			target, owner, getuid());
	if (pmusamp__read_number(&paranoid,
				 "/proc/sys/kernel/perf_event_paranoid") &&
	    paranoid > needed)
		return refuse(
			NO_PERMISSION, EACCES,
			"kernel.perf_event_paranoid is %ld, and watching %s%s needs %d or less; run \"sudo sysctl kernel.perf_event_paranoid=%d\", or run as root",
			paranoid, target, needed == 1 ? " in kernel mode" : "",
			needed, needed);
	return refuse(
		NO_PERMISSION, EACCES,
		"perf_event_open() is denied on %s, which is setuid or not dumpable, or else guarded by a security policy or seccomp; run as root, outside any container",
		target);
}

static int explain_absent_cpu(int cpu)
{
	char online[64] = "unknown";
	char path[48];

	pmusamp__read_line(online, sizeof(online),
			   "/sys/devices/system/cpu/online");
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d", cpu);
	return refuse(NO_TARGET, ESRCH,
		      "CPU %d %s; choose one of those online: %s", cpu,
		      access(path, F_OK) ? "does not exist" : "is offline",
		      online);
}

static int explain_no_proof(const struct request *request, int error)
{
	char target[32];

	if (request->cpu >= 0 && (error == ENODEV || error == EINVAL))
		return explain_absent_cpu(request->cpu);

	if (request->cpu >= 0)
		snprintf(target, sizeof(target), "CPU %d", request->cpu);
	else
		snprintf(target, sizeof(target), "thread %d",
			 request->tid ?: gettid());

	switch (error) {
	case EACCES:
	case EPERM:
		return explain_denial(request, target, error);
	case ESRCH:
		return refuse(
			NO_TARGET, ESRCH,
			"%s does not exist, or has exited; name a live thread of this pid namespace",
			target);
	case ENOSYS:
		return refuse(
			KERNEL_LACKS, EOPNOTSUPP,
			"there is no perf_event_open() to open %s with; use a kernel with CONFIG_PERF_EVENTS, and allow the call in seccomp",
			target);
	default:
		return pmusamp__refuse_errno(error, "open a perf event");
	}
}

static int try_load(const struct pmusamp_context *context,
		    const struct request *request, bool *proof_too_weak)
{
	struct pmusamp_load load = {
		.call.flags = request->flags,
		.proof_fd = open_proof(request),
	};
	int err;

	if (load.proof_fd < 0)
		return explain_no_proof(request, errno);
	err = pmusamp__call(context->fd, PMUSAMP_LOAD, &load.call,
			    sizeof(load));
	close(load.proof_fd);
	*proof_too_weak = err == -EACCES;
	return err;
}

static int load_target(struct pmusamp_context *context, struct request request)
{
	bool proof_too_weak = false;
	int err;

	pthread_mutex_lock(&context->lock);
	request.kernel = context->kernel_counters;
	request.registers = request.kernel && context->has_registers;
	err = try_load(context, &request, &proof_too_weak);

	/* Only the module knows whether another's format records registers. */
	if (proof_too_weak && request.kernel && !request.registers) {
		request.registers = true;
		err = try_load(context, &request, &proof_too_weak);
	}
	pthread_mutex_unlock(&context->lock);
	return err;
}

int pmusamp_load_thread(struct pmusamp_context *context, pid_t tid,
			unsigned int flags)
{
	const struct request thread = { .tid = tid, .cpu = -1, .flags = flags };

	if (tid < 0)
		return refuse(
			BAD_VALUE, EINVAL,
			"%d is not a thread id; pass a positive one, or 0 for the calling thread",
			tid);
	return load_target(context, thread);
}

int pmusamp_load_cpu(struct pmusamp_context *context, int cpu)
{
	if (cpu < 0)
		return explain_absent_cpu(cpu);
	return load_target(context, (struct request){ .tid = -1, .cpu = cpu });
}
