// SPDX-License-Identifier: MIT
#include <search.h>

#include "recorder.h"

/* Compared as bytes, so it has no padding. */
struct key {
	uint64_t ip;
	uint64_t process_start;
	uint64_t mappings; /* a hash of those that its addresses lie in */
	uint32_t pid, exec_id;
	uint32_t marks;
	uint16_t misc, stream;
	uint32_t nr_kernel, nr_user;
};

struct sum {
	struct key key;
	const struct stream *stream;
	struct sample sample;
	uint64_t nr_samples;
	__u64 frames[];
};

struct writing {
	struct output *output;
	int err;
};

static size_t frame_bytes(const struct sample *sample)
{
	return (sample->nr_kernel + sample->nr_user) * sizeof(*sample->frames);
}

static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;
	const int order = memcmp(&a->key, &b->key, sizeof(a->key));

	if (order || !frame_bytes(&a->sample))
		return order;
	return memcmp(a->sample.frames, b->sample.frames,
		      frame_bytes(&a->sample));
}

static uint64_t hash_mapping(struct space *space, const struct sample *sample,
			     uint64_t address, uint64_t hash)
{
	const struct mapping *mapping = space_find(
		space, sample->pid, address, sample->earliest, sample->time);

	hash = (hash ^ (uintptr_t)mapping->image) * 0x9e3779b97f4a7c15ULL;
	return (hash ^ mapping->bias) * 0xbf58476d1ce4e5b9ULL;
}

/* A total has one time, so it cannot take in those of a mapping that came later. */
static uint64_t hash_mappings(struct space *space, const struct sample *sample)
{
	uint64_t hash = hash_mapping(space, sample, sample->ip, 0);

	for (unsigned int i = 0; i < sample->nr_user; i++)
		hash = hash_mapping(space, sample,
				    sample->frames[sample->nr_kernel + i],
				    hash);
	return hash;
}

static int insert(struct merged *merged, const struct sum *model)
{
	const size_t bytes = frame_bytes(&model->sample);
	struct sum *sum = malloc(sizeof(*sum) + bytes);

	if (!sum)
		return refuse_memory();
	*sum = *model;
	if (bytes)
		memcpy(sum->frames, model->sample.frames, bytes);
	sum->sample.frames = sum->frames;
	if (tsearch(sum, &merged->tree, compare_sums))
		return 0;
	free(sum);
	return refuse_memory();
}

int merged_add(struct recorder *recorder, const struct stream *stream,
	       const struct sample *sample,
	       const struct pmusamp_total_record *total)
{
	const struct sum model = {
		.key = {
			.ip = sample->ip,
			.process_start = total->process_start,
			.mappings = hash_mappings(&recorder->space, sample),
			.pid = sample->pid,
			.exec_id = total->exec_id,
			.marks = sample->marks,
			.misc = sample->misc,
			.stream = stream->index,
			.nr_kernel = sample->nr_kernel,
			.nr_user = sample->nr_user,
		},
		.stream = stream,
		.sample = *sample,
		.nr_samples = total->samples,
	};
	struct merged *merged = &recorder->merged;
	struct sum **found = tfind(&model, &merged->tree, compare_sums);

	if (!found)
		return insert(merged, &model);
	(*found)->nr_samples += total->samples;
	(*found)->sample.period += sample->period;
	(*found)->sample.time = MAX((*found)->sample.time, sample->time);
	merged->has_repeats = true;
	return 0;
}

static void write_sum(const void *node, VISIT visit, void *data)
{
	const struct sum *sum = *(const struct sum *const *)node;
	struct writing *writing = data;

	if (!writing->err && (visit == postorder || visit == leaf))
		writing->err = sample_write(writing->output, sum->stream,
					    &sum->sample, sum->nr_samples);
}

int merged_write(const struct merged *merged, struct output *output)
{
	struct writing writing = { .output = output };

	twalk_r(merged->tree, write_sum, &writing);
	return writing.err;
}

void merged_clear(struct merged *merged)
{
	tdestroy(merged->tree, free);
	*merged = (struct merged){};
}
