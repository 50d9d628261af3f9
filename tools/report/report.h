/* SPDX-License-Identifier: MIT */
/*
 * "pmusamp report". Samples are named and added up as they are read, into only
 * what the chosen output needs, so that memory follows the size of the program
 * and not the length of the run.
 */
#ifndef TOOLS_REPORT_REPORT_H
#define TOOLS_REPORT_REPORT_H

#include "head.h"
#include "read/recording.h"
#include "text.h"

/* What rows can be told apart by. The first five differ along a stack. */
enum key {
	KEY_FUNCTION,
	KEY_LINE,
	KEY_FILE,
	KEY_BINARY,
	KEY_INSTRUCTION,
	KEY_COMMAND,
	KEY_PROCESS,
	KEY_THREAD,
	KEY_CPU,
	KEY_VARIABLE,
	KEY_LEVEL,
	NR_KEYS
};

struct keys {
	size_t nr;
	enum key keys[NR_KEYS];
};

/* Without a symbol, all of an image's code that has none. */
struct function {
	struct function_key {
		struct image *image;
		const struct symbol *symbol;
		const char *inlined; /* its name, in place of a symbol */
	} key;
	const char *name; /* to show, made up if need be */
	const char *file; /* of its source, once a frame has found that */
	size_t number; /* from 1, in the order of their first samples */
	uint64_t samples; /* its own, of all events */
	uint64_t serial; /* of the last sample whose calls reached it */
	bool interrupts; /* it is entered in the middle of its caller */
	bool named, chosen; /* by the file, and by --symbol */
};

struct place;

/* A function at one of its instructions. */
struct frame {
	struct function *function;
	const struct place *place;
	const char *file; /* or NULL; see frame_find_source() */
	int line;
	bool has_source;
};

/* An instruction that was sampled, or that was on a stack. */
struct place {
	struct position position;
	struct location location;
	size_t nr_frames; /* more than one only with --inline */
	struct frame *frames; /* innermost first */
};

/* A key's value. keys.c knows what the two words are. */
struct value {
	const void *what;
	uintptr_t number;
};

struct row {
	struct value values[NR_KEYS];
	struct weight self;
	struct weight total; /* samples that have it anywhere on their stacks */
	double cycles; /* latency times period, over @self */
	uint64_t serial; /* of the last sample in @total */
};

struct view {
	struct keys keys;
	struct index rows;
	bool inclusive; /* its rows have totals */
	bool brief; /* only its first rows are of interest */
};

struct call {
	struct call_key {
		struct function *caller; /* NULL where a stack ends */
		struct function *callee;
		uintptr_t line; /* of the call, with NEEDS_LINES */
	} key;
	struct weight weight; /* samples with this call on their stacks */
	/*
	 * Those in which it was the callee's outermost call. Over all its callers,
	 * they add up to the callee's total even if it is recursive.
	 */
	uint64_t first_samples, first_events;
	uint64_t serial;
};

/* All the stacks that are the same from their outermost frames to here. */
struct node {
	struct node_key {
		struct node *parent;
		const struct function *function; /* NULL under the root */
		const char *name;
	} key;
	struct node *child, *sibling; /* by name, after tree_finish() */
	uint64_t self_events, samples, events;
};

struct tree {
	struct node root;
	struct index nodes;
};

#define MAX_VIEWS 4

/* One event's sums. */
struct sums {
	const struct recorded_event *event;
	uint64_t samples, events; /* that --symbol let through */
	struct view views[MAX_VIEWS];
	size_t nr_views;
	struct view functions; /* with NEEDS_CALLS; with NEEDS_LINES, by line */
	struct index calls;
	void **by_callee; /* the same calls, after calls_finish() */
	struct tree tree;
};

enum {
	NEEDS_VIEWS = 1 << 0,
	NEEDS_CALLS = 1 << 1,
	NEEDS_LINES = 1 << 2, /* in a frame's own function, inlining aside */
	NEEDS_TREE = 1 << 3,
};

struct report;

struct output {
	unsigned int needs;
	double limit; /* the default of --percent-limit */
	/* Without NEEDS_VIEWS it shows one event, which is @sums. */
	int (*print)(FILE *out, struct report *report, struct sums *sums);
};

extern const struct output text_output, json_output, folded_output,
	flamegraph_output, dot_output, callgrind_output;

