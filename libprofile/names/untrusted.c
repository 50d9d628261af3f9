// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "untrusted.h"
#include "util.h"

#define MAX_HOLE_BYTES (64 << 20)
#define BLOCK_BYTES 512

/* Their files look regular, but to open or read one can block, or have effects. */
static bool is_kernel_interface(const char *path)
{
	struct statfs system;

	if (statfs(path, &system))
		return false;
	switch ((uint32_t)system.f_type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
		return true;
	default:
		return false;
	}
}

/* Such a file costs its maker nothing, and could fill its reader's memory. */
static bool is_mostly_holes(int fd, const struct stat *status)
{
	const off_t held = status->st_blocks * BLOCK_BYTES;
	off_t hole;

	if (status->st_size - MAX_HOLE_BYTES < 2 * held)
		return false;
	/* A file system that compresses also uses few blocks. */
	hole = lseek(fd, 0, SEEK_HOLE);
	return lseek(fd, 0, SEEK_SET) || (hole >= 0 && hole < status->st_size);
}

int untrusted_open(const char *path, struct stat *status)
{
	int fd, err;

	/* Programs map devices too, and opening one can have effects. */
	if (stat(path, status))
		return -errno;
	if (!S_ISREG(status->st_mode) || is_kernel_interface(path))
		return -ENODEV;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return -errno;

	if (fstat(fd, status) || !S_ISREG(status->st_mode))
		err = -ENODEV;
	else if (is_mostly_holes(fd, status))
		err = -EFBIG;
	else
		return fd;
	close(fd);
	return err;
}

FILE *untrusted_fopen(const char *path, struct stat *status)
{
	const int fd = untrusted_open(path, status);
	FILE *file;

	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}
