// SPDX-License-Identifier: MIT
/*
 * Events as a PMU describes them in sysfs. A file in events/ is a list of terms
 * ("event=0xcd,umask=0x1,ldlat=3"), and one in format/ says which bits a term
 * takes ("config:0-7,32-35").
 */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "event.h"

/* One PMU's event, while its terms are applied. */
struct draft {
	const struct encoding *encoding;
	const struct pmu *pmu;
	struct event_code code;
};

/* The bits of one config word that hold a term. */
struct field {
	size_t word;
	uint64_t mask;
};

static bool read_file(const struct draft *draft, const char *folder,
		      const char *name, char line[EVENT_NAME_BYTES])
{
	/* A name with a dot is an event's .scale or .unit. */
	return !strchr(name, '.') &&
	       pmusamp__read_line(line, EVENT_NAME_BYTES, "%s/%s/%s/%s",
				  draft->encoding->machine->devices,
				  draft->pmu->name, folder, name);
}

static bool find_word(const char *name, size_t *word)
{
	static const char *const words[] = { "config", "config1", "config2" };

	for (*word = 0; *word < ARRAY_SIZE(words); ++*word) {
		if (!strcmp(name, words[*word]))
			return true;
	}
	return false;
}

static bool find_field(const struct draft *draft, const char *term,
		       struct field *field)
{
	char line[EVENT_NAME_BYTES];
	char *ranges = line;
	char *range;

	field->mask = UINT64_MAX;
	if (find_word(term, &field->word))
		return true;
	if (!read_file(draft, "format", term, line) ||
	    !find_word(strsep(&ranges, ":"), &field->word))
		return false;

	field->mask = 0;
	while ((range = strsep(&ranges, ","))) {
		const unsigned long low = strtoul(range, &range, 10);
		const unsigned long high =
			*range == '-' ? strtoul(range + 1, NULL, 10) : low;

		if (low > high || high > 63)
			return false;
		field->mask |= (UINT64_MAX << low) &
			       (UINT64_MAX >> (63 - high));
	}
	return field->mask;
}

