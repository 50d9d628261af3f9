/* SPDX-License-Identifier: MIT */
/*
 * From an event's name to counters. event.c takes off the modifiers and asks
 * each spelling in turn; those add what they find to a struct encoding.
 */
#ifndef LIBUSER_EVENT_H
#define LIBUSER_EVENT_H

#include "nearest.h"
#include "sysfs.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"
#define EVENT_NAME_BYTES 256
#define MAX_PRECISE 3

/* What perf selects an event by. */
struct event_code {
	uint32_t type;
	uint64_t config[3];
};

/**
 * struct encoding - a name on its way to counters
 * @machine: the PMUs to encode for
 * @name: as the user wrote it
 * @modes: PMUSAMP_COUNTER_USER and PMUSAMP_COUNTER_KERNEL
 * @precise: as asked for by "p"
 * @most_precise: "P" asked for the most that each PMU has
 * @nr: the counters found so far
 * @counters: one for each PMU that has the event
 */
struct encoding {
	const struct machine *machine;
	const char *name;
	unsigned int modes;
	unsigned int precise;
	bool most_precise;
	size_t nr;
	struct pmusamp_counter counters[PMUSAMP_MAX_CORE_TYPES];
};

enum event_origin {
	EVENT_GENERIC, /* perf gives it the same meaning on every CPU */
	EVENT_SYSFS,
	EVENT_LIBPFM,
};

/* An event as a table has it. The texts last only for the visit. */
struct known_event {
	const char *name;
	enum event_origin origin;
	uint32_t type; /* of a generic one */
	const char *description; /* or NULL */
	bool precise; /* whether PEBS can record it, on a CPU that has PEBS */
};

typedef void event_visit_fn(const struct known_event *event, void *data);

/* Completes an encoding whose machine, name and default modes are set. */
int pmusamp__encode(struct encoding *encoding);

/* Adds the counter for @pmu, which is NULL if the event needs none. */
void pmusamp__add_counter(struct encoding *encoding, const struct pmu *pmu,
			  struct event_code code);

/* Adds a software counter, or a hardware one for each core type. */
int pmusamp__add_everywhere(struct encoding *encoding, struct event_code code);

int pmusamp__refuse_no_pmu(const struct encoding *encoding);

/* event_generic.c: perf's own names, and rNNNN. */
bool pmusamp__find_generic(const char *name, struct event_code *code);
void pmusamp__offer_generic(struct nearest *nearest);
void pmusamp__list_generic(event_visit_fn *visit, void *data);

/*
 * These return 0 and add no counter if they do not know the name.
 *
 * event_sysfs.c: the names and terms that a PMU describes itself.
 */
int pmusamp__encode_alias(struct encoding *encoding, const char *name);
int pmusamp__encode_terms(struct encoding *encoding, const char *pmu_name,
			  const char *terms);
/* Leaves out the generic names, and gives a name once for all core types. */
void pmusamp__list_aliases(const struct machine *machine, event_visit_fn *visit,
			   void *data);

/* event_libpfm.c */
int pmusamp__encode_libpfm(struct encoding *encoding, const char *name);
void pmusamp__offer_libpfm(struct nearest *nearest);
bool pmusamp__libpfm_knows_cpu(void);
/* Gives EVENT:MASK for each unit mask. @visit must not encode an event. */
void pmusamp__list_libpfm(event_visit_fn *visit, void *data);

/*
 * event_netburst.c: adds what libpfm4 leaves out of the code for @full_name, its
 * own spelling of the event. Returns false if the unit masks exclude each other.
 */
bool pmusamp__complete_netburst(char *full_name, struct event_code *code);
/* Whether the module can have PEBS record an event, with a unit mask or NULL. */
bool pmusamp__netburst_tags(const char *event, const char *mask);

#endif /* LIBUSER_EVENT_H */
