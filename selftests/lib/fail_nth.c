// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "fail_nth.h"

#define DEBUGFS "/sys/kernel/debug/"

static int counter_fd;

static bool set(const char *path, const char *value)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool done;

	if (fd < 0)
		return false;
	done = write(fd, value, strlen(value)) > 0;
	close(fd);
	return done;
}

/* The debugging tools allocate beside every allocation, and get by without. */
static void spare_debugging_caches(void)
{
	const char *const filter = DEBUGFS "failslab/cache-filter";
	glob_t caches;

	if (glob("/sys/kernel/slab/*/failslab", 0, NULL, &caches))
		return;
	for (char **path = caches.gl_pathv; *path; path++)
		if (!strstr(*path, "/kmemleak_") &&
		    !strstr(*path, "/debug_objects_"))
			client_need(set(*path, "1"));
	globfree(&caches);
	client_need(set(filter, "Y"));
}

/* The settings can stay: they fail nothing in a thread that is not armed. */
bool fail_nth_prepare(void)
{
	static const char *const settings[][2] = {
		{ DEBUGFS "failslab/ignore-gfp-wait", "N" },
		{ DEBUGFS "failslab/verbose", "0" },
		{ DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N" },
		{ DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "N" },
		{ DEBUGFS "fail_page_alloc/min-order", "0" },
		{ DEBUGFS "fail_page_alloc/verbose", "0" },
		{ DEBUGFS "fail_usercopy/verbose", "0" },
	};

	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		if (!set(settings[i][0], settings[i][1]))
			return false;
	spare_debugging_caches();
	return true;
}

void fail_nth_arm(unsigned int nth)
{
	char text[16];
	const int length = snprintf(text, sizeof(text), "%u", nth);

	counter_fd = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	client_need(counter_fd >= 0 &&
		    write(counter_fd, text, length) == length);
}

/* These calls copy as well, so the failure can come in one of them instead. */
bool fail_nth_disarm(void)
{
	const int error = errno;
	char left = '\0';
	const bool came = pread(counter_fd, &left, 1, 0) == 1 && left == '0';

	client_need(write(counter_fd, "0", 1) == 1 ||
		    write(counter_fd, "0", 1) == 1);
	close(counter_fd);
	errno = error;
	return came;
}
