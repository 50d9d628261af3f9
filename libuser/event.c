// SPDX-License-Identifier: MIT
/* Splitting an event's name, and choosing the spelling that it is in. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/param.h>

#include "event.h"

#define BOTH_MODES (PMUSAMP_COUNTER_USER | PMUSAMP_COUNTER_KERNEL)

/* The first version's size. */
#define LEAST_COUNTER_BYTES \
	(offsetof(struct pmusamp_counter, cookie) + sizeof(__u64))

void pmusamp__add_counter(struct encoding *encoding, const struct pmu *pmu,
			  struct event_code code)
{
	struct pmusamp_counter counter = {
		.index = encoding->nr,
		.flags = encoding->modes,
		.type = code.type,
		.precise = encoding->precise,
		.jitter = PMUSAMP_DEFAULT_JITTER,
		.config = code.config[0],
		.config1 = code.config[1],
		.config2 = code.config[2],
	};

	if (pmu && encoding->most_precise)
		counter.precise = pmu->max_precise;
	if (pmu && pmu->one_core_type) {
		counter.flags |= PMUSAMP_COUNTER_ONE_CORE_TYPE;
		if (code.type == PERF_TYPE_HARDWARE ||
		    code.type == PERF_TYPE_HW_CACHE)
			counter.config |= (uint64_t)pmu->type
					  << PERF_PMU_TYPE_SHIFT;
		else
			counter.type = pmu->type;
	}
	encoding->counters[encoding->nr++] = counter;
}

int pmusamp__refuse_no_pmu(const struct encoding *encoding)
{
	return refuse(
		NO_PMU, ENODEV,
		QUOTED
		" is not a generic event, and this machine has no PMU for model-specific ones; use cpu-clock, or give the virtual machine a PMU",
		encoding->name);
}

int pmusamp__add_everywhere(struct encoding *encoding, struct event_code code)
{
	const struct machine *const machine = encoding->machine;

	if (code.type == PERF_TYPE_RAW && !machine->nr_cores)
		return pmusamp__refuse_no_pmu(encoding);

	/* Whether a generic event exists here is for the module to say. */
	if (code.type == PERF_TYPE_SOFTWARE || !machine->nr_cores) {
		pmusamp__add_counter(encoding, NULL, code);
		return 0;
	}
	for (size_t i = 0; i < machine->nr_cores; i++)
		pmusamp__add_counter(encoding, &machine->cores[i], code);
	return 0;
}

static void set_mode(struct encoding *encoding, bool *modes_given, char letter,
		     bool on)
{
	if (!*modes_given)
		encoding->modes = 0;
	*modes_given = true;
	if (on)
		encoding->modes |= letter == 'u' ? PMUSAMP_COUNTER_USER :
						   PMUSAMP_COUNTER_KERNEL;
}

/* Applies @word if it is a modifier: perf's "upp", or libpfm4's "u=1". */
static bool take_modifier(struct encoding *encoding, bool *modes_given,
			  const char *word)
{
	static const char precise[] = "precise=";
	const size_t length = strlen(word);

	if (!strcmp(word, "precise")) {
		encoding->precise++;
	} else if (length == sizeof(precise) &&
		   !strncmp(word, precise, length - 1) &&
		   strchr("0123456789", word[length - 1])) {
		encoding->precise = word[length - 1] - '0';
	} else if (length == 3 && strchr("uk", word[0]) && word[1] == '=' &&
		   strchr("01", word[2])) {
		set_mode(encoding, modes_given, word[0], word[2] == '1');
	} else if (length && strspn(word, "ukpP") == length) {
		for (; *word; word++) {
			if (*word == 'p')
				encoding->precise++;
			else if (*word == 'P')
				encoding->most_precise = true;
			else
				set_mode(encoding, modes_given, *word, true);
		}
	} else {
		return false;
	}
	return true;
}

/* Applies the modifiers among @words, and appends the others to @rest. */
static int take_modifiers(struct encoding *encoding, char *words, char *rest)
{
	bool modes_given = false;
	const char *word;

	rest += strlen(rest);
	while ((word = strsep(&words, ":"))) {
		if (!take_modifier(encoding, &modes_given, word))
			rest = stpcpy(stpcpy(rest, ":"), word);
	}

	if (encoding->precise > MAX_PRECISE)
		return refuse(
			BAD_VALUE, EINVAL,
			QUOTED
			" asks for precision %u; the most is %d, written ppp",
			encoding->name, encoding->precise, MAX_PRECISE);
	if (!encoding->modes)
		return refuse(BAD_VALUE, EINVAL,
			      QUOTED " counts in no mode; add :u, :k or both",
			      encoding->name);
	return 0;
}

static int refuse_modifier(const struct encoding *encoding, const char *word)
{
	return refuse(UNKNOWN_EVENT, ENOENT,
		      QUOTED " has the unknown modifier " QUOTED
			     "; use u, k, p, pp, ppp or P",
		      encoding->name, word);
}

