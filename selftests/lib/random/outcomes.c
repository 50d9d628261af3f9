// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "belief.h"
#include "outcomes.h"

#define NR_CODES 64
#define CODE(name) BIT(PMUSAMP_REASON_##name)

#define OF_EVERY_CALL                                          \
	(CODE(NONE) | CODE(UNKNOWN_CALL) | CODE(STRUCT_SIZE) | \
	 CODE(UNKNOWN_TAIL) | CODE(UNKNOWN_BITS) | CODE(BAD_ADDRESS))
#define OF_EVERY_VECTOR (CODE(BAD_VALUE) | CODE(LIMIT))

static const uint64_t own_outcomes[NR_CALL_KINDS] = {
	[CALL_CREATE] = CODE(COMBINATION) | CODE(UNKNOWN_FORMAT) |
			CODE(NO_PEBS) | CODE(ARG_SIZE) | CODE(BAD_ARG) |
			CODE(RING_SIZE) | CODE(LIMIT),
	[CALL_LIST] = CODE(BAD_VALUE),
	[CALL_CONTROL] = CODE(BAD_VALUE) | CODE(LIMIT) | CODE(NO_CONTEXT) |
			 CODE(NOT_CONTROLLED) | CODE(NO_ANSWER),
	[CALL_ANSWER] = CODE(BAD_VALUE),
	[CALL_WRITE_COUNTERS] = OF_EVERY_VECTOR | CODE(WRONG_STATE) |
				CODE(NO_SET) | CODE(UNSUPPORTED_EVENT) |
				CODE(NOT_PRECISE) | CODE(BAD_PERIOD) |
				CODE(COMBINATION),
	[CALL_READ_COUNTERS] = OF_EVERY_VECTOR | CODE(NO_COUNTER),
	[CALL_WRITE_SETS] = OF_EVERY_VECTOR | CODE(WRONG_STATE) |
			    CODE(BAD_PERIOD) | CODE(COMBINATION),
	[CALL_READ_SETS] = OF_EVERY_VECTOR | CODE(NO_SET),
	[CALL_DELETE_SETS] = OF_EVERY_VECTOR | CODE(WRONG_STATE) | CODE(NO_SET),
	[CALL_INSPECT_COUNTER] = CODE(LIMIT) | CODE(NO_COUNTER) |
				 CODE(WRONG_STATE),
	[CALL_LOAD] = CODE(NO_COUNTER) | CODE(BAD_PROOF) | CODE(NO_PERMISSION) |
		      CODE(NO_TARGET) | CODE(ALREADY_LOADED) |
		      CODE(COMBINATION) | CODE(NO_BATCH) |
		      CODE(UNSUPPORTED_EVENT),
	[CALL_START] = CODE(WRONG_STATE),
	[CALL_STOP] = CODE(WRONG_STATE),
	[CALL_RESTART] = CODE(WRONG_STATE),
	[CALL_UNLOAD] = CODE(WRONG_STATE),
};

static const char *const code_names[NR_CODES] = {
	[PMUSAMP_REASON_NONE] = "success",
	[PMUSAMP_REASON_UNKNOWN_CALL] = "UNKNOWN_CALL",
	[PMUSAMP_REASON_STRUCT_SIZE] = "STRUCT_SIZE",
	[PMUSAMP_REASON_UNKNOWN_TAIL] = "UNKNOWN_TAIL",
	[PMUSAMP_REASON_UNKNOWN_BITS] = "UNKNOWN_BITS",
	[PMUSAMP_REASON_BAD_ADDRESS] = "BAD_ADDRESS",
	[PMUSAMP_REASON_BAD_VALUE] = "BAD_VALUE",
	[PMUSAMP_REASON_WRONG_STATE] = "WRONG_STATE",
	[PMUSAMP_REASON_LIMIT] = "LIMIT",
	[PMUSAMP_REASON_UNKNOWN_FORMAT] = "UNKNOWN_FORMAT",
	[PMUSAMP_REASON_ARG_SIZE] = "ARG_SIZE",
	[PMUSAMP_REASON_BAD_ARG] = "BAD_ARG",
	[PMUSAMP_REASON_RING_SIZE] = "RING_SIZE",
	[PMUSAMP_REASON_NO_PEBS] = "NO_PEBS",
	[PMUSAMP_REASON_NO_BATCH] = "NO_BATCH",
	[PMUSAMP_REASON_NO_COUNTER] = "NO_COUNTER",
	[PMUSAMP_REASON_UNSUPPORTED_EVENT] = "UNSUPPORTED_EVENT",
	[PMUSAMP_REASON_NOT_PRECISE] = "NOT_PRECISE",
	[PMUSAMP_REASON_BAD_PERIOD] = "BAD_PERIOD",
	[PMUSAMP_REASON_COMBINATION] = "COMBINATION",
	[PMUSAMP_REASON_BAD_PROOF] = "BAD_PROOF",
	[PMUSAMP_REASON_NO_PERMISSION] = "NO_PERMISSION",
	[PMUSAMP_REASON_NO_TARGET] = "NO_TARGET",
	[PMUSAMP_REASON_ALREADY_LOADED] = "ALREADY_LOADED",
	[PMUSAMP_REASON_NO_SET] = "NO_SET",
	[PMUSAMP_REASON_NO_ROOM] = "NO_ROOM",
	[PMUSAMP_REASON_NO_CONTEXT] = "NO_CONTEXT",
	[PMUSAMP_REASON_NOT_CONTROLLED] = "NOT_CONTROLLED",
	[PMUSAMP_REASON_NO_ANSWER] = "NO_ANSWER",
};