struct report {
	/* From the command line. */
	const struct output *output;
	const char *input, *symbol, *event;
	struct keys keys;
	double limit; /* in percent */
	bool has_limit, inclusive, inlined;

	struct recording *recording;
	struct index places, functions;
	struct index sums; /* of the events that have samples */

	/* The sample that is being added. */
	uint64_t serial;
	struct frame **stack;
	size_t depth, capacity;
};

static inline bool has_percentages(const struct recorded_event *event)
{
	return !event_has_few_samples(event) && event->events;
}

/* Spells off the CPU are all measured, so chance has no part in their shares. */
static inline struct interval share_of(const struct weight *weight,
				       const struct recorded_event *event)
{
	const struct interval interval = interval_of(weight, &event->all);

	if (event_is_off_cpu(event))
		return (struct interval){ interval.share, interval.share,
					  interval.share };
	return interval;
}

static inline bool is_in_kernel(const struct image *image)
{
	return image->key.kind == IMAGE_RECORDED_KERNEL ||
	       image->key.kind == IMAGE_MODULE;
}

static inline double percent_of(uint64_t events,
				const struct recorded_event *event)
{
	return event->events ? 100 * (double)events / (double)event->events : 0;
}

/* frames.c */
/* Sets @report->stack. */
int frames_of_sample(struct report *report,
		     const struct recorded_sample *sample);
int frame_find_source(struct report *report, struct frame *frame);
void frames_free(struct report *report);
/* What stands for code or data that has no name: "[libc.so.6]". */
const char *image_label(struct strings *strings, const struct image *image);

/* keys.c */
void keys_parse(struct keys *keys, const char *list);
bool keys_have(const struct keys *keys, enum key first, enum key last);
const char *key_name(enum key key);
const char *key_title(enum key key);
int key_value(struct report *report, enum key key,
	      const struct recorded_sample *sample, struct frame *frame,
	      struct value *value);
/* With @whole, files have their directories. NULL if memory has run out. */
const char *key_label(struct report *report, enum key key, struct value value,
		      bool whole);

/* sums.c */
/* For recording_read(); @data is the report. */
int sums_add(void *data, const struct recorded_sample *sample);
/* Adds empty ones for an event without samples. NULL if memory has run out. */
struct sums *sums_of(struct report *report, const struct recorded_event *event);
/* Whether --event lets it through. Ask once the file has been read. */
bool event_is_shown(const struct report *report,
		    const struct recorded_event *event);
void sums_free(struct report *report);

/* views.c */
int view_add(struct report *report, struct view *view,
	     const struct recorded_sample *sample);
/* Whether the samples had what one of the default views is about. */
bool view_is_shown(const struct view *view, const struct recorded_event *event);
bool view_ranks_by_total(const struct report *report, const struct view *view);
/* Puts @view->rows.entries in the order of their ranks. */
void view_sort(struct report *report, struct view *view);

/* calls.c */
int calls_add(struct report *report, struct sums *sums,
	      const struct recorded_sample *sample);
/* Sorts @sums->functions by rank, and @sums->calls by caller. */
int calls_finish(struct report *report, struct sums *sums);
/* After that, the struct call to or from @function, heaviest first. */
void **calls_of(const struct sums *sums, const struct function *function,
		bool callers, size_t *nr);

static inline const struct function *row_function(const struct row *row)
{
	return row->values[0].what;
}

/* tree.c */
int tree_add(struct report *report, struct tree *tree,
	     const struct recorded_sample *sample);
void tree_finish(struct tree *tree);
/* Depth first; without @descend, past @node's children. Keeps *@depth in step. */
const struct node *tree_next(const struct node *node, bool descend,
			     size_t *depth);

/* remarks.c */
struct unnamed {
	struct image *image;
	const char *why;
	const char *sentence; /* that says all of this */
	uint64_t samples;
};

/* Fills @list with a struct unnamed for each image whose code lacks names. */
int list_unnamed(struct report *report, struct index *list);
/* The head's lines for the run, for @event or for both. Free the result. */
char *head_text(const struct report *report, bool run,
		const struct recorded_event *event);
/* Takes the next line that is not empty from a head_text(), or returns NULL. */
const char *head_next(char **text);
/* Says why --symbol found no samples. */
void explain_no_symbol(struct report *report);

#endif /* TOOLS_REPORT_REPORT_H */