static bool parse_value(const char *text, uint64_t *value)
{
	char *end;

	/* A leading zero does not mean octal to perf. */
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static int set_field(struct draft *draft, const struct field *field,
		     const char *term, const char *text)
{
	const uint64_t max = UINT64_MAX >>
			     (64 - __builtin_popcountll(field->mask));
	uint64_t *const config = &draft->code.config[field->word];
	uint64_t value;

	if (!parse_value(text, &value) || value > max)
		return refuse(BAD_VALUE, EINVAL,
			      "%.32s cannot be " QUOTED " in " QUOTED
			      "; give a number from 0 to %#llx",
			      term, text, draft->encoding->name,
			      (unsigned long long)max);

	*config &= ~field->mask;
	for (uint64_t bits = field->mask; bits; bits &= bits - 1, value >>= 1) {
		if (value & 1)
			*config |= bits & -bits;
	}
	return 0;
}

static int refuse_term(const struct draft *draft, const char *term)
{
	const char *const devices = draft->encoding->machine->devices;
	const char *const pmu = draft->pmu->name;
	struct nearest nearest = { .wanted = term };

	pmusamp__offer_files(&nearest, devices, pmu, "format");
	pmusamp__offer_files(&nearest, devices, pmu, "events");
	if (nearest.nr)
		return refuse(UNKNOWN_EVENT, ENOENT,
			      "the PMU %s has no term " QUOTED
			      "; did you mean %s?",
			      pmu, term, pmusamp__list_nearest(&nearest));
	return refuse(UNKNOWN_EVENT, ENOENT,
		      "the PMU %s has no term " QUOTED
		      "; use those in %s/%s/format and events",
		      pmu, term, devices, pmu);
}

/* NAME=VALUE, or NAME for NAME=1 */
static int apply_term(struct draft *draft, char *value)
{
	const char *const term = strsep(&value, "=");
	struct field field;

	if (!find_field(draft, term, &field))
		return refuse_term(draft, term);
	return set_field(draft, &field, term, value ?: "1");
}

/* Returns 1 if the PMU has an event of that name, and 0 if not. */
static int apply_alias(struct draft *draft, const char *name)
{
	char line[EVENT_NAME_BYTES];
	char *terms = line;
	char *term;

	if (!read_file(draft, "events", name, line))
		return 0;
	while ((term = strsep(&terms, ","))) {
		const int err = apply_term(draft, term);

		if (err)
			return err;
	}
	return 1;
}

/* Between the slashes, an event's name can stand in for terms. */
static int apply_word(struct draft *draft, char *word)
{
	const int found = apply_alias(draft, word);
	struct event_code code;

	if (found)
		return found < 0 ? found : 0;
	if (!pmusamp__find_generic(word, &code) ||
	    code.type == PERF_TYPE_SOFTWARE)
		return apply_term(draft, word);

	if (code.type != PERF_TYPE_RAW)
		draft->code.type = code.type;
	draft->code.config[0] = code.config[0];
	return 0;
}

static int encode_for_pmu(struct encoding *encoding, const struct pmu *pmu,
			  const char *terms)
{
	struct draft draft = { encoding, pmu, { .type = pmu->type } };
	char copy[EVENT_NAME_BYTES];
	char *words = copy;
	char *word;

	snprintf(copy, sizeof(copy), "%s", terms);
	while ((word = strsep(&words, ","))) {
		const int err = apply_word(&draft, word);

		if (err)
			return err;
	}
	pmusamp__add_counter(encoding, pmu, draft.code);
	return 0;
}

int pmusamp__encode_alias(struct encoding *encoding, const char *name)
{
	for (size_t i = 0; i < encoding->machine->nr_cores; i++) {
		const struct pmu *const pmu = &encoding->machine->cores[i];
		struct draft draft = { encoding, pmu, { .type = pmu->type } };
		const int found = apply_alias(&draft, name);

		if (found < 0)
			return found;
		if (found)
			pmusamp__add_counter(encoding, pmu, draft.code);
	}
	return 0;
}

/* "cpu" also stands for every core PMU that has the terms. */
static int encode_for_cores(struct encoding *encoding, const char *terms)
{
	const struct machine *const machine = encoding->machine;
	int err = 0;

	if (!machine->nr_cores)
		return pmusamp__refuse_no_pmu(encoding);
	for (size_t i = 0; i < machine->nr_cores; i++) {
		err = encode_for_pmu(encoding, &machine->cores[i], terms);
		if (err && err != -ENOENT)
			return err;
	}
	return encoding->nr ? 0 : err;
}

int pmusamp__encode_terms(struct encoding *encoding, const char *pmu_name,
			  const char *terms)
{
	const struct machine *const machine = encoding->machine;
	struct pmu pmu;

	if (!strcmp(pmu_name, "cpu"))
		return encode_for_cores(encoding, terms);
	if (pmusamp__find_pmu(machine, pmu_name, &pmu))
		return encode_for_pmu(encoding, &pmu, terms);
	return refuse(UNKNOWN_EVENT, ENOENT,
		      "there is no PMU " QUOTED "; use cpu, or one in %s",
		      pmu_name, machine->devices);
}

static bool is_listed_earlier(const struct machine *machine, size_t core,
			      const char *name)
{
	struct event_code code;
	char line[8];

	while (core--)
		if (pmusamp__read_line(line, sizeof(line), "%s/%s/events/%s",
				       machine->devices,
				       machine->cores[core].name, name))
			return true;
	return pmusamp__find_generic(name, &code);
}

static void list_alias(const struct machine *machine, size_t core,
		       const char *name, event_visit_fn *visit, void *data)
{
	char terms[EVENT_NAME_BYTES];
	const struct known_event event = {
		.name = name,
		.origin = EVENT_SYSFS,
		.description = terms,
		.precise = !strcmp(name, "mem-loads") ||
			   !strcmp(name, "mem-stores"),
	};

	if (!strchr(name, '.') && !is_listed_earlier(machine, core, name) &&
	    pmusamp__read_line(terms, sizeof(terms), "%s/%s/events/%s",
			       machine->devices, machine->cores[core].name,
			       name))
		visit(&event, data);
}

void pmusamp__list_aliases(const struct machine *machine, event_visit_fn *visit,
			   void *data)
{
	for (size_t core = 0; core < machine->nr_cores; core++) {
		struct dirent **entries;
		char path[PATH_MAX];
		int nr;

		snprintf(path, sizeof(path), "%s/%s/events", machine->devices,
			 machine->cores[core].name);
		nr = scandir(path, &entries, NULL, alphasort);
		if (nr < 0)
			continue;
		for (int i = 0; i < nr; i++) {
			list_alias(machine, core, entries[i]->d_name, visit,
				   data);
			free(entries[i]);
		}
		free(entries);
	}
}
