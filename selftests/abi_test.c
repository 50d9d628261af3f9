// SPDX-License-Identifier: MIT
/* The rules of the ioctls that the library would hide: sizes, bits and proofs. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "client.h"
#include "refusal.h"
#include "subject.h"

#define NOWHERE 0x10 /* an address that is never mapped */

union any_call {
	struct pmusamp_call call;
	struct pmusamp_create create;
	struct pmusamp_vector vector;
	struct pmusamp_load load;
	unsigned char bytes[2 * PMUSAMP_MAX_STRUCT_BYTES];
};

static int open_device(void)
{
	const int fd = open(PMUSAMP_DEVICE, O_RDWR);

	client_need(fd >= 0);
	return fd;
}

static int open_proof(struct perf_event_attr attr, pid_t tid, int cpu)
{
	const int fd = client_perf_open(attr, tid, cpu);

	client_need(fd >= 0);
	return fd;
}

/* A call that would succeed, in a context that is ready for it. */
FIXTURE(call)
{
	struct pmusamp_counter counter;
	struct pmusamp_count count;
	union any_call arg;
	int fd;
};

FIXTURE_VARIANT(call)
{
	unsigned int request;
	size_t size;
	enum pmusamp_state state;
};

#define CALL(name, type, in_state)                              \
	.request = PMUSAMP_##name, .size = sizeof(struct type), \
	.state = PMUSAMP_STATE_##in_state

/* clang-format off */
FIXTURE_VARIANT_ADD(call, create) { CALL(CREATE, pmusamp_create, UNLOADED) };
FIXTURE_VARIANT_ADD(call, write_counters) { CALL(WRITE_COUNTERS, pmusamp_vector, UNLOADED) };
FIXTURE_VARIANT_ADD(call, read_counters) { CALL(READ_COUNTERS, pmusamp_vector, UNLOADED) };
FIXTURE_VARIANT_ADD(call, inspect_counter) { CALL(INSPECT_COUNTER, pmusamp_inspect, STOPPED) };
FIXTURE_VARIANT_ADD(call, load) { CALL(LOAD, pmusamp_load, UNLOADED) };
FIXTURE_VARIANT_ADD(call, status) { CALL(STATUS, pmusamp_status, UNLOADED) };
FIXTURE_VARIANT_ADD(call, start) { CALL(START, pmusamp_call, STOPPED) };
FIXTURE_VARIANT_ADD(call, stop) { CALL(STOP, pmusamp_call, RUNNING) };
FIXTURE_VARIANT_ADD(call, restart) { CALL(RESTART, pmusamp_call, MASKED) };
FIXTURE_VARIANT_ADD(call, flush) { CALL(FLUSH, pmusamp_call, RUNNING) };
FIXTURE_VARIANT_ADD(call, unload) { CALL(UNLOAD, pmusamp_call, RUNNING) };
/* clang-format on */

FIXTURE_SETUP(call)
{
	struct pmusamp_context *context;

	self->counter = client_counter("page-faults", 1);
	if (variant->state == PMUSAMP_STATE_MASKED)
		self->counter.flags |= PMUSAMP_COUNTER_MASK;
	context = client_open("default", 0, self->counter);
	if (variant->state >= PMUSAMP_STATE_STOPPED)
		ASSERT_EQ(0, pmusamp_load_thread(context, 0, 0));
	if (variant->state >= PMUSAMP_STATE_RUNNING)
		ASSERT_EQ(0, pmusamp_start(context));
	subject_fault(1);
	self->fd = pmusamp_fd(context);

	switch (variant->request) {
	case PMUSAMP_CREATE:
		self->fd = open_device();
		break;
	case PMUSAMP_WRITE_COUNTERS:
		self->arg.vector.entries = (uintptr_t)&self->counter;
		self->arg.vector.nr_entries = 1;
		self->arg.vector.entry_size = sizeof(self->counter);
		break;
	case PMUSAMP_READ_COUNTERS:
		self->arg.vector.entries = (uintptr_t)&self->count;
		self->arg.vector.nr_entries = 1;
		self->arg.vector.entry_size = sizeof(self->count);
		break;
	case PMUSAMP_LOAD:
		self->arg.load.proof_fd =
			open_proof(client_proof_attr(), 0, -1);
		break;
	}
}

