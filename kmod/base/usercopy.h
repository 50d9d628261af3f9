/* SPDX-License-Identifier: GPL-2.0 */
/* Structs that can grow, to and from user space. Process context. */
#ifndef PMUSAMP_BASE_USERCOPY_H
#define PMUSAMP_BASE_USERCOPY_H

#include <pmusamp/format.h>

/* Refuses a struct size below @least or above PMUSAMP_MAX_STRUCT_BYTES. */
int pmusamp_check_size(u32 size, u32 least, const char *what,
		       struct pmusamp_reason *reason);

/* Pads a shorter struct with zeros, and refuses an excess that is not zero. */
int pmusamp_copy_in(void *to, u32 size, u64 from, u32 user_size,
		    const char *what, struct pmusamp_reason *reason);

/* Writes as much as both sides know. */
int pmusamp_copy_out(u64 to, u32 user_size, const void *from, u32 size,
		     const char *what, struct pmusamp_reason *reason);

/* The kernel's copy of a vector. */
struct pmusamp_entries {
	void *array;
	u32 nr;
};

/* Gives a vector's entries, of @size each, for kfree(); or an ERR_PTR. */
void *pmusamp_vector_in(const struct pmusamp_vector *vector, u32 size,
			struct pmusamp_reason *reason);
int pmusamp_vector_out(const struct pmusamp_vector *vector, const void *entries,
		       u32 size, struct pmusamp_reason *reason);

#endif /* PMUSAMP_BASE_USERCOPY_H */
