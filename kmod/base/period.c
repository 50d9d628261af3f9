// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "base/period.h"

#define NR_PRIMES (1U << PMUSAMP_PRIME_BITS)

/* lib/math/prime_numbers.c is optional, and would sieve up to 2^31. */
static bool is_odd_prime(u32 n)
{
	if (n < 3 || !(n & 1))
		return false;
	for (u32 divisor = 3; divisor * divisor <= n; divisor += 2)
		if (n % divisor == 0)
			return false;
	return true;
}

/* The nearest from @low to @high, or @n if there is none. */
static u32 prime_near(u32 n, u32 low, u32 high)
{
	for (u32 step = 0; step <= max(n - low, high - n); step++) {
		if (step <= high - n && is_odd_prime(n + step))
			return n + step;
		if (step <= n - low && is_odd_prime(n - step))
			return n - step;
	}
	return n;
}

int pmusamp_periods_use_primes(struct pmusamp_periods *periods, u32 granule)
{
	const u32 low = DIV_ROUND_UP((u32)periods->low, granule);
	const u32 high = (u32)periods->high / granule;

	if (periods->low == periods->high || low > high)
		return 0;
	periods->primes = kmalloc_array(NR_PRIMES, sizeof(*periods->primes),
					GFP_KERNEL_ACCOUNT);
	if (!periods->primes)
		return -ENOMEM;

	/* One from the middle of each equal slice keeps the mean. */
	for (u32 i = 0; i < NR_PRIMES; i++) {
		const u32 middle = low + mul_u64_u32_div(high - low + 1,
							 2 * i + 1,
							 2 * NR_PRIMES);

		periods->primes[i] = prime_near(middle, low, high) * granule;
		cond_resched();
	}
	return 0;
}

void pmusamp_periods_free(struct pmusamp_periods *periods)
{
	kfree(periods->primes);
	periods->primes = NULL;
}
