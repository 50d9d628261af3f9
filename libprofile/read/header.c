// SPDX-License-Identifier: MIT
/* A file's header, and the sections that it points to other than the data. */
#include <byteswap.h>
#include <inttypes.h>

#include "reader.h"

#define PIPE_HEADER_BYTES offsetof(struct data_header, attr_size)
#define OLDEST_HEADER_BYTES offsetof(struct data_header, features)

static bool has_feature(const struct data_header *header, unsigned int feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static int read_ids(struct reader *reader, struct data_section ids)
{
	struct input *input = &reader->input;
	struct cursor bytes;
	int err;

	input_seek(input, ids.offset, ids.size);
	do {
		err = input_take(input, INPUT_WINDOW, &bytes) ?:
			      events_add_ids(reader, bytes);
	} while (!err && bytes.left);
	if (input->offset - ids.offset < ids.size)
		reader_damaged(reader, ids.offset,
			       "a list of event IDs is cut short");
	return err;
}

static int read_attr(struct reader *reader, uint64_t offset, uint64_t size)
{
	struct data_section ids;
	struct cursor bytes;
	int err;

	input_seek(&reader->input, offset, size);
	err = input_take(&reader->input, size, &bytes);
	if (err)
		return err;
	if (bytes.left < size) {
		reader_damaged(reader, offset, "the file is cut short");
		return 0;
	}
	bytes.left -= sizeof(ids);
	memcpy(&ids, bytes.at + bytes.left, sizeof(ids));
	err = events_add(reader, &bytes);
	if (bytes.overrun)
		reader_damaged(reader, offset,
			       "an event's attributes have an impossible size");
	return err || bytes.overrun ? err : read_ids(reader, ids);
}

static int read_attrs(struct reader *reader, const struct data_header *header)
{
	const uint64_t size = header->attr_size;
	int err = 0;

	if (size < PERF_ATTR_SIZE_VER0 + sizeof(struct data_section) ||
	    size > UINT16_MAX || header->attrs.size < size) {
		reader_damaged(reader, offsetof(struct data_header, attr_size),
			       "the header lists no event");
		return 0;
	}
	for (uint64_t i = 0; i < header->attrs.size / size; i++) {
		err = read_attr(reader, header->attrs.offset + i * size, size);
		if (err || reader->recording->damage[0])
			break;
	}
	return err;
}

static int read_build_ids(struct reader *reader)
{
	const struct perf_event_header *record;
	struct input *input = &reader->input;
	int err;

	while (!(err = input_next(input, &record)) && record) {
		struct cursor body = cursor_of(record);

		err = build_id_read(reader, record->misc, &body);
		if (err)
			return err;
		if (body.overrun)
			input->damage = "a build ID is malformed";
	}
	if (input->damage)
		reader_damaged(reader, input->record_offset, input->damage);
	return err;
}

static int read_feature(struct reader *reader, unsigned int feature,
			struct data_section section)
{
	struct input *input = &reader->input;
	struct cursor bytes;
	int err;

	/* Sections that are of no use here still show whether the file is whole. */
	input_seek(input, section.offset + section.size - 1, 1);
	err = input_take(input, 1, &bytes);
	if (section.size && !bytes.left)
		reader_damaged(reader, section.offset, "the file is cut short");

	input_seek(input, section.offset, section.size);
	if (err || feature == FEATURE_BUILD_ID)
		return err ?: read_build_ids(reader);
	err = input_take(input, section.size, &bytes) ?:
		      feature_read(reader, feature, &bytes);
	if (bytes.overrun && section.size <= INPUT_WINDOW)
		reader_damaged(reader, section.offset,
			       "a description of the run is malformed");
	return err;
}

static int read_features(struct reader *reader,
			 const struct data_header *header)
{
	uint64_t offset = header->data.offset + header->data.size;
	int err = 0;

	for (unsigned int i = 0; !err && i < 8 * sizeof(header->features);
	     i++) {
		struct data_section section;
		struct cursor bytes;

		if (!has_feature(header, i))
			continue;
		input_seek(&reader->input, offset, sizeof(section));
		err = input_take(&reader->input, sizeof(section), &bytes);
		take_copy(&bytes, &section, sizeof(section));
		if (bytes.overrun) {
			reader_damaged(reader, offset, "the file is cut short");
			break;
		}
		err = err ?: read_feature(reader, i, section);
		offset += sizeof(section);
	}
	return err;
}

static int read_sections(struct reader *reader, struct data_header *header)
{
	struct cursor bytes;
	int err;

	err = input_make_seekable(&reader->input) ?:
						    input_take(&reader->input,
							       MIN(header->size, sizeof(*header)), &bytes);
	if (err)
		return err;
	if (header->size < OLDEST_HEADER_BYTES ||
	    bytes.left < MIN(header->size, sizeof(*header))) {
		reader_damaged(reader, 0, "the header is cut short");
		return 0;
	}
	memcpy(header, bytes.at, bytes.left);
	if (has_feature(header, FEATURE_DIRECTORY))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"the samples of this profile are in other files; record it without perf's --threads");

	err = read_attrs(reader, header);
	if (err || reader->recording->damage[0])
		return err;
	reader->data = header->data;
	if (header->data.size)
		return read_features(reader, header);

	/* perf writes the size, and the features that it has announced, last. */
	reader->data.size = INPUT_NO_END;
	reader->is_unfinished = true;
	return 0;
}

int header_read(struct reader *reader, const char *path)
{
	struct data_header header = {};
	struct cursor bytes;
	const int err = input_peek(&reader->input, PIPE_HEADER_BYTES, &bytes);

	if (err)
		return err;
	if (!bytes.left)
		return pmusamp_refuse(PMUSAMP_REASON_BAD_VALUE, EINVAL,
				      "%.120s is empty; record it again", path);
	header.magic = take_u64(&bytes);
	header.size = take_u64(&bytes);
	if (header.magic == bswap_64(DATA_MAGIC))
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"%.120s has the other byte order; read it on a machine like the one that recorded it",
			path);
	if (header.magic != DATA_MAGIC)
		return pmusamp_refuse(
			PMUSAMP_REASON_BAD_VALUE, EINVAL,
			"%.120s is not a profile; give a file from \"pmusamp record\" or \"perf record\"",
			path);

	reader->is_pipe = header.size == PIPE_HEADER_BYTES;
	if (reader->is_pipe)
		return input_take(&reader->input, PIPE_HEADER_BYTES, &bytes);
	return read_sections(reader, &header);
}
