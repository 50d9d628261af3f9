// SPDX-License-Identifier: GPL-2.0
#include "base/compat.h"
#include "base/facility.h"

#define LINGER_JIFFIES (2 * HZ)

int pmusamp_facility_get(struct pmusamp_facility *facility,
			 struct pmusamp_reason *reason)
{
	int err = 0;

	mutex_lock(&facility->lock);
	if (!facility->started)
		err = facility->start(reason);
	if (!err) {
		facility->started = true;
		facility->users++;
	}
	mutex_unlock(&facility->lock);
	return err;
}

void pmusamp_facility_put(struct pmusamp_facility *facility)
{
	mutex_lock(&facility->lock);
	if (!--facility->users)
		mod_delayed_work(system_dfl_wq, &facility->expiry,
				 LINGER_JIFFIES);
	mutex_unlock(&facility->lock);
}

static void stop_if_unused(struct pmusamp_facility *facility)
{
	mutex_lock(&facility->lock);
	if (facility->started && !facility->users) {
		facility->stop();
		facility->started = false;
	}
	mutex_unlock(&facility->lock);
}

void pmusamp_facility_expire(struct work_struct *work)
{
	stop_if_unused(container_of(to_delayed_work(work),
				    struct pmusamp_facility, expiry));
}

void pmusamp_facility_exit(struct pmusamp_facility *facility)
{
	cancel_delayed_work_sync(&facility->expiry);
	stop_if_unused(facility);
}
