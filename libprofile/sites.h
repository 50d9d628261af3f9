/* SPDX-License-Identifier: MIT */
/* The sampled instructions of one image, hashed by their offsets. */
#ifndef LIBPROFILE_SITES_H
#define LIBPROFILE_SITES_H

#include "interval.h"
#include "util.h"

struct image;
struct symbol;

enum level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_RAM,
	LEVEL_REMOTE_CACHE,
	LEVEL_REMOTE_RAM,
	LEVEL_OTHER,
	NR_LEVELS
};

/* An instruction's accesses to one variable that one level served. */
struct access {
	struct access *next;
	const struct image *region; /* NULL without a data address */
	const struct symbol *variable; /* or NULL */
	enum level level;
	uint64_t samples;
	uint64_t events;
	uint64_t cycles; /* latency times period */
};

struct site {
	struct site *next;
	uint64_t offset;
	struct access *accesses;
	struct weight weight;
};

struct sites {
	struct site **buckets;
	uint32_t mask;
	size_t nr;
};

int sites_init(struct sites *sites);
void sites_free(struct sites *sites);
struct site *sites_add(struct sites *sites, uint64_t offset);

/* The site after @site, or the first if that is NULL. */
const struct site *sites_next(const struct sites *sites,
			      const struct site *site);

/* Finds or adds the entry with @key's region, variable and level. */
struct access *site_access(struct site *site, const struct access *key);

static inline uint32_t sites_bucket(const struct sites *sites, uint64_t offset)
{
	return (uint32_t)(offset * 0x9e3779b97f4a7c15ULL >> 32) & sites->mask;
}

/* Finds or adds a site. NULL if memory has run out. */
static inline struct site *sites_get(struct sites *sites, uint64_t offset)
{
	struct site *site = sites->buckets[sites_bucket(sites, offset)];

	while (site && unlikely(site->offset != offset))
		site = site->next;
	return unlikely(!site) ? sites_add(sites, offset) : site;
}

#endif /* LIBPROFILE_SITES_H */
