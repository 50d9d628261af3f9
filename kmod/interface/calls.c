// SPDX-License-Identifier: GPL-2.0
/*
 * The ioctls: their table, and the copying that all share. Process context.
 *
 * A caller can make a page fault last for ever, so nothing is copied while the
 * context is locked: its other users, and the threads that it holds in lossless
 * mode, would wait as well.
 */
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/reason.h"
#include "base/usercopy.h"
#include "interface/interface.h"

/*
 * Callers must pass at least these sizes, on 32 bits as on 64. When a struct grows,
 * the size given here has to stay the least that pmusamp_check_size() accepts.
 */
static_assert(sizeof(struct pmusamp_call) == 16);
static_assert(sizeof(struct pmusamp_create) == 88);
static_assert(sizeof(struct pmusamp_vector) == 32);
static_assert(sizeof(struct pmusamp_inspect) == 744);
static_assert(sizeof(struct pmusamp_load) == 24);
static_assert(sizeof(struct pmusamp_status) == 144);
static_assert(sizeof(struct pmusamp_list) == 112);
static_assert(sizeof(struct pmusamp_control) == 1064);
static_assert(sizeof(struct pmusamp_answer) == 1048);
static_assert(sizeof(struct pmusamp_counter) == 96);
static_assert(sizeof(struct pmusamp_count) == 32);
static_assert(sizeof(struct pmusamp_set) == 32);
static_assert(sizeof(struct pmusamp_fields_arg) == 8);
static_assert(sizeof(struct pmusamp_histogram_arg) == 8);

/* One call in progress. It needs no memory to be refused. */
struct exchange {
	unsigned long address;
	struct pmusamp_call head; /* as the caller gave it */
	struct pmusamp_reason reason;
	void *body; /* our copy of the whole struct */
};

/**
 * struct call - an ioctl
 * @request: its number
 * @name: for reasons and debug messages
 * @size: of its struct
 * @flags: those that it knows
 * @entry_size: if the struct is a vector; @run then gets a struct pmusamp_entries
 * @answers: whether the struct, or a vector's entries, go back to the caller
 * @run: does it, with the context locked; NULL for a call on the device
 * @run_on_device: does one of those, other than CREATE
 */
struct call {
	unsigned int request;
	const char *name;
	u32 size;
	u32 flags;
	u32 entry_size;
	bool answers;
	pmusamp_call_fn *run;
	int (*run_on_device)(void *call, struct pmusamp_reason *reason);
};

#define CALL(id, type, ...)                                        \
	{                                                          \
		.request = PMUSAMP_##id, .name = #id,              \
		.size = sizeof(struct pmusamp_##type), __VA_ARGS__ \
	}

#define VECTOR_CALL(id, entry, ...)                                    \
	CALL(id, vector, .entry_size = sizeof(struct pmusamp_##entry), \
	     __VA_ARGS__)

static const struct call calls[] = {
	CALL(CREATE, create,
	     .flags = PMUSAMP_CREATE_NO_BATCH | PMUSAMP_CREATE_MUST_BATCH |
		      PMUSAMP_CREATE_LOSSLESS | PMUSAMP_CREATE_CONTROLLED),
	CALL(LIST, list, .run_on_device = pmusamp_call_list, .answers = true),
	CALL(CONTROL, control, .run_on_device = pmusamp_call_control,
	     .answers = true),
	CALL(ANSWER, answer, .run = pmusamp_call_answer,
	     .flags = PMUSAMP_ANSWER_REFUSED),
	VECTOR_CALL(WRITE_COUNTERS, counter,
		    .run = pmusamp_call_write_counters),
	VECTOR_CALL(READ_COUNTERS, count, .run = pmusamp_call_read_counters,
		    .answers = true),
	VECTOR_CALL(WRITE_SETS, set, .run = pmusamp_call_write_sets),
	VECTOR_CALL(READ_SETS, set, .run = pmusamp_call_read_sets,
		    .answers = true),
	VECTOR_CALL(DELETE_SETS, set, .run = pmusamp_call_delete_sets),
	CALL(INSPECT_COUNTER, inspect, .run = pmusamp_call_inspect_counter,
	     .answers = true),
	CALL(LOAD, load, .run = pmusamp_call_load,
	     .flags = PMUSAMP_LOAD_INHERIT | PMUSAMP_LOAD_START_ON_EXEC),
	CALL(STATUS, status, .run = pmusamp_call_status, .answers = true),
	CALL(START, call, .run = pmusamp_call_start),
	CALL(STOP, call, .run = pmusamp_call_stop),
	CALL(RESTART, call, .run = pmusamp_call_restart),
	CALL(FLUSH, call, .run = pmusamp_call_flush),
	CALL(UNLOAD, call, .run = pmusamp_call_unload),
};

static const struct call *find_call(unsigned int request, bool on_context,
				    struct pmusamp_reason *reason)
{
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls);
	     call++) {
		if (call->request != request)
			continue;
		if (on_context == !!call->run)
			return call;
		return ERR_PTR(pmusamp_refuse(
			reason, UNKNOWN_CALL,
			"%s is not a call of this descriptor; make it on %s",
			call->name, on_context ? PMUSAMP_DEVICE : "a context"));
	}
	return ERR_PTR(pmusamp_refuse(
		reason, UNKNOWN_CALL,
		"there is no call %#x; use one of <linux/pmusamp.h>, or load a newer module",
		request));
}

