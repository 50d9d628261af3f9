// SPDX-License-Identifier: MIT
/* Samples added up by event and instruction. */
#include "recording.h"

#define KEY_BYTES offsetof(struct hit, weight)

static int add_hit(void *hits, const struct recorded_sample *sample)
{
	struct hit *hit, key;

	key.event = sample->event;
	key.image = sample->stack->image;
	key.offset = sample->stack->offset;
	hit = index_get(hits, &key, KEY_BYTES, sizeof(*hit));
	if (!hit)
		return refuse_memory();
	weight_add_sample(&hit->weight, sample);
	return 0;
}

ssize_t recording_read_hits(struct recording *recording, struct hit **hits)
{
	struct index index = {};
	ssize_t result = recording_read(recording, add_hit, &index);

	*hits = result ? NULL : calloc(index.nr ?: 1, sizeof(**hits));
	if (*hits) {
		for (size_t i = 0; i < index.nr; i++)
			(*hits)[i] = *(const struct hit *)index.entries[i];
		result = index.nr;
	} else if (!result) {
		result = refuse_memory();
	}
	index_free(&index);
	return result;
}
