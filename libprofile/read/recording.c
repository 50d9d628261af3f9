// SPDX-License-Identifier: MIT
/* The way of each record: from the input, through the order, to its meaning. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "reader.h"

/* On a PERF_RECORD_LOST_SAMPLES: a filter dropped them, as it was told to. */
#define LOST_TO_FILTER (1 << 15)

void reader_damaged(struct reader *reader, uint64_t offset, const char *what)
{
	struct recording *recording = reader->recording;

	if (recording->damage[0] && recording->damage_offset <= offset)
		return;
	recording->damage_offset = offset;
	snprintf(recording->damage, sizeof(recording->damage),
		 "the profile was read only up to offset %" PRIu64 ": %s",
		 offset, what);
}

static int apply(void *data, const struct perf_event_header *record)
{
	struct reader *reader = data;
	struct recorded_event *event;
	struct fields fields;
	uint64_t time;
	int err;

	if (record->type == PERF_RECORD_SAMPLE) {
		/* A pipe can define an event anew after its samples were checked. */
		if (fields_parse(reader, record, &fields) && fields.event)
			return samples_apply(reader, &fields);
		reader->recording->strays++;
		return 0;
	}

	err = task_forget(reader);
	if (err)
		return err;
	time = MAX(fields_trailer(reader, record, &event),
		   reader->recording->space.now);
	if (record->type == PERF_RECORD_MMAP ||
	    record->type == PERF_RECORD_MMAP2)
		return mapping_apply(reader, record, time);
	return task_apply(reader, record, time);
}

static int enqueue(struct reader *reader,
		   const struct perf_event_header *record, uint64_t time)
{
	/* What the recorder makes up has no time, and describes the past. */
	if (!time || time == UINT64_MAX)
		return apply(reader, record);
	return order_add(&reader->order, record, time);
}

static void count_loss(struct reader *reader,
		       const struct perf_event_header *record,
		       struct cursor *body)
{
	struct recorded_event *event;

	fields_trailer(reader, record, &event);
	if (!event)
		return;
	if (record->type == PERF_RECORD_THROTTLE) {
		event->throttles++;
	} else if (record->type == PERF_RECORD_LOST) {
		event = events_find(reader, take_u64(body)) ?: event;
		event->lost_records += take_u64(body);
	} else if (!(record->misc & LOST_TO_FILTER)) {
		event->lost_samples += take_u64(body);
		reader->recording->has_lost_samples = true;
	}
}

