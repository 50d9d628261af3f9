/* SPDX-License-Identifier: MIT */
/*
 * Takes fields from bytes that nobody vouches for. Past the end they are zero
 * or NULL, and @overrun is set, so that a parser needs only one check.
 */
#ifndef LIBPROFILE_READ_CURSOR_H
#define LIBPROFILE_READ_CURSOR_H

#include <linux/perf_event.h>

#include "util.h"

struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

/* What follows a record's header. */
static inline struct cursor cursor_of(const struct perf_event_header *record)
{
	return (struct cursor){ .at = (const char *)(record + 1),
				.left = record->size - sizeof(*record) };
}

static inline const void *take_array(struct cursor *cursor, uint64_t nr,
				     size_t item_size)
{
	const char *start = cursor->at;
	uint64_t size;

	if (unlikely(__builtin_mul_overflow(nr, item_size, &size) ||
		     size > cursor->left)) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline void take_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = take_array(cursor, 1, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t take_u32(struct cursor *cursor)
{
	uint32_t value;

	take_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t take_u64(struct cursor *cursor)
{
	uint64_t value;

	take_copy(cursor, &value, sizeof(value));
	return value;
}

/* A text up to its NUL, or "". */
static inline const char *take_text(struct cursor *cursor)
{
	return take_array(cursor, strnlen(cursor->at, cursor->left) + 1, 1) ?:
									      "";
}

#endif /* LIBPROFILE_READ_CURSOR_H */
