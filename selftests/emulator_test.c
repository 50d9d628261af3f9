// SPDX-License-Identifier: MIT
/* A fault of stock QEMU that the lab's build cures. It made guests panic now and then. */
#include <stdint.h>

#include <kselftest_harness.h>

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

#endif

TEST_HARNESS_MAIN
