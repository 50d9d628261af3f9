// SPDX-License-Identifier: MIT
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "draw.h"

/* Fills a struct's outputs, from @first to its end, with what the module must replace. */
#define SOIL(object, first)                                                 \
	memset((char *)(object) + offsetof(typeof(*(object)), first), 0xa5, \
	       sizeof(*(object)) - offsetof(typeof(*(object)), first))

enum call_kind draw_kind(struct dice *dice, const struct belief *belief)
{
	if (dice_below(dice, 5) < 3)
		return dice_below(dice, NR_CALL_KINDS);
	if (!belief->with[WRITTEN])
		return dice_one_in(dice, 4) ? CALL_WRITE_SETS :
					      CALL_WRITE_COUNTERS;
	if (belief->state == PMUSAMP_STATE_UNLOADED)
		return DICE_PICK(dice, CALL_LOAD, CALL_LOAD,
				 CALL_WRITE_COUNTERS);
	if (belief->state == PMUSAMP_STATE_STOPPED)
		return DICE_PICK(dice, CALL_START, CALL_START, CALL_LOAD);
	return DICE_PICK(dice, CALL_LOAD, CALL_STOP, CALL_UNLOAD, CALL_RESTART,
			 CALL_FLUSH, CALL_STATUS, CALL_READ_COUNTERS,
			 CALL_INSPECT_COUNTER);
}

static void draw_fields(struct dice *dice, enum format format,
			struct pmusamp_fields_arg *arg)
{
	const uint32_t offered = COMMON_FIELDS |
				 (format == FORMAT_PEBS ? MEMORY_FIELDS : 0);

	*arg = (struct pmusamp_fields_arg){ .fields = dice_word(dice) &
						      offered };
	/* Stacks rule out batches. */
	if (dice_one_in(dice, 2))
		arg->fields &= ~STACK_FIELDS;
	if (arg->fields & PMUSAMP_FIELD_STACK)
		arg->stack_depth =
			DICE_PICK(dice, 0, 1, 8, PMUSAMP_MAX_STACK_DEPTH);
	if (arg->fields & PMUSAMP_FIELD_USER_STACK)
		arg->stack_bytes = DICE_PICK(dice, 0, 8, 512, 512,
					     PMUSAMP_MAX_STACK_BYTES);
}

static void spoil_create(struct dice *dice, struct call *call)
{
	struct pmusamp_create *const create = &call->body.create;

	switch (dice_below(dice, 9)) {
	case 0:
		create->call.flags |= dice_word(dice) &
				      call_types[CALL_CREATE].flags;
		break;
	case 1:
		/* Not a name, so that no module is looked for; perhaps without its NUL. */
		memset(create->format, '\e',
		       1 + dice_below(dice, sizeof(create->format)));
		break;
	case 2:
		strncpy(create->format, format_names[FORMAT_PEBS_P4],
			sizeof(create->format) - 1);
		break;
	case 3:
		create->ring_bytes = DICE_PICK(dice, 1, 2048, 12288,
					       2 * PMUSAMP_MAX_RING_BYTES,
					       UINT32_MAX);
		break;
	case 4:
		create->wakeup_bytes =
			DICE_PICK(dice, (1 << 20) + 1, UINT32_MAX);
		break;
	case 5:
		/* Also a histogram's table. */
		call->enclosed.fields.fields |= BIT(dice_below(dice, 32));
		break;
	case 6:
		call->enclosed.fields.stack_depth = DICE_PICK(
			dice, PMUSAMP_MAX_STACK_DEPTH + 1, UINT16_MAX);
		break;
	case 7:
		/* Also a histogram's reserved field. */
		call->enclosed.fields.stack_bytes =
			DICE_PICK(dice, 1, 64, UINT16_MAX);
		break;
	default:
		call->enclosure.size = DICE_PICK(dice, 4, 8);
	}
}

