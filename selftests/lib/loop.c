// SPDX-License-Identifier: MIT
#include "loop.h"

#if defined(__x86_64__) || defined(__i386__)
#include <asm/perf_regs.h>

#define ROUND_SHIFT 40

/* What the loops keep in their registers. CX has the turns left, DX the round. */
#define TAG(reg) (0x7a600000UL + PERF_REG_X86_##reg)

static const uint8_t step_offsets[LOOP_STEPS] = { 0, 2, 5 };
static uint32_t cells[NR_LOOPS] = { [0 ... NR_LOOPS - 1] = TAG(AX) };
static unsigned long rounds[NR_LOOPS];

#ifdef __x86_64__
#define HIGH_TAGS                                      \
	register unsigned long r8 asm("r8") = TAG(R8); \
	register unsigned long r15 asm("r15") = TAG(R15)
#define HIGH_INPUTS "r"(r8), "r"(r15)
#else
#define HIGH_TAGS
#define HIGH_INPUTS "i"(0)
#endif

#define DEFINE_LOOP(n)                                                   \
	static __attribute__((noipa)) void run_##n(unsigned long turns)  \
	{                                                                \
		const unsigned long round = ++rounds[n];                 \
		HIGH_TAGS;                                               \
                                                                         \
		asm volatile("loop_top_" #n ": mov (%1), %%eax;"         \
			     "sub $1, %%ecx; jnz loop_top_" #n           \
			     : "+c"(turns)                               \
			     : "S"(&cells[n]), "d"(round), "b"(TAG(BX)), \
			       "D"(TAG(DI)), HIGH_INPUTS                 \
			     : "ax", "cc", "memory");                    \
	}

DEFINE_LOOP(0)
DEFINE_LOOP(1)
DEFINE_LOOP(2)
DEFINE_LOOP(3)
DEFINE_LOOP(4)
DEFINE_LOOP(5)
DEFINE_LOOP(6)
DEFINE_LOOP(7)

static const struct {
	void (*run)(unsigned long turns);
	const char *top;
} loops[NR_LOOPS] = {
	{ run_0, loop_top_0 }, { run_1, loop_top_1 }, { run_2, loop_top_2 },
	{ run_3, loop_top_3 }, { run_4, loop_top_4 }, { run_5, loop_top_5 },
	{ run_6, loop_top_6 }, { run_7, loop_top_7 },
};

void loop_run(unsigned int loop, uint64_t instructions)
{
	loops[loop].run(instructions / LOOP_STEPS);
}

uint64_t loop_cell(unsigned int loop)
{
	return (uintptr_t)&cells[loop];
}

int loop_at(uint64_t ip, bool exact, enum loop_step *step)
{
	for (int loop = 0; loop < NR_LOOPS; loop++) {
		for (int i = 0; i < LOOP_STEPS; i++) {
			if (ip != (uintptr_t)loops[loop].top + step_offsets[i])
				continue;
			/* An inexact address is that of the next instruction. */
			if (step)
				*step = exact ? i :
						(i + LOOP_STEPS - 1) %
							LOOP_STEPS;
			return loop;
		}
	}
	return -1;
}

int loop_of(const struct pmusamp_sample_record *sample)
{
	return loop_at(sample->ip, true, NULL);
}

uint64_t loop_position(enum loop_step step, uint64_t cx, uint64_t dx)
{
	const uint64_t turns_left = step == LOOP_LOAD ? cx : cx + 1;

	return (dx << ROUND_SHIFT) - turns_left * LOOP_STEPS + step;
}

#define REGISTER(sample, reg) \
	(*pmusamp_sample_register(sample, PERF_REG_X86_##reg))

uint64_t loop_position_of(const struct pmusamp_sample_record *sample)
{
	enum loop_step step = LOOP_LOAD;

	loop_at(sample->ip, sample->flags & PMUSAMP_SAMPLE_EXACT, &step);
	return loop_position(step, REGISTER(sample, CX), REGISTER(sample, DX));
}

unsigned int loop_round_of(const struct pmusamp_sample_record *sample)
{
	return REGISTER(sample, DX);
}

bool loop_has_registers_of(const struct pmusamp_sample_record *sample)
{
#ifdef __x86_64__
	if (REGISTER(sample, R8) != TAG(R8) ||
	    REGISTER(sample, R15) != TAG(R15))
		return false;
#endif
	return REGISTER(sample, AX) == TAG(AX) &&
	       REGISTER(sample, BX) == TAG(BX) &&
	       REGISTER(sample, DI) == TAG(DI) &&
	       REGISTER(sample, SI) == loop_cell(loop_of(sample)) &&
	       REGISTER(sample, IP) == sample->ip;
}

#endif /* x86 */
