// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/layout.h"
#include "input.h"
#include "scratch.h"

#define HEADER_BYTES sizeof(struct perf_event_header)

static const char cut_short[] = "the file is cut short";

int input_open(struct input *input, const char *path)
{
	struct stat status;

	*input = (struct input){ .fd = -1, .end = INPUT_NO_END };
	input->raw.bytes = malloc(INPUT_WINDOW);
	input->inflated.bytes = malloc(INPUT_WINDOW);
	input->aligned = malloc(UINT16_MAX);
	if (!input->raw.bytes || !input->inflated.bytes || !input->aligned)
		return refuse_memory();

	input->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
					fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (input->fd < 0 || fstat(input->fd, &status))
		return pmusamp_refuse(
			PMUSAMP_REASON_SYSTEM, errno,
			"cannot open %.120s: %s%s", path, strerror(errno),
			errno == ENOENT ?
				"; make it with \"pmusamp record\", or name another with -i" :
				"");
	if (S_ISDIR(status.st_mode))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EISDIR,
			"%.120s is a directory; give one file, recorded without perf's --threads or --kcore",
			path);
	if (isatty(input->fd))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"the input is a terminal; give a file or a pipe");
	input->seekable = S_ISREG(status.st_mode);
	return 0;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	ZSTD_freeDStream(input->zstd);
	free(input->aligned);
	free(input->inflated.bytes);
	free(input->raw.bytes);
}

static size_t window_left(const struct window *window)
{
	return window->filled - window->at;
}

static void window_compact(struct window *window)
{
	window->filled = window_left(window);
	memmove(window->bytes, window->bytes + window->at, window->filled);
	window->at = 0;
}

/* Reads until the window has @size bytes or the file ends. */
static int fill(struct input *input, size_t size)
{
	struct window *raw = &input->raw;

	window_compact(raw);
	/* No file is this long, and pread() would refuse the offset. */
	if (input->offset > INT64_MAX - INPUT_WINDOW)
		return 0;
	while (raw->filled < size) {
		/* Reading a little at a time keeps the bytes in the cache. */
		const size_t wanted = MAX(size, INPUT_WINDOW / 8) - raw->filled;
		char *const to = raw->bytes + raw->filled;
		const ssize_t got = input->seekable ?
					    pread(input->fd, to, wanted,
						  input->offset + raw->filled) :
					    read(input->fd, to, wanted);

		if (!got)
			break;
		if (got > 0)
			raw->filled += got;
		else if (errno != EINTR)
			return refuse_system("read the profile");
	}
	return 0;
}

int input_peek(struct input *input, uint64_t size, struct cursor *bytes)
{
	struct window *raw = &input->raw;
	int err = 0;

	size = MIN(size, MIN(INPUT_WINDOW, input->end - input->offset));
	if (unlikely(window_left(raw) < size))
		err = fill(input, size);
	*bytes = (struct cursor){ .at = raw->bytes + raw->at,
				  .left = MIN(size, window_left(raw)) };
	return err;
}

int input_take(struct input *input, uint64_t size, struct cursor *bytes)
{
	const int err = input_peek(input, size, bytes);

	input->raw.at += bytes->left;
	input->offset += bytes->left;
	return err;
}

static int copy_rest(struct input *input, FILE *copy)
{
	struct cursor bytes;

	if (fseeko(copy, input->offset, SEEK_SET))
		return scratch_refuse();
	do {
		const int err = input_take(input, INPUT_WINDOW, &bytes);

		if (err)
			return err;
		if (fwrite(bytes.at, 1, bytes.left, copy) != bytes.left)
			return scratch_refuse();
	} while (bytes.left);
	return fflush(copy) || dup3(fileno(copy), input->fd, O_CLOEXEC) < 0 ?
		       scratch_refuse() :
		       0;
}

int input_make_seekable(struct input *input)
{
	const uint64_t offset = input->offset;
	FILE *copy;
	int err;

	if (input->seekable)
		return 0;
	err = scratch_open(&copy);
	if (err)
		return err;
	err = copy_rest(input, copy);
	fclose(copy);
	input->seekable = true;
	input_seek(input, offset, INPUT_NO_END);
	return err;
}

void input_seek(struct input *input, uint64_t offset, uint64_t size)
{
	input->offset = offset;
	input->end = offset + MIN(size, INPUT_NO_END - offset);
	input->raw.at = input->raw.filled;
	input->inflated.at = input->inflated.filled;
	input->inflating = false;
	input->damage = NULL;
	ZSTD_freeDStream(input->zstd);
	input->zstd = NULL;
}

