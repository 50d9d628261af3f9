// SPDX-License-Identifier: GPL-2.0
/*
 * Finding other processes' contexts, and passing requests to them. A context's
 * owner can hold its lock for as long as a target's exec takes, so nothing here waits
 * for that lock. Process context.
 */
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/xarray.h>

#include "base/reason.h"
#include "context/context.h"

#define DEFAULT_TIMEOUT_MS 10000

/* A PMUSAMP_CONTROL that waits. It lies on its caller's stack. */
struct petition {
	struct pmusamp_context *context; /* NULL once that has let go of it */
	struct pmusamp_control *call;
	u32 ticket;
	bool answered;
	struct completion settled;
};

/* Keeps the listed contexts alive, and guards their petitions. */
static DEFINE_MUTEX(directory_lock);
static DEFINE_XARRAY_ALLOC(directory);

/* Does not list it yet. */
int pmusamp_directory_reserve(struct pmusamp_context *context)
{
	static u32 next_id;
	struct listing *listing = &context->listing;
	u32 id;

	if (xa_alloc_cyclic(&directory, &id, NULL, XA_LIMIT(1, U32_MAX),
			    &next_id, GFP_KERNEL) < 0)
		return -ENOMEM;
	context->id = id;
	listing->owner = current_euid();
	listing->creator = get_pid(task_tgid(current));
	get_task_comm(listing->command, current);
	return 0;
}

void pmusamp_directory_publish(struct pmusamp_context *context)
{
	/* A reserved entry needs no memory. */
	xa_store(&directory, context->id, context, GFP_KERNEL);
}

static void let_go(struct petition *petition)
{
	lockdep_assert_held(&directory_lock);
	petition->context->listing.petition = NULL;
	petition->context = NULL;
	complete(&petition->settled);
}

void pmusamp_directory_remove(struct pmusamp_context *context)
{
	mutex_lock(&directory_lock);
	xa_erase(&directory, context->id);
	if (context->listing.petition)
		let_go(context->listing.petition);
	mutex_unlock(&directory_lock);
	put_pid(context->listing.creator);
}

/* As with signals, nothing outside the caller's pid namespace can be reached. */
static bool is_visible(const struct pmusamp_context *context)
{
	const struct listing *listing = &context->listing;

	return pid_vnr(listing->creator) &&
	       (uid_eq(listing->owner, current_euid()) ||
		ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN));
}

static bool concerns(const struct pmusamp_context *context, pid_t pid)
{
	struct task_struct *task, *thread;
	bool found;

	if (!pid)
		return true;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	found = task && task_tgid(task) == context->listing.creator;
	if (task && !found) {
		for_each_thread(task, thread) {
			found = pmusamp_owner_reaches(context, thread);
			if (found)
				break;
		}
	}
	rcu_read_unlock();
	return found;
}

static void describe(struct pmusamp_list *list,
		     const struct pmusamp_context *context)
{
	const struct listing *listing = &context->listing;

	list->out_id = context->id;
	list->out_pid = pid_vnr(listing->creator);
	list->out_uid = from_kuid_munged(current_user_ns(), listing->owner);
	list->out_flags = context->flags;
	list->out_state = context_state(context);
	list->out_nr_targets = READ_ONCE(context->nr_targets);
	list->out_nr_cpus = cpumask_weight(context->loaded_cpus);
	strscpy(list->out_command, listing->command, sizeof(list->out_command));
	if (context->store.format)
		strscpy(list->out_format, context->store.format->name,
			sizeof(list->out_format));
}

int pmusamp_call_list(void *call, struct pmusamp_reason *reason)
{
	struct pmusamp_list *list = call;
	const struct pmusamp_context *context;
	unsigned long id;
	const int err = pmusamp_check_reserved(list->reserved,
					       "struct pmusamp_list", reason);

	if (err)
		return err;
	if (list->pid < 0)
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"%d is not a pid; give one, or 0 for all contexts",
			list->pid);
	memset_after(list, 0, reserved);
	if (list->after >= U32_MAX)
		return 0;

	/* The search can be long, and others must be able to close meanwhile. */
	xa_for_each_start(&directory, id, context, list->after + 1) {
		mutex_lock(&directory_lock);
		context = xa_load(&directory, id);
		if (context && is_visible(context) &&
		    concerns(context, list->pid))
			describe(list, context);
		mutex_unlock(&directory_lock);
		if (list->out_id || fatal_signal_pending(current))
			break;
		cond_resched();
	}
	return 0;
}

