/* SPDX-License-Identifier: MIT */
/*
 * What every file of libpmusamp needs. Functions that are shared between files
 * but not exported start with pmusamp__, since the archive cannot hide them.
 */
#ifndef LIBUSER_BASE_H
#define LIBUSER_BASE_H

#include <errno.h>

#include <pmusamp/pmusamp.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* Echoes the user's text, cut so that the cure still fits in the reason. */
#define QUOTED "\"%.64s\""

#define refuse(code, error, ...) \
	pmusamp_refuse(PMUSAMP_REASON_##code, error, __VA_ARGS__)

/* Adopts a reason that the module gave, and returns its negative errno. */
int pmusamp__set_reason(const struct pmusamp_reason *reason);

/* Refuses because a system call failed. @action follows "cannot". */
int pmusamp__refuse_errno(int error, const char *action);

/* Refuses a @size below @least, or one that no struct can have. */
int pmusamp__check_size(const char *name, size_t size, size_t least);

#endif /* LIBUSER_BASE_H */
