// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "scratch.h"
#include "util.h"

static const char *directory(void)
{
	const char *name = getenv("TMPDIR");

	return name && *name ? name : "/tmp";
}

int scratch_refuse(void)
{
	const int error = errno ?: EIO;

	pmusamp_refuse(
		PMUSAMP_REASON_SYSTEM, error,
		"cannot use a temporary file in %.80s: %s; set TMPDIR to a directory with room",
		directory(), strerror(error));
	return -error;
}

int scratch_open(FILE **file)
{
	char path[PATH_MAX];
	int fd, err;

	snprintf(path, sizeof(path), "%s/pmusamp-XXXXXX", directory());
	fd = mkstemp(path);
	if (fd < 0)
		return scratch_refuse();
	unlink(path);
	*file = fdopen(fd, "w+");
	if (*file)
		return 0;
	err = scratch_refuse();
	close(fd);
	return err;
}
