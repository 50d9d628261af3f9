/* SPDX-License-Identifier: MIT */
/* Calls without the library, and what every refusal must be like. */
#ifndef SELFTESTS_REFUSAL_H
#define SELFTESTS_REFUSAL_H

#include <stdbool.h>

#include <pmusamp/pmusamp.h>

/*
 * A bare ioctl on a struct that starts with a struct pmusamp_call. Like the
 * library, it returns a negative errno and sets the thread's last reason.
 */
int raw_call(int fd, unsigned int request, void *call, size_t size);

/*
 * Whether a call that returned @err was refused with @code and that code's
 * errno, in printable text that holds @echo and goes on to a cure. If not, it
 * prints what came instead.
 */
bool refusal_is(int err, enum pmusamp_reason_code code, const char *echo);

/* The errno that <linux/pmusamp.h> gives a code; 0 if it has no such code. */
int refusal_errno(enum pmusamp_reason_code code);

/* Whether a reason fits its call's @error, is printable, and goes on to a cure. */
bool refusal_is_sound(const struct pmusamp_reason *reason, int error);

#define EXPECT_REFUSAL(call, code, echo) \
	EXPECT_TRUE(refusal_is(call, PMUSAMP_REASON_##code, echo))

#endif /* SELFTESTS_REFUSAL_H */
