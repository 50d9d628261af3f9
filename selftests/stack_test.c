// SPDX-License-Identifier: MIT
/* Call stacks, against the return addresses that the compiler and kallsyms know. */
#include <fcntl.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "refusal.h"
#include "subject.h"

#define LEVELS 6U

/* Innermost first. */
static uintptr_t returns[LEVELS];
static void *volatile frame;

/* Asking for the frame's address makes the compiler keep a frame pointer. */
#define NOTE_FRAME(level)                                                \
	do {                                                             \
		frame = __builtin_frame_address(0);                      \
		returns[level] = (uintptr_t)__builtin_return_address(0); \
	} while (0)

static __attribute__((noipa)) void spin(void)
{
	NOTE_FRAME(0);
	for (volatile unsigned int turns = 0; turns < 4000000; turns++)
		;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noipa)) void descend(unsigned int level)
{
	NOTE_FRAME(level);
	if (level > 1)
		descend(level - 1);
	else
		spin();
	frame = NULL; /* no tail call */
}

static struct pmusamp_context *open_stacks(const char *event, uint64_t period,
					   uint16_t depth)
{
	const struct pmusamp_fields_arg arg = {
		PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_REGISTERS, depth
	};
	const struct pmusamp_options options = {
		.format = "default",
		.arg = &arg,
		.arg_size = sizeof(arg),
	};
	struct pmusamp_context *context;

	client_need(!pmusamp_create(&context, &options));
	client_add(context, 0, client_counter(event, period));
	return context;
}

static const struct pmusamp_stack *stack_of(const struct pile *pile, size_t i)
{
	const struct pmusamp_stack *const stack =
		pmusamp_record_stack(pile->records[i]);

	client_need(stack);
	client_need((const char *)(stack->frames + stack->nr_kernel +
				   stack->nr_user) ==
		    (const char *)pile->records[i] + pile->records[i]->size);
	return stack;
}

/* Samples whose user frames after the first are @nr of @expected, with @flags. */
static size_t count_matches(const struct pile *pile, const uintptr_t *expected,
			    unsigned int nr, uint32_t flag_mask, uint32_t flags)
{
	size_t matches = 0;

	for (size_t i = 0; i < pile->nr; i++) {
		const struct pmusamp_stack *const stack = stack_of(pile, i);
		unsigned int same = 0;

		while (same < nr && same + 1 < stack->nr_user &&
		       stack->frames[same + 1] == expected[same])
			same++;
		matches += same == nr && !stack->nr_kernel &&
			   (stack->flags & flag_mask) == flags &&
			   stack->frames[0] == pile->samples[i]->ip;
	}
	return matches;
}

FIXTURE(user)
{
	struct pile pile;
};

FIXTURE_VARIANT(user)
{
	const char *event;
	uint64_t period;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(user, clock) { "cpu-clock", 1000000 };
FIXTURE_VARIANT_ADD(user, interrupt) { "instructions", 200003 };
FIXTURE_VARIANT_ADD(user, precise) { "instructions:p", 200003 };
/* clang-format on */

FIXTURE_SETUP(user)
{
	if (!client_perf_has(variant->event))
		SKIP(return, "needs %s", variant->event);
}

FIXTURE_TEARDOWN(user)
{
}

static struct pile sample_descent(const FIXTURE_VARIANT(user) * variant,
				  uint16_t depth)
{
	struct pmusamp_context *const context =
		open_stacks(variant->event, variant->period, depth);

	client_start_self(context);
	while (client_status(context).out_tally.delivered < 60)
		descend(LEVELS - 1);
	client_need(!pmusamp_stop(context));
	return pile_of(context);
}

TEST_F(user, frames_are_the_return_addresses)
{
	self->pile = sample_descent(variant, 0);
	EXPECT_LE(self->pile.nr * 8 / 10,
		  count_matches(&self->pile, returns, LEVELS, PMUSAMP_STACK_CUT,
				0));
}

TEST_F(user, a_cut_stack_is_marked)
{
	self->pile = sample_descent(variant, 4);
	EXPECT_LE(self->pile.nr * 8 / 10,
		  count_matches(&self->pile, returns, 3, ~0U,
				PMUSAMP_STACK_CUT));
	for (size_t i = 0; i < self->pile.nr; i++)
		EXPECT_GE(4, stack_of(&self->pile, i)->nr_user);
}

#if defined(__x86_64__) || defined(__i386__)

/* Samples a run of frames32, which gives its two return addresses. */
static void run_frames32(struct pmusamp_context *context, uintptr_t *expected)
{
	uint32_t addresses[2];
	int go[2], out[2];
	pid_t child;

	client_need(!pipe(go) && !pipe(out));
	child = fork();
	if (!child) {
		if (read(go[0], addresses, 1) == 1 &&
		    dup2(out[1], STDOUT_FILENO) >= 0)
			execlp("frames32", "frames32", NULL);
		_exit(EXIT_FAILURE);
	}
	close(go[0]);
	close(out[1]);
	client_need(!pmusamp_load_thread(context, child,
					 PMUSAMP_LOAD_START_ON_EXEC));
	client_need(write(go[1], "", 1) == 1);
	client_need(read(out[0], addresses, sizeof(addresses)) ==
		    sizeof(addresses));
	client_need(waitpid(child, NULL, 0) == child);
	client_need(!pmusamp_unload(context));
	close(go[1]);
	close(out[0]);
	expected[0] = addresses[0];
	expected[1] = addresses[1];
}

TEST_F(user, a_32_bit_program_has_its_whole_stack)
{
	struct pmusamp_context *const context =
		open_stacks(variant->event, variant->period, 0);
	uintptr_t expected[2];

	/* How many samples a clock takes of one run depends on the host. */
	do {
		run_frames32(context, expected);
		pile_add(&self->pile, context);
	} while (self->pile.nr < 40);
	EXPECT_LE(self->pile.nr * 7 / 10,
		  count_matches(&self->pile, expected, 2, ~0U, 0));
}

#ifdef __x86_64__
#define FRAME_POINTER "%%rbp"
#else
#define FRAME_POINTER "%%ebp"
#endif

static void spin_with_frame_pointer(const void *value)
{
	unsigned long turns = 2000000;

	asm volatile("xchg %1, " FRAME_POINTER
		     "; 1: dec %0; jnz 1b; xchg %1, " FRAME_POINTER
		     : "+c"(turns), "+d"(value)
		     :
		     : "cc", "memory");
}

TEST(a_broken_chain_is_marked_and_ends)
{
	const uintptr_t loop[2] = { (uintptr_t)loop, 0x1234 };
	const void *const values[] = { (void *)8, (void *)-4096UL, loop };

	if (!client_perf_has("instructions"))
		SKIP(return, "needs a PMU");
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		struct pmusamp_context *const context =
			open_stacks("instructions", 400009, 0);
		struct pile pile;

		client_start_self(context);
		spin_with_frame_pointer(values[i]);
		ASSERT_EQ(0, pmusamp_stop(context));
		pile = pile_of(context);
		ASSERT_LE(9U, pile.nr);
		EXPECT_EQ(PMUSAMP_STACK_BROKEN, stack_of(&pile, 4)->flags);
		EXPECT_EQ(values[i] == loop ? 2 : 1,
			  stack_of(&pile, 4)->nr_user);
	}
}

