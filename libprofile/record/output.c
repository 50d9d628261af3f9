// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

static int refuse_file(const char *action, const char *path)
{
	const int error = errno;
	const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;

	return pmusamp_refuse(
		PMUSAMP_REASON_SYSTEM, error, "cannot %s \"%.150s\": %s; %s",
		action, path, strerror(error),
		full ? "make room, or record less with a longer period or --format histogram" :
		       "name another file with -o");
}

static int open_device(struct output *output, const struct stat *status)
{
	if (!S_ISCHR(status->st_mode))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"\"%.150s\" is %s; name a regular file with -o",
			output->path,
			S_ISDIR(status->st_mode) ? "a directory" :
						   "a special file");
	output->is_device = true;
	output->fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return output->fd < 0 ? refuse_file("open", output->path) : 0;
}

static int open_draft(struct output *output)
{
	/* It tells a reader that an unfinished file is still growing. */
	const struct flock lock = { .l_type = F_RDLCK };
	char *draft;
	int err;

	if (asprintf(&draft, "%s.XXXXXX", output->path) < 0)
		return refuse_memory();
	/* For its owner alone: it gives away addresses. */
	output->fd = mkostemp(draft, O_CLOEXEC);
	if (output->fd >= 0) {
		fcntl(output->fd, F_OFD_SETLK, &lock);
		output->draft = draft;
		return 0;
	}
	err = refuse_file("create", output->path);
	free(draft);
	return err;
}

/* It is the file that is renamed, and not a link such as /dev/stdout. */
static int follow_link(struct output *output, const char *path)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISLNK(status.st_mode))
		return 0;
	/* Only a file that exists has a real path. */
	if (access(path, F_OK)) {
		const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

		if (fd < 0)
			return refuse_file("create", path);
		close(fd);
	}
	return realpath(path, output->path) ? 0 : refuse_file("follow", path);
}

int output_open(struct output *output, const char *path, size_t start)
{
	struct stat status;

	*output = (struct output){ .fd = -1, .written = start };
	output->buffer = malloc(OUTPUT_BUFFER_BYTES);
	if (!output->buffer)
		return refuse_memory();
	snprintf(output->path, sizeof(output->path), "%s", path);
	if (stat(path, &status)) {
		if (errno != ENOENT)
			return refuse_file("create", path);
	} else if (!S_ISREG(status.st_mode)) {
		return open_device(output, &status);
	}
	return follow_link(output, path) ?: open_draft(output);
}

int output_check_rival(const struct output *output)
{
	struct flock lock = { .l_type = F_WRLCK };
	bool is_locked;
	int fd;

	if (output->is_device)
		return 0;
	fd = open(output->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return 0;
	is_locked = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
	close(fd);
	if (!is_locked)
		return 0;
	return pmusamp_refuse(
		PMUSAMP_REASON_BAD_VALUE, EBUSY,
		"\"%.150s\" is still being recorded; name another file with -o, or stop the recorder that \"pmusamp ctl list\" shows",
		output->path);
}

bool output_is_at_path(const struct output *output)
{
	struct stat there, own;

	return !stat(output->path, &there) && !fstat(output->fd, &own) &&
	       there.st_dev == own.st_dev && there.st_ino == own.st_ino;
}

bool output_is_removed(const struct output *output)
{
	struct stat own;

	return !output->is_device && !fstat(output->fd, &own) && !own.st_nlink;
}

static int keep_as_old(const char *path)
{
	char old[PATH_MAX + sizeof(".old")];
	struct stat status;

	if (stat(path, &status) || !status.st_size)
		return 0;
	snprintf(old, sizeof(old), "%s.old", path);
	return rename(path, old) ?
		       refuse_file("keep the last profile as", old) :
		       0;
}

int output_publish(struct output *output, const struct output *predecessor)
{
	int err = 0;

	if (!output->draft)
		return 0;
	if (!predecessor || !output_is_at_path(predecessor))
		err = keep_as_old(output->path);
	if (!err && rename(output->draft, output->path))
		err = refuse_file("create", output->path);
	if (err)
		return err;
	free(output->draft);
	output->draft = NULL;
	return 0;
}

int output_set_aside(const struct output *output)
{
	char name[PATH_MAX + 16];
	unsigned int number = 0;
	struct stat status;

	if (!output_is_at_path(output))
		return 0;
	do
		snprintf(name, sizeof(name), "%s.%u", output->path, ++number);
	while (!lstat(name, &status));
	return rename(output->path, name) ? refuse_file("create", name) : 0;
}

void output_close(struct output *output)
{
	if (output->draft)
		unlink(output->draft);
	if (output->buffer && output->fd >= 0)
		close(output->fd);
	free(output->draft);
	free(output->buffer);
	*output = (struct output){};
}

const char *output_where(const struct output *output, char name[PATH_MAX])
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", output->fd);
	length = readlink(link, name, PATH_MAX - 1);
	if (length < 0)
		snprintf(name, PATH_MAX, "%s", output->path);
	else
		name[length] = '\0';
	return name;
}

/* Returns how many bytes were written. If they are too few, errno says why. */
static size_t write_all(int fd, const char *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		const ssize_t part = TEMP_FAILURE_RETRY(pwrite(
			fd, bytes + done, size - done, (off_t)(offset + done)));

		if (part <= 0)
			break;
		done += part;
	}
	return done;
}

int output_write_at(const struct output *output, const void *bytes, size_t size,
		    uint64_t offset)
{
	if (write_all(output->fd, bytes, size, offset) < size)
		return refuse_file("write", output->path);
	return 0;
}

/* The bytes of the records that lie wholly within the buffer's first @bytes. */
static size_t whole_records(const struct output *output, size_t bytes)
{
	size_t whole = 0;

	for (;;) {
		const struct perf_event_header *record =
			(const void *)(output->buffer + whole);

		if (whole + record->size > bytes)
			return whole;
		whole += record->size;
	}
}

int output_write(struct output *output)
{
	size_t done = write_all(output->fd, output->buffer, output->used,
				output->written);
	int err = 0;

	if (done < output->used) {
		err = refuse_file("write", output->path);
		done = whole_records(output, done);
	}
	output->written += done;
	output->used = 0;
	return err;
}

int output_add(struct output *output, const void *record)
{
	const size_t size = ((const struct perf_event_header *)record)->size;
	const int err = output_reserve(output, size);

	if (err)
		return err;
	memcpy(output_end(output), record, size);
	output->used += size;
	return 0;
}

struct note note_of(enum note_kind kind, size_t fixed_bytes)
{
	return (struct note){
		.header = { .type = NOTE_RECORD_TYPE, .size = fixed_bytes },
		.magic = NOTE_MAGIC,
		.version = NOTE_VERSION,
		.kind = kind,
		.fixed_bytes = fixed_bytes,
	};
}

void note_add_texts(struct note *note, const char *const texts[])
{
	char *const start = (char *)note;
	char *at = start + note->header.size;

	for (; *texts; texts++) {
		at = mempcpy(at, *texts,
			     strnlen(*texts, MAX_NOTE_TEXT_BYTES - 1));
		*at++ = '\0';
	}
	note->header.size = padded(at - start);
	memset(at, 0, start + note->header.size - at);
}
