/* SPDX-License-Identifier: MIT */
/* Turns a copy of a user stack into return addresses. */
#ifndef LIBPROFILE_RECORD_UNWIND_H
#define LIBPROFILE_RECORD_UNWIND_H

#include "rules.h"
#include "space.h"
#include "stream.h"

struct unwinder {
	struct space *space;
	unsigned int stack_bytes; /* that a copy can have */
	struct rules rules;
};

/* Fills in up to @depth @frames, and the sample's number of them and its marks. */
int unwind(struct unwinder *unwinder, struct sample *sample,
	   const struct pmusamp_user_stack *copy, __u64 *frames,
	   unsigned int depth);

static inline void unwinder_free(struct unwinder *unwinder)
{
	rules_free(&unwinder->rules);
}

#endif /* LIBPROFILE_RECORD_UNWIND_H */
