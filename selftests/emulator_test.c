// SPDX-License-Identifier: MIT
/* Faults of stock QEMU that the lab's build cures. */
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "loop.h"
#include "model.h"
#include "sysctl.h"

#if defined(__x86_64__) || defined(__i386__)

/* Stock QEMU takes the addend for the flags, and an interrupt then pushes those. */
TEST(cmpxchg8b_keeps_the_other_flags)
{
	uint32_t low = 0, high = 0, sum = 1;
	uint64_t word = 0;
	uint8_t carry;

	/* The jump ends a block, in which QEMU last held the flags as such. */
	asm volatile("stc; jmp 1f\n"
		     "1: add $1, %[sum]; cmpxchg8b %[word]; setc %b[sum]"
		     : [sum] "+c"(sum), [word] "+m"(word), "+a"(low), "+d"(high)
		     :
		     : "cc");
	carry = sum;
	EXPECT_EQ(0, carry);
}

static _Noreturn void reload_fpu_state(void)
{
	uint32_t state[7];

	client_pin(1);
	asm volatile("fnstenv %0" : "=m"(state));
	for (;;)
		asm volatile("fldenv %0" : : "m"(state));
}

/*
 * In stock QEMU any CPU that loads FPU state rewrites the word that holds the first
 * CPU's NMI mask. If that undoes an IRET, NMIs wait for the next tick.
 */
TEST(another_cpu_leaves_nmis_unmasked)
{
	const uint64_t period = 5003, periods = 10000;
	const long max_rate = sysctl_set_sample_rate(SYSCTL_AMPLE_RATE);
	const int fd = client_perf_open(
		client_attr(client_counter("instructions", period)), 0, 0);
	const pid_t child = fork();
	uint64_t before;

	if (!child)
		reload_fpu_state();
	ASSERT_LT(0, child);
	client_pin(0);
	before = model_read(MODEL_INTERRUPTS);
	EXPECT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE));
	loop_run(0, periods * period);
	EXPECT_LE(periods - periods / 100,
		  model_read(MODEL_INTERRUPTS) - before);
	kill(child, SIGKILL);
	sysctl_set_sample_rate(max_rate);
}

#endif

TEST_HARNESS_MAIN
