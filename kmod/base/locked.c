// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>

#include "base/compat.h"
#include "base/locked.h"

#define KIB(pages) ((u64)(pages) << (PAGE_SHIFT - 10))

static atomic_long_t all_pages;

static bool is_exempt(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK);
}

static unsigned long limit_pages(void)
{
	return rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
}

/* For anyone: a slip in a ring's size must not wake the OOM killer. */
static unsigned long most_pages(void)
{
	return totalram_pages() / 2;
}

unsigned long pmusamp_pages_left(void)
{
	const atomic_long_t *locked = compat_locked_vm(current_user());
	const unsigned long used = locked ? atomic_long_read(locked) : 0;
	const unsigned long limit = limit_pages();

	if (is_exempt())
		return most_pages();
	return min(limit - min(used, limit), most_pages());
}

int pmusamp_charge(struct pmusamp_charge *charge, unsigned long pages,
		   struct pmusamp_reason *reason)
{
	struct user_struct *user = current_user();
	const unsigned long limit = limit_pages();

	if (pages > most_pages())
		return pmusamp_refuse(
			reason, LOCKED_MEMORY,
			"the buffers of all CPUs need %llu KiB, and half of the machine's memory is %llu KiB; ask for smaller rings",
			KIB(pages), KIB(most_pages()));
	if (!is_exempt()) {
		atomic_long_t *locked = compat_locked_vm(user);
		long used;

		if (!locked)
			return pmusamp_refuse(
				reason, KERNEL_LACKS,
				"this kernel keeps no total of a user's locked memory to charge the buffers to; run with CAP_IPC_LOCK, or use a kernel with CONFIG_NET");
		used = atomic_long_read(locked);
		do {
			if (pages > limit || used > limit - pages)
				return pmusamp_refuse(
					reason, LOCKED_MEMORY,
					"the buffers need %llu KiB, this user has locked %llu KiB, and RLIMIT_MEMLOCK is %llu KiB; ask for smaller rings, or raise the limit with ulimit -l",
					KIB(pages), KIB(used), KIB(limit));
		} while (!atomic_long_try_cmpxchg(locked, &used, used + pages));
		charge->user = get_uid(user);
	}
	charge->pages = pages;
	atomic_long_add(pages, &all_pages);
	return 0;
}

void pmusamp_refund(struct pmusamp_charge *charge)
{
	atomic_long_sub(charge->pages, &all_pages);
	if (!charge->user)
		return;
	atomic_long_sub(charge->pages, compat_locked_vm(charge->user));
	free_uid(charge->user);
}

u64 pmusamp_charged_bytes(void)
{
	return (u64)atomic_long_read(&all_pages) << PAGE_SHIFT;
}