FIXTURE_TEARDOWN(call)
{
	EXPECT_EQ(0, close(self->fd));
}

/* It succeeds in the end, so none of the refusals changed anything. */
TEST_F(call, is_checked_before_it_acts)
{
	const unsigned int request = variant->request;
	const size_t size = variant->size;
	union any_call *const arg = &self->arg;
	const int fd = self->fd;
	char number[16];

	snprintf(number, sizeof(number), "%zu", size - 1);
	EXPECT_REFUSAL(raw_call(fd, request, arg, size - 1), STRUCT_SIZE,
		       number);
	EXPECT_REFUSAL(raw_call(fd, request, arg, 0), STRUCT_SIZE, "0");
	EXPECT_REFUSAL(raw_call(fd, request, arg, 4104), STRUCT_SIZE, "4104");

	snprintf(number, sizeof(number), "%zu", size);
	arg->bytes[size + 23] = 1;
	EXPECT_REFUSAL(raw_call(fd, request, arg, size + 24), UNKNOWN_TAIL,
		       number);
	arg->bytes[size + 23] = 0;

	arg->call.flags = 1U << 31;
	EXPECT_REFUSAL(raw_call(fd, request, arg, size), UNKNOWN_BITS,
		       "0x80000000");
	EXPECT_EQ(-1,
		  ioctl(fd, request, arg)); /* with nowhere for the reason */
	EXPECT_EQ(EOPNOTSUPP, errno);
	arg->call.reason = NOWHERE;
	EXPECT_EQ(-1, ioctl(fd, request, arg));
	EXPECT_EQ(EOPNOTSUPP, errno);
	arg->call.flags = 0;

	EXPECT_EQ(-1, ioctl(fd, request, NOWHERE));
	EXPECT_EQ(EFAULT, errno);

	arg->bytes[size + 24] = 0xa5;
	EXPECT_EQ(0, raw_call(fd, request, arg, size + 24));
	EXPECT_EQ(0xa5, arg->bytes[size + 24]);
}

static int open_context(const char *event, uint32_t fields)
{
	return pmusamp_fd(
		client_open("default", fields, client_counter(event, 1000000)));
}

TEST(unknown_calls)
{
	const int context = open_context("cpu-clock", 0);
	union any_call arg = {};

	EXPECT_REFUSAL(raw_call(context, _IO(PMUSAMP_IOCTL_TYPE, 0xee), &arg,
				sizeof(arg.call)),
		       UNKNOWN_CALL, "ee");
	EXPECT_REFUSAL(raw_call(context, PMUSAMP_CREATE, &arg,
				sizeof(arg.create)),
		       UNKNOWN_CALL, "");
	EXPECT_REFUSAL(raw_call(open_device(), PMUSAMP_START, &arg,
				sizeof(arg.call)),
		       UNKNOWN_CALL, "");
	EXPECT_EQ(0, isatty(context));
	EXPECT_EQ(ENOTTY, errno);
}

static int create(struct pmusamp_create *arg)
{
	const int device = open_device();
	const int err = raw_call(device, PMUSAMP_CREATE, arg, sizeof(*arg));

	close(device);
	return err;
}

TEST(create_arguments)
{
	struct pmusamp_fields_arg fields[2] = {};
	struct pmusamp_create arg = {
		.format = "default",
		.arg = NOWHERE,
		.arg_size = sizeof(fields),
	};

	EXPECT_REFUSAL(create(&arg), BAD_ADDRESS, "0x10");

	arg.arg = (uintptr_t)fields;
	fields[1].stack_bytes = 1;
	EXPECT_REFUSAL(create(&arg), UNKNOWN_TAIL, "8");
	fields[1].stack_bytes = 0;
	ASSERT_EQ(0, create(&arg));
	EXPECT_EQ(FD_CLOEXEC, fcntl(arg.out_fd, F_GETFD));
	EXPECT_EQ(1U << 20, arg.out_ring_bytes);

	arg.call.flags = PMUSAMP_CREATE_NO_BATCH | PMUSAMP_CREATE_MUST_BATCH;
	EXPECT_REFUSAL(create(&arg), COMBINATION, "MUST_BATCH");

	arg.call.flags = 0;
	memset(arg.format, 'x', sizeof(arg.format));
	EXPECT_REFUSAL(create(&arg), UNKNOWN_FORMAT, "xxxxxxxx");
}

