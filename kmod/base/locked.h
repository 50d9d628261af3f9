/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that counts against a user's RLIMIT_MEMLOCK. Process context. */
#ifndef PMUSAMP_BASE_LOCKED_H
#define PMUSAMP_BASE_LOCKED_H

#include <pmusamp/format.h>

struct pmusamp_charge {
	struct user_struct *user; /* NULL if exempt */
	unsigned long pages;
};

/* The most pages that the caller could be charged now. */
unsigned long pmusamp_pages_left(void);

int pmusamp_charge(struct pmusamp_charge *charge, unsigned long pages,
		   struct pmusamp_reason *reason);

/* Accepts a zeroed charge. */
void pmusamp_refund(struct pmusamp_charge *charge);

/* Of all users, exempt or not. */
u64 pmusamp_charged_bytes(void);

#endif /* PMUSAMP_BASE_LOCKED_H */
