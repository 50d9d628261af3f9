/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the programs that run without an operating system share. */
#ifndef BARE_H
#define BARE_H

#include <stdbool.h>
#include <stdint.h>

#define PEBS_ENABLE 0x3f1
#define DS_AREA 0x600
#define UNMAPPED 0x400000

enum total {
	RECORDS,
	DS_FAULTS,
	DROPPED,
	INTERRUPTS,
	INSTRUCTIONS
};

/* Interrupts since expect_nmi(). */
extern int nmis;

void wrmsr(uint32_t msr, uint64_t value);
uint64_t rdmsr(uint32_t msr);
uint64_t total(enum total which);
void expect_nmi(void);
bool nmi_masked(void);
void check(const char *name, bool right);

/* The handler, in start.S. */
void nmi(void);

/* Each program has its own. */
void run_checks(void);

#endif
