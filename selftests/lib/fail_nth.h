/* SPDX-License-Identifier: MIT */
/*
 * Linux's fault injection: the calling thread's nth slab allocation, page allocation
 * or copy from or to user space fails. Per-CPU allocations have no such hook.
 */
#ifndef SELFTESTS_FAIL_NTH_H
#define SELFTESTS_FAIL_NTH_H

#include <stdbool.h>

/* Returns false if the kernel lacks any of the three. */
bool fail_nth_prepare(void);

void fail_nth_arm(unsigned int nth);

/* Returns whether the failure came. It leaves errno alone. */
bool fail_nth_disarm(void);

#endif /* SELFTESTS_FAIL_NTH_H */
