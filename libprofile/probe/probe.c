// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

#include "../../libuser/nearest.h"
#include "image.h"
#include "probe.h"
#include "trial.h"

/* The functions of one file that answer to the name. */
struct match {
	const struct code_file *file;
	struct image *image;
	struct entry_point *entries;
	size_t nr;
};

struct search {
	const char *event;
	const char *file_name; /* or NULL */
	const char *symbol;
	struct code_files files;
	struct images images;
	struct match best;
};

/* The colon after FILE, which is none of those in "ns::f[abi:cxx11]". */
static char *find_separator(char *words)
{
	char *colon = words;

	while ((colon = strchr(colon, ':')) && colon[1] == ':')
		colon += 2;
	if (colon && colon - words >= 4 && !strncmp(colon - 4, "[abi", 4))
		return NULL;
	return colon;
}

static int split_name(struct search *search, char *words)
{
	const size_t length = strlen(words);
	char *separator;

	/* A probe is in user mode anyway. */
	if (length > 2 && !strcmp(words + length - 2, ":u") &&
	    words[length - 3] != ':')
		words[length - 2] = '\0';
	separator = find_separator(words);
	if (separator)
		*separator = '\0';
	search->file_name = separator ? words : NULL;
	search->symbol = separator ? separator + 1 : words;
	if (*words && *search->symbol)
		return 0;
	return pmusamp_refuse(
		PMUSAMP_REASON_UNKNOWN_EVENT, ENOENT,
		"\"%.64s\" is incomplete; write it like probe:malloc or probe:./app:main",
		search->event);
}

/* "libc" and "libc.so" both mean libc.so.6. */
static bool is_called(const struct code_file *file, const char *name)
{
	const char *const slash = strrchr(file->name, '/');
	const char *const base = slash ? slash + 1 : file->name;
	const size_t length = strlen(name);

	if (!strcmp(file->name, name))
		return true;
	return !strncmp(base, name, length) &&
	       (!base[length] || base[length] == '.');
}

/* Leaves only the file that was named: one of the program's, or any other. */
static int narrow_files(struct search *search, const struct program *program)
{
	struct code_files *files = &search->files;
	const char *const name = search->file_name;
	char *command;
	int err;

	for (size_t i = 0; i < files->nr; i++) {
		if (is_called(&files->files[i], name)) {
			code_files_keep(files, i);
			return 0;
		}
	}

	code_files_free(files);
	command = access(name, F_OK) ? program_locate(name) : NULL;
	err = program_file_at(files, program, command ?: name);
	free(command);
	return err;
}

static int refuse_file(const struct search *search, const char *trouble)
{
	return pmusamp_refuse(
		PMUSAMP_REASON_UNKNOWN_EVENT, ENOENT,
		"cannot probe \"%.120s\": %s; name a program, one of its libraries, or the path of another",
		search->file_name ?: search->files.files->name, trouble);
}

/* Leaves @match empty for a file that cannot be read, unless it is the only one. */
static int match_file(struct search *search, const struct code_file *file,
		      struct match *match)
{
	struct image_key key = { .kind = IMAGE_FILE, .path = file->path };
	const bool alone = search->files.nr == 1;
	const char *trouble;
	struct stat status;
	ssize_t nr;

	*match = (struct match){ .file = file };
	if (stat(file->path, &status))
		return alone ? refuse_file(search, strerror(errno)) : 0;
	key.inode = status.st_ino;
	match->image = images_get(&search->images, &key, 0);
	if (!match->image)
		return refuse_memory();
	trouble = image_open(match->image);
	if (trouble)
		return alone ? refuse_file(search, trouble) : 0;

	nr = image_find_entries(match->image, search->symbol, &match->entries);
	match->nr = MAX(nr, 0);
	return (int)MIN(nr, 0);
}

static bool is_exported(const struct match *match)
{
	for (size_t i = 0; i < match->nr; i++)
		if (match->entries[i].symbol->rank < RANK_LOCAL)
			return true;
	return false;
}

/* As the loader would bind it, but that the executable's own functions count too. */
static int find_match(struct search *search)
{
	for (size_t i = 0; i < search->files.nr; i++) {
		struct match match;
		const int err =
			match_file(search, &search->files.files[i], &match);
		const bool binds = match.nr && (!i || is_exported(&match));

		if (err)
			return err;
		if (binds || !search->best.nr) {
			free(search->best.entries);
			search->best = match;
		} else {
			free(match.entries);
		}
		if (binds)
			break;
	}
	return 0;
}

