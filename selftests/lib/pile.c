// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "pile.h"

static int keep(const struct pmusamp_record *record, void *data)
{
	struct pile *const pile = data;
	void *const copy = malloc(record->size);

	/* Doubles at each power of two. */
	if (!(pile->nr & (pile->nr - 1)))
		pile->records = reallocarray(pile->records, 2 * pile->nr + 1,
					     sizeof(void *));
	client_need(copy && pile->records);
	pile->records[pile->nr++] = memcpy(copy, record, record->size);
	pile->bytes += record->size;
	return 0;
}

void pile_add(struct pile *pile, struct pmusamp_context *context)
{
	client_need(pmusamp_drain_all(context, keep, pile) >= 0);
}

struct pile pile_of(struct pmusamp_context *context)
{
	struct pile pile = {};

	pile_add(&pile, context);
	return pile;
}
