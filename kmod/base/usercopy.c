// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/reason.h"
#include "base/usercopy.h"

int pmusamp_check_size(u32 size, u32 least, const char *what,
		       struct pmusamp_reason *reason)
{
	if (size >= least && size <= PMUSAMP_MAX_STRUCT_BYTES)
		return 0;
	return pmusamp_refuse(
		reason, STRUCT_SIZE,
		"%s gives its size as %u bytes; set it to that of the struct, from %u to %u",
		what, size, least, PMUSAMP_MAX_STRUCT_BYTES);
}

/* A 32-bit kernel would drop the upper half. */
static bool is_pointer(u64 address)
{
	return address == (uintptr_t)address;
}

int pmusamp_copy_in(void *to, u32 size, u64 from, u32 user_size,
		    const char *what, struct pmusamp_reason *reason)
{
	int err = -EFAULT;

	if (is_pointer(from))
		err = copy_struct_from_user(to, size, u64_to_user_ptr(from),
					    user_size);
	if (err == -E2BIG)
		return pmusamp_refuse(
			reason, UNKNOWN_TAIL,
			"%s has %u bytes, and those past the %u that this module knows are not zero; clear them, or load a newer module",
			what, user_size, size);
	if (err)
		return pmusamp_refuse(
			reason, BAD_ADDRESS,
			"%s cannot be read at %#llx; pass the address of %u readable bytes",
			what, from, user_size);
	return 0;
}

int pmusamp_copy_out(u64 to, u32 user_size, const void *from, u32 size,
		     const char *what, struct pmusamp_reason *reason)
{
	if (is_pointer(to) &&
	    !copy_to_user(u64_to_user_ptr(to), from, min(size, user_size)))
		return 0;
	return pmusamp_refuse(
		reason, BAD_ADDRESS,
		"%s cannot be written at %#llx; pass the address of %u writable bytes",
		what, to, user_size);
}

static int check_vector(const struct pmusamp_vector *vector, u32 size,
			struct pmusamp_reason *reason)
{
	if (!vector->nr_entries)
		return pmusamp_refuse(
			reason, BAD_VALUE,
			"the vector has 0 entries; pass at least one");
	if (vector->nr_entries > PMUSAMP_MAX_COUNTERS)
		return pmusamp_refuse(
			reason, LIMIT,
			"the vector has %u entries; pass at most %u",
			vector->nr_entries, PMUSAMP_MAX_COUNTERS);
	return pmusamp_check_size(vector->entry_size, size, "an entry", reason);
}

static u64 entry_address(const struct pmusamp_vector *vector, u32 index)
{
	return vector->entries + index * vector->entry_size;
}

void *pmusamp_vector_in(const struct pmusamp_vector *vector, u32 size,
			struct pmusamp_reason *reason)
{
	int err = check_vector(vector, size, reason);
	void *entries;

	if (err)
		return ERR_PTR(err);
	entries = kmalloc_array(vector->nr_entries, size, GFP_KERNEL);
	if (!entries)
		return ERR_PTR(pmusamp_refuse_memory(reason, "the vector"));

	for (u32 i = 0; !err && i < vector->nr_entries; i++)
		err = pmusamp_copy_in(entries + i * size, size,
				      entry_address(vector, i),
				      vector->entry_size, "an entry", reason);
	if (!err)
		return entries;
	kfree(entries);
	return ERR_PTR(err);
}

int pmusamp_vector_out(const struct pmusamp_vector *vector, const void *entries,
		       u32 size, struct pmusamp_reason *reason)
{
	int err = 0;

	for (u32 i = 0; !err && i < vector->nr_entries; i++)
		err = pmusamp_copy_out(entry_address(vector, i),
				       vector->entry_size, entries + i * size,
				       size, "an entry", reason);
	return err;
}
