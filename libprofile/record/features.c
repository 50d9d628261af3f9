// SPDX-License-Identifier: MIT
/* The sections after the data, from which "perf report --header" prints. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "recorder.h"

static const enum data_feature features[] = {
	FEATURE_HOSTNAME, FEATURE_OSRELEASE, FEATURE_ARCH,
	FEATURE_NRCPUS,	  FEATURE_CMDLINE,   FEATURE_EVENT_DESC,
};

static void put_number(FILE *out, uint32_t number)
{
	fwrite(&number, sizeof(number), 1, out);
}

static void put_text(FILE *out, const char *text)
{
	static const char zeros[sizeof(uint64_t)];
	const size_t length = strlen(text), size = padded(length + 1);

	put_number(out, size);
	fwrite(text, 1, length, out);
	fwrite(zeros, 1, size - length, out);
}

static void put_words(FILE *out, char *const words[])
{
	uint32_t nr = 0;

	while (words[nr])
		nr++;
	put_number(out, 1 + nr);
	put_text(out, program_invocation_name);
	for (; *words; words++)
		put_text(out, *words);
}

static void put_events(FILE *out, const struct recorder *recorder)
{
	const struct stream *stream;

	put_number(out, recorder->nr_streams);
	put_number(out, sizeof(struct perf_event_attr));
	for_each_stream(stream, recorder) {
		const struct perf_event_attr attr = head_attr(recorder, stream);
		const uint64_t id = stream_id(stream);

		fwrite(&attr, sizeof(attr), 1, out);
		put_number(out, 1);
		put_text(out, stream_name(stream));
		fwrite(&id, sizeof(id), 1, out);
	}
}

static void put_feature(FILE *out, const struct recorder *recorder,
			enum data_feature feature, const struct utsname *system)
{
	switch (feature) {
	case FEATURE_HOSTNAME:
		put_text(out, system->nodename);
		break;
	case FEATURE_OSRELEASE:
		put_text(out, system->release);
		break;
	case FEATURE_ARCH:
		put_text(out, system->machine);
		break;
	case FEATURE_NRCPUS:
		put_number(out, pmusamp_nr_rings(
					recorder->streams->sampler.context));
		put_number(out, recorder->forwarder.sideband.nr_rings);
		break;
	case FEATURE_CMDLINE:
		put_words(out, recorder->options->words);
		break;
	default:
		put_events(out, recorder);
	}
}

static bool write_features(const struct recorder *recorder)
{
	const struct output *output = &recorder->output;
	struct data_section table[ARRAY_SIZE(features)];
	const uint64_t start = output->written + sizeof(table);
	struct utsname system;
	char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);
	bool failed;

	if (!out)
		return false;
	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		table[i].offset = start + ftell(out);
		put_feature(out, recorder, features[i], &system);
		table[i].size = start + ftell(out) - table[i].offset;
	}
	failed = ferror(out);
	failed = fclose(out) || failed ||
		 output_write_at(output, table, sizeof(table),
				 output->written) ||
		 output_write_at(output, bytes, size, start);
	free(bytes);
	return !failed;
}

int head_write_final(const struct recorder *recorder)
{
	struct data_header *header = recorder->head.header;
	int err;

	/* The profile is whole without them. */
	if (write_features(recorder))
		for (size_t i = 0; i < ARRAY_SIZE(features); i++)
			header->features[0] |= 1ULL << features[i];
	err = head_write(recorder, &recorder->output);
	header->features[0] = 0;
	return err;
}