TEST(a_create_that_cannot_answer_leaves_no_descriptor)
{
	struct pmusamp_create *const arg =
		mmap(NULL, sizeof(*arg), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const int device = open_device(), next = dup(device);

	ASSERT_EQ(0, close(next));
	arg->call.size = sizeof(*arg);
	ASSERT_EQ(0, mprotect(arg, sizeof(*arg), PROT_READ));
	EXPECT_EQ(-1, ioctl(device, PMUSAMP_CREATE, arg));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(next, dup(device));
}

static int call_vector(int fd, unsigned int request, uintptr_t entries,
		       size_t entry_size)
{
	struct pmusamp_vector vector = {
		.entries = entries,
		.nr_entries = 2,
		.entry_size = entry_size,
	};

	return raw_call(fd, request, &vector, sizeof(vector));
}

TEST(entries_can_grow)
{
	const int fd = open_context("cpu-clock", 0);
	struct {
		struct pmusamp_counter counter;
		uint64_t later;
	} entries[2] = {};
	struct {
		struct pmusamp_count count;
		uint64_t later;
	} counts[2] = { [1].count = { .index = 7, .out_value = 1 } };
	const uintptr_t array = (uintptr_t)entries;
	char known[16];

	entries[0].counter = client_counter("page-faults", 0);
	entries[1].counter = entries[0].counter;
	entries[1].counter.index = 7;

	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_WRITE_COUNTERS, array, 12),
		       STRUCT_SIZE, "12");
	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_WRITE_COUNTERS, array, 5000),
		       STRUCT_SIZE, "5000");
	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_WRITE_COUNTERS, NOWHERE,
				   sizeof(entries[0])),
		       BAD_ADDRESS, "0x10");
	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_READ_COUNTERS, NOWHERE,
				   sizeof(counts[0])),
		       BAD_ADDRESS, "0x10");

	snprintf(known, sizeof(known), "%zu", sizeof(struct pmusamp_counter));
	entries[1].later = 1;
	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_WRITE_COUNTERS, array,
				   sizeof(entries[0])),
		       UNKNOWN_TAIL, known);
	entries[1].later = 0;
	EXPECT_EQ(0, call_vector(fd, PMUSAMP_WRITE_COUNTERS, array,
				 sizeof(entries[0])));
	EXPECT_EQ(0, call_vector(fd, PMUSAMP_READ_COUNTERS, (uintptr_t)counts,
				 sizeof(counts[0])));
	EXPECT_EQ(0U, counts[1].count.out_value);
}

TEST(reserved_fields)
{
	const int fd = open_context("cpu-clock", 0);
	struct pmusamp_count counts[2] = { [1].reserved = 1 };
	struct pmusamp_status status = { .reserved = 1 };
	struct pmusamp_load load = {
		.proof_fd = open_proof(client_proof_attr(), 0, -1),
		.reserved = 1,
	};

	EXPECT_REFUSAL(raw_call(fd, PMUSAMP_STATUS, &status, sizeof(status)),
		       UNKNOWN_BITS, "reserved");
	EXPECT_REFUSAL(raw_call(fd, PMUSAMP_LOAD, &load, sizeof(load)),
		       UNKNOWN_BITS, "reserved");
	EXPECT_REFUSAL(call_vector(fd, PMUSAMP_READ_COUNTERS, (uintptr_t)counts,
				   sizeof(counts[0])),
		       UNKNOWN_BITS, "reserved");
}

static int map_error(int fd, size_t bytes, int flags, off_t cpu)
{
	void *const ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd,
				cpu * getpagesize());

	return ring == MAP_FAILED ? errno : munmap(ring, bytes);
}

