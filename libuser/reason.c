// SPDX-License-Identifier: MIT
/* Each thread's last reason. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base.h"

static _Thread_local struct pmusamp_reason last_reason;

const struct pmusamp_reason *pmusamp_last_reason(void)
{
	return &last_reason;
}

const char *pmusamp_error(void)
{
	return last_reason.text;
}

/* Reasons end up on terminals, which must not obey what a name holds. */
static void escape(char *to, size_t size, const char *from)
{
	for (; *from; from++) {
		const unsigned char c = *from;
		const int length = c >= ' ' && c <= '~' ?
					   snprintf(to, size, "%c", c) :
					   snprintf(to, size, "\\x%02x", c);

		if ((size_t)length >= size)
			break;
		to += length;
		size -= length;
	}
	*to = '\0';
}

int pmusamp_refuse(enum pmusamp_reason_code code, int error, const char *format,
		   ...)
{
	/* A copy, because an argument may be the last reason's own text. */
	char text[sizeof(last_reason.text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	last_reason.code = code;
	last_reason.error = error;
	escape(last_reason.text, sizeof(last_reason.text), text);
	return -error;
}

int pmusamp__set_reason(const struct pmusamp_reason *reason)
{
	last_reason = *reason;
	return -(int)reason->error;
}

int pmusamp__refuse_errno(int error, const char *action)
{
	char buffer[64];

	switch (error) {
	case EMFILE:
		return refuse(
			NO_DESCRIPTOR, EMFILE,
			"cannot %s: no descriptor is free; close some, or raise \"ulimit -n\"",
			action);
	case ENOMEM:
		return refuse(
			NO_MEMORY, ENOMEM,
			"cannot %s: out of memory; free some, or use smaller rings",
			action);
	case EINTR:
		return refuse(INTERRUPTED, EINTR,
			      "cannot %s: a signal came first; call again",
			      action);
	default:
		return refuse(SYSTEM, error, "cannot %s: %s", action,
			      strerror_r(error, buffer, sizeof(buffer)));
	}
}

int pmusamp__check_size(const char *name, size_t size, size_t least)
{
	if (size >= least && size <= PMUSAMP_MAX_STRUCT_BYTES)
		return 0;
	return refuse(
		STRUCT_SIZE, EINVAL,
		"struct %s cannot have %zu bytes; pass its sizeof, from %zu to %d",
		name, size, least, PMUSAMP_MAX_STRUCT_BYTES);
}
