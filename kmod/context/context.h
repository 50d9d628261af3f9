/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A context: counters, the targets that they are loaded on, and where the samples
 * go. kmod/locking.md has the locks, and what runs without them.
 */
#ifndef PMUSAMP_CONTEXT_CONTEXT_H
#define PMUSAMP_CONTEXT_CONTEXT_H

#include <linux/cpumask.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "context/brake.h"
#include "context/queue.h"
#include "context/quota.h"
#include "context/store.h"
#include "sources/source.h"

#define COUNTER_NOTICES (PMUSAMP_COUNTER_NOTIFY | PMUSAMP_COUNTER_MASK)
#define STACK_FIELDS (PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK)
#define ALL_SETS (~0UL)
#define NO_HANDOVER S64_MAX

/**
 * struct context_counter - a counter that has been written
 * @channel: its event and source
 * @context: its owner
 * @ledger: holds the tally of @channel
 * @position: of its binding in each target
 * @has_duties: its samples have more to do than to be kept
 * @total: what it counted while the context was started, up to the last settling
 * @was_loaded: whether @last_load is filled in
 * @last_load: how it sampled then; a load that fails can change @channel
 */
struct context_counter {
	struct pmusamp_channel channel;
	struct pmusamp_context *context;
	struct pmusamp_ledger ledger;
	unsigned int position;
	bool has_duties;
	struct pmusamp_reading total;
	bool was_loaded;
	struct pmusamp_inspect last_load;
};

/**
 * struct binding - a counter on a target
 * @tap: its event there
 * @target: its owner
 * @settled: the tap's reading at the last settling
 * @step: how far that was from the one before
 * @handover: the tap's count when an exact set handed over, or NO_HANDOVER
 * @overflows_left: before its set gives way
 */
struct binding {
	struct pmusamp_tap tap;
	struct target *target;
	struct pmusamp_reading settled;
	struct pmusamp_reading step;
	atomic64_t handover;
	u32 overflows_left;
};

/**
 * struct target - a thread, with or without its descendants, or a CPU
 * @link: in the context's list
 * @context: its owner
 * @cpu: -1 for a thread
 * @flags: PMUSAMP_LOAD_*
 * @ended: the thread and its descendants have gone, or the CPU has been offline
 * @set: the active one; it changes only while that set's taps are off
 * @switching: whether it is among the rotation's due targets
 * @switch_link: for that
 * @share: its events, in the quota of whoever loaded it
 * @timer: times its sets; it has no event unless there are several
 * @nr_bindings: one for each counter
 * @bindings: in the order of the counters
 */
struct target {
	struct list_head link;
	struct pmusamp_context *context;
	int cpu;
	u32 flags;
	bool ended;
	u32 set;
	unsigned long switching;
	struct llist_node switch_link;
	struct quota_share share;
	struct binding timer;
	unsigned int nr_bindings;
	struct binding bindings[];
};

/**
 * struct rotation - what switches a context's targets from set to set
 * @timer: the channel of their timers
 * @due: targets that wait for a switch
 * @kick: queues @work from outside NMI context
 * @work: switches them
 */
struct rotation {
	struct pmusamp_channel timer;
	struct llist_head due;
	struct irq_work kick;
	struct delayed_work work;
};

/**
 * struct listing - what other processes see of a context
 * @owner: the creator's effective uid
 * @creator: its process
 * @command: its name
 * @petition: the request that awaits an answer; under directory_lock
 */
struct listing {
	kuid_t owner;
	struct pid *creator;
	char command[TASK_COMM_LEN];
	struct petition *petition;
};

/**
 * struct pmusamp_context - what a context's descriptor stands for
 * @state: an enum pmusamp_state, and the gate that samples pass. Changed under
 *	@lock, except that a sample can turn RUNNING into MASKED
 * @pid_ns: in which samples name threads
 * @store: the format and its buffers
 * @queue: messages
 * @brake: in lossless mode, while there are targets; else NULL
 * @rotation: of sets
 * @id: unique among those that exist
 * @listing: for the directory
 * @share: of its creator's quota
 * @seed: of all periods
 * @flags: PMUSAMP_CREATE_*
 * @lock: guards the rest
 * @counters: by index; they change only while UNLOADED
 * @written_sets: a bit for each set that exists; likewise
 * @sets: by index
 * @waited: the totals of earlier brakes
 * @targets: struct target
 * @nr_targets: in that list
 * @nr_ended: of those
 * @loaded_cpus: the CPUs among them
 * @watch_link: for ending.c
 * @look_is_due: its worker found @lock taken, and sets this without it
 */
struct pmusamp_context {
	atomic_t state;
	struct pid_namespace *pid_ns;
	struct store store;
	struct queue queue;
	struct brake *brake;
	struct rotation rotation;

	u64 id;
	struct listing listing;
	struct quota_share share;
	u64 seed;
	u32 flags;

