// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "client.h"
#include "refusal.h"

/* As <linux/pmusamp.h> promises. */
static const int errors[] = {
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
	[PMUSAMP_REASON_NO_MODULE] = ENODEV,
	[PMUSAMP_REASON_NO_SET] = ENXIO,
	[PMUSAMP_REASON_NO_ROOM] = ENOSPC,
	[PMUSAMP_REASON_NO_CONTEXT] = ESRCH,
	[PMUSAMP_REASON_NOT_CONTROLLED] = EOPNOTSUPP,
	[PMUSAMP_REASON_NO_ANSWER] = ETIMEDOUT,
};

static bool is_printable(const char *text)
{
	while (isprint((unsigned char)*text))
		text++;
	return !*text;
}

int raw_call(int fd, unsigned int request, void *call, size_t size)
{
	struct pmusamp_call *const head = call;
	struct pmusamp_reason reason = {};
	int error;

	head->size = size;
	head->reason = (uintptr_t)&reason;
	error = ioctl(fd, request, call) ? errno : 0;
	head->reason = 0;
	if (!error)
		return 0;

	/* Checked here, since pmusamp_refuse() would mend them. */
	client_need((int)reason.error == error);
	client_need(memchr(reason.text, '\0', sizeof(reason.text)));
	client_need(is_printable(reason.text));
	return pmusamp_refuse(reason.code, error, "%s", reason.text);
}

/* A reason reads "what is wrong; what to do", and must not have been cut. */
static bool has_cure(const struct pmusamp_reason *reason)
{
	const char *const cure = strstr(reason->text, "; ");

	return cure && strchr(cure + 2, ' ') &&
	       strlen(reason->text) < sizeof(reason->text) - 1;
}

int refusal_errno(enum pmusamp_reason_code code)
{
	return code < sizeof(errors) / sizeof(*errors) ? errors[code] : 0;
}

bool refusal_is_sound(const struct pmusamp_reason *reason, int error)
{
	return error && error == refusal_errno(reason->code) &&
	       (int)reason->error == error &&
	       memchr(reason->text, '\0', sizeof(reason->text)) &&
	       is_printable(reason->text) && has_cure(reason);
}

bool refusal_is(int err, enum pmusamp_reason_code code, const char *echo)
{
	const struct pmusamp_reason *const reason = pmusamp_last_reason();

	if (reason->code == code && refusal_is_sound(reason, -err) &&
	    strstr(reason->text, echo))
		return true;

	fprintf(stderr, "# expected %d, code %d, \"%s\" and a cure\n",
		-errors[code], code, echo);
	if (err < 0)
		fprintf(stderr, "# got %d, code %u: %s\n", err, reason->code,
			reason->text);
	else
		fputs("# got success\n", stderr);
	return false;
}
