// SPDX-License-Identifier: MIT
/*
 * Every sample passes through here, so this is where a sample's cost in user
 * space is decided. Samples come in runs that differ only in address and time.
 * Whatever a run has in common is dealt with once, which leaves two hash
 * look-ups and two additions for each sample.
 */
#include "totals.h"

#define MEMORY_FIELDS                                             \
	(PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)

static const struct pmusamp_sample_record *next_sample(
	const struct pmusamp_sample_record *sample)
{
	return (const void *)((const char *)sample + sample->record.size);
}

static bool same_run(const struct pmusamp_sample_record *a,
		     const struct pmusamp_sample_record *b)
{
	/* Type and size first: another record can be shorter than a sample. */
	return !__builtin_memcmp(a, b, sizeof(a->record)) &&
	       !__builtin_memcmp(&a->flags, &b->flags, sizeof(uint64_t)) &&
	       a->pid == b->pid && a->period == b->period;
}

/* Where a run's samples keep the earliest time at which each was taken. */
static size_t earliest_offset(const struct pmusamp_sample_record *sample)
{
	if (!(sample->fields & PMUSAMP_FIELD_EARLIEST))
		return offsetof(struct pmusamp_sample_record, time);
	return (const char *)pmusamp_sample_field(sample,
						  PMUSAMP_FIELD_EARLIEST) -
	       (const char *)sample;
}

static inline const struct mapping *find_mapping(
	struct space *space, const struct pmusamp_sample_record *sample,
	uint64_t address, size_t earliest)
{
	return space_find(space, sample->pid, address,
			  *(const __u64 *)((const char *)sample + earliest),
			  sample->time);
}

static inline struct site *count(const struct mapping *mapping,
				 const struct pmusamp_sample_record *sample,
				 unsigned int group)
{
	struct site *site =
		sites_get(&mapping->image->sites, sample->ip - mapping->bias);

	if (site) {
		site->weight.samples++;
		site->weight.group[group] += sample->period;
	}
	return site;
}

/* The usual case: user code, and nothing but its address. Returns the end. */
static __attribute__((noinline)) const void *add_plain_run(
	struct space *space, const struct pmusamp_sample_record *first,
	const void *end, unsigned int group)
{
	const struct pmusamp_sample_record *sample = first;
	const size_t earliest = earliest_offset(first);

	do {
		const struct mapping *mapping =
			find_mapping(space, sample, sample->ip, earliest);

		if (unlikely(!count(mapping, sample, group)))
			return NULL;
		sample = next_sample(sample);
	} while ((const void *)sample < end && same_run(sample, first));
	return sample;
}

static uint64_t field_or_zero(const struct pmusamp_sample_record *sample,
			      unsigned int field)
{
	const __u64 *value = pmusamp_sample_field(sample, field);

	return value ? *value : 0;
}

/* Variables are named at once: totals by data address would grow without end. */
static int find_variable(struct space *space,
			 const struct pmusamp_sample_record *sample,
			 struct access *key)
{
	const uint64_t address =
		field_or_zero(sample, PMUSAMP_FIELD_DATA_ADDRESS);
	const struct mapping *mapping;
	struct location location;
	int err;

	if (!address)
		return 0;
	if (address >> 63) {
		key->region = space->kernel.image;
		return 0;
	}
	mapping = find_mapping(space, sample, address, earliest_offset(sample));
	err = image_locate_data(mapping->image, address - mapping->bias,
				&location);
	key->region = mapping->image;
	key->variable = location.symbol;
	return err;
}

static int add_access(struct space *space, struct site *site,
		      const struct pmusamp_sample_record *sample)
{
	struct access *access, key = {
		.level = level_of(
			field_or_zero(sample, PMUSAMP_FIELD_DATA_SOURCE)),
	};
	const int err = find_variable(space, sample, &key);

	if (err)
		return err;
	access = site_access(site, &key);
	if (!access)
		return refuse_memory();
	access->samples++;
	access->events += sample->period;
	access->cycles +=
		sample->period * field_or_zero(sample, PMUSAMP_FIELD_LATENCY);
	return 0;
}

/* Any sample at all. Returns its end. */
static const void *add_one(struct space *space,
			   const struct pmusamp_sample_record *sample,
			   unsigned int group)
{
	const struct mapping *mapping;
	struct site *site;

	if (sample->flags & PMUSAMP_SAMPLE_HIDDEN)
		mapping = &space->hidden;
	else if (sample->flags & PMUSAMP_SAMPLE_KERNEL)
		mapping = &space->kernel;
	else
		mapping = find_mapping(space, sample, sample->ip,
				       earliest_offset(sample));

	site = count(mapping, sample, group);
	if (!site || ((sample->fields & MEMORY_FIELDS) &&
		      add_access(space, site, sample)))
		return NULL;
	return next_sample(sample);
}

static bool is_plain(const struct pmusamp_sample_record *sample)
{
	return !(sample->flags &
		 (PMUSAMP_SAMPLE_HIDDEN | PMUSAMP_SAMPLE_KERNEL)) &&
	       !(sample->fields & MEMORY_FIELDS);
}

static void count_run(struct totals *totals,
		      const struct pmusamp_sample_record *first, size_t nr,
		      unsigned int group)
{
	const double period = (double)first->period;

	totals->all.weight.samples += nr;
	totals->all.weight.group[group] += nr * first->period;
	totals->all.squared_periods += (double)nr * period * period;
	if (first->flags & PMUSAMP_SAMPLE_EXACT)
		totals->exact += nr;
}

int totals_add(struct totals *totals, struct space *space, struct batch *batch,
	       const struct pmusamp_record *records, size_t bytes)
{
	const char *at = (const char *)records, *next;

	for (; bytes; bytes -= next - at, at = next) {
		const struct pmusamp_sample_record *first = (const void *)at;
		const struct pmusamp_record *record = (const void *)at;

		if (record->type != PMUSAMP_RECORD_SAMPLE) {
			next = at + record->size;
			continue;
		}
		if (first->flags & PMUSAMP_SAMPLE_BATCHED)
			batch_follow(batch, &totals->all, first->period);
		next = is_plain(first) ? add_plain_run(space, first, at + bytes,
						       batch->group) :
					 add_one(space, first, batch->group);
		if (!next)
			return refuse_memory();
		count_run(totals, first, (next - at) / record->size,
			  batch->group);
	}
	return 0;
}