	struct mutex lock;
	struct context_counter *counters[PMUSAMP_MAX_COUNTERS];
	unsigned long written_sets;
	struct pmusamp_set sets[PMUSAMP_MAX_SETS];
	struct brake_totals waited;
	struct list_head targets;
	unsigned int nr_targets;
	unsigned int nr_ended;
	cpumask_var_t loaded_cpus;
	struct list_head watch_link;
	bool look_is_due;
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

static inline struct binding *tap_binding(struct pmusamp_tap *tap)
{
	return container_of(tap, struct binding, tap);
}

static inline u32 binding_set(const struct binding *binding)
{
	return binding->tap.channel->counter.set;
}

static inline bool target_is_exact(const struct target *target)
{
	return target->context->sets[target->set].flags & PMUSAMP_SET_EXACT;
}

static inline bool context_rotates(const struct pmusamp_context *context)
{
	return context->written_sets != BIT(0);
}

static inline u32 context_next_set(const struct pmusamp_context *context,
				   u32 set)
{
	return find_next_bit(&context->written_sets, PMUSAMP_MAX_SETS,
			     set + 1) %
	       PMUSAMP_MAX_SETS;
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

/* On the whole machine: those that exist, and all that ever have. */
unsigned int pmusamp_nr_contexts(void);
u64 pmusamp_nr_contexts_created(void);

/* When the module is loaded and unloaded. */
int pmusamp_contexts_init(void);
void pmusamp_contexts_exit(void);

/* directory.c: process context, without context->lock. */

/* Gives the context its id. Removing must follow, even after a failure. */
int pmusamp_directory_reserve(struct pmusamp_context *context);
void pmusamp_directory_publish(struct pmusamp_context *context);
void pmusamp_directory_remove(struct pmusamp_context *context);

/* Calls on the device, whose struct @call has been copied in. */
int pmusamp_call_list(void *call, struct pmusamp_reason *reason);
int pmusamp_call_control(void *call, struct pmusamp_reason *reason);

/* All the rest are for process context, with context->lock held. */

/* A call of <linux/pmusamp.h>, whose struct @call has been copied in. */
typedef int pmusamp_call_fn(struct pmusamp_context *context, void *call,
			    struct pmusamp_reason *reason);

pmusamp_call_fn pmusamp_call_status, pmusamp_call_answer;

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

/*
 * Does what the workers are waiting to do. They only try the lock, so calls in quick
 * succession could keep them out for ever.
 */
void pmusamp_catch_up(struct pmusamp_context *context);

void pmusamp_unload(struct pmusamp_context *context);

/* counting.c */

/* Whether the binding runs while its target does. Also for a sink. */
bool pmusamp_binding_is_due(const struct binding *binding);
void pmusamp_target_enable(struct target *target);
void pmusamp_target_disable(struct target *target);

/* Brings the totals of counters and sets up to date. */
void pmusamp_target_settle(struct target *target);

/* The same for all targets. Their batches have reached the sink afterwards. */
void pmusamp_settle(struct pmusamp_context *context);

/* plan.c */

/* Before the channels are opened; for an inherited target; after they are. */
int pmusamp_plan_check(const struct pmusamp_context *context,
		       struct pmusamp_reason *reason);
int pmusamp_plan_check_tree(const struct pmusamp_context *context,
			    struct pmusamp_reason *reason);
int pmusamp_plan_check_fit(struct pmusamp_context *context,
			   const struct pmusamp_place *place,
			   struct pmusamp_reason *reason);

/* What keeps the counter from batching, or NULL. */
const char *pmusamp_plan_per_sample_work(const struct context_counter *counter);

/* sets.c */

pmusamp_call_fn pmusamp_call_write_sets, pmusamp_call_read_sets;
pmusamp_call_fn pmusamp_call_delete_sets;

int pmusamp_check_set_exists(const struct pmusamp_context *context, u32 index,
			     struct pmusamp_reason *reason);

/* rotation.c */

/* These two without the lock. */
void pmusamp_rotation_init(struct rotation *rotation);
void pmusamp_rotation_exit(struct rotation *rotation);

/* Before the first target's timer is opened; after the last one has drained. */
int pmusamp_rotation_open(struct rotation *rotation, bool for_threads,
			  struct pmusamp_reason *reason);
void pmusamp_rotation_forget(struct rotation *rotation);

/* Makes a set the target's active one, and enables nothing. */
void pmusamp_rotation_enter(struct target *target, u32 set);

/* Switches the targets that are due. */
void pmusamp_rotation_switch(struct pmusamp_context *context);

/* For the sink of a counter with switch_after: any context, without the lock. */
void pmusamp_rotation_overflow(struct binding *trigger);

/* counters.c */

pmusamp_call_fn pmusamp_call_write_counters, pmusamp_call_read_counters;
pmusamp_call_fn pmusamp_call_inspect_counter;

/* Opens every counter's channel. Closing must follow, even after a failure. */
int pmusamp_counters_open(struct pmusamp_context *context,
			  struct pmusamp_reason *reason);
void pmusamp_counters_close(struct pmusamp_context *context);

/* After a load that has succeeded. */
void pmusamp_counters_note_load(struct pmusamp_context *context);

/* Frees the counters of @sets, a mask of bits. */
void pmusamp_counters_free(struct pmusamp_context *context, unsigned long sets);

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
