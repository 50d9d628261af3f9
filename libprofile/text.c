// SPDX-License-Identifier: MIT
#include "text.h"
#include "util.h"

/* Controls, and the characters that break a line or reorder it. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c ||
	       (code >= 0x200e && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* The bytes of the character at @text, or 0 if it is malformed or a control. */
static int printable_bytes(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const int bytes = __builtin_clz(~((uint32_t)text[0] << 24));
	uint32_t code = text[0] & 0x7f >> bytes;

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
	return bytes;
}

int text_print(FILE *out, const char *text)
{
	const unsigned char *at = (const unsigned char *)text;
	int width = 0;

	while (*at) {
		const int bytes = printable_bytes(at);

		if (out && bytes)
			fwrite(at, 1, bytes, out);
		else if (out)
			fprintf(out, "\\x%02x", *at);
		width += bytes ? 1 : 4;
		at += bytes ?: 1;
	}
	return width;
}
