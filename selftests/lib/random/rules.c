// SPDX-License-Identifier: MIT
/* Which answers a call may give. Each function returns a bit for each reason. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "belief.h"

#define IF(condition, code) ((condition) ? BIT(PMUSAMP_REASON_##code) : 0)

#define MODES (PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL)
#define COUNTER_FLAGS (MODES | NOTICES | PMUSAMP_COUNTER_ONE_CORE_TYPE)

/* More than a sample takes beside the copy of its stack. */
#define SAMPLE_ALLOWANCE 4096

static bool is_missized(struct parcel parcel, size_t size)
{
	return parcel.size < size || parcel.size > PMUSAMP_MAX_STRUCT_BYTES;
}

static uint64_t parcel_faults(struct parcel parcel, size_t size,
			      bool is_written)
{
	return IF(parcel.junk && parcel.size > size, UNKNOWN_TAIL) |
	       IF(parcel.lodging > LODGED_READ_ONLY, BAD_ADDRESS) |
	       IF(parcel.lodging == LODGED_READ_ONLY && is_written,
		  BAD_ADDRESS);
}

static uint64_t envelope_faults(const struct call *call)
{
	const struct call_type *const type = &call_types[call->kind];
	const uint32_t nr = call->body.vector.nr_entries;
	const uint64_t faults =
		IF(call->misdirected || call->kind == CALL_UNKNOWN,
		   UNKNOWN_CALL) |
		IF(is_missized(call->parcel, type->size), STRUCT_SIZE) |
		IF(call->body.call.flags & ~type->flags, UNKNOWN_BITS) |
		parcel_faults(call->parcel, type->size,
			      type->has_outputs && !type->entry_size);

	if (!type->entry_size)
		return faults;
	return faults | IF(!nr, BAD_VALUE) |
	       IF(nr > PMUSAMP_MAX_COUNTERS, LIMIT) |
	       IF(is_missized(call->enclosure, type->entry_size), STRUCT_SIZE) |
	       parcel_faults(call->enclosure, type->entry_size,
			     type->has_outputs);
}

static uint32_t ring_bytes(const struct call *call)
{
	return call->body.create.ring_bytes ?: 1U << 20;
}

static uint32_t stack_bytes(const struct call *call)
{
	const struct pmusamp_fields_arg *const arg = &call->enclosed.fields;

	if (!call->enclosure.size ||
	    format_of(&call->body.create) == FORMAT_HISTOGRAM ||
	    !(arg->fields & PMUSAMP_FIELD_USER_STACK))
		return 0;
	return arg->stack_bytes ?: 8192;
}

static uint64_t argument_faults(const struct call *call, enum format format)
{
	const struct pmusamp_histogram_arg *const table =
		&call->enclosed.histogram;
	const struct pmusamp_fields_arg *const arg = &call->enclosed.fields;
	const uint32_t offered = COMMON_FIELDS |
				 (format == FORMAT_PEBS ? MEMORY_FIELDS : 0);
	const uint64_t faults =
		IF(is_missized(call->enclosure, sizeof(*arg)), ARG_SIZE) |
		parcel_faults(call->enclosure, sizeof(*arg), false);

	if (format == FORMAT_HISTOGRAM)
		return faults | IF(table->reserved, UNKNOWN_BITS) |
		       IF(table->stack_depth > PMUSAMP_MAX_STACK_DEPTH, LIMIT) |
		       IF(table->table_bytes && table->table_bytes < 2048,
			  BAD_ARG) |
		       IF(table->table_bytes > PMUSAMP_MAX_TABLE_BYTES,
			  BAD_ARG) |
		       IF(table->table_bytes > ring_bytes(call) / 2, RING_SIZE);
	return faults | IF(arg->fields & ~offered, BAD_ARG) |
	       IF(arg->stack_depth && !(arg->fields & PMUSAMP_FIELD_STACK),
		  BAD_ARG) |
	       IF(arg->stack_bytes && !(arg->fields & PMUSAMP_FIELD_USER_STACK),
		  BAD_ARG) |
	       IF(arg->stack_depth > PMUSAMP_MAX_STACK_DEPTH, LIMIT) |
	       IF(arg->stack_bytes % 8, BAD_ARG) |
	       IF(stack_bytes(call) >= ring_bytes(call), RING_SIZE);
}

