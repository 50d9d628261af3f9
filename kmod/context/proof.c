// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/sched/signal.h>

#include "context/proof.h"
#include "sources/perf_private.h"

#define OPEN_A_PROOF "pass a PERF_COUNT_SW_DUMMY event that this thread opened"

static const char *find_flaw(struct file *file)
{
	const struct perf_event *event = file_event(file);
	const struct perf_event_attr *attr;

	if (!event)
		return "is not a perf event";
	attr = event_attr(event);
	if (attr->type != PERF_TYPE_SOFTWARE ||
	    attr->config != PERF_COUNT_SW_DUMMY)
		return "is another kind of event";
	/* Else a descriptor that leaks would pass on its opener's rights. */
	if (!event_was_opened_by(event, current))
		return "was opened by another thread";
	/* Else a thread would keep the rights that it has given up since. */
	if (file->f_cred != current_cred())
		return "was opened before an exec or a change of credentials";
	/* Else a context swap could have moved it to another thread. */
	if (attr->inherit)
		return "has inherit set";
	if (event_is_on_cgroup(event))
		return "is on a cgroup";
	if (event_place(event).task && event_place(event).cpu >= 0)
		return "names both a thread and a CPU";
	return NULL;
}

static int check_event(struct file *file, int fd, struct rights needed,
		       struct pmusamp_reason *reason)
{
	const struct perf_event *event = file_event(file);
	const char *flaw = find_flaw(file);

	if (flaw)
		return pmusamp_refuse(reason, BAD_PROOF,
				      "descriptor %d %s; " OPEN_A_PROOF, fd,
				      flaw);
	if (needed.kernel && event_attr(event)->exclude_kernel)
		return pmusamp_refuse(
			reason, NO_PERMISSION,
			"a counter counts in kernel mode, and descriptor %d has exclude_kernel set; open it without, or count in user mode alone",
			fd);
	if (needed.kernel_registers &&
	    !(event_attr(event)->sample_type & PERF_SAMPLE_REGS_INTR))
		return pmusamp_refuse(
			reason, NO_PERMISSION,
			"a counter samples registers in kernel mode, and descriptor %d lacks PERF_SAMPLE_REGS_INTR; open it with that, or leave out the registers",
			fd);
	return 0;
}

/* A setuid exec detaches the proof, under this lock. */
static int hold_thread(const struct perf_event *event, struct task_struct *task,
		       struct pmusamp_reason *reason)
{
	if (down_read_interruptible(&task->signal->exec_update_lock))
		return pmusamp_refuse(
			reason, INTERRUPTED,
			"a signal came while thread %d was in an exec; call again",
			task_pid_vnr(task));
	if (!event_has_exited(event))
		return 0;
	up_read(&task->signal->exec_update_lock);
	return pmusamp_refuse(
		reason, NO_TARGET,
		"the thread has exited, or has run a setuid program, since the proof was opened; load a live thread with a new proof");
}

int pmusamp_proof_get(struct proof *proof, int fd, struct rights needed,
		      struct pmusamp_reason *reason)
{
	const struct perf_event *event;
	int err;

	proof->file = fget(fd);
	if (!proof->file)
		return pmusamp_refuse(
			reason, BAD_PROOF,
			"descriptor %d is not open; " OPEN_A_PROOF, fd);

	event = file_event(proof->file);
	err = check_event(proof->file, fd, needed, reason);
	if (!err) {
		proof->place = event_place(event);
		if (proof->place.task)
			err = hold_thread(event, proof->place.task, reason);
	}
	if (err)
		fput(proof->file);
	return err;
}

void pmusamp_proof_put(struct proof *proof)
{
	if (proof->place.task)
		up_read(&proof->place.task->signal->exec_update_lock);
	fput(proof->file);
}
