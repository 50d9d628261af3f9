// SPDX-License-Identifier: MIT
/* pmusamp stat: the table of counts. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>

#include "machine.h"
#include "probe/probe.h"
#include "stat.h"
#include "table.h"

/* Counters are read one after another, so their times never quite agree. */
#define WHOLE_TIME 0.9995

enum {
	COLUMN_EVENT,
	COLUMN_COUNT,
	COLUMN_ESTIMATE,
	COLUMN_COUNTED,
	COLUMN_REMARK
};

/**
 * struct total - an event, over its counters
 * @count: what was counted
 * @estimate: scaled to the whole time; NaN if there is no telling
 * @counted: the share of the time for which it was
 */
struct total {
	uint64_t count;
	double estimate;
	double counted;
};

struct printer {
	const struct stat_events *set;
	double seconds;
	struct core_type core_types[PMUSAMP_MAX_CORE_TYPES];
	unsigned int nr_core_types;
	struct table table;
	bool multiplexed;
};

static const struct ratio {
	enum perf_hw_id part, whole;
	double scale;
	const char *unit;
} ratios[] = {
	{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1,
	  " per cycle" },
	{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
	  "% of branches" },
	{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100,
	  "% of cache references" },
};

static const struct pmusamp_counter *counter_of(const struct printer *printer,
						const struct stat_event *event)
{
	return &printer->set->counters[event->first];
}

static bool is_by_core_type(const struct printer *printer,
			    const struct stat_event *event)
{
	return counter_of(printer, event)->flags &
	       PMUSAMP_COUNTER_ONE_CORE_TYPE;
}

static bool lacks_core_types(const struct printer *printer,
			     const struct stat_event *event)
{
	return is_by_core_type(printer, event) &&
	       event->nr < printer->nr_core_types;
}

static double share_of(uint64_t running, uint64_t enabled)
{
	return running < enabled ? (double)running / (double)enabled : 1;
}

/*
 * A thread's counter for one core type is enabled, and does not run, while the
 * thread is on another. That is no time lost, so the types are scaled together.
 */
static struct total total_of(const struct printer *printer,
			     const struct stat_event *event)
{
	const bool share_time = is_by_core_type(printer, event) &&
				!printer->set->on_cpus;
	struct pmusamp_count sum = {};
	struct total total = {};

	for (unsigned int i = 0; i < event->nr; i++) {
		const struct pmusamp_count *count =
			&printer->set->counts[event->first + i];

		sum.out_value += count->out_value;
		sum.out_time_running += count->out_time_running;
		sum.out_time_enabled =
			share_time ?
				MAX(sum.out_time_enabled,
				    count->out_time_enabled) :
				sum.out_time_enabled + count->out_time_enabled;
		total.estimate += pmusamp_estimate(count);
	}
	total.count = sum.out_value;
	total.counted = share_of(sum.out_time_running, sum.out_time_enabled);
	if (total.counted >= WHOLE_TIME)
		total.estimate = (double)total.count;
	else if (share_time)
		total.estimate = lacks_core_types(printer, event) ?
					 NAN :
					 pmusamp_estimate(&sum);
	return total;
}

static bool is_generic(const struct pmusamp_counter *counter,
		       enum perf_hw_id id)
{
	return counter->type == PERF_TYPE_HARDWARE &&
	       (counter->config & PERF_HW_EVENT_MASK) == id;
}

/* The event @id in the same modes and on the same core types as @part, or NULL. */
static const struct stat_event *find_whole(const struct printer *printer,
					   const struct stat_event *part,
					   enum perf_hw_id id)
{
	const struct pmusamp_counter *own = counter_of(printer, part);

	for (unsigned int i = 0; i < printer->set->nr_events; i++) {
		const struct stat_event *event = &printer->set->events[i];
		const struct pmusamp_counter *other =
			counter_of(printer, event);

		if (is_generic(other, id) && other->flags == own->flags &&
		    event->nr == part->nr &&
		    event_core_pmu(other) == event_core_pmu(own))
			return event;
	}
	return NULL;
}

static bool add_ratio(struct printer *printer, const struct stat_event *event,
		      const struct ratio *ratio)
{
	const struct stat_event *whole =
		find_whole(printer, event, ratio->whole);
	struct total above, below;

	if (!whole || !is_generic(counter_of(printer, event), ratio->part))
		return false;
	above = total_of(printer, event);
	below = total_of(printer, whole);
	/* Events that took turns saw different parts of the work. */
	if (!below.count || MIN(above.counted, below.counted) < WHOLE_TIME)
		return false;
	table_add(&printer->table, "%.2f%s",
		  ratio->scale * (double)above.count / (double)below.count,
		  ratio->unit);
	return true;
}

