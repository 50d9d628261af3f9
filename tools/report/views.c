// SPDX-License-Identifier: MIT
/* Samples added up by some keys. */
#include "report.h"

static int get_row(struct report *report, struct view *view,
		   const struct recorded_sample *sample, struct frame *frame,
		   struct row **row)
{
	struct value values[NR_KEYS];

	for (size_t i = 0; i < view->keys.nr; i++) {
		const int err = key_value(report, view->keys.keys[i], sample,
					  frame, &values[i]);

		if (err)
			return err;
	}
	*row = index_get(&view->rows, values, view->keys.nr * sizeof(*values),
			 sizeof(**row));
	return *row ? 0 : refuse_memory();
}

int view_add(struct report *report, struct view *view,
	     const struct recorded_sample *sample)
{
	const size_t depth = view->inclusive ? report->depth : 1;

	for (size_t i = 0; i < depth; i++) {
		struct row *row;
		const int err =
			get_row(report, view, sample, report->stack[i], &row);

		if (err)
			return err;
		if (!i) {
			weight_add_sample(&row->self, sample);
			row->cycles += (double)sample->period *
				       (double)sample->latency;
		}
		/* Recursion puts a row on a stack many times. */
		if (row->serial != report->serial)
			weight_add_sample(&row->total, sample);
		row->serial = report->serial;
	}
	return 0;
}

bool view_is_shown(const struct view *view, const struct recorded_event *event)
{
	if (!view->brief)
		return true;
	if (view->keys.keys[0] == KEY_LEVEL)
		return event->with_level;
	if (view->keys.keys[0] == KEY_VARIABLE)
		return event->with_address;
	return event->with_level || event->with_address;
}

bool view_ranks_by_total(const struct report *report, const struct view *view)
{
	return report->inclusive && view->inclusive;
}

struct ranking {
	struct report *report;
	const struct view *view;
	bool by_total, by_latency;
};

/* Ties go by their labels, so that the same profile always reads the same. */
static int compare_labels(const struct ranking *ranking, const struct row *a,
			  const struct row *b)
{
	const struct keys *keys = &ranking->view->keys;
	int order = 0;

	for (size_t i = 0; !order && i < keys->nr; i++)
		order = strverscmp(
			key_label(ranking->report, keys->keys[i], a->values[i], true) ?:
				"",
			key_label(ranking->report, keys->keys[i], b->values[i], true) ?:
				"");
	return order;
}

static int compare_weights(const struct weight *a, const struct weight *b)
{
	return compare_u64(weight_events(b), weight_events(a));
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct row *a = *(struct row *const *)left;
	const struct row *b = *(struct row *const *)right;
	const struct ranking *ranking = data;
	int order = 0;

	if (ranking->by_total)
		order = compare_weights(&a->total, &b->total);
	else if (ranking->by_latency)
		order = (a->cycles < b->cycles) - (a->cycles > b->cycles);
	order = order ?: compare_weights(&a->self, &b->self);
	order = order ?: compare_weights(&a->total, &b->total);
	return order ?: compare_labels(ranking, a, b);
}

void view_sort(struct report *report, struct view *view)
{
	struct ranking ranking = {
		.report = report,
		.view = view,
		.by_total = view_ranks_by_total(report, view),
		.by_latency = keys_have(&view->keys, KEY_VARIABLE, KEY_LEVEL),
	};

	if (view->rows.nr)
		qsort_r(view->rows.entries, view->rows.nr, sizeof(void *),
			compare_rows, &ranking);
}