#endif /* x86 */

struct range {
	uint64_t start, end;
};

static struct range kernel_function(const char *wanted)
{
	FILE *const file = fopen("/proc/kallsyms", "r");
	struct range range = {};
	char line[256];

	client_need(file);
	while (!range.end && fgets(line, sizeof(line), file)) {
		char *name;
		const uint64_t address = strtoull(line, &name, 16);

		if (range.start && address > range.start)
			range.end = address;
		else if (!strcmp(name + 3, wanted))
			range.start = address;
	}
	fclose(file);
	client_need(range.end);
	return range;
}

static int find_frame(const struct pmusamp_stack *stack, struct range range)
{
	for (int i = 0; i < stack->nr_kernel; i++)
		if (stack->frames[i] >= range.start &&
		    stack->frames[i] <= range.end)
			return i;
	return -1;
}

FIXTURE(kernel)
{
	struct pile pile;
};

FIXTURE_VARIANT(kernel)
{
	const char *event;
	uint64_t period;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(kernel, software) { "page-faults:k", 50 };
FIXTURE_VARIANT_ADD(kernel, clock) { "cpu-clock:k", 3000000 };
FIXTURE_VARIANT_ADD(kernel, interrupt) { "instructions:k", 300007 };
FIXTURE_VARIANT_ADD(kernel, precise) { "instructions:kp", 300007 };
/* clang-format on */

FIXTURE_SETUP(kernel)
{
	if (!client_perf_has(variant->event))
		SKIP(return, "needs %s", variant->event);
}

FIXTURE_TEARDOWN(kernel)
{
}

TEST_F(kernel, frames_lead_from_the_sample_to_user_mode)
{
	struct pmusamp_context *const context =
		open_stacks(variant->event, variant->period, 0);
	const struct range inner = kernel_function("vfs_read\n"),
			   outer = kernel_function("ksys_read\n");
	const int fd = open("/dev/urandom", O_RDONLY);
	const size_t bytes = 4 << 20;
	char *const buffer = mmap(NULL, bytes, PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t whole = 0;

	madvise(buffer, bytes, MADV_NOHUGEPAGE);
	client_start_self(context);
	while (client_status(context).out_tally.delivered < 100) {
		ASSERT_EQ((ssize_t)bytes, read(fd, buffer, bytes));
		madvise(buffer, bytes, MADV_DONTNEED);
	}
	ASSERT_EQ(0, pmusamp_stop(context));

	self->pile = pile_of(context);
	for (size_t i = 0; i < self->pile.nr; i++) {
		const struct pmusamp_stack *const stack =
			stack_of(&self->pile, i);
		const int at = find_frame(stack, inner);

		whole += at > 0 && find_frame(stack, outer) == at + 1 &&
			 stack->frames[0] == self->pile.samples[i]->ip &&
			 stack->nr_user &&
			 stack->frames[stack->nr_kernel] < inner.start;
	}
	EXPECT_LE(self->pile.nr * 7 / 10, whole);
}

TEST(the_depth_is_checked)
{
	struct pmusamp_fields_arg arg = { PMUSAMP_FIELD_STACK,
					  PMUSAMP_MAX_STACK_DEPTH + 1 };
	const struct pmusamp_options options = {
		.format = "default",
		.arg = &arg,
		.arg_size = sizeof(arg),
	};
	struct pmusamp_context *context;

	EXPECT_REFUSAL(pmusamp_create(&context, &options), LIMIT, "256");
	arg.fields = 0;
	EXPECT_REFUSAL(pmusamp_create(&context, &options), BAD_ARG, "256");
}

TEST_HARNESS_MAIN
