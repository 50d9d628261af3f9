// SPDX-License-Identifier: MIT
/* Decides what is added up for each event, and takes each sample there. */
#include "report.h"

#define MEMORY_FIELDS \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE)

static void plan_views(const struct report *report, struct sums *sums)
{
	static const struct keys usual = { 2, { KEY_FUNCTION, KEY_BINARY } };
	static const struct keys memory[MAX_VIEWS - 1] = {
		{ 1, { KEY_LEVEL } },
		{ 1, { KEY_VARIABLE } },
		{ 3, { KEY_INSTRUCTION, KEY_LINE, KEY_VARIABLE } },
	};
	const uint64_t fields = sums->event->attr.sample_type;
	struct view *first = sums->views;

	/* Its callers and callees take the place of the usual table. */
	if (report->symbol && !report->keys.nr)
		return;
	sums->nr_views = 1;
	first->keys = report->keys.nr ? report->keys : usual;
	first->inclusive =
		(fields & PERF_SAMPLE_CALLCHAIN || report->inlined) &&
		keys_have(&first->keys, KEY_FUNCTION, KEY_INSTRUCTION);
	if (report->keys.nr || !(fields & MEMORY_FIELDS))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(memory); i++)
		sums->views[sums->nr_views++] =
			(struct view){ .keys = memory[i], .brief = true };
}

struct sums *sums_of(struct report *report, const struct recorded_event *event)
{
	const unsigned int needs = report->output->needs;
	struct sums *sums =
		index_get(&report->sums, &event, sizeof(void *), sizeof(*sums));

	if (!sums || sums->functions.keys.nr)
		return sums;
	sums->functions = (struct view){
		.keys = { needs & NEEDS_LINES ? 2 : 1,
			  { KEY_FUNCTION, KEY_LINE } },
		.inclusive = !(needs & NEEDS_LINES),
	};
	if (needs & NEEDS_VIEWS)
		plan_views(report, sums);
	return sums;
}

static bool passes_through_symbol(const struct report *report)
{
	for (size_t i = 0; i < report->depth; i++)
		if (report->stack[i]->function->chosen)
			return true;
	return false;
}

int sums_add(void *data, const struct recorded_sample *sample)
{
	struct report *report = data;
	const unsigned int needs = report->output->needs;
	struct sums *sums = sums_of(report, sample->event);
	int err;

	if (!sums)
		return refuse_memory();
	err = frames_of_sample(report, sample);
	if (err)
		return err;
	report->stack[0]->function->samples += sample->samples;
	if (report->symbol && !passes_through_symbol(report))
		return 0;

	report->serial++;
	sums->samples += sample->samples;
	sums->events += sample->period;
	for (size_t i = 0; !err && i < sums->nr_views; i++)
		err = view_add(report, &sums->views[i], sample);
	if (!err &&
	    (needs & NEEDS_CALLS || (needs & NEEDS_VIEWS && report->symbol)))
		err = calls_add(report, sums, sample);
	if (!err && needs & NEEDS_TREE)
		err = tree_add(report, &sums->tree, sample);
	return err;
}

/* A name's modifiers may be left out: "cycles" finds "cycles:u". */
bool event_is_shown(const struct report *report,
		    const struct recorded_event *event)
{
	const size_t length = report->event ? strlen(report->event) : 0;

	if (!report->event)
		return !event_is_dummy(event);
	return !strncmp(event->name, report->event, length) &&
	       (!event->name[length] || event->name[length] == ':');
}

void sums_free(struct report *report)
{
	for (size_t i = 0; i < report->sums.nr; i++) {
		struct sums *sums = report->sums.entries[i];

		for (size_t j = 0; j < sums->nr_views; j++)
			index_free(&sums->views[j].rows);
		index_free(&sums->functions.rows);
		index_free(&sums->calls);
		free(sums->by_callee);
		index_free(&sums->tree.nodes);
	}
	index_free(&report->sums);
}
