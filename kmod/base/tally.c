// SPDX-License-Identifier: GPL-2.0
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/sched.h>

#include "base/tally.h"

static DEFINE_MUTEX(ledgers_lock);
static LIST_HEAD(ledgers);
static struct pmusamp_tally retired;

int pmusamp_ledger_open(struct pmusamp_ledger *ledger)
{
	ledger->cpus =
		alloc_percpu_gfp(struct pmusamp_cpu_tally, GFP_KERNEL_ACCOUNT);
	if (!ledger->cpus)
		return -ENOMEM;
	mutex_lock(&ledgers_lock);
	list_add(&ledger->link, &ledgers);
	mutex_unlock(&ledgers_lock);
	return 0;
}

void pmusamp_ledger_close(struct pmusamp_ledger *ledger)
{
	if (!ledger->cpus)
		return;
	mutex_lock(&ledgers_lock);
	list_del(&ledger->link);
	pmusamp_ledger_sum(&retired, ledger);
	mutex_unlock(&ledgers_lock);
	free_percpu(ledger->cpus);
}

void pmusamp_ledger_sum(struct pmusamp_tally *sum,
			const struct pmusamp_ledger *ledger)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pmusamp_cpu_tally *own = per_cpu_ptr(ledger->cpus, cpu);

		sum->delivered += local64_read(&own->delivered);
		sum->lost_full += local64_read(&own->lost_full);
		sum->lost_masked += local64_read(&own->lost_masked);
		sum->lost_stopped += local64_read(&own->lost_stopped);
		sum->lost_collided += local64_read(&own->lost_collided);
		sum->interrupts += local64_read(&own->interrupts);
		sum->throttles += local64_read(&own->throttles);
		sum->throttled_time += local64_read(&own->throttled_time);
	}
	sum->taken = sum->delivered + sum->lost_full + sum->lost_masked +
		     sum->lost_stopped + sum->lost_collided;
}

struct pmusamp_tally pmusamp_tally_of_all(void)
{
	const struct pmusamp_ledger *ledger;
	struct pmusamp_tally sum;

	mutex_lock(&ledgers_lock);
	sum = retired;
	list_for_each_entry(ledger, &ledgers, link) {
		pmusamp_ledger_sum(&sum, ledger);
		cond_resched();
	}
	mutex_unlock(&ledgers_lock);
	return sum;
}
