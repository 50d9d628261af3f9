// SPDX-License-Identifier: MIT
/* The functions that are one ioctl each. */
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

#include "context.h"

int pmusamp__call(int fd, unsigned int request, struct pmusamp_call *call,
		  size_t size)
{
	struct pmusamp_reason reason = {};
	int failed;

	call->size = size;
	call->reason = (uintptr_t)&reason;
	failed = ioctl(fd, request, call);
	call->reason = 0;

	if (!failed)
		return 0;
	if (reason.code == PMUSAMP_REASON_NONE)
		return pmusamp__refuse_errno(errno, "call the pmusamp module");
	return pmusamp__set_reason(&reason);
}

static int call_vector(const struct pmusamp_context *context,
		       unsigned int request, const void *entries, size_t nr,
		       size_t entry_size)
{
	/* Saturated, so that the module refuses what would not fit. */
	struct pmusamp_vector vector = {
		.entries = (uintptr_t)entries,
		.nr_entries = nr < UINT32_MAX ? nr : UINT32_MAX,
		.entry_size = entry_size < UINT32_MAX ? entry_size : UINT32_MAX,
	};

	return pmusamp__call(context->fd, request, &vector.call,
			     sizeof(vector));
}

static void note_modes(struct pmusamp_context *context, const char *entries,
		       size_t nr, size_t entry_size)
{
	for (size_t i = 0; i < nr; i++) {
		const struct pmusamp_counter *const counter =
			(const void *)(entries + i * entry_size);
		const uint64_t bit = UINT64_C(1) << counter->index;

		context->counter_sets[counter->index] = counter->set;
		if (counter->flags & PMUSAMP_COUNTER_KERNEL)
			context->kernel_counters |= bit;
		else
			context->kernel_counters &= ~bit;
	}
}

int pmusamp_write_counters_sized(struct pmusamp_context *context,
				 const struct pmusamp_counter *counters,
				 size_t nr, size_t counter_size)
{
	int err;

	pthread_mutex_lock(&context->lock);
	err = call_vector(context, PMUSAMP_WRITE_COUNTERS, counters, nr,
			  counter_size);
	if (!err)
		note_modes(context, (const char *)counters, nr, counter_size);
	pthread_mutex_unlock(&context->lock);
	return err;
}

int pmusamp_read_counters_sized(struct pmusamp_context *context,
				struct pmusamp_count *counts, size_t nr,
				size_t count_size)
{
	return call_vector(context, PMUSAMP_READ_COUNTERS, counts, nr,
			   count_size);
}

int pmusamp_write_sets_sized(struct pmusamp_context *context,
			     const struct pmusamp_set *sets, size_t nr,
			     size_t set_size)
{
	return call_vector(context, PMUSAMP_WRITE_SETS, sets, nr, set_size);
}

int pmusamp_read_sets_sized(struct pmusamp_context *context,
			    struct pmusamp_set *sets, size_t nr,
			    size_t set_size)
{
	return call_vector(context, PMUSAMP_READ_SETS, sets, nr, set_size);
}

int pmusamp_delete_set(struct pmusamp_context *context, unsigned int index)
{
	const struct pmusamp_set set = { .index = index };
	int err;

	pthread_mutex_lock(&context->lock);
	err = call_vector(context, PMUSAMP_DELETE_SETS, &set, 1, sizeof(set));
	for (unsigned int i = 0; !err && i < PMUSAMP_MAX_COUNTERS; i++) {
		if (context->counter_sets[i] == index)
			context->kernel_counters &= ~(UINT64_C(1) << i);
	}
	pthread_mutex_unlock(&context->lock);
	return err;
}

double pmusamp_estimate(const struct pmusamp_count *count)
{
	if (count->out_time_running == count->out_time_enabled)
		return (double)count->out_value;
	if (!count->out_time_running)
		return NAN;
	return (double)count->out_value * (double)count->out_time_enabled /
	       (double)count->out_time_running;
}

int pmusamp_inspect_counter_sized(struct pmusamp_context *context,
				  unsigned int index,
				  struct pmusamp_inspect *inspect,
				  size_t inspect_size)
{
	const int err = pmusamp__check_size("pmusamp_inspect", inspect_size,
					    offsetof(struct pmusamp_inspect,
						     out_method));

	if (err)
		return err;
	memset(inspect, 0, inspect_size);
	inspect->index = index;
	return pmusamp__call(context->fd, PMUSAMP_INSPECT_COUNTER,
			     &inspect->call, inspect_size);
}

int pmusamp_get_status_sized(struct pmusamp_context *context,
			     struct pmusamp_status *status, size_t status_size)
{
	const int err = pmusamp__check_size("pmusamp_status", status_size,
					    sizeof(status->call));

	if (err)
		return err;
	memset(status, 0, status_size);
	return pmusamp__call(context->fd, PMUSAMP_STATUS, &status->call,
			     status_size);
}

static int call_bare(const struct pmusamp_context *context,
		     unsigned int request)
{
	struct pmusamp_call call = {};

	return pmusamp__call(context->fd, request, &call, sizeof(call));
}

int pmusamp_start(struct pmusamp_context *context)
{
	return call_bare(context, PMUSAMP_START);
}

int pmusamp_stop(struct pmusamp_context *context)
{
	return call_bare(context, PMUSAMP_STOP);
}

int pmusamp_restart(struct pmusamp_context *context)
{
	return call_bare(context, PMUSAMP_RESTART);
}

int pmusamp_flush(struct pmusamp_context *context)
{
	return call_bare(context, PMUSAMP_FLUSH);
}

int pmusamp_unload(struct pmusamp_context *context)
{
	return call_bare(context, PMUSAMP_UNLOAD);
}