static const char *const sighting_names[NR_SIGHTINGS] = {
	[SEEN_OVERLAPPING_CALL] =
		"calls that overlapped another on their context",
	[SEEN_MAPPING] = "mappings",
	[SEEN_REFUSED_MAPPING] = "refused mappings",
	[SEEN_SCRIBBLE] = "scribbles",
	[SEEN_DUP] = "copies of a descriptor",
	[SEEN_REFUSED_READ] = "refused reads",
	[SEEN_OVERFLOW_MESSAGE] = "overflow messages",
	[SEEN_END_MESSAGE] = "end messages",
	[SEEN_AUDIT] = "audits",
	[SEEN_CLOCK_SAMPLE] = "audits of a clock's samples",
	[SEEN_SOFTWARE_SAMPLE] = "audits of a software event's samples",
	[SEEN_INTERRUPT_SAMPLE] = "audits of a counter's samples",
	[SEEN_PRECISE_SAMPLE] = "audits of unbatched PEBS samples",
	[SEEN_BATCH_SAMPLE] = "audits of batched samples",
	[SEEN_COUNTED_SAMPLE] = "audits of samples against their count",
	[SEEN_LOST_FULL] = "audits with lost_full",
	[SEEN_LOST_MASKED] = "audits with lost_masked",
	[SEEN_LOST_STOPPED] = "audits with lost_stopped",
	[SEEN_WAIT] = "audits after a thread waited for the reader",
};

static atomic_uint_fast64_t answers[NR_CALL_KINDS][NR_CODES];
static atomic_uint_fast64_t bare_errors[NR_CALL_KINDS];
static atomic_uint_fast64_t sightings[NR_SIGHTINGS];
static atomic_uint_fast64_t nr_calls;

void outcomes_note(enum sighting sighting, uint64_t times)
{
	sightings[sighting] += times;
}

void outcomes_note_call(const struct call *call)
{
	nr_calls++;
	if (call->error && !call_hears_reason(call))
		bare_errors[call->kind]++;
	else
		answers[call->kind][call->reason.code]++;
}

uint64_t outcomes_nr_calls(void)
{
	return nr_calls;
}

uint64_t outcomes_nr_seen(enum sighting sighting)
{
	return sightings[sighting];
}

const char *outcome_name(enum pmusamp_reason_code code)
{
	return code_names[code];
}

static uint64_t missing_answers(enum call_kind kind)
{
	uint64_t missing = kind == CALL_UNKNOWN ?
				   CODE(UNKNOWN_CALL) :
				   OF_EVERY_CALL | own_outcomes[kind];

	for_each_bit(code, missing)
		if (answers[kind][code])
			missing &= ~BIT(code);
	/* If a bare struct cannot be read, it does not say where its reason goes. */
	return bare_errors[kind] && call_types[kind].size ==
					    sizeof(struct pmusamp_call) ?
		       missing & ~CODE(BAD_ADDRESS) :
		       missing;
}

static bool is_missing(enum sighting sighting)
{
	return !sightings[sighting] &&
	       (sighting != SEEN_BATCH_SAMPLE || machine.batches);
}

bool outcomes_are_complete(void)
{
	for (int kind = 0; kind < NR_CALL_KINDS; kind++)
		if (missing_answers(kind))
			return false;
	for (int sighting = 0; sighting < NR_SIGHTINGS; sighting++)
		if (is_missing(sighting))
			return false;
	return true;
}

void outcomes_print(void)
{
	for (int kind = 0; kind < NR_CALL_KINDS; kind++) {
		printf("# %s:", call_types[kind].name);
		for (int code = 0; code < NR_CODES; code++)
			if (answers[kind][code])
				printf(" %s %" PRIuFAST64 ",", code_names[code],
				       answers[kind][code]);
		printf(" errno alone %" PRIuFAST64, bare_errors[kind]);
		for_each_bit(code, missing_answers(kind))
			printf(", NEVER %s", code_names[code]);
		putchar('\n');
	}
	for (int sighting = 0; sighting < NR_SIGHTINGS; sighting++)
		printf("# %s: %" PRIuFAST64 "%s\n", sighting_names[sighting],
		       sightings[sighting],
		       is_missing(sighting) ? ", NEVER" : "");
}

void outcomes_fail(const char *format, ...)
{
	va_list arguments;

	flockfile(stdout);
	printf("Bail out! After %" PRIuFAST64 " calls, ", nr_calls);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	_exit(EXIT_FAILURE);
}