TEST(only_a_whole_ring_can_be_mapped)
{
	const size_t page = getpagesize();
	struct pmusamp_create rings = { .format = "default",
					.ring_bytes = page };
	struct pmusamp_create none = {};

	ASSERT_EQ(0, create(&rings));
	ASSERT_EQ(0, create(&none));
	EXPECT_EQ(0, map_error(rings.out_fd, 3 * page, MAP_SHARED, 1));
	EXPECT_EQ(EINVAL, map_error(rings.out_fd, 2 * page, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, map_error(rings.out_fd, 4 * page, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, map_error(rings.out_fd, 3 * page, MAP_PRIVATE, 0));
	EXPECT_EQ(ENODEV, map_error(rings.out_fd, 3 * page, MAP_SHARED,
				    rings.out_nr_rings));
	EXPECT_EQ(ENODEV, map_error(none.out_fd, page, MAP_SHARED, 0));
}

static int load(int fd, int proof_fd, unsigned int flags)
{
	struct pmusamp_load arg = { .call.flags = flags, .proof_fd = proof_fd };

	return raw_call(fd, PMUSAMP_LOAD, &arg, sizeof(arg));
}

static int load_self(int fd, struct perf_event_attr attr)
{
	return load(fd, open_proof(attr, 0, -1), 0);
}

TEST(a_proof_must_be_a_perf_event)
{
	const int fd = open_context("cpu-clock", 0);

	EXPECT_REFUSAL(load(fd, -1, 0), BAD_PROOF, "-1");
	EXPECT_REFUSAL(load(fd, 777, 0), BAD_PROOF, "777");
	EXPECT_REFUSAL(load(fd, dup2(fd, 101), 0), BAD_PROOF, "101");
	EXPECT_REFUSAL(load(fd, dup2(eventfd(0, 0), 102), 0), BAD_PROOF, "102");

	/* Its name alone is that of a perf event. */
	ASSERT_EQ(103, dup2(creat("/tmp/[perf_event]", 0600), 103));
	EXPECT_REFUSAL(load(fd, 103, 0), BAD_PROOF, "103");
	EXPECT_EQ(0, unlink("/tmp/[perf_event]"));
}

static void *open_proof_in_thread(void *fd)
{
	*(int *)fd = open_proof(client_proof_attr(), getpid(), -1);
	return NULL;
}

TEST(a_proof_must_be_the_callers_own_plain_dummy)
{
	const int fd = open_context("cpu-clock", 0);
	struct perf_event_attr attr = client_proof_attr();
	int proof, status;
	pthread_t thread;

	attr.inherit = 1;
	EXPECT_REFUSAL(load_self(fd, attr), BAD_PROOF, "inherit");
	attr = client_proof_attr();
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	EXPECT_REFUSAL(load_self(fd, attr), BAD_PROOF, "DUMMY");

	ASSERT_EQ(0,
		  pthread_create(&thread, NULL, open_proof_in_thread, &proof));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_REFUSAL(load(fd, proof, 0), BAD_PROOF, "thread");

	/* Its opener is alive this time. */
	proof = open_proof(client_proof_attr(), 0, -1);
	if (!fork())
		_exit(!refusal_is(load(fd, proof, 0), PMUSAMP_REASON_BAD_PROOF,
				  "thread"));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(0, load(fd, proof, 0));
}

TEST(a_proof_must_cover_the_counters)
{
	const int fd = open_context("cpu-clock:k", PMUSAMP_FIELD_REGISTERS);
	struct perf_event_attr attr = client_proof_attr();

	EXPECT_REFUSAL(load_self(fd, attr), NO_PERMISSION, "exclude_kernel");
	attr.exclude_kernel = 0;
	EXPECT_REFUSAL(load_self(fd, attr), NO_PERMISSION, "REGS_INTR");
	attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = 1;
	EXPECT_EQ(0, load_self(fd, attr));
}

TEST(a_proof_of_a_thread_that_has_gone)
{
	const struct subject subject = subject_start(0);
	const int proof = open_proof(client_proof_attr(), subject.pid, -1);

	subject_finish(&subject);
	EXPECT_REFUSAL(load(open_context("cpu-clock", 0), proof, 0), NO_TARGET,
		       "exit");
}

TEST(a_cpu_takes_no_flags_of_threads)
{
	const int fd = open_context("cpu-clock", 0);
	const int proof = open_proof(client_proof_attr(), -1, 1);

	EXPECT_REFUSAL(load(fd, proof, PMUSAMP_LOAD_INHERIT), COMBINATION,
		       "CPU 1");
	EXPECT_REFUSAL(load(fd, proof, PMUSAMP_LOAD_START_ON_EXEC), COMBINATION,
		       "CPU 1");
}

TEST_HARNESS_MAIN