static uint64_t create_faults(const struct call *call)
{
	const struct pmusamp_create *const create = &call->body.create;
	const uint32_t flags = create->call.flags, ring = ring_bytes(call);
	const enum format format = format_of(create);
	const uint64_t faults = IF((flags & PMUSAMP_CREATE_NO_BATCH) &&
					   (flags & PMUSAMP_CREATE_MUST_BATCH),
				   COMBINATION);

	if (format == FORMAT_NONE)
		return faults |
		       IF(flags & PMUSAMP_CREATE_LOSSLESS, COMBINATION) |
		       IF(call->enclosure.size, ARG_SIZE) |
		       IF(create->ring_bytes || create->wakeup_bytes,
			  RING_SIZE);
	return faults | IF(format == FORMAT_UNKNOWN, UNKNOWN_FORMAT) |
	       IF(format == FORMAT_PEBS_P4, NO_PEBS) |
	       IF(!powerof2(ring) || ring < (uint32_t)getpagesize() ||
			  ring > PMUSAMP_MAX_RING_BYTES,
		  RING_SIZE) |
	       IF(create->wakeup_bytes > ring, RING_SIZE) |
	       (call->enclosure.size ? argument_faults(call, format) : 0);
}

static uint64_t set_number_faults(const struct belief *belief, uint32_t set)
{
	if (set >= PMUSAMP_MAX_SETS)
		return IF(true, LIMIT);
	return IF(!(belief->sets & BIT(set)), NO_SET);
}

static uint64_t counter_number_faults(const struct belief *belief,
				      uint32_t index)
{
	if (index >= PMUSAMP_MAX_COUNTERS)
		return IF(true, LIMIT);
	return IF(!(belief->with[WRITTEN] & BIT(index)), NO_COUNTER);
}

static uint64_t period_faults(const struct belief *belief,
			      const struct pmusamp_counter *counter,
			      uint64_t mean, unsigned int jitter)
{
	const double spread = (double)mean * jitter / 100;
	const double too_long =
		counter_needs_pebs(counter, belief->format) ? 0x1p31 : 0x1p63;
	double shortest = counter->type == PERF_TYPE_SOFTWARE ? 0 : 2;

	if (counter_is_clock(counter))
		shortest = 10000;
	return IF(mean && (mean - spread < shortest ||
			   mean + spread >= too_long),
		  BAD_PERIOD);
}

static uint64_t event_faults(const struct belief *belief,
			     const struct pmusamp_counter *counter)
{
	const uint64_t imprecise =
		IF(counter_needs_pebs(counter, belief->format), NOT_PRECISE);

	if (counter->type != PERF_TYPE_SOFTWARE)
		return IF(counter->type == PERF_TYPE_TRACEPOINT ||
				  counter->type == PERF_TYPE_BREAKPOINT,
			  UNSUPPORTED_EVENT);
	if (!counter_is_probe(counter))
		return imprecise | IF(counter->config >= PERF_COUNT_SW_MAX,
				      UNSUPPORTED_EVENT);
	return imprecise |
	       IF(!(counter->flags & PMUSAMP_COUNTER_USER), COMBINATION) |
	       IF(counter->config1 != machine.probe.config1 ||
			  counter->config2 != machine.probe.config2,
		  BAD_VALUE);
}

static uint64_t counter_faults(const struct belief *belief,
			       const struct pmusamp_counter *counter)
{
	const bool awaits_overflow =
		(counter->flags & NOTICES) || counter->first_period ||
		counter->long_period || counter->record_mask ||
		counter->reset_mask || counter->switch_after;
	const bool cannot_wait = (counter->flags & PMUSAMP_COUNTER_KERNEL) ||
				 counter_is_probe(counter);

	return IF(counter->index >= PMUSAMP_MAX_COUNTERS, LIMIT) |
	       IF((counter->flags & ~COUNTER_FLAGS) || counter->reserved,
		  UNKNOWN_BITS) |
	       IF(!(counter->flags & MODES) || counter->precise > 3,
		  BAD_VALUE) |
	       IF(counter->jitter > PMUSAMP_MAX_JITTER, LIMIT) |
	       IF(__builtin_popcountll(counter->record_mask) >
			  PMUSAMP_MAX_RECORDED,
		  LIMIT) |
	       IF(awaits_overflow && !counter->period, COMBINATION) |
	       IF(counter->record_mask &&
			  !(belief->fields & PMUSAMP_FIELD_COUNTERS),
		  COMBINATION) |
	       IF(counter->period && cannot_wait &&
			  (belief->flags & PMUSAMP_CREATE_LOSSLESS),
		  COMBINATION) |
	       set_number_faults(belief, counter->set) |
	       event_faults(belief, counter) |
	       period_faults(belief, counter, counter->period,
			     counter->jitter) |
	       period_faults(belief, counter, counter->long_period,
			     counter->jitter) |
	       period_faults(belief, counter, counter->first_period, 0);
}

static bool repeats_index(const struct pmusamp_counter *counters,
			  unsigned int last)
{
	for (unsigned int i = 0; i < last; i++)
		if (counters[i].index == counters[last].index)
			return true;
	return false;
}

