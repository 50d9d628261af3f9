// SPDX-License-Identifier: MIT
#include <sys/ioctl.h>
#include <wchar.h>

#include "text.h"
#include "util.h"

#define ELLIPSIS "..."
#define ESCAPE_COLUMNS 4

/* Controls, characters that break a line or reorder it, and two that XML bans. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c ||
	       (code >= 0x200e && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) ||
	       (code >= 0xfffe && code <= 0xffff);
}

/*
 * The bytes of the character at @text, or 0 if it is malformed or a control.
 * Only a locale that the program has set knows which characters are wide.
 */
static int printable_bytes(const unsigned char *text, int *columns)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const int bytes = __builtin_clz(~((uint32_t)text[0] << 24));
	uint32_t code = text[0] & 0x7f >> bytes;

	*columns = !bytes && !is_control(code) ? 1 : ESCAPE_COLUMNS;
	if (!bytes)
		return !is_control(code);
	if (bytes == 1 || bytes > 4)
		return 0;
	for (int i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[bytes] || code > 0x10ffff ||
	    (code >= 0xd800 && code <= 0xdfff) || is_control(code))
		return 0;
	*columns = abs(wcwidth(code));
	return bytes;
}

static void put_ascii(FILE *out, unsigned char character,
		      const struct quotes *quotes)
{
	if (quotes && quotes->of[character])
		fputs_unlocked(quotes->of[character], out);
	else
		fputc_unlocked(character, out);
}

static void put(FILE *out, const unsigned char *at, int bytes,
		const struct quotes *quotes)
{
	if (bytes > 1) {
		fwrite(at, 1, bytes, out);
	} else if (bytes) {
		put_ascii(out, *at, quotes);
	} else {
		put_ascii(out, '\\', quotes);
		fprintf(out, "x%02x", *at);
	}
}

/* Prints the characters that lie wholly between two columns. */
static int print_span(FILE *out, const char *text, int first, int end,
		      const struct quotes *quotes)
{
	const unsigned char *at = (const unsigned char *)text;
	int column = 0, printed = 0;

	while (*at) {
		int width;
		const int bytes = printable_bytes(at, &width);

		if (width > end - column)
			break;
		if (column >= first) {
			printed += width;
			if (out)
				put(out, at, bytes, quotes);
		}
		column += width;
		at += bytes ?: 1;
	}
	return printed;
}

int text_print(FILE *out, const char *text)
{
	return print_span(out, text, 0, INT_MAX, NULL);
}

int text_quote(FILE *out, const char *text, int columns,
	       const struct quotes *quotes)
{
	const int whole = columns == INT_MAX ? 0 : text_print(NULL, text);
	const int kept = MAX(0, columns - (int)strlen(ELLIPSIS));
	int printed;

	if (whole <= columns)
		return print_span(out, text, 0, INT_MAX, quotes);
	printed = print_span(out, text, 0, kept - kept / 3, quotes);
	printed += print_span(out, ELLIPSIS, 0, columns, quotes);
	return printed +
	       print_span(out, text, whole - kept / 3, INT_MAX, quotes);
}

int text_print_clipped(FILE *out, const char *text, int columns)
{
	return text_quote(out, text, columns, NULL);
}

static struct winsize terminal_size(FILE *out)
{
	struct winsize size;

	if (fileno(out) < 0 || ioctl(fileno(out), TIOCGWINSZ, &size))
		return (struct winsize){};
	return size;
}

int terminal_columns(FILE *out)
{
	return terminal_size(out).ws_col;
}

int terminal_rows(FILE *out)
{
	return terminal_size(out).ws_row;
}
