// SPDX-License-Identifier: MIT
/* A call whose page never comes holds up nobody but its own thread. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"

#define PATIENCE_SECONDS 120

struct stuck_call {
	struct pmusamp_context *context;
	unsigned int request;
	void *entries;
};

FIXTURE(vector)
{
	struct stuck_call call;
};

FIXTURE_VARIANT(vector)
{
	unsigned int request;
	bool stuck_on_write;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(vector, write_counters) { PMUSAMP_WRITE_COUNTERS };
FIXTURE_VARIANT_ADD(vector, read_counters) { PMUSAMP_READ_COUNTERS };
FIXTURE_VARIANT_ADD(vector, read_counters_back) { PMUSAMP_READ_COUNTERS, true };
FIXTURE_VARIANT_ADD(vector, write_sets) { PMUSAMP_WRITE_SETS };
FIXTURE_VARIANT_ADD(vector, read_sets) { PMUSAMP_READ_SETS };
FIXTURE_VARIANT_ADD(vector, read_sets_back) { PMUSAMP_READ_SETS, true };
FIXTURE_VARIANT_ADD(vector, delete_sets) { PMUSAMP_DELETE_SETS };
/* clang-format on */

FIXTURE_SETUP(vector)
{
	self->call.context =
		client_open(NULL, 0, client_counter("page-faults", 0));
	self->call.request = variant->request;
	self->call.entries = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, self->call.entries);
}

FIXTURE_TEARDOWN(vector)
{
	pmusamp_close(self->call.context);
}

/* Returns the descriptor whose closing frees the page, or -1. */
static int trap(char *page, bool on_write)
{
	const struct uffdio_range range = { (uintptr_t)page, getpagesize() };
	struct uffdio_writeprotect protection = { range,
						  UFFDIO_WRITEPROTECT_MODE_WP };
	struct uffdio_register watch = { range,
					 on_write ?
						 UFFDIO_REGISTER_MODE_WP :
						 UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	const int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	if (on_write)
		*page = 0;
	if (fd < 0 || ioctl(fd, UFFDIO_API, &api) ||
	    ioctl(fd, UFFDIO_REGISTER, &watch) ||
	    (on_write && ioctl(fd, UFFDIO_WRITEPROTECT, &protection)))
		return -1;
	return fd;
}

static void *get_stuck(void *data)
{
	const struct stuck_call *const call = data;
	struct pmusamp_vector vector = {
		.entries = (uintptr_t)call->entries,
		.nr_entries = 1,
		.entry_size = sizeof(struct pmusamp_counter),
	};

	raw_call(pmusamp_fd(call->context), call->request, &vector,
		 sizeof(vector));
	return NULL;
}

static void *ask_status(void *context)
{
	client_status(context);
	return NULL;
}

TEST_F(vector, leaves_the_context_free)
{
	const int fd = trap(self->call.entries, variant->stuck_on_write);
	const struct timespec limit = { time(NULL) + PATIENCE_SECONDS };
	pthread_t stuck, other;
	struct uffd_msg fault;

	if (fd < 0)
		SKIP(return, "this kernel has no userfaultfd for that");
	ASSERT_EQ(0, pthread_create(&stuck, NULL, get_stuck, &self->call));
	ASSERT_EQ((ssize_t)sizeof(fault), read(fd, &fault, sizeof(fault)));
	ASSERT_EQ(0,
		  pthread_create(&other, NULL, ask_status, self->call.context));
	EXPECT_EQ(0, pthread_timedjoin_np(other, NULL, &limit));
	close(fd);
	ASSERT_EQ(0, pthread_join(stuck, NULL));
}

TEST_HARNESS_MAIN
