// SPDX-License-Identifier: MIT
/* Samples added up by the calls on their stacks. */
#include "report.h"

static int add_call(struct report *report, struct sums *sums,
		    const struct recorded_sample *sample,
		    const struct call_key *key)
{
	struct call *call =
		index_get(&sums->calls, key, sizeof(*key), sizeof(*call));

	if (!call)
		return refuse_memory();
	if (call->serial != report->serial)
		weight_add_sample(&call->weight, sample);
	call->serial = report->serial;
	if (key->callee->serial != report->serial) {
		call->first_samples += sample->samples;
		call->first_events += sample->period;
	}
	key->callee->serial = report->serial;
	return 0;
}

int calls_add(struct report *report, struct sums *sums,
	      const struct recorded_sample *sample)
{
	struct call_key key = {};
	int err = 0;

	for (size_t i = report->depth; !err && i--;) {
		struct frame *frame = report->stack[i];

		key.callee = frame->function;
		err = add_call(report, sums, sample, &key);
		key.caller = frame->function;
		if (err || !(report->output->needs & NEEDS_LINES))
			continue;
		err = frame_find_source(report, frame);
		key.line = frame->file == key.caller->file ? frame->line : 0;
	}
	return err ?: view_add(report, &sums->functions, sample);
}

static size_t end_number(const struct call *call, bool callee)
{
	const struct function *end = callee ? call->key.callee :
					      call->key.caller;

	return end ? end->number : 0;
}

static int compare_calls(const void *left, const void *right, void *data)
{
	const struct call *a = *(struct call *const *)left;
	const struct call *b = *(struct call *const *)right;
	const bool callee = *(const bool *)data;
	int order = compare_u64(end_number(a, callee), end_number(b, callee));

	order = order ?:
			compare_u64(weight_events(&b->weight),
				    weight_events(&a->weight));
	order = order ?:
			compare_u64(end_number(a, !callee),
				    end_number(b, !callee));
	return order ?: compare_u64(a->key.line, b->key.line);
}

int calls_finish(struct report *report, struct sums *sums)
{
	const size_t nr = sums->calls.nr;
	bool callee = false;

	if (!nr)
		return 0;
	view_sort(report, &sums->functions);
	qsort_r(sums->calls.entries, nr, sizeof(void *), compare_calls,
		&callee);
	sums->by_callee = calloc(nr, sizeof(void *));
	if (!sums->by_callee)
		return refuse_memory();
	memcpy(sums->by_callee, sums->calls.entries, nr * sizeof(void *));
	callee = true;
	qsort_r(sums->by_callee, nr, sizeof(void *), compare_calls, &callee);
	return 0;
}

void **calls_of(const struct sums *sums, const struct function *function,
		bool callers, size_t *nr)
{
	void **calls = callers ? sums->by_callee : sums->calls.entries;
	size_t low = 0, high = sums->calls.nr;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (end_number(calls[middle], callers) < function->number)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < sums->calls.nr &&
	       end_number(calls[high], callers) == function->number)
		high++;
	*nr = high - low;
	return calls + low;
}