/* The size that the record at @bytes gives itself. */
static size_t size_at(const char *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	return header.size;
}

static const struct perf_event_header *align(struct input *input,
					     const char *bytes)
{
	if (unlikely((uintptr_t)bytes % sizeof(uint64_t)))
		return memcpy(input->aligned, bytes, size_at(bytes));
	return (const void *)bytes;
}

static const struct perf_event_header *next_inflated(struct input *input)
{
	struct window *window = &input->inflated;

	for (;;) {
		const char *const bytes = window->bytes + window->at;
		ZSTD_outBuffer out = { window->bytes, INPUT_WINDOW / 4, 0 };

		if (window_left(window) >= HEADER_BYTES &&
		    window_left(window) >= size_at(bytes)) {
			if (size_at(bytes) < HEADER_BYTES)
				break;
			window->at += size_at(bytes);
			return align(input, bytes);
		}
		if (!input->inflating)
			return NULL;

		window_compact(window);
		out.pos = window->filled;
		if (ZSTD_isError(ZSTD_decompressStream(input->zstd, &out,
						       &input->packed)))
			break;
		window->filled = out.pos;
		input->inflating = out.pos == out.size ||
				   input->packed.pos < input->packed.size;
	}
	input->damage = "compressed data is corrupt";
	return NULL;
}

/*
 * All of a file's compressed records make up one stream. libzstd keeps a window of
 * the size that the stream names, and refuses one of more than 128 MiB.
 */
static int start_inflating(struct input *input,
			   const struct perf_event_header *record,
			   struct cursor body)
{
	const uint64_t size =
		record->type == RECORD_COMPRESSED ? body.left : take_u64(&body);

	input->packed.src = take_array(&body, size, 1);
	input->packed.size = size;
	input->packed.pos = 0;
	if (body.overrun) {
		input->damage = "a compressed record is too short for its data";
		return 0;
	}
	input->zstd = input->zstd ?: ZSTD_createDStream();
	input->inflating = true;
	return input->zstd ? 0 : refuse_memory();
}

/* Passes over data that follows a record but is not counted in its size. */
static int skip_payload(struct input *input,
			const struct perf_event_header *record,
			struct cursor body)
{
	uint64_t size = record->type == RECORD_AUXTRACE ? take_u64(&body) :
							  take_u32(&body);
	int err = 0;

	for (; size && !err && !input->damage; size -= body.left) {
		err = input_take(input, size, &body);
		if (!body.left)
			input->damage = cut_short;
	}
	return err;
}

static const char *why_incomplete(const struct input *input, size_t size)
{
	return size > input->end - input->record_offset ?
		       "a record runs past the end of its section" :
		       cut_short;
}

/* Leaves @bytes empty at the end and at damage. */
static int take_record(struct input *input, struct cursor *bytes)
{
	size_t size = HEADER_BYTES;
	int err;

	input->record_offset = input->offset;
	err = input_peek(input, size, bytes);
	if (!bytes->left &&
	    (input->offset == input->end || input->end == INPUT_NO_END)) {
		if (window_left(&input->inflated))
			input->damage = "compressed data ends inside a record";
		return err;
	}
	if (!err && bytes->left == size) {
		size = size_at(bytes->at);
		err = input_take(input, size, bytes);
	}

	if (size < HEADER_BYTES)
		input->damage = "a record is shorter than its own header";
	else if (bytes->left < size)
		input->damage = why_incomplete(input, size);
	if (input->damage)
		bytes->left = 0;
	return err;
}

int input_next(struct input *input, const struct perf_event_header **record)
{
	struct perf_event_header header;
	struct cursor bytes;
	int err = 0;

	*record = NULL;
	while (!err && !input->damage) {
		if (input->zstd) {
			*record = next_inflated(input);
			if (*record || input->damage)
				break;
		}
		err = take_record(input, &bytes);
		if (err || !bytes.left)
			break;

		take_copy(&bytes, &header, sizeof(header));
		switch (header.type) {
		case RECORD_COMPRESSED:
		case RECORD_COMPRESSED2:
			err = start_inflating(input, &header, bytes);
			break;
		case RECORD_AUXTRACE:
		case RECORD_TRACING_DATA:
			err = skip_payload(input, &header, bytes);
			break;
		default:
			*record = align(input, bytes.at - HEADER_BYTES);
			return 0;
		}
	}
	return err;
}
