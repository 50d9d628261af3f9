// SPDX-License-Identifier: MIT
/* What perf says of a run: in sections after the data, or in a pipe's records. */
#include "reader.h"

#define BUILD_ID_HAS_SIZE (1 << 15)
#define MAX_COMMAND_BYTES 1024

struct listed_id {
	const char *path;
	struct build_id id;
};

int build_id_read(struct reader *reader, uint16_t misc, struct cursor *body)
{
	const unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct recording *recording = reader->recording;
	struct listed_id *listed;
	struct build_id id;
	const char *path;

	take_u32(body); /* the machine */
	take_copy(body, id.bytes, sizeof(id.bytes));
	take_copy(body, &id.size, sizeof(id.size));
	take_array(body, 3, 1);
	path = take_text(body);
	if (body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;

	if (!(misc & BUILD_ID_HAS_SIZE) || id.size > sizeof(id.bytes))
		id.size = sizeof(id.bytes);
	memset(id.bytes + id.size, 0, sizeof(id.bytes) - id.size);
	/* If perf found the kernel's image, that has taken the place of its name. */
	if (mode == PERF_RECORD_MISC_KERNEL &&
	    (!strcmp(path, KERNEL_MAPPING) || strstr(path, "/vmlinux")))
		recording->space.images.origin.kernel_id = id;

	path = strings_get(&recording->strings, path);
	listed = path ? index_get(&reader->build_ids, &path, sizeof(path),
				  sizeof(*listed)) :
			NULL;
	if (!listed)
		return refuse_memory();
	listed->id = id;
	return 0;
}

struct build_id build_id_of(struct reader *reader, const char *path)
{
	const struct listed_id *listed;

	path = strings_get(&reader->recording->strings, path);
	listed = index_find(&reader->build_ids, &path, sizeof(path));
	return listed ? listed->id : (struct build_id){};
}

/* A length, and that many bytes with a NUL among them. */
static const char *take_string(struct cursor *bytes)
{
	const uint32_t size = take_u32(bytes);
	const char *text = take_array(bytes, size, 1);

	if (text && memchr(text, '\0', size))
		return text;
	bytes->overrun = true;
	return "";
}

static int keep(struct recording *recording, const char **kept,
		const char *text)
{
	if (!*text)
		return 0;
	*kept = strings_get(&recording->strings, text);
	return *kept ? 0 : refuse_memory();
}

static int read_command(struct recording *recording, struct cursor *bytes)
{
	const uint32_t nr = take_u32(bytes);
	char line[MAX_COMMAND_BYTES] = "";
	size_t used = 0;

	for (uint32_t i = 0; i < nr && used < sizeof(line); i++) {
		const char *word = take_string(bytes);

		if (bytes->overrun)
			return 0;
		used += snprintf(line + used, sizeof(line) - used, "%s%s",
				 i ? " " : "", i ? word : basename(word));
	}
	if (used >= sizeof(line))
		memcpy(line + sizeof(line) - sizeof("..."), "...",
		       sizeof("..."));
	return keep(recording, &recording->command, line);
}

static int read_event_names(struct reader *reader, struct cursor *bytes)
{
	const struct recording *recording = reader->recording;
	const uint32_t nr = take_u32(bytes);
	const uint32_t attr_size = take_u32(bytes);
	int err = 0;

	for (uint32_t i = 0; !err && i < MIN(nr, recording->nr_events); i++) {
		const char *name;
		uint32_t nr_ids;

		take_array(bytes, attr_size, 1);
		nr_ids = take_u32(bytes);
		name = take_string(bytes);
		take_array(bytes, nr_ids, sizeof(uint64_t));
		if (!bytes->overrun)
			err = events_rename(reader, recording->events[i], name);
	}
	return err;
}

int feature_read(struct reader *reader, uint64_t feature, struct cursor *bytes)
{
	struct recording *recording = reader->recording;

	/* perf leaves a section empty where it had nothing to say. */
	if (!bytes->left)
		return 0;
	switch (feature) {
	case FEATURE_HOSTNAME:
		return keep(recording, &recording->host, take_string(bytes));
	case FEATURE_OSRELEASE:
		return keep(recording, &recording->kernel, take_string(bytes));
	case FEATURE_ARCH:
		return keep(recording, &recording->machine, take_string(bytes));
	case FEATURE_CMDLINE:
		return read_command(recording, bytes);
	case FEATURE_EVENT_DESC:
		return read_event_names(reader, bytes);
	default:
		return 0;
	}
}
