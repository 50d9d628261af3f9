// SPDX-License-Identifier: MIT
/* From a name that the user typed to the symbols that it may mean. */
#include "../../libuser/nearest.h"
#include "demangle.h"
#include "load.h"
#include "stored.h"

/* The length of an operator's name at @text, whose brackets enclose nothing. */
static size_t operator_length(const char *text)
{
	static const char word[] = "operator";
	const size_t length = sizeof(word) - 1;

	if (strncmp(text, word, length) != 0)
		return 0;
	if (!strncmp(text + length, "()", 2) ||
	    !strncmp(text + length, "[]", 2))
		return length + 2;
	return length + strspn(text + length, "<>=-");
}

/* Just past the bracket that closes the one at @text, or its end. */
static const char *skip_brackets(const char *text)
{
	int depth = 0;

	do {
		const size_t length = operator_length(text);

		if (length) {
			text += length;
			continue;
		}
		if (!strncmp(text, "->", 2))
			text++;
		else if (strchr("<([{", *text))
			depth++;
		else if (strchr(">)]}", *text))
			depth--;
		text++;
	} while (depth > 0 && *text);
	return text;
}

/* Parameters, template arguments and tags may be left out, and so may spaces. */
static const char *skip_optional(const char *text)
{
	if (!strncmp(text, "::<", 3))
		return skip_brackets(text + 2);
	if (*text == '<' || *text == '(' || (*text == '[' && text[1] != ']'))
		return skip_brackets(text);
	return *text == ' ' ? text + 1 : NULL;
}