static int receive(const struct call *call, struct exchange *exchange)
{
	struct pmusamp_reason *reason = &exchange->reason;
	const u32 size = exchange->head.size;
	struct pmusamp_call *body;
	int err;

	err = pmusamp_check_size(size, call->size, call->name, reason);
	if (err)
		return err;
	body = kmalloc(call->size, GFP_KERNEL);
	if (!body)
		return pmusamp_refuse_memory(reason, "the call");
	exchange->body = body;

	err = pmusamp_copy_in(body, call->size, exchange->address, size,
			      call->name, reason);
	return err   ?:
		       pmusamp_check_flags(body->flags, call->flags, call->name,
					   reason);
}

static int answer(const struct call *call, struct exchange *exchange)
{
	return pmusamp_copy_out(exchange->address, exchange->head.size,
				exchange->body, call->size, call->name,
				&exchange->reason);
}

static struct file *create_file(struct exchange *exchange)
{
	struct pmusamp_context *context =
		pmusamp_context_create(exchange->body, &exchange->reason);
	struct file *file;

	if (IS_ERR(context))
		return ERR_CAST(context);
	file = pmusamp_context_file(context);
	if (!IS_ERR(file))
		return file;
	pmusamp_context_destroy(context);
	return ERR_PTR(
		pmusamp_refuse_memory(&exchange->reason, "an open file"));
}

/* The descriptor is installed last, since it cannot be taken back. */
static int create(const struct call *call, struct exchange *exchange)
{
	const int fd = get_unused_fd_flags(O_CLOEXEC);
	struct pmusamp_create *body = exchange->body;
	struct file *file;
	int err;

	if (fd < 0)
		return pmusamp_refuse(
			&exchange->reason, NO_DESCRIPTOR,
			"there is no free descriptor for the context (error %d); close some, or raise the limit with ulimit -n",
			-fd);

	file = create_file(exchange);
	body->out_fd = fd;
	err = PTR_ERR_OR_ZERO(file) ?: answer(call, exchange);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	if (!IS_ERR(file))
		fput(file);
	put_unused_fd(fd);
	return err;
}

static int run(struct pmusamp_context *context, const struct call *call,
	       void *argument, struct pmusamp_reason *reason)
{
	int err;

	if (mutex_lock_killable(&context->lock))
		return pmusamp_refuse(
			reason, INTERRUPTED,
			"a signal came while %s waited for another call; call again",
			call->name);
	context_debug(context, "%s by pid %d", call->name,
		      task_pid_nr(current));
	err = call->run(context, argument, reason);
	pmusamp_catch_up(context);
	mutex_unlock(&context->lock);
	return err;
}

static int run_vector(struct pmusamp_context *context, const struct call *call,
		      const struct pmusamp_vector *vector,
		      struct pmusamp_reason *reason)
{
	struct pmusamp_entries entries = {
		.array = pmusamp_vector_in(vector, call->entry_size, reason),
		.nr = vector->nr_entries,
	};
	int err;

	if (IS_ERR(entries.array))
		return PTR_ERR(entries.array);
	err = run(context, call, &entries, reason);
	if (!err && call->answers)
		err = pmusamp_vector_out(vector, entries.array,
					 call->entry_size, reason);
	kfree(entries.array);
	return err;
}

static int dispatch(struct pmusamp_context *context, unsigned int request,
		    struct exchange *exchange)
{
	const struct call *call =
		find_call(request, context, &exchange->reason);
	int err;

	if (IS_ERR(call))
		return PTR_ERR(call);
	err = receive(call, exchange);
	if (err)
		return err;
	if (call->entry_size)
		return run_vector(context, call, exchange->body,
				  &exchange->reason);
	if (context)
		err = run(context, call, exchange->body, &exchange->reason);
	else if (call->run_on_device)
		err = call->run_on_device(exchange->body, &exchange->reason);
	else
		return create(call, exchange);
	return err || !call->answers ? err : answer(call, exchange);
}

static void send_reason(struct exchange *exchange, int err)
{
	struct pmusamp_reason *reason = &exchange->reason;
	const u64 to = exchange->head.reason;

	/* Another module's format may have returned a bare errno. */
	if (!reason->code) {
		pmusamp_refuse(
			reason, BAD_ARG,
			"the format refuses with error %d and no reason; see its manual",
			-err);
		reason->error = -err;
	}
	/* The call's own error says more than a fault here would. */
	if (to && to == (uintptr_t)to &&
	    copy_to_user(u64_to_user_ptr(to), reason, sizeof(*reason)))
		pr_debug("the reason cannot be written at %#llx\n", to);
}

long pmusamp_ioctl(struct pmusamp_context *context, unsigned int request,
		   unsigned long address)
{
	struct exchange exchange = { .address = address };
	int err;

	/* Another driver's call has no struct pmusamp_call to read. */
	if (_IOC_TYPE(request) != PMUSAMP_IOCTL_TYPE)
		return -ENOTTY;

	err = pmusamp_copy_in(&exchange.head, sizeof(exchange.head), address,
			      sizeof(exchange.head), "the call",
			      &exchange.reason);
	if (!err)
		err = dispatch(context, request, &exchange);
	if (err) {
		send_reason(&exchange, err);
		pr_debug("context %llu: call %#x fails with %pe\n",
			 context ? context->id : 0, request, ERR_PTR(err));
	}
	kfree(exchange.body);
	return err;
}