/* Code that the kernel has made, such as a BPF program. */
static int name_kernel_code(struct reader *reader, struct cursor *body)
{
	struct stored_name name = { .address = take_u64(body) };
	uint16_t type_and_flags[2];

	name.offset = name.address;
	name.size = take_u32(body);
	take_copy(body, type_and_flags, sizeof(type_and_flags));
	name.name = take_text(body);
	if (body->overrun ||
	    type_and_flags[1] & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return 0;
	return image_store_name(reader->kernel, &name);
}

static int read_event_update(struct reader *reader, struct cursor *body)
{
	const uint64_t type = take_u64(body);
	struct recorded_event *event = events_find(reader, take_u64(body));

	if (type != EVENT_UPDATE_NAME)
		return 0;
	return events_rename(reader, event, take_text(body));
}

/* Leaves @body overrun if the record is malformed. */
static int admit(struct reader *reader, const struct perf_event_header *record,
		 struct cursor *body)
{
	struct recorded_event *event;
	struct fields fields;
	int err;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		body->overrun = !fields_parse(reader, record, &fields);
		return body->overrun ? 0 : enqueue(reader, record, fields.time);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		body->overrun = !mapping_is_whole(record);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		body->overrun = !task_is_whole(record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
		count_loss(reader, record, body);
		return 0;
	case PERF_RECORD_KSYMBOL:
		return name_kernel_code(reader, body);
	case RECORD_FINISHED_ROUND:
		return order_end_round(&reader->order);
	case RECORD_ATTR:
		err = events_add(reader, body);
		return err || body->overrun ? err :
					      events_add_ids(reader, *body);
	case RECORD_BUILD_ID:
		return build_id_read(reader, record->misc, body);
	case RECORD_EVENT_UPDATE:
		return read_event_update(reader, body);
	case RECORD_FEATURE:
		return feature_read(reader, take_u64(body), body);
	default:
		return note_kind(record) ? note_read(reader, record, body) : 0;
	}
	if (body->overrun)
		return 0;
	return enqueue(reader, record, fields_trailer(reader, record, &event));
}

static void check_record(struct reader *reader, const struct cursor *body)
{
	const struct input *input = &reader->input;

	if (input->damage || body->overrun)
		reader_damaged(reader, input->record_offset,
			       input->damage ?:
				       "a record is too short for its fields");
}

/* A recorder stores a name some time after the first sample that needs it. */
static int read_names_ahead(struct reader *reader)
{
	const struct perf_event_header *record;
	struct input *input = &reader->input;
	const uint64_t offset = input->offset, end = input->end;
	struct cursor body = {};
	int err;

	reader->has_names = true;
	err = input_make_seekable(input);
	while (!err && !body.overrun) {
		err = input_next(input, &record);
		if (err || !record)
			break;
		if (note_kind(record) == NOTE_NAMES)
			err = note_read(reader, record, &body);
	}
	check_record(reader, &body);
	input_seek(input, offset, end - offset);
	return err;
}

static int read_records(struct reader *reader)
{
	const struct perf_event_header *record;
	struct input *input = &reader->input;
	struct cursor body = {};
	int err;

	while (!(err = input_next(input, &record)) && record) {
		const unsigned int kind = note_kind(record);

		if (kind == NOTE_NAMES && reader->has_names)
			continue;
		body = cursor_of(record);
		err = admit(reader, record, &body);
		if (err || body.overrun)
			break;
		/* Nothing can be read again from within a compressed stream. */
		if (kind == NOTE_RUN && !reader->has_names && !input->zstd)
			err = read_names_ahead(reader);
		if (err)
			break;
	}
	if (!err)
		check_record(reader, &body);
	return err;
}

/* Our recorder holds a lock on the file for as long as it writes it. */
static bool has_writer(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static void check_ending(struct reader *reader)
{
	struct recording *recording = reader->recording;
	const uint64_t offset = reader->input.offset;

	if (is_ours(recording) && !recording->times.ending &&
	    has_writer(reader->input.fd))
		recording->is_growing = true;
	else if (recording->times.ending == NOTE_ENDING_ERROR)
		reader_damaged(reader, offset, "the recorder failed there");
	else if (is_ours(recording) ? !recording->times.ending :
				      reader->is_unfinished)
		reader_damaged(
			reader, offset,
			"it is unfinished: the recorder was killed, or is still running");
	else if (!recording->nr_events && reader->is_pipe)
		reader_damaged(reader, offset,
			       "it ends before its first event");
}

int recording_read(struct recording *recording,
		   int (*take)(void *data,
			       const struct recorded_sample *sample),
		   void *data)
{
	struct reader *reader = recording->reader;
	int err;

	reader->take = take;
	reader->take_data = data;
	if (!reader->is_pipe)
		input_seek(&reader->input, reader->data.offset,
			   reader->data.size);
	err = read_records(reader) ?: order_finish(&reader->order);
	if (err)
		return err;
	check_ending(reader);
	return events_name_the_rest(reader);
}

static int start(struct reader *reader, const char *path)
{
	const struct image_key kernel = { .kind = IMAGE_RECORDED_KERNEL,
					  .path = "[kernel]" };
	const struct image_key guest = { .kind = IMAGE_MEMORY,
					 .path = "[guest]" };
	struct recording *recording = reader->recording;
	struct images *images = &recording->space.images;
	struct stat status;
	int err;

	err = input_open(&reader->input, path) ?: space_init(&recording->space);
	if (err)
		return err;
	if (reader->input.seekable && !fstat(reader->input.fd, &status))
		images->origin.written = status.st_mtime;
	images->origin.may_download = true;
	reader->order = (struct order){ .deliver = apply,
					.data = reader,
					.memory = ORDER_MEMORY };
	reader->kernel = images_get(images, &kernel, 0);
	reader->guest = images_get(images, &guest, 0);
	reader->no_name = strings_get(&recording->strings, "[unknown]");
	if (!reader->kernel || !reader->guest || !reader->no_name)
		return refuse_memory();
	return header_read(reader, strcmp(path, "-") ? path : "the input");
}

int recording_open(struct recording **recording, const char *path)
{
	struct reader *reader = calloc(1, sizeof(*reader));
	int err;

	*recording = reader ? calloc(1, sizeof(**recording)) : NULL;
	if (!*recording) {
		free(reader);
		return refuse_memory();
	}
	(*recording)->reader = reader;
	reader->recording = *recording;
	err = start(reader, path);
	if (err) {
		recording_close(*recording);
		*recording = NULL;
	}
	return err;
}

void recording_close(struct recording *recording)
{
	struct reader *reader;

	if (!recording)
		return;
	reader = recording->reader;
	input_close(&reader->input);
	order_free(&reader->order);
	unwinding_free(reader->unwinding);
	index_free(&reader->ids);
	index_free(&reader->build_ids);
	index_free(&reader->threads);
	index_free(&reader->batches);
	index_free(&reader->readings);
	free(reader);

	events_free(recording);
	free(recording->controls);
	strings_free(&recording->strings);
	space_free(&recording->space);
	free(recording);
}