static uint64_t new_set_faults(const struct pmusamp_set *set)
{
	return IF(set->index >= PMUSAMP_MAX_SETS, LIMIT) |
	       IF(set->flags & ~PMUSAMP_SET_EXACT, UNKNOWN_BITS) |
	       IF(set->timeout && (set->timeout < PMUSAMP_MIN_TIMEOUT ||
				   set->timeout > INT64_MAX),
		  BAD_PERIOD) |
	       IF(set->timeout && (set->flags & PMUSAMP_SET_EXACT),
		  COMBINATION);
}

static uint64_t entry_faults(const struct belief *belief,
			     const struct call *call, unsigned int i)
{
	const struct pmusamp_count *const count = &call->enclosed.counts[i];
	const struct pmusamp_set *const set = &call->enclosed.sets[i];

	switch (call->kind) {
	case CALL_WRITE_COUNTERS:
		return counter_faults(belief, &call->enclosed.counters[i]) |
		       IF(repeats_index(call->enclosed.counters, i), BAD_VALUE);
	case CALL_READ_COUNTERS:
		return counter_number_faults(belief, count->index) |
		       IF(count->reserved, UNKNOWN_BITS);
	case CALL_WRITE_SETS:
		return new_set_faults(set);
	case CALL_DELETE_SETS:
		return set_number_faults(belief, set->index) |
		       IF(!set->index, BAD_VALUE);
	default:
		return set_number_faults(belief, set->index);
	}
}

static uint64_t vector_faults(const struct belief *belief,
			      const struct call *call)
{
	const bool changes = !call_types[call->kind].has_outputs;
	uint64_t faults = IF(changes && belief->state != PMUSAMP_STATE_UNLOADED,
			     WRONG_STATE);

	for (unsigned int i = 0; i < call_nr_entries(call); i++)
		faults |= entry_faults(belief, call, i);
	return faults;
}

static uint64_t exact_set_faults(const struct belief *belief, unsigned int set)
{
	const uint32_t later = belief->sets & ~(BIT(set + 1) - 1);
	const unsigned int next = later ? __builtin_ctz(later) : 0;

	return IF(!(belief_members(belief, set) & belief->with[SWITCHING]),
		  COMBINATION) |
	       IF((belief_members(belief, next) & belief->with[SAMPLING]) ||
			  belief->timeouts[next],
		  COMBINATION);
}

/* Of the counters and sets, whatever the target. */
static uint64_t plan_faults(const struct belief *belief)
{
	const uint64_t *const with = belief->with;
	uint64_t faults =
		IF(!with[WRITTEN], NO_COUNTER) |
		IF(with[UNSUPPORTED], UNSUPPORTED_EVENT) |
		IF(belief->sets == BIT(0) &&
			   (belief->timed_sets || with[SWITCHING]),
		   COMBINATION) |
		IF((belief->flags & PMUSAMP_CREATE_MUST_BATCH) &&
			   (with[SAMPLING] & ~belief_batchable(belief)),
		   NO_BATCH);

	for_each_bit(i, with[SAMPLING]) {
		const uint64_t peers = belief->recorded[i] | belief->reset[i];

		faults |= IF(peers & ~belief_members(belief, belief->set_of[i]),
			     NO_COUNTER) |
			  IF(belief->reset[i] & with[SAMPLING], COMBINATION);
	}
	for_each_bit(set, belief->exact_sets)
		faults |= exact_set_faults(belief, set);
	return faults;
}

static uint64_t proof_faults(const struct belief *belief, enum proof proof)
{
	const uint64_t in_kernel = belief->with[IN_KERNEL];
	const bool sees_registers = (in_kernel & belief->with[SAMPLING]) &&
				    (belief->fields & PMUSAMP_FIELD_REGISTERS);

	return IF(proof >= PROOF_CLOSED, BAD_PROOF) |
	       IF(proof == PROOF_OF_THE_DEAD, NO_TARGET) |
	       IF(proof == PROOF_WITHOUT_KERNEL && in_kernel, NO_PERMISSION) |
	       IF(proof == PROOF_WITHOUT_REGISTERS && sees_registers,
		  NO_PERMISSION);
}

