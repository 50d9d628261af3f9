// SPDX-License-Identifier: MIT
/* Events by the names in libpfm4's tables. */
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "event.h"

/* libpfm4 has no locking, and fills some of its tables on first use. */
static pthread_mutex_t libpfm_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_libpfm(void)
{
	pthread_mutex_lock(&libpfm_lock);
	/* It runs once. If it fails, no table is present and no name found. */
	pfm_initialize();
}

static void unlock_libpfm(void)
{
	pthread_mutex_unlock(&libpfm_lock);
}

static bool get_core_table(pfm_pmu_t id, pfm_pmu_info_t *table)
{
	*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
	return pfm_get_pmu_info(id, table) == PFM_SUCCESS &&
	       table->is_present && table->type == PFM_PMU_TYPE_CORE;
}

static bool get_event(int index, pfm_event_info_t *event)
{
	*event = (pfm_event_info_t){ .size = sizeof(*event) };
	return pfm_get_event_info(index, PFM_OS_PERF_EVENT, event) ==
	       PFM_SUCCESS;
}

static bool get_attribute(const pfm_event_info_t *event, int index,
			  pfm_event_attr_info_t *attribute)
{
	*attribute = (pfm_event_attr_info_t){ .size = sizeof(*attribute) };
	return pfm_get_event_attr_info(event->idx, index, PFM_OS_PERF_EVENT,
				       attribute) == PFM_SUCCESS;
}

/* Intel's architectural table matches any of its CPUs, known or not. */
static bool is_architectural(pfm_pmu_t id)
{
	return id == PFM_PMU_INTEL_X86_ARCH;
}

static bool is_netburst(pfm_pmu_t id)
{
	return id == PFM_PMU_INTEL_NETBURST || id == PFM_PMU_INTEL_NETBURST_P;
}

static unsigned int count_own_tables(void)
{
	pfm_pmu_info_t table;
	unsigned int nr = 0;

	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		nr += get_core_table(id, &table) && !is_architectural(id);
	return nr;
}

bool pmusamp__libpfm_knows_cpu(void)
{
	bool known;

	lock_libpfm();
	known = count_own_tables();
	unlock_libpfm();
	return known;
}

struct lister {
	event_visit_fn *visit;
	void *data;
	const char *table; /* to put before each name, or NULL */
};

/* @mask is NULL for an event that has none. */
static void list_name(const struct lister *lister,
		      const pfm_event_info_t *event,
		      const pfm_event_attr_info_t *mask)
{
	char name[EVENT_NAME_BYTES];
	struct known_event known = {
		.name = name,
		.origin = EVENT_LIBPFM,
		.description = mask ? mask->desc : event->desc,
		.precise = mask ? mask->is_precise : event->is_precise,
	};

	if (is_netburst(event->pmu))
		known.precise = pmusamp__netburst_tags(
			event->name, mask ? mask->name : NULL);
	snprintf(name, sizeof(name), "%s%s%s%s%s", lister->table ?: "",
		 lister->table ? "::" : "", event->name, mask ? ":" : "",
		 mask ? mask->name : "");
	lister->visit(&known, lister->data);
}

static void list_event(const struct lister *lister,
		       const pfm_event_info_t *event)
{
	pfm_event_attr_info_t attribute;
	bool has_masks = false;

	for (int i = 0; get_attribute(event, i, &attribute); i++) {
		if (attribute.type != PFM_ATTR_UMASK)
			continue;
		list_name(lister, event, &attribute);
		has_masks = true;
	}
	if (!has_masks)
		list_name(lister, event, NULL);
}

void pmusamp__list_libpfm(event_visit_fn *visit, void *data)
{
	struct lister lister = { .visit = visit, .data = data };
	unsigned int nr_tables;
	pfm_event_info_t event;
	pfm_pmu_info_t table;

	lock_libpfm();
	nr_tables = count_own_tables();
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (!get_core_table(id, &table) ||
		    (nr_tables && is_architectural(id)))
			continue;
		lister.table = nr_tables > 1 ? table.name : NULL;
		for (int i = table.first_event; i >= 0 && get_event(i, &event);
		     i = pfm_get_event_next(i))
			list_event(&lister, &event);
	}
	unlock_libpfm();
}

void pmusamp__offer_libpfm(struct nearest *nearest)
{
	pfm_event_info_t event;
	pfm_pmu_info_t table;

	lock_libpfm();
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (!get_core_table(id, &table))
			continue;
		for (int i = table.first_event; i >= 0 && get_event(i, &event);
		     i = pfm_get_event_next(i))
			pmusamp__offer_name(nearest, event.name);
	}
	unlock_libpfm();
}

/* Returns whether @event has the wanted attribute. */
static bool offer_attributes(const pfm_event_info_t *event,
			     struct nearest *nearest)
{
	pfm_event_attr_info_t attribute;

	for (int i = 0; get_attribute(event, i, &attribute); i++) {
		if (!strcasecmp(attribute.name, nearest->wanted))
			return true;
		pmusamp__offer_name(nearest, attribute.name);
	}
	return false;
}

/* As many of the unit masks as fit in a reason. */
static void list_unit_masks(const pfm_event_info_t *event, char *list,
			    size_t size)
{
	pfm_event_attr_info_t attribute;
	size_t used = 0;

	snprintf(list, size, "none");
	for (int i = 0; get_attribute(event, i, &attribute); i++) {
		const bool fits = used + strlen(attribute.name) <
				  size - sizeof(", , ...");

		if (attribute.type != PFM_ATTR_UMASK)
			continue;
		used += snprintf(list + used, size - used, "%s%s",
				 used ? ", " : "",
				 fits ? attribute.name : "...");
		if (!fits)
			break;
	}
}

