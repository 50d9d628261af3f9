/* SPDX-License-Identifier: MIT */
/*
 * Programs that go through the same steps round after round, with random delays.
 *
 * Arguments choose races by name. SOAK_SECONDS=N shares that time out among them, in
 * place of their few rounds. SOAK_SEED=N repeats the choices, though not the timing.
 */
#ifndef SELFTESTS_RACE_H
#define SELFTESTS_RACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "client.h"

/**
 * struct race - one test, which runs in a process of its own
 * @name: for KTAP
 * @round: fails by client_need() or race_need(); its argument counts from 0
 * @rounds: without SOAK_SECONDS; 0 runs it only when it is named, and then thrice
 */
struct race {
	const char *name;
	void (*round)(unsigned int number);
	unsigned int rounds;
};

/* clang-format off */
#define RACE(round, rounds) { #round, round, rounds }
/* clang-format on */

/* @races ends with a zeroed one. @tidy, unless NULL, follows each, however it ended. */
_Noreturn void race_main(const struct race *races, void (*tidy)(void),
			 char **argv);

/* As client_need(), for a comparison of two numbers, which it shows. */
#define race_need(left, relation, right)                                 \
	do {                                                             \
		const uint64_t left_ = (left), right_ = (right);         \
                                                                         \
		if (!(left_ relation right_))                            \
			race_fail(__FILE__, __LINE__,                    \
				  #left " " #relation " " #right, left_, \
				  right_);                               \
	} while (0)
_Noreturn void race_fail(const char *file, int line, const char *condition,
			 uint64_t left, uint64_t right);

/* Adds a word to the story of the round, whose end is shown if it fails. */
void race_note(const char *word);

unsigned int race_below(unsigned int limit);

/* Sleeps or spins, for anything from no time to some milliseconds. */
void race_pause(void);

/* As fork(). The child makes choices of its own, and dies with its parent. */
pid_t race_fork(void);

/* The same with further CLONE_* flags. */
pid_t race_clone(unsigned long flags);

/* Whether the child has exited, which it must do with 0. It is then reaped. */
bool race_has_finished(pid_t child);
void race_join(pid_t child);

/* For files in /sys and /proc. Writing returns whether Linux accepted it. */
bool race_write(const char *path, const char *text);
uint64_t race_read(const char *path);

#endif /* SELFTESTS_RACE_H */
