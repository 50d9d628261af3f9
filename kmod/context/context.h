/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A context: counters, the targets that they are loaded on, and where the samples
 * go.
 *
 * Locks, outermost first:
 *
 *   context->lock              every call on the context
 *     exec_update_lock         of a thread, while its taps are opened
 *       facility->lock, perf's own locks
 *     watched_lock             in ending.c, which only tries context->lock
 *   queue->read_lock           among readers of messages
 *
 * The way of a sample (a source, sink.c, a format, a ring, the queue) runs in any
 * context, NMI included. It takes no lock and allocates nothing. Of the context it
 * reads only the state, and what cannot change while a target is loaded.
 */
#ifndef PMUSAMP_CONTEXT_CONTEXT_H
#define PMUSAMP_CONTEXT_CONTEXT_H

#include <linux/cpumask.h>
#include <linux/mutex.h>

#include "context/queue.h"
#include "context/store.h"
#include "sources/source.h"

/**
 * struct context_counter - a counter that has been written
 * @channel: its event and source
 * @context: its owner
 * @total: what it counted while the context was started, up to the last settling
 * @was_loaded: whether @channel says how it samples
 */
struct context_counter {
	struct pmusamp_channel channel;
	struct pmusamp_context *context;
	struct pmusamp_reading total;
	bool was_loaded;
};

/**
 * struct binding - a counter on a target
 * @tap: its event there
 * @settled: the tap's reading at the last settling
 */
struct binding {
	struct pmusamp_tap tap;
	struct pmusamp_reading settled;
};

/**
 * struct target - a thread, with or without its descendants, or a CPU
 * @link: in the context's list
 * @cpu: -1 for a thread
 * @flags: PMUSAMP_LOAD_*
 * @ended: the thread and its descendants have gone
 * @nr_bindings: one for each counter
 * @bindings: in the order of the counters
 */
struct target {
	struct list_head link;
	int cpu;
	u32 flags;
	bool ended;
	unsigned int nr_bindings;
	struct binding bindings[];
};

/**
 * struct pmusamp_context - what a context's descriptor stands for
 * @state: an enum pmusamp_state, and the gate that samples pass. Changed under
 *	@lock, except that a sample can turn RUNNING into MASKED
 * @pid_ns: in which samples name threads
 * @store: the format and its buffers
 * @queue: messages
 * @id: for debug messages
 * @seed: of all periods
 * @flags: PMUSAMP_CREATE_*
 * @lock: guards the rest
 * @counters: by index; they change only while UNLOADED
 * @targets: struct target
 * @nr_targets: in that list
 * @nr_ended: of those
 * @loaded_cpus: the CPUs among them
 * @watch_link: for ending.c
 */
struct pmusamp_context {
	atomic_t state;
	struct pid_namespace *pid_ns;
	struct store store;
	struct queue queue;

	u64 id;
	u64 seed;
	u32 flags;

	struct mutex lock;
	struct context_counter *counters[PMUSAMP_MAX_COUNTERS];
	struct list_head targets;
	unsigned int nr_targets;
	unsigned int nr_ended;
	cpumask_var_t loaded_cpus;
	struct list_head watch_link;
};

/* The first counter from @index on that has been written, or NULL. */
static inline struct context_counter *next_counter(
	const struct pmusamp_context *context, unsigned int index)
{
	for (; index < PMUSAMP_MAX_COUNTERS; index++)
		if (context->counters[index])
			return context->counters[index];
	return NULL;
}

#define for_each_counter(each, context)             \
	for (each = next_counter(context, 0); each; \
	     each = next_counter(context, each->channel.counter.index + 1))

#define for_each_binding(binding, target)  \
	for (binding = (target)->bindings; \
	     binding < (target)->bindings + (target)->nr_bindings; binding++)

static inline struct context_counter *tap_counter(const struct pmusamp_tap *tap)
{
	return container_of(tap->channel, struct context_counter, channel);
}

static inline enum pmusamp_state context_state(
	const struct pmusamp_context *context)
{
	return atomic_read(&context->state);
}

static inline bool context_is_started(const struct pmusamp_context *context)
{
	const enum pmusamp_state state = context_state(context);

	return state == PMUSAMP_STATE_RUNNING || state == PMUSAMP_STATE_MASKED;
}

#define context_debug(context, text, ...) \
	pr_debug("context %llu: " text "\n", (context)->id, ##__VA_ARGS__)

/* context.c: process context. */

/* Fills @create's outputs but the descriptor. Gives an ERR_PTR on failure. */
struct pmusamp_context *pmusamp_context_create(struct pmusamp_create *create,
					       struct pmusamp_reason *reason);
void pmusamp_context_destroy(struct pmusamp_context *context);

/* All the rest are for process context, with context->lock held. */

/* A call of <linux/pmusamp.h>, whose struct @call has been copied in. */
typedef int pmusamp_call_fn(struct pmusamp_context *context, void *call,
			    struct pmusamp_reason *reason);

pmusamp_call_fn pmusamp_call_status;

/* state.c */

pmusamp_call_fn pmusamp_call_start, pmusamp_call_stop, pmusamp_call_restart;
pmusamp_call_fn pmusamp_call_flush, pmusamp_call_unload;

/* Refuses @call unless the state is among @allowed, a mask of bits. */
int pmusamp_check_state(const struct pmusamp_context *context,
			unsigned int allowed, const char *call,
			struct pmusamp_reason *reason);

/* Takes in a target that has just been added. */
void pmusamp_state_admit(struct pmusamp_context *context,
			 struct target *target);

/* Brings the counters' totals up to date, and every batch into the sink. */
void pmusamp_settle(struct pmusamp_context *context);
void pmusamp_unload(struct pmusamp_context *context);

/* counters.c */

pmusamp_call_fn pmusamp_call_write_counters, pmusamp_call_read_counters;
pmusamp_call_fn pmusamp_call_inspect_counter;

/* Opens every counter's channel, or none. */
int pmusamp_counters_open(struct pmusamp_context *context,
			  struct pmusamp_reason *reason);
void pmusamp_counters_close(struct pmusamp_context *context);
void pmusamp_counters_free(struct pmusamp_context *context);

/* targets.c */

pmusamp_call_fn pmusamp_call_load;

void pmusamp_targets_drop(struct pmusamp_context *context);

/* ending.c */

/* Has PMUSAMP_MESSAGE_END sent once every target has ended. */
int pmusamp_ending_watch(struct pmusamp_context *context,
			 struct pmusamp_reason *reason);
void pmusamp_ending_unwatch(struct pmusamp_context *context);

/* Looks for targets that have ended, now. */
void pmusamp_ending_check(struct pmusamp_context *context);

/* Without any lock, once there are no contexts. */
void pmusamp_ending_exit(void);

/* sink.c: any context. */

pmusamp_sink_fn pmusamp_sink;

#endif /* PMUSAMP_CONTEXT_CONTEXT_H */