/* libpfm4 does not say which part of a name it refused, so look for it. */
static int explain(const struct encoding *encoding, const char *name, int error)
{
	char copy[EVENT_NAME_BYTES], masks[128];
	char *words, *word;
	pfm_event_info_t event;

	if (error == PFM_ERR_NOMEM)
		return pmusamp__refuse_errno(ENOMEM, "encode an event");

	snprintf(copy, sizeof(copy), "%s", name);
	words = strstr(copy, "::");
	words = words ? words + 2 : copy;
	strsep(&words, ":.");
	if (!get_event(pfm_find_event(copy), &event))
		return 0;
	list_unit_masks(&event, masks, sizeof(masks));

	while (error == PFM_ERR_ATTR && (word = strsep(&words, ":."))) {
		struct nearest nearest = { .wanted = strsep(&word, "=") };

		if (offer_attributes(&event, &nearest))
			continue;
		if (nearest.nr)
			return refuse(UNKNOWN_EVENT, ENOENT,
				      "%s has no unit mask or modifier " QUOTED
				      "; did you mean %s?",
				      event.name, nearest.wanted,
				      pmusamp__list_nearest(&nearest));
		return refuse(UNKNOWN_EVENT, ENOENT,
			      "%s has no unit mask or modifier " QUOTED
			      "; remove it, or use one of its unit masks: %s",
			      event.name, nearest.wanted, masks);
	}
	if (error == PFM_ERR_UMASK)
		return refuse(UNKNOWN_EVENT, ENOENT,
			      QUOTED " lacks a unit mask; add one of %s",
			      encoding->name, masks);
	return refuse(BAD_VALUE, EINVAL,
		      "libpfm4 refuses " QUOTED
		      ": %s; correct or remove what follows %s",
		      encoding->name, pfm_strerror(error), event.name);
}

/* Returns a PFM_* code. */
static int look_up(const struct encoding *encoding, const char *name,
		   struct event_code *code, pfm_pmu_t *table)
{
	const int levels =
		(encoding->modes & PMUSAMP_COUNTER_USER ? PFM_PLM3 : 0) |
		(encoding->modes & PMUSAMP_COUNTER_KERNEL ? PFM_PLM0 : 0);
	struct perf_event_attr attr = {};
	char *full_name = NULL;
	pfm_perf_encode_arg_t arg = {
		.attr = &attr,
		.fstr = &full_name,
		.size = sizeof(arg),
	};
	pfm_event_info_t event;
	int error;

	/* Not PFM_OS_PERF_EVENT_EXT, whose period= and the like would be lost. */
	error = pfm_get_os_event_encoding(name, levels, PFM_OS_PERF_EVENT,
					  &arg);
	if (error != PFM_SUCCESS)
		return error;

	*code = (struct event_code){
		.type = attr.type,
		.config = { attr.config, attr.config1, attr.config2 },
	};
	*table = get_event(arg.idx, &event) ? event.pmu : PFM_PMU_NONE;
	if (is_netburst(*table) && !pmusamp__complete_netburst(full_name, code))
		error = PFM_ERR_FEATCOMB;
	free(full_name);
	return error;
}

/* On a hybrid CPU each core type has a table, and only the first is searched. */
static void add_for_core(struct encoding *encoding, const struct pmu *core,
			 const char *name)
{
	char qualified[PMU_NAME_BYTES + EVENT_NAME_BYTES];
	struct event_code code;
	pfm_pmu_info_t table;
	pfm_pmu_t found;

	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (!get_core_table(id, &table))
			continue;
		if (strstr(name, "::"))
			snprintf(qualified, sizeof(qualified), "%s", name);
		else
			snprintf(qualified, sizeof(qualified), "%s::%s",
				 table.name, name);
		if (look_up(encoding, qualified, &code, &found) ==
			    PFM_SUCCESS &&
		    code.type == core->type) {
			pmusamp__add_counter(encoding, core, code);
			return;
		}
	}
}

static int encode_locked(struct encoding *encoding, const char *name)
{
	const struct machine *const machine = encoding->machine;
	struct event_code code;
	pfm_pmu_t table;
	const int error = look_up(encoding, name, &code, &table);

	if (error != PFM_SUCCESS)
		return explain(encoding, name, error);
	if (code.type == PERF_TYPE_TRACEPOINT)
		return refuse(
			UNSUPPORTED_EVENT, EOPNOTSUPP,
			QUOTED
			" is a tracepoint; use a hardware or software event",
			encoding->name);
	if (table == PFM_PMU_PERF_EVENT || table == PFM_PMU_PERF_EVENT_RAW ||
	    is_architectural(table))
		return pmusamp__add_everywhere(encoding, code);
	if (!machine->nr_cores)
		return pmusamp__refuse_no_pmu(encoding);

	if (!machine->cores[0].one_core_type) {
		pmusamp__add_counter(encoding, &machine->cores[0], code);
		return 0;
	}
	for (size_t i = 0; i < machine->nr_cores; i++)
		add_for_core(encoding, &machine->cores[i], name);
	return 0;
}

int pmusamp__encode_libpfm(struct encoding *encoding, const char *name)
{
	int err;

	lock_libpfm();
	err = encode_locked(encoding, name);
	unlock_libpfm();
	return err;
}
