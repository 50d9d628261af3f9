// SPDX-License-Identifier: MIT
/* What calls do to a context, and what they must then tell of it. */
#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

#include "belief.h"

struct machine machine;

const char *const format_names[FORMAT_UNKNOWN] = {
	[FORMAT_NONE] = "",	      [FORMAT_DEFAULT] = "default",
	[FORMAT_PEBS] = "pebs",	      [FORMAT_HISTOGRAM] = "histogram",
	[FORMAT_PEBS_P4] = "pebs_p4",
};

enum format format_of(const struct pmusamp_create *create)
{
	enum format format = FORMAT_NONE;

	while (format < FORMAT_UNKNOWN &&
	       strncmp(create->format, format_names[format],
		       sizeof(create->format)) != 0)
		format++;
	return format;
}

static bool is_software(const struct pmusamp_counter *counter, uint64_t event)
{
	return counter->type == PERF_TYPE_SOFTWARE && counter->config == event;
}

bool counter_is_clock(const struct pmusamp_counter *counter)
{
	return is_software(counter, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(counter, PERF_COUNT_SW_TASK_CLOCK);
}

bool counter_is_probe(const struct pmusamp_counter *counter)
{
	return is_software(counter, PMUSAMP_SW_PROBE);
}

bool counter_needs_pebs(const struct pmusamp_counter *counter,
			enum format format)
{
	return counter->period && (counter->precise || format == FORMAT_PEBS);
}

uint64_t belief_members(const struct belief *belief, unsigned int set)
{
	uint64_t members = 0;

	for_each_bit(i, belief->with[WRITTEN])
		if (belief->set_of[i] == set)
			members |= BIT(i);
	return members;
}

uint64_t belief_batchable(const struct belief *belief)
{
	uint64_t busy = belief->with[NOTIFYING] | belief->with[SWITCHING];

	if (!machine.batches || belief->format == FORMAT_NONE ||
	    (belief->fields & STACK_FIELDS) ||
	    (belief->flags &
	     (PMUSAMP_CREATE_NO_BATCH | PMUSAMP_CREATE_LOSSLESS)))
		return 0;
	for_each_bit(i, belief->with[WRITTEN]) {
		busy |= belief->recorded[i];
		if (belief->recorded[i] || belief->reset[i] ||
		    (belief->exact_sets & BIT(belief->set_of[i])))
			busy |= BIT(i);
	}
	return belief->with[PRECISE] & ~busy;
}

void belief_begin(struct belief *belief, const struct call *create, uint64_t id)
{
	*belief = (struct belief){
		.id = id,
		.seed = create->body.create.seed,
		.flags = create->body.call.flags,
		.format = format_of(&create->body.create),
		.sets = BIT(0),
		.fresh_sets = BIT(0),
	};
	if (!create->enclosure.size)
		return;
	if (belief->format != FORMAT_HISTOGRAM)
		belief->fields = create->enclosed.fields.fields;
	else if (create->enclosed.histogram.stack_depth)
		belief->fields = PMUSAMP_FIELD_STACK;
}

static void forget_counter(struct belief *belief, unsigned int index)
{
	for (int trait = 0; trait < NR_TRAITS; trait++)
		belief->with[trait] &= ~BIT(index);
	belief->recorded[index] = 0;
	belief->reset[index] = 0;
	belief->set_of[index] = 0;
}

static bool is_one_for_one(const struct pmusamp_counter *counter)
{
	return (counter_is_probe(counter) ||
		is_software(counter, PERF_COUNT_SW_PAGE_FAULTS)) &&
	       counter->period == 1 && !counter->jitter &&
	       !counter->first_period && !counter->long_period;
}

static void write_counter(struct belief *belief,
			  const struct pmusamp_counter *counter)
{
	const bool traits[NR_TRAITS] = {
		[WRITTEN] = true,
		[HARDWARE] = counter->type != PERF_TYPE_SOFTWARE,
		[CLOCK] = counter_is_clock(counter),
		[UNSUPPORTED] = counter->type == UNKNOWN_PMU,
		[IN_KERNEL] = counter->flags & PMUSAMP_COUNTER_KERNEL,
		[SAMPLING] = counter->period,
		[PRECISE] = counter_needs_pebs(counter, belief->format),
		[NOTIFYING] = counter->flags & NOTICES,
		[MASKING] = counter->flags & PMUSAMP_COUNTER_MASK,
		[LENGTHENED] = counter->long_period,
		[SWITCHING] = counter->switch_after,
		[ONE_FOR_ONE] = is_one_for_one(counter),
		[PROBING] = counter_is_probe(counter),
	};

	forget_counter(belief, counter->index);
	for (int trait = 0; trait < NR_TRAITS; trait++)
		belief->with[trait] |= (uint64_t)traits[trait]
				       << counter->index;
	belief->recorded[counter->index] = counter->record_mask;
	belief->reset[counter->index] = counter->reset_mask;
	belief->set_of[counter->index] = counter->set;
}

static void forget_set(struct belief *belief, unsigned int index)
{
	belief->sets &= ~BIT(index);
	belief->exact_sets &= ~BIT(index);
	belief->timed_sets &= ~BIT(index);
	belief->fresh_sets &= ~BIT(index);
	belief->timeouts[index] = 0;
}

static void write_set(struct belief *belief, const struct pmusamp_set *set)
{
	forget_set(belief, set->index);
	belief->sets |= BIT(set->index);
	belief->fresh_sets |= BIT(set->index);
	if (set->flags & PMUSAMP_SET_EXACT)
		belief->exact_sets |= BIT(set->index);
	if (set->timeout)
		belief->timed_sets |= BIT(set->index);
	belief->timeouts[set->index] = set->timeout;
}

static void delete_set(struct belief *belief, unsigned int index)
{
	forget_set(belief, index);
	for_each_bit(i, belief_members(belief, index))
		forget_counter(belief, i);
}

static void load(struct belief *belief, const struct call *call)
{
	belief->targets |= BIT(call->target);
	belief->fresh_sets = 0;
	belief->with[LOADED_ONCE] = belief->with[WRITTEN];
	belief->with[BATCHED] = belief_batchable(belief);
	/* Such counters also run while they are not being counted. */
	if (call->body.call.flags || belief->sets != BIT(0))
		belief->with[ONE_FOR_ONE] = 0;

	if (belief->state == PMUSAMP_STATE_UNLOADED)
		belief->state = PMUSAMP_STATE_STOPPED;
	if (belief->state == PMUSAMP_STATE_STOPPED &&
	    (call->body.call.flags & PMUSAMP_LOAD_START_ON_EXEC))
		belief->state = PMUSAMP_STATE_RUNNING;
}

void belief_apply(struct belief *belief, const struct call *call)
{
	switch (call->kind) {
	case CALL_WRITE_COUNTERS:
		for (unsigned int i = 0; i < call_nr_entries(call); i++)
			write_counter(belief, &call->enclosed.counters[i]);
		break;
	case CALL_WRITE_SETS:
		for (unsigned int i = 0; i < call_nr_entries(call); i++)
			write_set(belief, &call->enclosed.sets[i]);
		break;
	case CALL_DELETE_SETS:
		for (unsigned int i = 0; i < call_nr_entries(call); i++)
			delete_set(belief, call->enclosed.sets[i].index);
		break;
	case CALL_LOAD:
		load(belief, call);
		break;
	case CALL_START:
	case CALL_RESTART:
		belief->state = PMUSAMP_STATE_RUNNING;
		break;
	case CALL_STOP:
		belief->state = PMUSAMP_STATE_STOPPED;
		break;
	case CALL_UNLOAD:
		belief->state = PMUSAMP_STATE_UNLOADED;
		belief->targets = 0;
		belief->nr_ended = 0;
		break;
	default:
		break;
	}
}

static unsigned int nr_targets(const struct belief *belief)
{
	return __builtin_popcount(belief->targets) + belief->nr_ended;
}

static bool adds_up(const struct pmusamp_tally *tally)
{
	return tally->taken ==
	       tally->delivered + tally->lost_full + tally->lost_masked +
		       tally->lost_stopped + tally->lost_collided;
}

static bool fits_create(const struct call *call)
{
	const struct pmusamp_create *const create = &call->body.create;

	if (format_of(create) == FORMAT_NONE)
		return !create->out_ring_bytes;
	return create->out_ring_bytes == (create->ring_bytes ?: 1U << 20) &&
	       create->out_nr_rings >= machine.nr_cpus;
}

/* A listing does not wait for a call that is under way. */
static bool fits_list(const struct belief *belief, const struct call *call)
{
	const struct pmusamp_list *const list = &call->body.list;

	if (list->after >= UNKNOWN_ID)
		return !list->out_id;
	if (call->alone &&
	    (list->out_state != belief->state ||
	     list->out_nr_targets != nr_targets(belief) ||
	     (int)list->out_nr_cpus !=
		     __builtin_popcount(belief->targets & CPU_TARGETS)))
		return false;
	return list->out_id == belief->id && (pid_t)list->out_pid == getpid() &&
	       list->out_flags == belief->flags &&
	       !strcmp(list->out_format, format_names[belief->format]);
}

static bool fits_status(const struct belief *belief,
			const struct pmusamp_status *status)
{
	return status->out_id == belief->id &&
	       (!belief->seed || status->out_seed == belief->seed) &&
	       status->out_state == belief->state &&
	       status->out_nr_targets == nr_targets(belief) &&
	       status->out_nr_ended == belief->nr_ended &&
	       adds_up(&status->out_tally) &&
	       (belief->with[LOADED_ONCE] || !status->out_tally.taken) &&
	       (belief->format == FORMAT_HISTOGRAM || !status->out_held) &&
	       ((belief->flags & PMUSAMP_CREATE_LOSSLESS) ||
		!status->out_waits);
}

static enum pmusamp_method method_of(const struct belief *belief, uint64_t bit)
{
	if (!(belief->with[SAMPLING] & bit))
		return PMUSAMP_METHOD_COUNT;
	if (belief->with[BATCHED] & bit)
		return PMUSAMP_METHOD_BATCH;
	if (belief->with[PRECISE] & bit)
		return PMUSAMP_METHOD_PRECISE;
	if (belief->with[HARDWARE] & bit)
		return PMUSAMP_METHOD_INTERRUPT;
	return belief->with[CLOCK] & bit ? PMUSAMP_METHOD_CLOCK :
					   PMUSAMP_METHOD_SOFTWARE;
}

static bool fits_inspect(const struct belief *belief,
			 const struct pmusamp_inspect *inspect)
{
	const enum pmusamp_method method =
		method_of(belief, BIT(inspect->index));

	return inspect->out_method == method &&
	       !!inspect->out_precise == (method >= PMUSAMP_METHOD_PRECISE) &&
	       !!inspect->out_why_unbatched.code ==
		       (method == PMUSAMP_METHOD_PRECISE) &&
	       !(inspect->out_fields & ~belief->fields) &&
	       adds_up(&inspect->out_tally) &&
	       (method != PMUSAMP_METHOD_COUNT || !inspect->out_tally.taken);
}

static bool fits_count(const struct belief *belief,
		       const struct pmusamp_count *count)
{
	return count->out_time_running <= count->out_time_enabled &&
	       ((belief->with[LOADED_ONCE] & BIT(count->index)) ||
		!(count->out_value | count->out_time_enabled));
}

static bool fits_set(const struct belief *belief, const struct pmusamp_set *set)
{
	const bool exact = belief->exact_sets & BIT(set->index);

	if (set->flags != (exact ? PMUSAMP_SET_EXACT : 0) ||
	    set->timeout != belief->timeouts[set->index])
		return false;
	if (belief->fresh_sets & BIT(set->index))
		return !set->out_runs && !set->out_active_time;
	return set->index || set->out_runs >= nr_targets(belief);
}

bool belief_fits_outputs(const struct belief *belief, const struct call *call)
{
	bool fits = true;

	switch (call->kind) {
	case CALL_CREATE:
		return fits_create(call);
	case CALL_LIST:
		return fits_list(belief, call);
	case CALL_CONTROL:
		return !call->body.control.out_refused &&
		       !strcmp(call->body.control.out_text, ANSWER_TEXT);
	case CALL_STATUS:
		return fits_status(belief, &call->body.status);
	case CALL_INSPECT_COUNTER:
		return fits_inspect(belief, &call->body.inspect);
	case CALL_READ_COUNTERS:
		for (unsigned int i = 0; i < call_nr_entries(call); i++)
			fits &= fits_count(belief, &call->enclosed.counts[i]);
		return fits;
	case CALL_READ_SETS:
		for (unsigned int i = 0; i < call_nr_entries(call); i++)
			fits &= fits_set(belief, &call->enclosed.sets[i]);
		return fits;
	default:
		return true;
	}
}
