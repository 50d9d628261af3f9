// SPDX-License-Identifier: GPL-2.0
/* Reasons for refusals. */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "base/reason.h"

static const u8 errors[] = {
	[PMUSAMP_REASON_UNKNOWN_CALL] = ENOTTY,
	[PMUSAMP_REASON_STRUCT_SIZE] = EINVAL,
	[PMUSAMP_REASON_UNKNOWN_TAIL] = E2BIG,
	[PMUSAMP_REASON_UNKNOWN_BITS] = EOPNOTSUPP,
	[PMUSAMP_REASON_BAD_ADDRESS] = EFAULT,
	[PMUSAMP_REASON_BAD_VALUE] = EINVAL,
	[PMUSAMP_REASON_WRONG_STATE] = EBUSY,
	[PMUSAMP_REASON_INTERRUPTED] = EINTR,
	[PMUSAMP_REASON_NO_MEMORY] = ENOMEM,
	[PMUSAMP_REASON_LOCKED_MEMORY] = ENOMEM,
	[PMUSAMP_REASON_NO_DESCRIPTOR] = EMFILE,
	[PMUSAMP_REASON_LIMIT] = E2BIG,
	[PMUSAMP_REASON_UNKNOWN_FORMAT] = ENOENT,
	[PMUSAMP_REASON_ARG_SIZE] = EMSGSIZE,
	[PMUSAMP_REASON_BAD_ARG] = EINVAL,
	[PMUSAMP_REASON_RING_SIZE] = ERANGE,
	[PMUSAMP_REASON_NO_PMU] = ENODEV,
	[PMUSAMP_REASON_NO_PEBS] = ENODEV,
	[PMUSAMP_REASON_NO_BATCH] = EOPNOTSUPP,
	[PMUSAMP_REASON_NO_FIELD] = ENODATA,
	[PMUSAMP_REASON_PMU_BUSY] = EBUSY,
	[PMUSAMP_REASON_HYPER_THREADING] = EOPNOTSUPP,
	[PMUSAMP_REASON_NO_COUNTER] = ENXIO,
	[PMUSAMP_REASON_UNKNOWN_EVENT] = ENOENT,
	[PMUSAMP_REASON_UNSUPPORTED_EVENT] = EOPNOTSUPP,
	[PMUSAMP_REASON_NOT_PRECISE] = EOPNOTSUPP,
	[PMUSAMP_REASON_BAD_PERIOD] = ERANGE,
	[PMUSAMP_REASON_COMBINATION] = EOPNOTSUPP,
	[PMUSAMP_REASON_BAD_PROOF] = EBADF,
	[PMUSAMP_REASON_NO_PERMISSION] = EACCES,
	[PMUSAMP_REASON_NO_TARGET] = ESRCH,
	[PMUSAMP_REASON_ALREADY_LOADED] = EEXIST,
	[PMUSAMP_REASON_KERNEL_LACKS] = EOPNOTSUPP,
	[PMUSAMP_REASON_NO_SET] = ENXIO,
	[PMUSAMP_REASON_NO_ROOM] = ENOSPC,
	[PMUSAMP_REASON_NO_CONTEXT] = ESRCH,
	[PMUSAMP_REASON_NOT_CONTROLLED] = EOPNOTSUPP,
	[PMUSAMP_REASON_NO_ANSWER] = ETIMEDOUT,
};

int pmusamp_set_reason(struct pmusamp_reason *reason,
		       enum pmusamp_reason_code code, const char *text, ...)
{
	va_list args;

	memset(reason, 0, sizeof(*reason));
	reason->code = code;
	reason->error = EINVAL;
	if (code < ARRAY_SIZE(errors) && errors[code])
		reason->error = errors[code];

	va_start(args, text);
	vsnprintf(reason->text, sizeof(reason->text), text, args);
	va_end(args);

	/* The text echoes the caller's, and ends up in logs and terminals. */
	for (char *c = reason->text; *c; c++)
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	return -(int)reason->error;
}
EXPORT_SYMBOL_GPL(pmusamp_set_reason);

int pmusamp_refuse_as(struct pmusamp_reason *reason,
		      const struct pmusamp_reason *earlier)
{
	*reason = *earlier;
	pr_debug("refused: %s\n", reason->text);
	return -(int)reason->error;
}

int pmusamp_check_reserved(u64 reserved, const char *what,
			   struct pmusamp_reason *reason)
{
	if (!reserved)
		return 0;
	return pmusamp_refuse(
		reason, UNKNOWN_BITS,
		"a reserved field of %s is %#llx; set it to zero, or load a newer module",
		what, reserved);
}

int pmusamp_check_flags(u32 flags, u32 known, const char *what,
			struct pmusamp_reason *reason)
{
	if (!(flags & ~known))
		return 0;
	return pmusamp_refuse(
		reason, UNKNOWN_BITS,
		"%s has the unknown flags %#x; clear them, or load a newer module",
		what, flags & ~known);
}
