// SPDX-License-Identifier: MIT
/* What our recorder says of a run. See data/notes.h. */
#include "reader.h"

unsigned int note_kind(const struct perf_event_header *record)
{
	const struct note *note = (const void *)record;

	if (record->type != NOTE_RECORD_TYPE || record->size < sizeof(*note) ||
	    note->magic != NOTE_MAGIC)
		return 0;
	return note->kind;
}

/* Leaves @bytes at the note's texts. */
static void take_fixed(struct cursor *bytes, void *to, size_t size)
{
	const struct note *note = (const void *)bytes->at;

	memset(to, 0, size);
	take_array(bytes, note->fixed_bytes, 1);
	bytes->overrun |= note->fixed_bytes < sizeof(*note);
	if (!bytes->overrun)
		memcpy(to, note, MIN(size, note->fixed_bytes));
}

/* An older writer may have had fewer texts. */
static const char *take_optional(struct cursor *bytes)
{
	return bytes->left ? take_text(bytes) : "";
}

static int keep_texts(struct recording *recording, struct cursor *bytes,
		      const char **const kept[], size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		*kept[i] =
			strings_get(&recording->strings, take_optional(bytes));
		if (!*kept[i])
			return refuse_memory();
	}
	return 0;
}

static int read_run(struct recording *recording, struct cursor *bytes)
{
	const char **const texts[] = {
		[NOTE_RUN_TARGET] = &recording->command,
		[NOTE_RUN_RELEASE] = &recording->release,
		[NOTE_RUN_HOST] = &recording->host,
		[NOTE_RUN_KERNEL] = &recording->kernel,
		[NOTE_RUN_MACHINE] = &recording->machine,
	};

	take_fixed(bytes, &recording->run, sizeof(recording->run));
	return keep_texts(recording, bytes, texts, ARRAY_SIZE(texts));
}

static struct recorded_event *event_at(const struct recording *recording,
				       uint32_t index, struct cursor *bytes)
{
	bytes->overrun |= index >= recording->nr_events;
	return bytes->overrun ? NULL : recording->events[index];
}

static struct recorded_counter *get_counter(struct recorded_event *event,
					    uintptr_t number)
{
	return index_get(&event->counters, &number, sizeof(number),
			 sizeof(struct recorded_counter));
}

static int read_counter_texts(struct reader *reader,
			      struct recorded_event *event,
			      struct recorded_counter *counter,
			      struct cursor *bytes)
{
	const char *name;
	const char **const texts[] = {
		[NOTE_COUNTER_EVENT] = &name,
		[NOTE_COUNTER_FORMAT] = &counter->format,
		[NOTE_COUNTER_CORE_TYPE] = &counter->core_type,
		[NOTE_COUNTER_WHY_UNBATCHED] = &counter->why_unbatched,
	};
	const int err =
		keep_texts(reader->recording, bytes, texts, ARRAY_SIZE(texts));

	return err || event->name ? err : events_rename(reader, event, name);
}

static int read_counter(struct reader *reader, struct cursor *bytes)
{
	struct recorded_counter *counter;
	struct recorded_event *event;
	struct note_counter how;

	take_fixed(bytes, &how, sizeof(how));
	event = event_at(reader->recording, how.event, bytes);
	if (!event)
		return 0;
	counter = get_counter(event, how.counter);
	if (!counter)
		return refuse_memory();
	counter->how = how;
	return read_counter_texts(reader, event, counter, bytes);
}

static void read_tally(const struct recording *recording, struct cursor *bytes)
{
	const struct recorded_event *event;
	struct recorded_counter *counter;
	struct note_tally tally;
	uintptr_t number;

	take_fixed(bytes, &tally, sizeof(tally));
	event = event_at(recording, tally.event, bytes);
	if (!event)
		return;
	number = tally.counter;
	counter = index_find(&event->counters, &number, sizeof(number));
	if (counter)
		counter->tally = tally;
}