static const char *core_type_name(const struct printer *printer,
				  const struct pmusamp_counter *counter)
{
	for (unsigned int i = 0; i < printer->nr_core_types; i++)
		if (printer->core_types[i].pmu == event_core_pmu(counter))
			return printer->core_types[i].name;
	return "one core type";
}

static void add_probe_remark(struct table *table,
			     const struct stat_event *event,
			     const struct pmusamp_counter *counter)
{
	char *const file = probe_file_name(counter);

	if (event->nr > 1)
		table_add(table, "%u functions in %s", event->nr,
			  file ?: "a file");
	else
		table_add(table, "in %s", file ?: "a file");
	free(file);
}

static void add_remark(struct printer *printer, const struct stat_event *event,
		       const struct total *total)
{
	const struct pmusamp_counter *counter = counter_of(printer, event);
	struct table *table = &printer->table;

	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (!lacks_core_types(printer, event) &&
		    add_ratio(printer, event, &ratios[i]))
			return;
	if (event_is_probe(counter))
		add_probe_remark(table, event, counter);
	else if (event_is_clock(counter))
		table_add(table, "%.2f CPUs",
			  (double)total->count / 1e9 / printer->seconds);
	else if (lacks_core_types(printer, event) && event->nr == 1)
		table_add(table, "on %s alone",
			  core_type_name(printer, counter));
	else
		table_add(table, "%s",
			  total->counted ? "" : "never had a counter");
}

static void add_event(struct printer *printer, const struct stat_event *event)
{
	const struct total total = total_of(printer, event);
	const bool whole = total.counted >= WHOLE_TIME;
	struct table *table = &printer->table;
	const char *const mode =
		event->name[strlen(event->name) - 1] == '/' ? "u" : ":u";

	table_add(table, "%s%s", event->name, event->narrowed ? mode : "");
	if (event_is_clock(counter_of(printer, event)))
		table_add(table, "%.3f ms", (double)total.count / 1e6);
	else
		table_add(table, "%" PRIu64, total.count);
	if (whole || isnan(total.estimate))
		table_add(table, "-");
	else
		table_add(table, "%.0f", total.estimate);
	table_add(table, "%.1f%%", 100 * total.counted);
	add_remark(printer, event, &total);

	if (whole)
		return;
	table->columns[COLUMN_ESTIMATE].hidden = false;
	table->columns[COLUMN_COUNTED].hidden = false;
	printer->multiplexed |= printer->set->on_cpus ||
				!lacks_core_types(printer, event);
}

static void add_core_type(struct printer *printer, unsigned int index)
{
	const struct pmusamp_count *count = &printer->set->counts[index];
	struct table *table = &printer->table;

	table_add(table, "  %s",
		  core_type_name(printer, &printer->set->counters[index]));
	table_add(table, "%" PRIu64, (uint64_t)count->out_value);
	table_add(table, "-");
	table_add(table, "%.1f%%",
		  100 * share_of(count->out_time_running,
				 count->out_time_enabled));
	table_add(table, "%s", "");
}

int stat_print(FILE *out, const struct stat_events *set, double seconds)
{
	struct printer printer = {
		.set = set,
		.seconds = seconds,
		.table.columns = {
			[COLUMN_EVENT] = { .title = "Event" },
			[COLUMN_COUNT] = { .title = "Count", .numeric = true },
			[COLUMN_ESTIMATE] = { .title = "Estimate", .numeric = true, .hidden = true },
			[COLUMN_COUNTED] = { .title = "Counted", .numeric = true, .hidden = true },
			[COLUMN_REMARK] = { .title = "" },
		},
	};
	int err;

	printer.nr_core_types = machine_core_types(printer.core_types);
	for (const struct stat_event *event = set->events;
	     event < set->events + set->nr_events; event++) {
		add_event(&printer, event);
		if (event->nr > 1 && is_by_core_type(&printer, event))
			for (unsigned int i = 0; i < event->nr; i++)
				add_core_type(&printer, event->first + i);
	}
	err = table_print(out, &printer.table);
	if (err)
		return err;

	fprintf(out, "\n%.6f seconds elapsed\n", seconds);
	if (printer.multiplexed)
		fputs("The events took turns on too few counters. An estimate scales a count to the whole\n"
		      "time, and holds if the work was steady; count fewer events for exact figures.\n",
		      out);
	return 0;
}
