// SPDX-License-Identifier: MIT
/* Copies of the user stack, against a stack whose every byte is known. */
#include <asm/perf_regs.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#ifdef __aarch64__
#define REGISTER_SP PERF_REG_ARM64_SP
#else
#define REGISTER_SP PERF_REG_X86_SP
#endif

#define PAGE 4096UL
#define FAULTS 10U

/* From the bottom up. The thread runs in the first. */
enum {
	LIVE,
	FILLED,
	UNTOUCHED,
	FILLED_TOO,
	UNMAPPED,
	NR_PAGES = UNMAPPED + 3
};

static int create(struct pmusamp_context **context,
		  struct pmusamp_fields_arg arg, uint32_t ring_bytes)
{
	const struct pmusamp_options options = {
		.format = "default",
		.arg = &arg,
		.arg_size = sizeof(arg),
		.ring_bytes = ring_bytes,
	};

	return pmusamp_create(context, &options);
}

static void fault(void)
{
	subject_fault(FAULTS);
}

static unsigned char *fault_on_known_stack(void)
{
	unsigned char *const pages = mmap(NULL, NR_PAGES * PAGE,
					  PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static ucontext_t back, there;

	client_need(pages != MAP_FAILED);
	client_need(!mprotect(pages + UNMAPPED * PAGE,
			      (NR_PAGES - UNMAPPED) * PAGE, PROT_NONE));
	for (size_t i = 0; i < PAGE; i++) {
		pages[FILLED * PAGE + i] = i % 251;
		pages[FILLED_TOO * PAGE + i] = i % 241;
	}
	/* Lazy binding would need more than the one page. */
	subject_fault(1);
	client_need(!getcontext(&there));
	there.uc_stack = (stack_t){ .ss_sp = pages, .ss_size = PAGE };
	there.uc_link = &back;
	makecontext(&there, fault, 0);
	client_need(!swapcontext(&back, &there));
	return pages;
}

FIXTURE(copy)
{
	struct pile pile;
};

FIXTURE_VARIANT(copy)
{
	struct pmusamp_fields_arg arg;
	size_t most;
	unsigned int end; /* the page at which the copy stops */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(copy, by_default) { { PMUSAMP_FIELD_USER_STACK }, 8192, UNTOUCHED };
FIXTURE_VARIANT_ADD(copy, cut) { { PMUSAMP_FIELD_USER_STACK, 0, 4096 }, 4096, UNTOUCHED };
FIXTURE_VARIANT_ADD(copy, to_the_end_after_other_fields) {
	{ PMUSAMP_FIELD_USER_STACK | PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_REGISTERS, 0, 20480 },
	20480, UNMAPPED
};
/* clang-format on */

FIXTURE_SETUP(copy)
{
}

FIXTURE_TEARDOWN(copy)
{
}

TEST_F(copy, has_every_byte)
{
	struct pmusamp_context *context;
	const unsigned char *pages;
	unsigned int seen = 0;

	ASSERT_EQ(0, create(&context, variant->arg, 4 << 20));
	client_add(context, 0, client_counter("page-faults", 1));
	client_start_self(context);
	pages = fault_on_known_stack();
	ASSERT_EQ(0, pmusamp_stop(context));
	pile_add(&self->pile, context);

	for (size_t i = 0; i < self->pile.nr; i++) {
		const struct pmusamp_sample_record *const sample =
			self->pile.samples[i];
		const struct pmusamp_user_stack *const copy =
			(const void *)pmusamp_sample_field(
				sample, PMUSAMP_FIELD_USER_STACK);
		const unsigned char *data;
		size_t start, left;

		ASSERT_NE(NULL, copy);
		data = (const void *)(copy->words +
				      __builtin_popcountll(
					      copy->register_mask));
		ASSERT_EQ((const unsigned char *)sample + sample->record.size,
			  data + copy->bytes);
		start = copy->words[REGISTER_SP] - (uintptr_t)pages;
		if (start >= PAGE || !subject_faulted_at(sample->ip))
			continue;

		seen++;
		left = (variant->end * PAGE - start) / 8 * 8;
		EXPECT_EQ(8 * sizeof(long), copy->address_bits);
		ASSERT_EQ(left < variant->most ? left : variant->most,
			  copy->bytes);
		EXPECT_EQ(0, memcmp(data + PAGE - start, pages + PAGE,
				    copy->bytes - (PAGE - start)));
	}
	EXPECT_EQ(FAULTS, seen);
}

TEST(refusals)
{
	struct pmusamp_fields_arg arg = { .stack_bytes = 64 };
	struct pmusamp_context *context;

	EXPECT_REFUSAL(create(&context, arg, 0), BAD_ARG, "64");
	arg = (struct pmusamp_fields_arg){ PMUSAMP_FIELD_USER_STACK, 0, 100 };
	EXPECT_REFUSAL(create(&context, arg, 0), BAD_ARG, "100");
	arg.stack_bytes = 8192;
	EXPECT_REFUSAL(create(&context, arg, 8192), RING_SIZE, "16384");
}

TEST_HARNESS_MAIN