static int read_fallback(struct recording *recording, struct cursor *bytes)
{
	struct recorded_event *event;
	struct note_fallback note;
	const char *text;

	take_fixed(bytes, &note, sizeof(note));
	event = event_at(recording, note.event, bytes);
	if (!event)
		return 0;
	text = strings_get(&recording->strings, take_optional(bytes));
	if (text &&
	    index_get(&event->fallbacks, &text, sizeof(text), sizeof(text)))
		return 0;
	return refuse_memory();
}

static int read_control(struct recording *recording, struct cursor *bytes)
{
	struct note_control *controls =
		reserve(recording->controls, &recording->controls_capacity,
			recording->nr_controls + 1, sizeof(*controls));

	if (!controls)
		return refuse_memory();
	recording->controls = controls;
	take_fixed(bytes, &controls[recording->nr_controls++],
		   sizeof(*controls));
	return 0;
}

static struct image *image_of(struct reader *reader,
			      const struct note_names *note, const char *path)
{
	struct image_key key = {
		.kind = IMAGE_FILE,
		.path = path,
		.build_id.size = MIN(note->build_id_size, MAX_BUILD_ID_BYTES),
		.inode = note->inode,
		.generation = note->generation,
	};

	if (note->flags & NOTE_NAMES_KERNEL)
		return reader->kernel;
	if (!strncmp(path, "[vdso", strlen("[vdso")))
		key.kind = IMAGE_RECORDED_VDSO;
	else if (!key.inode && !key.build_id.size &&
		 !strncmp(path, JIT_MAP_PREFIX, strlen(JIT_MAP_PREFIX)))
		key.kind = IMAGE_JIT;
	memcpy(key.build_id.bytes, note->build_id, key.build_id.size);
	return images_get(&reader->recording->space.images, &key, 0);
}

static int read_names(struct reader *reader, struct cursor *bytes)
{
	const char *entries, *path, *trouble;
	struct note_names note;
	struct image *image;
	int err = 0;

	take_fixed(bytes, &note, sizeof(note));
	entries = take_array(bytes, note.nr_names, note.name_bytes);
	path = take_text(bytes);
	trouble = take_text(bytes);
	if (bytes->overrun)
		return 0;
	image = image_of(reader, &note, path);
	if (!image)
		return refuse_memory();
	image->extent = image->extent ?: note.extent;
	if (*trouble)
		err = image_store_trouble(image, trouble);

	for (size_t i = 0; !err && i < note.nr_names; i++) {
		const char *name = take_text(bytes);
		struct note_name entry = {};

		if (bytes->overrun)
			break;
		memcpy(&entry, entries + i * note.name_bytes,
		       MIN(note.name_bytes, sizeof(entry)));
		err = image_store_name(image, &(struct stored_name){
						      .offset = entry.offset,
						      .address = entry.address,
						      .size = entry.size,
						      .name = name,
						      .alias = entry.flags &
							       NOTE_NAME_ALIAS,
					      });
	}
	return err;
}

int note_read(struct reader *reader, const struct perf_event_header *record,
	      struct cursor *bytes)
{
	struct recording *recording = reader->recording;
	const struct note *note = (const void *)record;

	*bytes = (struct cursor){ .at = (const char *)record,
				  .left = record->size };
	if (note->version > NOTE_VERSION)
		return pmusamp_refuse(
			PMUSAMP_REASON_UNKNOWN_BITS, EOPNOTSUPP,
			"the profile is of version %u, and this release reads up to %u; use a newer pmusamp",
			note->version, NOTE_VERSION);

	switch (note->kind) {
	case NOTE_RUN:
		return read_run(recording, bytes);
	case NOTE_TIMES:
		take_fixed(bytes, &recording->times, sizeof(recording->times));
		return 0;
	case NOTE_COUNTER:
		return read_counter(reader, bytes);
	case NOTE_TALLY:
		read_tally(recording, bytes);
		return 0;
	case NOTE_FALLBACK:
		return read_fallback(recording, bytes);
	case NOTE_CONTROL:
		return read_control(recording, bytes);
	case NOTE_NAMES:
		return read_names(reader, bytes);
	default:
		return 0;
	}
}