/* Go and Java also put dots in names, so only the compilers' own suffixes count. */
static bool is_clone_suffix(const char *text)
{
	static const char *const suffixes[] = { ".cold",      ".part.",
						".isra.",     ".constprop.",
						".lto_priv.", ".llvm.",
						".localalias" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (!strncmp(text, suffixes[i], strlen(suffixes[i])))
			return true;
	return false;
}

/* Whether @rest says no more than "(int) const" or ".isra.0" does. */
static bool is_only_detail(const char *rest)
{
	bool has_parameters = false;

	while (*rest && *rest != '.') {
		const char *next = skip_optional(rest);

		has_parameters |= *rest == '(';
		/* " const" may follow, but not a lambda's or a stub's name. */
		if (!next && (!has_parameters || *rest == ':' || *rest == '@'))
			return false;
		rest = next ?: rest + 1;
	}
	return !*rest || is_clone_suffix(rest);
}

static bool matches_from(const char *shown, const char *wanted)
{
	const char *parameters = NULL;

	while (*wanted) {
		const size_t length = operator_length(shown);

		if (length) {
			if (strncmp(shown, wanted, length) != 0)
				return false;
			shown += length;
			wanted += length;
		} else if (*wanted == *shown) {
			parameters = *shown == '(' ? shown : parameters;
			wanted++;
			shown++;
		} else if (*wanted == ' ' || !strncmp(wanted - 1, "@@", 2)) {
			wanted++;
		} else {
			shown = skip_optional(shown);
			if (!shown)
				return false;
		}
	}
	if (parameters && skip_brackets(parameters) <= shown)
		shown = parameters;
	return is_only_detail(shown);
}

/* Any leading namespaces and classes may be left out. */
static bool matches_end(const char *shown, const char *name)
{
	while (*shown) {
		if (*shown == *name && matches_from(shown, name))
			return true;
		while (*shown && strncmp(shown, "::", 2) != 0)
			shown = strchr("<([{", *shown) ? skip_brackets(shown) :
							 shown + 1;
		shown += *shown ? 2 : 0;
	}
	return false;
}

/* Rust's "<Type>::method" and "<Type as Trait>::method" are "Type::method". */
static bool matches_method(const char *shown, const char *name)
{
	const char *method = skip_brackets(shown);
	const char *trait = memmem(shown, method - shown, " as ", 4);
	char plain[MAX_DEMANGLED_BYTES];

	if (*method != ':')
		return false;
	snprintf(plain, sizeof(plain), "%.*s%s",
		 (int)((trait ?: method - 1) - shown - 1), shown + 1, method);
	return matches_end(plain, name);
}

bool name_answers_to(const char *shown, const char *name)
{
	if (!strcmp(shown, name))
		return true;
	if (strnlen(shown, MAX_DEMANGLED_BYTES) == MAX_DEMANGLED_BYTES)
		return false;
	return matches_end(shown, name) ||
	       (*shown == '<' && matches_method(shown, name));
}

static bool spelling_answers_to(const char *spelling, const char *name)
{
	char *demangled;
	bool answers;

	if (name_answers_to(spelling, name))
		return true;
	demangled = demangle(spelling);
	answers = demangled && name_answers_to(demangled, name);
	free(demangled);
	return answers;
}

bool symbol_answers_to(const struct symbol *symbol, const char *name)
{
	if (symbol->name && spelling_answers_to(symbol->name, name))
		return true;
	for (struct alias *alias = symbol->aliases; alias; alias = alias->next)
		if (spelling_answers_to(alias->name, name))
			return true;
	return false;
}

bool symbol_starts_at(const struct symbol *symbol, const struct image *image,
		      const char *name)
{
	const char *file;
	const int length = image_bare_name(image, &file);
	const bool bracket = name[0] == '[';
	char *end;

	name += bracket;
	if (!strncmp(name, file, length) && name[length] == '+')
		name += length + 1;
	return !strncmp(name, "0x", 2) &&
	       strtoull(name, &end, 16) == symbol->start &&
	       !strcmp(end, bracket ? "]" : "");
}

/* The compiler splits these off a function; to reach one is not to call it. */
static bool is_piece(const char *name)
{
	return strstr(name, ".cold") || strstr(name, ".part.") ||
	       strstr(name, ".resolver");
}

ssize_t image_find_entries(struct image *image, const char *name,
			   struct entry_point **entries)
{
	size_t nr = 0, capacity = 0;
	const int err = image_load(image);

	*entries = NULL;
	if (err || !image->file.elf)
		return err;
	for (size_t i = 0; i < image->symbols.nr; i++) {
		const struct symbol *symbol = &image->symbols.symbols[i];
		struct entry_point *grown;
		uint64_t offset;

		if (!symbol->name || symbol->type == SYMBOL_VARIABLE ||
		    (is_piece(symbol->name) && !is_piece(name)) ||
		    !symbol_answers_to(symbol, name) ||
		    !elf_file_offset(&image->file, symbol->start, &offset))
			continue;
		grown = reserve(*entries, &capacity, nr + 1, sizeof(*grown));
		if (!grown) {
			free(*entries);
			*entries = NULL;
			return refuse_memory();
		}
		*entries = grown;
		grown[nr++] = (struct entry_point){ symbol, offset };
	}
	return nr;
}

/* Offers "ns::function" and "function" for "ns::function<int>(int) const". */
static void offer_parts(const char *shown, struct nearest *nearest)
{
	char plain[MAX_DEMANGLED_BYTES], *to = plain;
	const char *from = shown, *last = plain;

	if (strnlen(shown, sizeof(plain)) == sizeof(plain))
		return;
	while (*from && (*from != '(' || from == shown)) {
		if (from != shown && (*from == '<' || *from == '[')) {
			from = skip_brackets(from);
			continue;
		}
		if (*from == ':')
			last = to + 1;
		for (size_t nr = operator_length(from) ?: 1; nr; nr--)
			*to++ = *from++;
	}
	while (to > last && to[-1] == ' ')
		to--;
	*to = '\0';
	pmusamp__offer_name(nearest, plain);
	if (last != plain && !strchr(nearest->wanted, ':'))
		pmusamp__offer_name(nearest, last);
}

void name_offer(const char *name, struct nearest *nearest)
{
	char *demangled;

	if (strchr(name, '@') && !strchr(nearest->wanted, '@'))
		return;
	demangled = demangle(name);
	offer_parts(demangled ?: name, nearest);
	free(demangled);
}

void symbol_offer_names(const struct symbol *symbol, struct nearest *nearest)
{
	if (symbol->name)
		name_offer(symbol->name, nearest);
	for (struct alias *alias = symbol->aliases; alias; alias = alias->next)
		name_offer(alias->name, nearest);
}

void image_offer_names(struct image *image, struct nearest *nearest)
{
	stored_offer_names(image, nearest);
	if (image_load(image))
		return;
	for (size_t i = 0; i < image->symbols.nr; i++)
		if (image->symbols.symbols[i].type != SYMBOL_VARIABLE)
			symbol_offer_names(&image->symbols.symbols[i], nearest);
}