static uint64_t load_faults(const struct belief *belief,
			    const struct call *call)
{
	const uint32_t flags = call->body.call.flags;
	const bool is_cpu = BIT(call->target) & CPU_TARGETS;
	const bool has_cpus = belief->targets & CPU_TARGETS;
	const bool can_wait = !is_cpu && call->target != TARGET_OWN_THREAD;
	const bool suits_tree = belief->sets == BIT(0) &&
				!belief->with[LENGTHENED];

	return IF(call->body.load.reserved, UNKNOWN_BITS) |
	       IF(belief->targets & BIT(call->target), ALREADY_LOADED) |
	       IF(belief->state != PMUSAMP_STATE_UNLOADED && is_cpu != has_cpus,
		  COMBINATION) |
	       IF(is_cpu && flags, COMBINATION) |
	       IF((flags & PMUSAMP_LOAD_INHERIT) && !suits_tree, COMBINATION) |
	       IF((belief->flags & PMUSAMP_CREATE_LOSSLESS) && !can_wait,
		  COMBINATION) |
	       proof_faults(belief, call->proof) | plan_faults(belief);
}

static uint64_t control_faults(const struct belief *belief,
			       const struct call *call)
{
	const struct pmusamp_control *const control = &call->body.control;
	const uint64_t faults =
		IF(control->request < PMUSAMP_REQUEST_ON ||
			   control->request > PMUSAMP_REQUEST_ZERO,
		   BAD_VALUE) |
		IF(control->timeout_ms > PMUSAMP_MAX_REQUEST_MS, LIMIT) |
		IF(control->reserved, UNKNOWN_BITS);

	if (control->id != belief->id)
		return faults | IF(true, NO_CONTEXT);
	if (!(belief->flags & PMUSAMP_CREATE_CONTROLLED))
		return faults | IF(true, NOT_CONTROLLED);
	return faults ?: IF(call->alone, NO_ANSWER);
}

static uint64_t inspect_faults(const struct belief *belief, uint32_t index)
{
	const uint64_t faults = counter_number_faults(belief, index);

	return faults ?:
			IF(!(belief->with[LOADED_ONCE] & BIT(index)),
			   WRONG_STATE);
}

/* Any one of these must make the call fail. */
static uint64_t own_faults(const struct belief *belief, const struct call *call)
{
	const enum pmusamp_state state = belief->state;

	switch (call->kind) {
	case CALL_CREATE:
		return create_faults(call);
	case CALL_LIST:
		return IF(call->body.list.reserved, UNKNOWN_BITS) |
		       IF(call->body.list.pid < 0, BAD_VALUE);
	case CALL_CONTROL:
		return control_faults(belief, call);
	case CALL_ANSWER:
		return IF(!memchr(call->body.answer.text, 0,
				  PMUSAMP_ANSWER_BYTES),
			  BAD_VALUE);
	case CALL_INSPECT_COUNTER:
		return inspect_faults(belief, call->body.inspect.index);
	case CALL_LOAD:
		return load_faults(belief, call);
	case CALL_STATUS:
		return IF(call->body.status.reserved, UNKNOWN_BITS);
	case CALL_START:
		return IF(state != PMUSAMP_STATE_STOPPED, WRONG_STATE);
	case CALL_STOP:
		return IF(state != PMUSAMP_STATE_RUNNING &&
				  state != PMUSAMP_STATE_MASKED,
			  WRONG_STATE);
	case CALL_RESTART:
		return IF(state != PMUSAMP_STATE_MASKED, WRONG_STATE);
	case CALL_UNLOAD:
		return IF(state == PMUSAMP_STATE_UNLOADED, WRONG_STATE);
	case CALL_FLUSH:
	case CALL_UNKNOWN:
		return 0;
	default:
		return vector_faults(belief, call);
	}
}

static bool must_fit_at_once(const struct belief *belief)
{
	uint64_t peers = 0;

	for_each_bit(i, belief->with[SAMPLING])
		peers |= belief->recorded[i] | belief->reset[i];
	return belief->with[HARDWARE] && (peers || belief->exact_sets);
}

/* These depend on what the model does not know. */
static uint64_t risks(const struct belief *belief, const struct call *call)
{
	switch (call->kind) {
	case CALL_CREATE:
		/* The exact size of a sample. */
		return IF((call->enclosure.size &&
			   ring_bytes(call) < 2 * (stack_bytes(call) +
						   SAMPLE_ALLOWANCE)) &&
				  (stack_bytes(call) ||
				   call->enclosed.fields.stack_depth),
			  RING_SIZE);
	case CALL_CONTROL:
		/* Whether another thread answers, or asks first. */
		if (call->alone || control_faults(belief, call))
			return 0;
		return IF(true, NO_ANSWER) | IF(true, WRONG_STATE);
	case CALL_LOAD:
		/* How many counters others have pinned. */
		return IF(belief->state == PMUSAMP_STATE_UNLOADED &&
				  must_fit_at_once(belief),
			  NO_ROOM);
	default:
		return 0;
	}
}

uint64_t rules_allow(const struct belief *belief, const struct call *call)
{
	const uint64_t faults = envelope_faults(call) |
				own_faults(belief, call);

	return (faults ?: IF(true, NONE)) | risks(belief, call);
}
