/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_BASE_REASON_H
#define PMUSAMP_BASE_REASON_H

#include <pmusamp/format.h>

#define pmusamp_refuse_memory(reason, what)                                          \
	pmusamp_refuse(                                                              \
		reason, NO_MEMORY,                                                   \
		"there is no memory for %s; free some, or raise the cgroup's limit", \
		what)

/* Refuses again, for a reason that was worked out earlier. */
int pmusamp_refuse_as(struct pmusamp_reason *reason,
		      const struct pmusamp_reason *earlier);

/* Refuses unless the reserved field of @what is zero. */
int pmusamp_check_reserved(u64 reserved, const char *what,
			   struct pmusamp_reason *reason);

/* Refuses if the flags of @what go beyond @known. */
int pmusamp_check_flags(u32 flags, u32 known, const char *what,
			struct pmusamp_reason *reason);

#endif /* PMUSAMP_BASE_REASON_H */
