// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What Linux never shows of Core 2 and later: the edges of the buffer, the
 * format's number and the exact totals. Needs -icount, and FORMAT defined.
 */
#include "bare.h"

#define COUNTER0 0x0c1
#define SELECT0 0x186
#define CAPABILITIES 0x345
#define STATUS 0x38e
#define GLOBAL_CTRL 0x38f
#define STATUS_RESET 0x390

#define KERNEL_INSTRUCTIONS (0xc0 | 1 << 17 | 1 << 22)
#define STATUS_BUFFER (1ULL << 62)

#define PERIOD 100
#define ALL 10 /* records in a run */
#define ROOM 4

static const unsigned int sizes[] = { 144, 176, 192, 200, 32, 32, 32 };
static unsigned char buffer[(ALL + 1) * 200];

static struct {
	uint64_t bts[4];
	uint64_t base, index, maximum, threshold;
	uint64_t reload;
} ds;

static uint64_t record(int n)
{
	return (uintptr_t)buffer + n * sizes[FORMAT];
}

static __attribute__((noipa)) void spin(unsigned int turns)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static void run(uint64_t base, uint64_t maximum, uint64_t threshold)
{
	for (unsigned int i = 0; i < sizeof(buffer); i++)
		buffer[i] = 0;
	ds.base = base;
	ds.index = base;
	ds.maximum = maximum;
	ds.threshold = threshold;
	ds.reload = -PERIOD;
	expect_nmi();
	wrmsr(STATUS_RESET, rdmsr(STATUS));
	wrmsr(COUNTER0, -PERIOD);
	wrmsr(GLOBAL_CTRL, 1);
	spin(ALL * PERIOD / 2);
	wrmsr(GLOBAL_CTRL, 0);
}

/* The buffer holds this many records, and nothing after them. */
static bool holds(int count)
{
	for (unsigned int i = count * sizes[FORMAT]; i < sizeof(buffer); i++)
		if (buffer[i])
			return false;
	return ds.index == record(count);
}

static __attribute__((noipa)) uint64_t cost_of(unsigned int turns)
{
	uint64_t before = total(INSTRUCTIONS);

	spin(turns);
	return total(INSTRUCTIONS) - before;
}

void run_checks(void)
{
	check("format", (rdmsr(CAPABILITIES) >> 8 & 0xf) == FORMAT);
	check("instructions", cost_of(1000001) - cost_of(1) == 2000000);

	wrmsr(GLOBAL_CTRL, 0);
	wrmsr(DS_AREA, (uintptr_t)&ds);
	wrmsr(SELECT0, KERNEL_INSTRUCTIONS);
	wrmsr(PEBS_ENABLE, 1);

	run(record(0), record(ALL), record(ALL + 1));
	check("just-fits", holds(ALL) && !nmis && total(RECORDS) == ALL);

	/* The counter goes on reloading, so every later record is dropped. */
	run(record(0), record(ROOM + 1) - 1, record(ALL + 1));
	check("full", holds(ROOM) && !nmis && total(DROPPED) == ALL - ROOM);

	run(record(0), record(ALL), record(ROOM));
	check("threshold", holds(ALL) && nmis == 1 && nmi_masked() &&
				   rdmsr(STATUS) == STATUS_BUFFER &&
				   total(INTERRUPTS) == 1);

	run(UNMAPPED, UNMAPPED + sizeof(buffer), UNMAPPED + sizeof(buffer));
	check("unmapped", ds.index == UNMAPPED && total(DS_FAULTS) == 1);
}
