// SPDX-License-Identifier: MIT
/* Waiting for a context's messages. */
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "context.h"

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int pmusamp_read_message(struct pmusamp_context *context,
			 struct pmusamp_message *message, int timeout_ms)
{
	struct pollfd queue = { .fd = context->fd, .events = POLLIN };
	const int64_t deadline = timeout_ms > 0 ? now_ms() + timeout_ms : 0;

	for (;;) {
		const int ready = poll(&queue, 1, timeout_ms);
		ssize_t bytes;

		if (ready < 0)
			return pmusamp__refuse_errno(errno,
						     "wait for a message");
		if (!ready)
			return 0;

		bytes = read(context->fd, message, sizeof(*message));
		if (bytes >= 0)
			return bytes > 0;
		if (errno != EAGAIN)
			return pmusamp__refuse_errno(errno, "read a message");

		/* Another thread took it. */
		if (timeout_ms >= 0) {
			const int64_t left = deadline - now_ms();

			if (left <= 0)
				return 0;
			timeout_ms = (int)left;
		}
	}
}