static void draw_create(struct dice *dice, struct call *call)
{
	const enum format format = DICE_PICK(dice, FORMAT_NONE, FORMAT_DEFAULT,
					     FORMAT_DEFAULT, FORMAT_DEFAULT,
					     FORMAT_PEBS, FORMAT_PEBS,
					     FORMAT_HISTOGRAM);
	struct pmusamp_create *const create = &call->body.create;

	strncpy(create->format, format_names[format],
		sizeof(create->format) - 1);
	create->call.flags =
		DICE_PICK(dice, 0, 0, 0, 0, PMUSAMP_CREATE_NO_BATCH,
			  PMUSAMP_CREATE_MUST_BATCH, PMUSAMP_CREATE_LOSSLESS,
			  PMUSAMP_CREATE_LOSSLESS);
	create->call.flags |= dice_maybe(dice, 2, PMUSAMP_CREATE_CONTROLLED);
	create->seed = dice_below(dice, 8);
	draw_fields(dice, format, &call->enclosed.fields);
	if (format == FORMAT_HISTOGRAM) {
		call->enclosed.histogram = (struct pmusamp_histogram_arg){};
		call->enclosed.histogram.table_bytes =
			DICE_PICK(dice, 0, 2048, 2052, 4096);
		call->enclosed.histogram.stack_depth =
			DICE_PICK(dice, 0, 0, 4, PMUSAMP_MAX_STACK_DEPTH);
	}
	if (format != FORMAT_NONE) {
		call->enclosure.size = dice_one_in(dice, 8) ?
					       0 :
					       sizeof(call->enclosed.fields);
		/* Small rings wrap and fill. */
		create->ring_bytes =
			DICE_PICK(dice, 4096, 4096, 4096, 4096, 8192, 32768);
		if (dice_one_in(dice, 32))
			create->ring_bytes = 0;
		create->wakeup_bytes = DICE_PICK(dice, 0, 1, 4096);
	}
	while (dice_one_in(dice, 3))
		spoil_create(dice, call);
}

static void draw_list(struct dice *dice, const struct belief *belief,
		      struct pmusamp_list *list)
{
	SOIL(list, out_id);
	list->after = dice_one_in(dice, 8) ? UINT64_MAX : belief->id - 1;
	list->pid = (pid_t)DICE_PICK(dice, 0, 0, 0, getpid(), getpid(), -1);
	list->reserved = dice_one_in(dice, 16);
}

static void draw_control(struct dice *dice, const struct belief *belief,
			 struct call *call)
{
	struct pmusamp_control *const control = &call->body.control;

	SOIL(control, out_refused);
	control->id = belief->id + dice_maybe(dice, 10, UNKNOWN_ID);
	control->request =
		dice_one_in(dice, 10) ?
			DICE_PICK(dice, 0, PMUSAMP_REQUEST_ZERO + 1) :
			PMUSAMP_REQUEST_ON +
				dice_below(dice, PMUSAMP_REQUEST_ZERO);
	control->timeout_ms = call->alone ? 1 : 10;
	if (dice_one_in(dice, 12))
		control->timeout_ms = PMUSAMP_MAX_REQUEST_MS + 1;
	control->reserved = dice_one_in(dice, 16);
}

/* It matches no request: the reader answers those. */
static void draw_answer(struct dice *dice, struct pmusamp_answer *answer)
{
	answer->call.flags = dice_maybe(dice, 2, PMUSAMP_ANSWER_REFUSED);
	answer->ticket = DICE_PICK(dice, 0, UNKNOWN_ID);
	memset(answer->text, 'a',
	       DICE_PICK(dice, 0, 1, sizeof(answer->text) - 1,
			 sizeof(answer->text)));
}

static void draw_load(struct dice *dice, const struct belief *belief,
		      struct call *call)
{
	const bool wants_cpu = belief->targets & CPU_TARGETS ?
				       !dice_one_in(dice, 4) :
				       dice_one_in(dice, 8);

