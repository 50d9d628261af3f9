/* SPDX-License-Identifier: MIT */
/*
 * The file, and the buffer before it. Records are appended, and then a commit
 * rewrites the head to take them in, so the file is valid at every moment.
 */
#ifndef LIBPROFILE_RECORD_OUTPUT_H
#define LIBPROFILE_RECORD_OUTPUT_H

#include "data/notes.h"

#define OUTPUT_BUFFER_BYTES ((size_t)256 * 1024)
#define MAX_RECORD_BYTES 0xfff8

/* All zeros is a closed output. */
struct output {
	char path[PATH_MAX]; /* past any symbolic link */
	char *draft; /* its name until it is published */
	int fd;
	bool is_device;
	char *buffer;
	size_t used;
	uint64_t written; /* where the buffer goes in the file */
};

/* Begins a draft beside @path, whose records start at the offset @start. */
int output_open(struct output *output, const char *path, size_t start);
/* Refuses if another recorder is writing the file that the draft is to replace. */
int output_check_rival(const struct output *output);
/*
 * Gives the draft its path. A file that is there becomes PATH.old, unless it is
 * the @predecessor, which may be NULL.
 */
int output_publish(struct output *output, const struct output *predecessor);
/* Renames the file to the first free PATH.N, unless someone else has moved it. */
int output_set_aside(const struct output *output);
/* Removes a draft. */
void output_close(struct output *output);

/* Anyone may move or remove the file while it is written. */
bool output_is_at_path(const struct output *output);
bool output_is_removed(const struct output *output);
/* Where the file is now, from the root. Returns @name. */
const char *output_where(const struct output *output, char name[PATH_MAX]);

/* Empties the buffer. If the disk is full, the records that fitted stay. */
int output_write(struct output *output);
int output_write_at(const struct output *output, const void *bytes, size_t size,
		    uint64_t offset);

/* Makes room at output_end(). The caller then adds to @used. */
static inline int output_reserve(struct output *output, size_t bytes)
{
	if (unlikely(bytes > OUTPUT_BUFFER_BYTES - output->used))
		return output_write(output);
	return 0;
}

static inline void *output_end(const struct output *output)
{
	return output->buffer + output->used;
}

static inline uint64_t output_size(const struct output *output)
{
	return output->written + output->used;
}

int output_add(struct output *output, const void *record);

/* Fills in the start of a note, which is @fixed_bytes long so far. */
struct note note_of(enum note_kind kind, size_t fixed_bytes);
/*
 * Appends @texts, which end with NULL, to a note with room for them, and pads it.
 * Each is cut to MAX_NOTE_TEXT_BYTES.
 */
void note_add_texts(struct note *note, const char *const texts[]);

#define MAX_NOTE_TEXT_BYTES ((size_t)PATH_MAX)

static inline size_t padded(size_t bytes)
{
	return roundup(bytes, sizeof(uint64_t));
}

#endif /* LIBPROFILE_RECORD_OUTPUT_H */
