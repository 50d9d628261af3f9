/* SPDX-License-Identifier: MIT */
/* The bytes and records of a file or a pipe, through buffers of a fixed size. */
#ifndef LIBPROFILE_READ_INPUT_H
#define LIBPROFILE_READ_INPUT_H

#include <zstd.h>

#include "cursor.h"

#define INPUT_WINDOW (1 << 20)
#define INPUT_NO_END UINT64_MAX

struct window {
	char *bytes;
	size_t at, filled;
};

struct input {
	int fd;
	bool seekable;
	uint64_t offset; /* of the next byte to be taken */
	uint64_t end; /* of the section being read */
	struct window raw, inflated;

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* the rest of the last compressed record */
	bool inflating;

	void *aligned; /* room for one record */
	uint64_t record_offset; /* of the last record, or the one that held it */
	const char *damage; /* what input_next() found there, or NULL */
};

/* "-" is standard input. Call input_close() even if it fails. */
int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Copies what is still to come from a pipe into a temporary file. */
int input_make_seekable(struct input *input);
/* Goes to a section of a seekable input. */
void input_seek(struct input *input, uint64_t offset, uint64_t size);

/*
 * The next @size bytes, or as many as the section, the file and INPUT_WINDOW
 * allow. They last until the next call.
 */
int input_peek(struct input *input, uint64_t size, struct cursor *bytes);
int input_take(struct input *input, uint64_t size, struct cursor *bytes);

/*
 * The next record, aligned, and decompressed if need be. It is NULL at the end
 * of the section, and at damage.
 */
int input_next(struct input *input, const struct perf_event_header **record);

#endif /* LIBPROFILE_READ_INPUT_H */
