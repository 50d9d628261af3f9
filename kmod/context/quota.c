// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "base/reason.h"
#include "context/quota.h"
#include "sources/perf_private.h"

#define ACCOUNT_HASH_BITS 6
#define RAISE "have root raise /sys/module/" KBUILD_MODNAME "/parameters/"

static unsigned int user_contexts = 1024;
module_param(user_contexts, uint, 0644);
MODULE_PARM_DESC(user_contexts,
		 "Most contexts of an ordinary user (default: 1024)");

static unsigned int user_events = 65536;
module_param(user_events, uint, 0644);
MODULE_PARM_DESC(
	user_events,
	"Most counters that an ordinary user has on all targets together (default: 65536)");

/* A context switch goes through them with interrupts off, and a fork copies them. */
static unsigned int thread_events = 256;
module_param(thread_events, uint, 0644);
MODULE_PARM_DESC(
	thread_events,
	"Most counters that ordinary users can put on one thread (default: 256)");

/* It exists while its user holds anything. */
struct quota_account {
	struct hlist_node link;
	kuid_t uid;
	unsigned int held[NR_QUOTAS];
};

static DEFINE_MUTEX(accounts_lock); /* innermost */
static DEFINE_HASHTABLE(accounts, ACCOUNT_HASH_BITS);

/* As for the kernel's limits on pipes and on descriptors in flight. */
static bool is_exempt(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

/* Whoever makes a user namespace pays for all the uids in it. */
static kuid_t payer(void)
{
	const struct user_namespace *ns;
	kuid_t uid = current_uid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

static struct quota_account *find_account(kuid_t uid)
{
	struct quota_account *account;

	lockdep_assert_held(&accounts_lock);
	hash_for_each_possible(accounts, account, link, __kuid_val(uid))
		if (uid_eq(account->uid, uid))
			return account;
	return NULL;
}

static int check_room(enum quota_resource resource, unsigned int held,
		      unsigned int amount, struct pmusamp_reason *reason)
{
	const unsigned int limit = resource == QUOTA_CONTEXTS ?
					   READ_ONCE(user_contexts) :
					   READ_ONCE(user_events);

	if ((u64)held + amount <= limit)
		return 0;
	if (resource == QUOTA_CONTEXTS)
		return pmusamp_refuse(
			reason, LIMIT,
			"this user has %u contexts, and may have %u; close some, or " RAISE
			"user_contexts",
			held, limit);
	return pmusamp_refuse(
		reason, LIMIT,
		"this user has %u counters on all targets together, needs %u more, and may have %u; load fewer counters or threads, or " RAISE
		"user_events",
		held, amount, limit);
}

int pmusamp_quota_take(struct quota_share *share, enum quota_resource resource,
		       unsigned int amount, struct pmusamp_reason *reason)
{
	struct quota_account *account, *spare;
	int err;

	if (is_exempt())
		return 0;
	/* A cgroup that is short of memory must not hold up other users. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return pmusamp_refuse_memory(reason, "the user's account");
	spare->uid = payer();

	mutex_lock(&accounts_lock);
	account = find_account(spare->uid) ?: spare;
	err = check_room(resource, account->held[resource], amount, reason);
	if (!err) {
		account->held[resource] += amount;
		*share = (struct quota_share){ account, resource, amount };
		if (account == spare) {
			hash_add(accounts, &account->link,
				 __kuid_val(account->uid));
			spare = NULL;
		}
	}
	mutex_unlock(&accounts_lock);
	kfree(spare);
	return err;
}

void pmusamp_quota_give_back(struct quota_share *share)
{
	struct quota_account *account = share->account;

	if (!account)
		return;
	mutex_lock(&accounts_lock);
	account->held[share->resource] -= share->amount;
	if (!memchr_inv(account->held, 0, sizeof(account->held))) {
		hash_del(&account->link);
		kfree(account);
	}
	mutex_unlock(&accounts_lock);
}

static bool is_one_too_many(struct perf_event *event, const void *key)
{
	unsigned int *const *room = key;

	return !(**room)--;
}

int pmusamp_quota_check_thread(struct task_struct *task,
			       struct pmusamp_reason *reason)
{
	const unsigned int limit = READ_ONCE(thread_events);
	unsigned int left = limit, *room = &left;
	bool too_many;

	if (is_exempt())
		return 0;
	rcu_read_lock();
	too_many = task_find_event(task, is_one_too_many, &room);
	rcu_read_unlock();
	if (!too_many)
		return 0;
	return pmusamp_refuse(
		reason, LIMIT,
		"thread %d would have more than %u counters; unload another context from it, or " RAISE
		"thread_events",
		task_pid_vnr(task), limit);
}
