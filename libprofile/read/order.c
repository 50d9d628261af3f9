// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "order.h"
#include "scratch.h"

struct waiting {
	uint64_t time;
	uint64_t serial; /* keeps the file's order among equal times */
	const struct perf_event_header *record;
};

/* In the temporary file, each record follows its time. */
struct spilled {
	uint64_t time;
	struct perf_event_header record;
};

#define RUN_BYTES (sizeof(struct spilled) + UINT16_MAX + 1)

struct run {
	uint64_t offset, end; /* of what is still in the file */
	size_t at, filled;
	char bytes[RUN_BYTES] __attribute__((aligned(8)));
};

static size_t padded(const struct perf_event_header *record)
{
	return roundup(record->size, sizeof(uint64_t));
}

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;

	return compare_u64(a->time, b->time) ?:
					       compare_u64(a->serial, b->serial);
}

static void sort_waiting(struct order *order)
{
	if (order->nr_waiting)
		qsort(order->waiting, order->nr_waiting,
		      sizeof(*order->waiting), compare_waiting);
}

static const struct spilled *run_head(const struct run *run)
{
	return (const void *)(run->bytes + run->at);
}

static size_t spilled_size(const struct spilled *spilled)
{
	return sizeof(spilled->time) + padded(&spilled->record);
}

/* Has the run's next record whole in memory, if it has one. */
static int run_fill(const struct order *order, struct run *run)
{
	const size_t left = run->filled - run->at;
	const size_t wanted = MIN(RUN_BYTES - left, run->end - run->offset);

	if (left >= sizeof(struct spilled) &&
	    left >= spilled_size(run_head(run)))
		return 0;
	memmove(run->bytes, run->bytes + run->at, left);
	if (pread(fileno(order->spill), run->bytes + left, wanted,
		  run->offset) != (ssize_t)wanted)
		return scratch_refuse();
	run->offset += wanted;
	run->at = 0;
	run->filled = left + wanted;
	return 0;
}

static bool run_before(const struct run *a, const struct run *b)
{
	return (compare_u64(run_head(a)->time, run_head(b)->time) ?:
			compare_u64(a->end, b->end)) < 0;
}

/* Puts @run into the heap, whose place @at is empty. */
static void settle(struct order *order, struct run *run, size_t at)
{
	struct run **runs = order->runs;
	size_t child;

	for (; at && run_before(run, runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	for (; (child = 2 * at + 1) < order->nr_runs; at = child) {
		if (child + 1 < order->nr_runs &&
		    run_before(runs[child + 1], runs[child]))
			child++;
		if (!run_before(runs[child], run))
			break;
		runs[at] = runs[child];
	}
	runs[at] = run;
}

static int write_run(struct order *order, struct run *run)
{
	FILE *file = order->spill;

	if (!order->nr_runs)
		rewind(file);
	run->offset = ftello(file);
	sort_waiting(order);
	for (size_t i = 0; i < order->nr_waiting; i++) {
		const struct waiting *each = &order->waiting[i];

		fwrite_unlocked(&each->time, sizeof(each->time), 1, file);
		fwrite_unlocked(each->record, padded(each->record), 1, file);
	}
	if (fflush(file) || ferror(file))
		return scratch_refuse();
	run->end = ftello(file);
	return run_fill(order, run);
}

/* Moves all that waits in memory to a new run. */
static int spill(struct order *order)
{
	struct run **runs = reserve(order->runs, &order->runs_capacity,
				    order->nr_runs + 1, sizeof(struct run *));
	struct run *run;
	int err;

	if (!runs)
		return refuse_memory();
	order->runs = runs;
	err = order->spill ? 0 : scratch_open(&order->spill);
	if (err)
		return err;
	run = calloc(1, sizeof(*run));
	if (!run)
		return refuse_memory();
	err = write_run(order, run);
	if (err) {
		free(run);
		return err;
	}
	settle(order, run, order->nr_runs++);
	order->nr_waiting = 0;
	order->nr_changes = 0;
	order->current.used = 0;
	order->previous.used = 0;
	return 0;
}

static int deliver_runs(struct order *order, uint64_t limit)
{
	while (order->nr_runs && run_head(order->runs[0])->time <= limit) {
		struct run *run = order->runs[0];
		int err = order->deliver(order->data, &run_head(run)->record);

		run->at += spilled_size(run_head(run));
		err = err ?: run_fill(order, run);
		if (err)
			return err;
		if (!run->filled) {
			free(run);
			if (!--order->nr_runs)
				break;
			run = order->runs[order->nr_runs];
		}
		settle(order, run, 0);
	}
	return 0;
}

static int deliver_until(struct order *order, uint64_t limit)
{
	size_t kept = 0;

	/* Samples need no order among themselves. */
	if (order->nr_changes || order->nr_runs)
		sort_waiting(order);
	for (size_t i = 0; i < order->nr_waiting; i++) {
		const struct waiting *each = &order->waiting[i];
		int err;

		if (each->time > limit) {
			order->waiting[kept++] = *each;
			continue;
		}
		order->nr_changes -= each->record->type != PERF_RECORD_SAMPLE;
		err = deliver_runs(order, each->time) ?:
			      order->deliver(order->data, each->record);
		if (err)
			return err;
	}
	order->nr_waiting = kept;
	return deliver_runs(order, limit);
}

int order_add(struct order *order, const struct perf_event_header *record,
	      uint64_t time)
{
	struct arena *arena = &order->current;
	struct waiting *waiting;

	/* The kernel supplies its pages only as they are used. */
	if (unlikely(!arena->bytes))
		arena->bytes = malloc(order->memory);
	waiting = reserve(order->waiting, &order->capacity,
			  order->nr_waiting + 1, sizeof(*waiting));
	if (waiting)
		order->waiting = waiting;
	if (!waiting || !arena->bytes)
		return refuse_memory();
	if (unlikely(padded(record) > order->memory - arena->used)) {
		const int err = spill(order);

		if (err)
			return err;
	}

	waiting[order->nr_waiting++] = (struct waiting){
		.time = time,
		.serial = order->serial++,
		.record = memcpy(arena->bytes + arena->used, record,
				 record->size),
	};
	memset(arena->bytes + arena->used + record->size, 0,
	       padded(record) - record->size);
	arena->used += padded(record);
	order->nr_changes += record->type != PERF_RECORD_SAMPLE;
	order->latest = MAX(order->latest, time);
	return 0;
}

int order_end_round(struct order *order)
{
	char *const emptied = order->previous.bytes;
	const int err = deliver_until(order, order->safe);

	order->safe = order->latest;
	order->previous = order->current;
	order->current = (struct arena){ .bytes = emptied };
	return err;
}

int order_finish(struct order *order)
{
	return deliver_until(order, UINT64_MAX);
}

void order_free(struct order *order)
{
	for (size_t i = 0; i < order->nr_runs; i++)
		free(order->runs[i]);
	free(order->runs);
	if (order->spill)
		fclose(order->spill);
	free(order->waiting);
	free(order->current.bytes);
	free(order->previous.bytes);
}
