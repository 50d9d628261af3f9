// SPDX-License-Identifier: MIT
#include "sites.h"

#define FIRST_BUCKETS 16
/* Chains this sparse are rarely walked, and cost little beside a site. */
#define BUCKETS_PER_SITE 4

static int set_buckets(struct sites *sites, uint32_t nr)
{
	struct site **buckets = calloc(nr, sizeof(struct site *));

	if (!buckets)
		return refuse_memory();
	sites->buckets = buckets;
	sites->mask = nr - 1;
	return 0;
}

int sites_init(struct sites *sites)
{
	sites->nr = 0;
	return set_buckets(sites, FIRST_BUCKETS);
}

static void free_site(struct site *site)
{
	struct access *access, *next;

	for (access = site->accesses; access; access = next) {
		next = access->next;
		free(access);
	}
	free(site);
}

void sites_free(struct sites *sites)
{
	struct site *site, *next;

	for (size_t i = 0; sites->buckets && i <= sites->mask; i++) {
		for (site = sites->buckets[i]; site; site = next) {
			next = site->next;
			free_site(site);
		}
	}
	free(sites->buckets);
}

static void link_site(struct sites *sites, struct site *site)
{
	struct site **head = &sites->buckets[sites_bucket(sites, site->offset)];

	site->next = *head;
	*head = site;
}

static int grow(struct sites *sites)
{
	const struct sites old = *sites;
	struct site *site, *next;
	int err;

	err = set_buckets(sites, 4 * (old.mask + 1));
	if (err)
		return err;
	for (size_t i = 0; i <= old.mask; i++) {
		for (site = old.buckets[i]; site; site = next) {
			next = site->next;
			link_site(sites, site);
		}
	}
	free(old.buckets);
	return 0;
}

struct site *sites_add(struct sites *sites, uint64_t offset)
{
	struct site *site;

	if (sites->nr > sites->mask / BUCKETS_PER_SITE && grow(sites))
		return NULL;
	site = calloc(1, sizeof(*site));
	if (!site)
		return NULL;
	site->offset = offset;
	link_site(sites, site);
	sites->nr++;
	return site;
}

const struct site *sites_next(const struct sites *sites,
			      const struct site *site)
{
	size_t i = site ? sites_bucket(sites, site->offset) + 1 : 0;

	if (site && site->next)
		return site->next;
	for (; i <= sites->mask; i++)
		if (sites->buckets[i])
			return sites->buckets[i];
	return NULL;
}

struct access *site_access(struct site *site, const struct access *key)
{
	struct access *access;

	for (access = site->accesses; access; access = access->next)
		if (access->region == key->region &&
		    access->variable == key->variable &&
		    access->level == key->level)
			return access;

	access = malloc(sizeof(*access));
	if (!access)
		return NULL;
	*access = (struct access){
		.next = site->accesses,
		.region = key->region,
		.variable = key->variable,
		.level = key->level,
	};
	site->accesses = access;
	return access;
}