	if (wants_cpu)
		call->target = DICE_PICK(dice, TARGET_CPU_0, TARGET_CPU_1);
	else
		call->target = DICE_PICK(dice, TARGET_ACTOR_0, TARGET_ACTOR_0,
					 TARGET_ACTOR_1, TARGET_ACTOR_1,
					 TARGET_OWN_THREAD);
	if (!wants_cpu || dice_one_in(dice, 8)) {
		call->body.call.flags =
			dice_maybe(dice, 3, PMUSAMP_LOAD_INHERIT);
		call->body.call.flags |=
			dice_maybe(dice, 10, PMUSAMP_LOAD_START_ON_EXEC);
	}
	if (dice_one_in(dice, 8))
		call->proof = dice_below(dice, NR_PROOFS);
	else if (dice_one_in(dice, 8))
		call->proof = DICE_PICK(dice, PROOF_WITHOUT_KERNEL,
					PROOF_WITHOUT_REGISTERS,
					PROOF_OF_THE_DEAD);
	/* An actor can die only between calls. */
	if (call->proof == PROOF_OF_THE_DEAD &&
	    (!call->alone || call->target > TARGET_ACTOR_1))
		call->proof = PROOF_SOUND;
	call->body.load.reserved = dice_one_in(dice, 64);
}

static void draw_body(struct dice *dice, const struct belief *belief,
		      struct call *call)
{
	switch (call->kind) {
	case CALL_CREATE:
		draw_create(dice, call);
		break;
	case CALL_LIST:
		draw_list(dice, belief, &call->body.list);
		break;
	case CALL_CONTROL:
		draw_control(dice, belief, call);
		break;
	case CALL_ANSWER:
		draw_answer(dice, &call->body.answer);
		break;
	case CALL_INSPECT_COUNTER:
		SOIL(&call->body.inspect, out_method);
		call->body.inspect.index = draw_counter_index(dice, belief);
		break;
	case CALL_LOAD:
		draw_load(dice, belief, call);
		break;
	case CALL_STATUS:
		SOIL(&call->body.status, out_id);
		call->body.status.reserved = dice_one_in(dice, 32);
		break;
	default:
		if (call_types[call->kind].entry_size)
			draw_entries(dice, belief, call);
	}
}

/* A longer struct with zeros is no fault, but belongs with them. */
static void spoil_parcel(struct dice *dice, struct parcel *parcel)
{
	const uint32_t size = parcel->size;

	switch (dice_below(dice, 5)) {
	case 0:
		parcel->size = DICE_PICK(dice, 0, 1, size / 2, size - 1,
					 PMUSAMP_MAX_STRUCT_BYTES + 1,
					 UINT32_MAX);
		break;
	case 1:
		parcel->junk = true;
		/* fall through */
	case 2:
		parcel->size = DICE_PICK(dice, size + 1, size + 8, size + 64,
					 PMUSAMP_MAX_STRUCT_BYTES);
		break;
	default:
		parcel->lodging = DICE_PICK(dice, LODGED_READ_ONLY, LODGED_CUT,
					    LODGED_CUT, LODGED_CUT,
					    LODGED_AT_NULL, LODGED_IN_KERNEL);
	}
}

static void spoil_envelope(struct dice *dice, struct call *call)
{
	switch (dice_below(dice, 8)) {
	case 0:
		call->misdirected = true;
		break;
	case 1:
		call->body.call.flags |= BIT(dice_below(dice, 32));
		break;
	case 2:
		call->reason_lodging =
			LODGED_READ_ONLY + dice_below(dice, LODGED_IN_KERNEL);
		break;
	default:
		spoil_parcel(dice,
			     call->enclosure.size && dice_one_in(dice, 3) ?
				     &call->enclosure :
				     &call->parcel);
	}
}

void draw_call(struct dice *dice, const struct belief *belief,
	       enum call_kind kind, bool alone, struct call *call)
{
	memset(call, 0, offsetof(struct call, enclosed));
	call->kind = kind;
	call->alone = alone;
	call->parcel.size = call_types[kind].size;
	call->enclosure.size = call_types[kind].entry_size;
	draw_body(dice, belief, call);
	while (dice_one_in(dice, 4))
		spoil_envelope(dice, call);
}