static int refuse_unknown(struct search *search)
{
	const struct code_files *files = &search->files;
	struct nearest nearest = { .wanted = search->symbol };
	const char *const where = files->nr ? files->files->name :
					      "this program";
	const char *const others = files->nr > 1 ? " or the libraries" : "";

	for (struct image *image = search->images.first; image;
	     image = image->next)
		image_offer_names(image, &nearest);
	if (nearest.nr)
		return pmusamp_refuse(
			PMUSAMP_REASON_UNKNOWN_EVENT, ENOENT,
			"there is no function \"%.64s\" in %.80s%s; did you mean %s?",
			search->symbol, where, others,
			pmusamp__list_nearest(&nearest));
	return pmusamp_refuse(
		PMUSAMP_REASON_UNKNOWN_EVENT, ENOENT,
		"there is no function \"%.64s\" in %.80s%s; if it is not inlined, name its file as in probe:FILE:SYMBOL, or install the debug symbols",
		search->symbol, where, others);
}

/* An IFUNC's own address is that of code which runs once, at start-up. */
static void drop_resolvers(struct match *match)
{
	size_t kept = 0;

	for (size_t i = 0; i < match->nr; i++)
		if (match->entries[i].symbol->type != SYMBOL_RESOLVER)
			match->entries[kept++] = match->entries[i];
	match->nr = kept;
}

static bool lacks_variants(const struct match *match)
{
	bool has_resolver = false;

	for (size_t i = 0; i < match->nr; i++) {
		if (match->entries[i].symbol->type == SYMBOL_VARIANT)
			return false;
		has_resolver |= match->entries[i].symbol->type ==
				SYMBOL_RESOLVER;
	}
	return has_resolver;
}

/* Leaves only functions to probe, and refuses unless there are 1 to @max. */
static int check_match(struct search *search, size_t max)
{
	struct match *match = &search->best;

	if (!match->nr)
		return refuse_unknown(search);
	if (lacks_variants(match))
		return pmusamp_refuse(
			PMUSAMP_REASON_UNSUPPORTED_EVENT, EOPNOTSUPP,
			"\"%.64s\" in %.80s is an IFUNC, and the variants that do its work have no names; install the file's debug symbols",
			search->symbol, match->file->name);
	drop_resolvers(match);
	if (match->nr > max)
		return pmusamp_refuse(
			PMUSAMP_REASON_LIMIT, E2BIG,
			"\"%.64s\" means %zu functions, and there are counters for %zu; name one, such as \"%.120s\"",
			search->symbol, match->nr, max,
			symbol_shown(match->entries->symbol) ?: "a variant");
	return 0;
}

static int make_counters(const struct search *search,
			 struct pmusamp_counter *counters)
{
	const struct match *match = &search->best;
	int fd;

	/* The file that the offsets were read from, whatever has its name by now. */
	fd = fcntl(match->image->file.fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return refuse_system("keep the probed file open");
	for (size_t i = 0; i < match->nr; i++)
		counters[i] = (struct pmusamp_counter){
			.index = i,
			.flags = PMUSAMP_COUNTER_USER,
			.type = PERF_TYPE_SOFTWARE,
			.jitter = PMUSAMP_DEFAULT_JITTER,
			.config = PMUSAMP_SW_PROBE,
			.config1 = fd,
			.config2 = match->entries[i].offset,
		};
	if (probe_is_possible(&match->image->file, counters, match->nr))
		return (int)match->nr;
	close(fd);
	return pmusamp_refuse(
		PMUSAMP_REASON_UNSUPPORTED_EVENT, EOPNOTSUPP,
		"uprobes cannot stand in for the first instruction of %s\"%.64s\" in %.80s, as for most locked and many AVX ones; probe a caller instead",
		match->nr > 1 ? "a function called " : "", search->symbol,
		match->file->name);
}

int probe_encode(const char *name, const struct program *program,
		 struct pmusamp_counter *counters, size_t max)
{
	char *const words = strdup(name + strlen(PROBE_PREFIX));
	struct search search = { .event = name };
	int result;

	if (!words)
		return refuse_memory();
	result = split_name(&search, words) ?:
			 program_files(&search.files, program);
	if (!result && search.file_name)
		result = narrow_files(&search, program);
	if (!result)
		result = find_match(&search) ?: check_match(&search, max);
	if (!result)
		result = make_counters(&search, counters);

	free(search.best.entries);
	images_free(&search.images);
	code_files_free(&search.files);
	free(words);
	return result;
}

char *probe_file_name(const struct pmusamp_counter *counter)
{
	char link[32], path[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", (int)counter->config1);
	length = readlink(link, path, sizeof(path));
	return length < 0 ? NULL : strndup(path, length);
}