static int check_control(const struct pmusamp_control *control,
			 struct pmusamp_reason *reason)
{
	if (!control->request || control->request > PMUSAMP_REQUEST_ZERO)
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"there is no request %u; use one of enum pmusamp_request",
			control->request);
	if (control->timeout_ms > PMUSAMP_MAX_REQUEST_MS)
		return pmusamp_refuse(
			reason, LIMIT,
			"a request cannot wait for %u ms; allow at most %u",
			control->timeout_ms, PMUSAMP_MAX_REQUEST_MS);
	return pmusamp_check_reserved(control->reserved,
				      "struct pmusamp_control", reason);
}

static int submit(struct petition *petition, struct pmusamp_reason *reason)
{
	const u64 id = petition->call->id;
	struct pmusamp_context *context =
		id <= U32_MAX ? xa_load(&directory, id) : NULL;

	lockdep_assert_held(&directory_lock);
	if (!context || !is_visible(context))
		return pmusamp_refuse(
			reason, NO_CONTEXT,
			"this user has no context %llu; list them again", id);
	if (!(context->flags & PMUSAMP_CREATE_CONTROLLED))
		return pmusamp_refuse(
			reason, NOT_CONTROLLED,
			"context %llu of %s takes no requests; use \"pmusamp record\", or create it with PMUSAMP_CREATE_CONTROLLED",
			id, context->listing.command);
	if (context->listing.petition)
		return pmusamp_refuse(
			reason, WRONG_STATE,
			"context %llu has yet to answer another request; ask again when it has",
			id);

	context_debug(context, "request %u from pid %d",
		      petition->call->request, task_pid_nr(current));
	context->listing.petition = petition;
	petition->context = context;
	petition->ticket =
		pmusamp_queue_request(&context->queue, petition->call->request);
	return 0;
}

static int conclude(struct petition *petition, bool interrupted,
		    struct pmusamp_reason *reason)
{
	const struct pmusamp_control *control = petition->call;
	const char *fate;

	lockdep_assert_held(&directory_lock);
	if (petition->answered)
		return 0;
	if (!petition->context)
		return pmusamp_refuse(
			reason, NO_CONTEXT,
			"context %llu was closed before it answered; list the contexts again",
			control->id);

	fate = pmusamp_queue_withdraw(&petition->context->queue) ?
		       "was withdrawn" :
		       "may yet be carried out";
	let_go(petition);
	if (interrupted)
		return pmusamp_refuse(
			reason, INTERRUPTED,
			"a signal came, and the request to context %llu %s; ask again",
			control->id, fate);
	return pmusamp_refuse(
		reason, NO_ANSWER,
		"context %llu gave no answer in %u ms, and the request %s; see whether its process is stopped, or wait longer",
		control->id, control->timeout_ms ?: DEFAULT_TIMEOUT_MS, fate);
}

int pmusamp_call_control(void *call, struct pmusamp_reason *reason)
{
	struct pmusamp_control *control = call;
	struct petition petition = {
		.call = control,
		.settled = COMPLETION_INITIALIZER_ONSTACK(petition.settled),
	};
	int err = check_control(control, reason);
	long left;

	if (err)
		return err;
	mutex_lock(&directory_lock);
	err = submit(&petition, reason);
	mutex_unlock(&directory_lock);
	if (err)
		return err;

	left = wait_for_completion_interruptible_timeout(
		&petition.settled,
		msecs_to_jiffies(control->timeout_ms ?: DEFAULT_TIMEOUT_MS));

	mutex_lock(&directory_lock);
	err = conclude(&petition, left < 0, reason);
	mutex_unlock(&directory_lock);
	return err;
}

int pmusamp_call_answer(struct pmusamp_context *context, void *call,
			struct pmusamp_reason *reason)
{
	const struct pmusamp_answer *answer = call;
	struct petition *petition;

	if (!memchr(answer->text, 0, sizeof(answer->text)))
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"the answer's text fills all %zu bytes; end it with a NUL",
			sizeof(answer->text));

	mutex_lock(&directory_lock);
	petition = context->listing.petition;
	if (petition && petition->ticket == answer->ticket) {
		petition->call->out_refused =
			!!(answer->call.flags & PMUSAMP_ANSWER_REFUSED);
		strscpy_pad(petition->call->out_text, answer->text,
			    sizeof(petition->call->out_text));
		petition->answered = true;
		let_go(petition);
	}
	mutex_unlock(&directory_lock);
	return 0;
}
