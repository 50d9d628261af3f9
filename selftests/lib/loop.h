/* SPDX-License-Identifier: MIT */
/*
 * Loops whose every instruction, register and load is known, so that a sample
 * says who took it and how far that thread had come. x86 only.
 */
#ifndef SELFTESTS_LOOP_H
#define SELFTESTS_LOOP_H

#include <stdbool.h>

#include <pmusamp/pmusamp.h>

#define NR_LOOPS 8

/* A turn's instructions. */
enum loop_step {
	LOOP_LOAD,
	LOOP_DECREMENT,
	LOOP_BRANCH,
	LOOP_STEPS
};

/* The first instruction of each, which the assembler labels. */
extern const char loop_top_0[], loop_top_1[], loop_top_2[], loop_top_3[],
	loop_top_4[], loop_top_5[], loop_top_6[], loop_top_7[];

/* Runs about @instructions. Each run of a loop is a round; the first is 1. */
void loop_run(unsigned int loop, uint64_t instructions);

/* The address that it loads. */
uint64_t loop_cell(unsigned int loop);

/* Returns the loop that @ip is in, or -1. @step may be NULL. */
int loop_at(uint64_t ip, bool exact, enum loop_step *step);
int loop_of(const struct pmusamp_sample_record *sample);

/*
 * Numbers the instructions of a round in order, from the registers after one.
 * Later rounds have far higher numbers.
 */
uint64_t loop_position(enum loop_step step, uint64_t cx, uint64_t dx);

/* These are for a sample with registers that is in a loop. */
uint64_t loop_position_of(const struct pmusamp_sample_record *sample);
unsigned int loop_round_of(const struct pmusamp_sample_record *sample);
bool loop_has_registers_of(const struct pmusamp_sample_record *sample);

#endif /* SELFTESTS_LOOP_H */