static int refuse_unknown(const struct encoding *encoding, const char *event)
{
	const struct machine *const machine = encoding->machine;
	struct nearest nearest = { .wanted = event };

	/* perf's manual has these, so they are no misspelling. */
	if (machine->nr_cores &&
	    (!strcmp(event, "mem-loads") || !strcmp(event, "mem-stores")))
		return refuse(
			UNSUPPORTED_EVENT, EOPNOTSUPP,
			"the kernel offers no %s on this CPU; use one of the CPU's own events, or a newer kernel",
			event);

	pmusamp__offer_generic(&nearest);
	for (size_t i = 0; i < machine->nr_cores; i++)
		pmusamp__offer_files(&nearest, machine->devices,
				     machine->cores[i].name, "events");
	if (machine->nr_cores && pmusamp__libpfm_knows_cpu())
		pmusamp__offer_libpfm(&nearest);

	if (nearest.nr)
		return refuse(UNKNOWN_EVENT, ENOENT,
			      "there is no event " QUOTED "; did you mean %s?",
			      encoding->name, pmusamp__list_nearest(&nearest));
	if (!machine->nr_cores)
		return pmusamp__refuse_no_pmu(encoding);
	if (!pmusamp__libpfm_knows_cpu())
		return refuse(
			UNKNOWN_EVENT, ENOENT,
			QUOTED
			" is not a generic event, and libpfm4 does not know this CPU's own; use a generic name such as instructions, a raw code such as r00c0, or a newer libpfm4",
			encoding->name);
	return refuse(
		UNKNOWN_EVENT, ENOENT,
		"there is no event " QUOTED
		" on this CPU; use a name from libpfm4's table for it, a generic one such as instructions, or a raw code such as r00c0",
		encoding->name);
}

/* EVENT[:WORD]..., where libpfm4 also allows PMU:: in front. */
static int encode_plain(struct encoding *encoding, char *words)
{
	char *const prefix_end = strstr(words, "::");
	char *const event = prefix_end ? prefix_end + 2 : words;
	char *const colon = strchr(event, ':');
	char name[EVENT_NAME_BYTES];
	struct event_code code;
	const char *unknown;
	int err;

	if (colon)
		*colon = '\0';
	unknown = stpcpy(name, words);
	err = take_modifiers(encoding, colon ? colon + 1 : NULL, name);
	if (err)
		return err;

	if (pmusamp__find_generic(words, &code))
		err = pmusamp__add_everywhere(encoding, code);
	else
		err = pmusamp__encode_alias(encoding, words);
	if (err)
		return err;
	if (encoding->nr)
		return *unknown ? refuse_modifier(encoding, unknown + 1) : 0;

	err = pmusamp__encode_libpfm(encoding, name);
	if (err || encoding->nr)
		return err;

	/* libpfm4 takes a dot for a colon, as Intel's manuals write it. */
	event[strcspn(event, ".")] = '\0';
	return refuse_unknown(encoding, event);
}

/* PMU/TERMS/[MODIFIERS] */
static int encode_slashed(struct encoding *encoding, char *words)
{
	const char *const pmu = strsep(&words, "/");
	const char *const terms = strsep(&words, "/");
	char unknown[EVENT_NAME_BYTES] = "";
	int err;

	if (!words || !*terms)
		return refuse(
			UNKNOWN_EVENT, ENOENT,
			QUOTED
			" is incomplete; write it like cpu/event=0xc0,umask=0/u",
			encoding->name);

	words += *words == ':';
	err = take_modifiers(encoding, *words ? words : NULL, unknown);
	if (err)
		return err;
	if (*unknown)
		return refuse_modifier(encoding, unknown + 1);
	return pmusamp__encode_terms(encoding, pmu, terms);
}

int pmusamp__encode(struct encoding *encoding)
{
	const size_t length = strlen(encoding->name);
	char words[EVENT_NAME_BYTES];

	if (!length || length >= sizeof(words))
		return refuse(
			UNKNOWN_EVENT, ENOENT,
			"the event's name " QUOTED
			" has %zu bytes; give one of 1 to %zu, such as instructions",
			encoding->name, length, sizeof(words) - 1);
	memcpy(words, encoding->name, length + 1);

	if (strchr(words, '/'))
		return encode_slashed(encoding, words);
	if (strchr(words, ','))
		return refuse(UNKNOWN_EVENT, ENOENT,
			      QUOTED " is a list; give one event at a time",
			      encoding->name);
	return encode_plain(encoding, words);
}

int pmusamp_encode_event_sized(const char *name, unsigned int modes,
			       struct pmusamp_counter *counters, size_t max,
			       size_t counter_size)
{
	struct machine machine;
	struct encoding encoding = {
		.machine = &machine,
		.name = name ?: "",
		.modes = modes,
	};
	int err;

	err = pmusamp__check_size("pmusamp_counter", counter_size,
				  LEAST_COUNTER_BYTES);
	if (err)
		return err;
	if (!modes || (modes & ~BOTH_MODES))
		return refuse(
			BAD_VALUE, EINVAL,
			"%#x is not a set of modes; pass PMUSAMP_COUNTER_USER, PMUSAMP_COUNTER_KERNEL or both",
			modes);

	pmusamp__read_machine(&machine, PMU_DEVICES);
	err = pmusamp__encode(&encoding);
	if (err)
		return err;
	if (encoding.nr > max)
		return refuse(
			LIMIT, E2BIG,
			QUOTED
			" needs %zu counters, and there is room for %zu; pass PMUSAMP_MAX_CORE_TYPES of them",
			name, encoding.nr, max);

	memset(counters, 0, encoding.nr * counter_size);
	for (size_t i = 0; i < encoding.nr; i++)
		memcpy((char *)counters + i * counter_size,
		       &encoding.counters[i],
		       MIN(counter_size, sizeof(encoding.counters[i])));
	return (int)encoding.nr;
}
