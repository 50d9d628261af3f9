// SPDX-License-Identifier: MIT
/* Listing contexts, and both ends of a request. */
#include <stdio.h>
#include <string.h>

#include "context.h"

int pmusamp_next_context_sized(uint64_t after, pid_t pid,
			       struct pmusamp_list *list, size_t list_size)
{
	int err = pmusamp__check_size("pmusamp_list", list_size,
				      offsetof(struct pmusamp_list, out_pid));

	if (err)
		return err;
	memset(list, 0, list_size);
	list->after = after;
	list->pid = pid;
	err = pmusamp__call_device(PMUSAMP_LIST, &list->call, list_size);
	return err ?: !!list->out_id;
}

int pmusamp_request(uint64_t id, enum pmusamp_request request,
		    unsigned int timeout_ms, char *text, size_t text_size)
{
	struct pmusamp_control control = {
		.id = id,
		.request = request,
		.timeout_ms = timeout_ms,
	};
	const int err = pmusamp__call_device(PMUSAMP_CONTROL, &control.call,
					     sizeof(control));

	snprintf(text, text_size, "%s", control.out_text);
	return err ?: !!control.out_refused;
}

int pmusamp_answer(struct pmusamp_context *context,
		   const struct pmusamp_message *request, unsigned int flags,
		   const char *text)
{
	struct pmusamp_answer answer = {
		.call.flags = flags,
		.ticket = request->ticket,
	};

	snprintf(answer.text, sizeof(answer.text), "%s", text);
	return pmusamp__call(context->fd, PMUSAMP_ANSWER, &answer.call,
			     sizeof(answer));
}
