/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hooks into the kernel that are in place only while somebody needs them. They
 * linger for a moment after their last user, because putting them in patches
 * the kernel's text. Process context.
 */
#ifndef PMUSAMP_BASE_FACILITY_H
#define PMUSAMP_BASE_FACILITY_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include <pmusamp/format.h>

struct pmusamp_facility {
	int (*start)(struct pmusamp_reason *reason);
	void (*stop)(void);
	struct mutex lock; /* guards the rest, and both callbacks */
	unsigned int users;
	bool started;
	struct delayed_work expiry;
};

void pmusamp_facility_expire(struct work_struct *work);

#define DEFINE_PMUSAMP_FACILITY(name, start_fn, stop_fn)          \
	struct pmusamp_facility name = {                          \
		.start = start_fn,                                \
		.stop = stop_fn,                                  \
		.lock = __MUTEX_INITIALIZER(name.lock),           \
		.expiry = __DELAYED_WORK_INITIALIZER(             \
			name.expiry, pmusamp_facility_expire, 0), \
	}

int pmusamp_facility_get(struct pmusamp_facility *facility,
			 struct pmusamp_reason *reason);
void pmusamp_facility_put(struct pmusamp_facility *facility);

/* Stops a lingering facility at once. It must have no users. */
void pmusamp_facility_exit(struct pmusamp_facility *facility);

#endif /* PMUSAMP_BASE_FACILITY_H */
