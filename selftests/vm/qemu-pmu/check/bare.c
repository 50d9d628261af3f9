// SPDX-License-Identifier: GPL-2.0-or-later
/* Registers, NMIs and output for programs without an operating system. */
#include "bare.h"

#define SERIAL_PORT 0x2f8
#define EXIT_PORT 0x501
#define TOTALS_LEAF 0x40000f00
#define TOTALS_SIGNATURE 0x756d7076
#define LVTPC (*(volatile uint32_t *)0xfee00340)
#define LVT_NMI 0x400
#define LVT_MASKED 0x10000

int nmis;

void wrmsr(uint32_t msr, uint64_t value)
{
	uint32_t low = value, high = value >> 32;

	asm volatile("wrmsr" : : "c"(msr), "a"(low), "d"(high) : "memory");
}

uint64_t rdmsr(uint32_t msr)
{
	uint32_t low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (uint64_t)high << 32 | low;
}

uint64_t total(enum total which)
{
	uint32_t low = TOTALS_LEAF, signature, high;

	asm volatile("cpuid"
		     : "+a"(low), "=b"(signature), "+c"(which), "=d"(high));
	return signature == TOTALS_SIGNATURE ? (uint64_t)high << 32 | low : -1;
}

void expect_nmi(void)
{
	LVTPC = LVT_NMI;
	nmis = 0;
}

bool nmi_masked(void)
{
	return LVTPC & LVT_MASKED;
}

static void out(uint16_t port, char byte)
{
	asm volatile("outb %0, %1" : : "a"(byte), "d"(port));
}

static void print(const char *text)
{
	while (*text)
		out(SERIAL_PORT, *text++);
}

void check(const char *name, bool right)
{
	print(right ? "PASS " : "FAIL ");
	print(name);
	print("\n");
}

static void catch_nmis(void)
{
	static uint32_t idt[3][sizeof(long) / 2];
	uintptr_t handler = (uintptr_t)nmi, base = (uintptr_t)idt;
	uint16_t table[5] = { sizeof(idt) - 1, base, base >> 16 };

	idt[2][0] = 8 << 16 | (handler & 0xffff);
	idt[2][1] = (handler & 0xffff0000) | 0x8e00;
	asm volatile("lidt %0" : : "m"(table) : "memory");
}

int main(void)
{
	catch_nmis();
	run_checks();
	print("end\n");
	out(EXIT_PORT, 0);
	return 0;
}
