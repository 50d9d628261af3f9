// SPDX-License-Identifier: GPL-2.0
/*
 * Pausing the taps of CPUs while the system sleeps. The CPU that suspends the
 * machine keeps its events and loses its registers, and perf does not put them
 * back: a counter would never overflow again, and its count would leap.
 *
 * This is done below the contexts, because the owner of one can hold its lock for
 * as long as a target's exec takes. Process context.
 */
#include <linux/suspend.h>

#include "sources/internal.h"

static DEFINE_MUTEX(sleep_lock); /* guards the next two */
static LIST_HEAD(enabled_taps);
static bool asleep;

static void enable_if_awake(struct pmusamp_tap *tap)
{
	lockdep_assert_held(&sleep_lock);
	/* perf would add up enabled time for an event that it will never run. */
	if (!asleep && !event_has_lost_its_cpu(tap->event))
		perf_event_enable(tap->event);
}

void pmusamp_cpu_tap_enable(struct pmusamp_tap *tap)
{
	mutex_lock(&sleep_lock);
	list_move_tail(&tap->sleep_link, &enabled_taps);
	enable_if_awake(tap);
	mutex_unlock(&sleep_lock);
}

void pmusamp_cpu_tap_disable(struct pmusamp_tap *tap)
{
	mutex_lock(&sleep_lock);
	list_del_init(&tap->sleep_link);
	mutex_unlock(&sleep_lock);
	pmusamp_tap_halt(tap);
}

static int follow_sleep(struct notifier_block *block, unsigned long action,
			void *unused)
{
	struct pmusamp_tap *tap;

	mutex_lock(&sleep_lock);
	asleep = action == PM_SUSPEND_PREPARE ||
		 action == PM_HIBERNATION_PREPARE ||
		 action == PM_RESTORE_PREPARE;
	/* The first to run is the last to stop, as at a start and a stop. */
	if (asleep)
		list_for_each_entry_reverse(tap, &enabled_taps, sleep_link)
			pmusamp_tap_halt(tap);
	else
		list_for_each_entry(tap, &enabled_taps, sleep_link)
			enable_if_awake(tap);
	mutex_unlock(&sleep_lock);
	return NOTIFY_OK;
}

static struct notifier_block sleep_notifier = {
	.notifier_call = follow_sleep,
};

int __init pmusamp_sleep_init(void)
{
	return register_pm_notifier(&sleep_notifier);
}

void pmusamp_sleep_exit(void)
{
	unregister_pm_notifier(&sleep_notifier);
}
