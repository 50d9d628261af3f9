/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one user may hold. perf's events are bounded by descriptors, but ours have
 * none, and perf charges them to no memory cgroup. Process context.
 */
#ifndef PMUSAMP_CONTEXT_QUOTA_H
#define PMUSAMP_CONTEXT_QUOTA_H

#include <pmusamp/format.h>

enum quota_resource {
	QUOTA_CONTEXTS,
	QUOTA_EVENTS,
	NR_QUOTAS
};

struct quota_share {
	struct quota_account *account; /* NULL if exempt */
	enum quota_resource resource;
	unsigned int amount;
};

/* From the caller's quota. The share can be given back by anyone. */
int pmusamp_quota_take(struct quota_share *share, enum quota_resource resource,
		       unsigned int amount, struct pmusamp_reason *reason);

/* Accepts a zeroed share. */
void pmusamp_quota_give_back(struct quota_share *share);

/* Call it once the new events are on @task, so that racing loads see each other. */
int pmusamp_quota_check_thread(struct task_struct *task,
			       struct pmusamp_reason *reason);

#endif /* PMUSAMP_CONTEXT_QUOTA_H */
