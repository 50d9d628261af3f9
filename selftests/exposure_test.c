// SPDX-License-Identifier: MIT
/*
 * A user-only profile holds no kernel address or register. The target keeps
 * entering the kernel, with nothing in its registers or on its stack that could be
 * taken for one, and every word that the module hands out is searched.
 */
#include <asm/perf_regs.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include <kselftest_harness.h>

#include "client.h"
#include "pile.h"
#include "subject.h"

#if defined(__x86_64__) || defined(__i386__)

#define RING_BYTES (256U << 10)
#define NR_SAMPLES 300
#define MARK 0x5a5aU

#define BATCHED_FIELDS                                    \
	(PMUSAMP_FIELD_COOKIE | PMUSAMP_FIELD_REGISTERS | \
	 PMUSAMP_FIELD_DATA_ADDRESS)
#define MEMORY_FIELDS                                             \
	(PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE | \
	 PMUSAMP_FIELD_LATENCY)
#define STACK_FIELDS (PMUSAMP_FIELD_STACK | PMUSAMP_FIELD_USER_STACK)
#define ALL_FIELDS (BATCHED_FIELDS | MEMORY_FIELDS | STACK_FIELDS)

#ifdef __x86_64__
#define MARKED_REGISTER PERF_REG_X86_R12
#define SET_REGISTERS                                                      \
	"lea 2048+%[stack], %%rsp; mov %%rsp, %%rbp; mov %[mark], %%r12\n" \
	".irp r, bx, cx, dx, si, di, 8, 9, 10, 11, 13, 14, 15\n"           \
	"xor %%r\\r, %%r\\r\n"                                             \
	".endr\n"
#define SET_ARGUMENTS "lea %[page], %%rdi; mov $4096, %%esi\n"
#define ENTER "syscall\n"
#else
#define MARKED_REGISTER PERF_REG_X86_DI
#define SET_REGISTERS                                                      \
	"lea 2048+%[stack], %%esp; mov %%esp, %%ebp; mov %[mark], %%edi\n" \
	"xor %%esi, %%esi\n"
#define SET_ARGUMENTS "lea %[page], %%ebx; mov $4096, %%ecx\n"
#define ENTER "int $0x80\n"
#endif

#define CALL(number) "mov %[" #number "], %%eax\n" ENTER
#define DROP_PAGE "mov %[advice], %%edx\n" CALL(madvise)

/* System calls, and page faults in both modes, between spins of @turns. */
static __attribute__((noipa)) void enter_kernel_for_ever(unsigned int turns)
{
	static char stack[4096], page[4096] __attribute__((aligned(4096)));
	static unsigned int spin;

	spin = turns;
	/* clang-format off */
	asm volatile(
		SET_REGISTERS
		"1:" SET_ARGUMENTS DROP_PAGE
		"incb %[page]\n"
		DROP_PAGE CALL(uname)
		".rept 8\n"
		"cmp %[spin], %%eax\n" CALL(getppid)
		".endr\n"
		"mov %[spin], %%eax\n"
		"2: dec %%eax; jnz 2b; jmp 1b"
		:
		: [stack] "m"(stack), [page] "m"(page), [spin] "m"(spin),
		  [mark] "i"(MARK), [advice] "i"(MADV_DONTNEED),
		  [madvise] "i"(SYS_madvise), [uname] "i"(SYS_uname),
		  [getppid] "i"(SYS_getppid)
		: "memory");
	/* clang-format on */
}

static bool is_kernel_address(uint64_t word)
{
	if (sizeof(long) == 4)
		return word >= 0xc0000000 && word <= UINT32_MAX;
	return word >> 63;
}

static unsigned int search(const void *memory, size_t bytes)
{
	const __u64 *const words = memory;
	unsigned int found = 0;

	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		found += is_kernel_address(words[i]);
	return found;
}

struct exposure {
	unsigned int in_rings;
	unsigned int in_messages;
	unsigned int in_answers;
	unsigned int foreign_registers;
	unsigned int hidden;
	unsigned int shown;
};

/* With the control page, and what lies past the last record. */
static unsigned int search_rings(struct pmusamp_context *context)
{
	const size_t page = getpagesize(), bytes = page + 2 * RING_BYTES;
	unsigned int found = 0;

	for (unsigned int cpu = 0; cpu < pmusamp_nr_rings(context); cpu++) {
		void *const ring = mmap(NULL, bytes, PROT_READ, MAP_SHARED,
					pmusamp_fd(context), cpu * page);

		client_need(ring != MAP_FAILED);
		found += search(ring, page + RING_BYTES);
		munmap(ring, bytes);
	}
	return found;
}

static unsigned int search_answers(struct pmusamp_context *context)
{
	struct pmusamp_status status = client_status(context);
	struct pmusamp_inspect inspect;
	struct pmusamp_list list;

	client_need(!pmusamp_inspect_counter(context, 0, &inspect));
	client_need(pmusamp_next_context(0, getpid(), &list) == 1);
	/* With 32 bits, some seconds look like an address. */
	if (sizeof(long) == 4) {
		status.out_tally.throttled_time = 0;
		inspect.out_tally.throttled_time = 0;
	}
	return search(&status, sizeof(status)) +
	       search(&inspect, sizeof(inspect)) + search(&list, sizeof(list));
}

static void look_at(struct exposure *exposure,
		    const struct pmusamp_sample_record *sample)
{
	const bool hidden = sample->flags & PMUSAMP_SAMPLE_HIDDEN;

	exposure->hidden += hidden;
	exposure->shown += !hidden;
	if (sample->record.type != PMUSAMP_RECORD_SAMPLE)
		return;
	for (unsigned int reg = 0; reg < 64; reg++) {
		const __u64 *const value = pmusamp_sample_register(sample, reg);

		if (value && hidden)
			exposure->foreign_registers += *value != 0;
		else if (value && reg == MARKED_REGISTER)
			exposure->foreign_registers += *value != MARK;
	}
}

FIXTURE(profile)
{
	struct subject target;
};

FIXTURE_VARIANT(profile)
{
	const char *format;
	const char *event; /* NULL: loads, by PEBS */
	uint32_t fields;
	enum pmusamp_method method;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(profile, clock) {
	"default", "cpu-clock", ALL_FIELDS, PMUSAMP_METHOD_CLOCK
};
FIXTURE_VARIANT_ADD(profile, software) {
	"default", "page-faults", ALL_FIELDS, PMUSAMP_METHOD_SOFTWARE
};
FIXTURE_VARIANT_ADD(profile, skid) {
	"default", "instructions", ALL_FIELDS, PMUSAMP_METHOD_INTERRUPT
};
FIXTURE_VARIANT_ADD(profile, messages_alone) {
	NULL, "instructions", 0, PMUSAMP_METHOD_INTERRUPT
};
FIXTURE_VARIANT_ADD(profile, stack_totals) {
	"histogram", "instructions", STACK_FIELDS, PMUSAMP_METHOD_INTERRUPT
};
FIXTURE_VARIANT_ADD(profile, any_instruction) {
	"pebs", "instructions", ALL_FIELDS, PMUSAMP_METHOD_PRECISE
};
FIXTURE_VARIANT_ADD(profile, any_instruction_batched) {
	"pebs", "instructions", BATCHED_FIELDS, PMUSAMP_METHOD_BATCH
};
FIXTURE_VARIANT_ADD(profile, decoded_by_perf) {
	"pebs", "instructions", ALL_FIELDS & ~STACK_FIELDS, PMUSAMP_METHOD_BATCH
};
FIXTURE_VARIANT_ADD(profile, loads) {
	"pebs", NULL, ALL_FIELDS, PMUSAMP_METHOD_PRECISE
};
FIXTURE_VARIANT_ADD(profile, loads_batched) {
	"pebs", NULL, BATCHED_FIELDS, PMUSAMP_METHOD_BATCH
};
FIXTURE_VARIANT_ADD(profile, load_totals) {
	"histogram", NULL, 0, PMUSAMP_METHOD_BATCH
};
/* clang-format on */

FIXTURE_SETUP(profile)
{
	const bool is_clock = variant->method == PMUSAMP_METHOD_CLOCK;
	struct timespec now;

	/* With 32 bits, so do the times of the first few seconds. */
	while (sizeof(long) == 4 && !clock_gettime(CLOCK_MONOTONIC, &now) &&
	       now.tv_sec < 5)
		usleep(100000);
	self->target = subject_start(0);
	subject_order(&self->target, enter_kernel_for_ever,
		      is_clock ? 100000 : 1);
}

FIXTURE_TEARDOWN(profile)
{
	kill(self->target.pid, SIGKILL);
	subject_finish(&self->target);
}

static struct pmusamp_context *open_profile(const FIXTURE_VARIANT(profile) *
					    row)
{
	struct pmusamp_fields_arg fields = {
		.fields = row->fields,
		.stack_bytes = row->fields & STACK_FIELDS ? 256 : 0,
	};
	const struct pmusamp_histogram_arg totals = {
		.stack_depth = row->fields ? 16 : 0,
	};
	struct pmusamp_options options = {
		.format = row->format,
		.arg = &fields,
		.arg_size = row->format ? sizeof(fields) : 0,
		.ring_bytes = row->format ? RING_BYTES : 0,
		.seed = 1,
	};
	struct pmusamp_context *context;

	if (row->format && !strcmp(row->format, "histogram"))
		options.arg = &totals;
	else if (row->format && strcmp(row->format, "pebs") != 0)
		fields.fields &= ~MEMORY_FIELDS;
	else if (row->format && client_is_on_netburst()) {
		options.format = "pebs_p4";
		fields.fields &= ~MEMORY_FIELDS;
	}
	client_need(!pmusamp_create(&context, &options));
	return context;
}

static struct pmusamp_counter counter_of(const FIXTURE_VARIANT(profile) * row,
					 bool kernel)
{
	const char *const loads =
		client_is_on_netburst() ? "front_end_event:NBOGUS" : "r81d0";
	struct pmusamp_counter counter =
		client_counter(row->event ?: loads, kernel ? 2003 : 11);

	if (row->method == PMUSAMP_METHOD_CLOCK)
		counter.period = 500000;
	if (row->method == PMUSAMP_METHOD_SOFTWARE)
		counter.period = 4;
	counter.jitter = 50;
	counter.precise = !row->event && strcmp(row->format, "pebs") != 0;
	if (kernel)
		counter.flags |= PMUSAMP_COUNTER_KERNEL;
	if (row->method != PMUSAMP_METHOD_BATCH)
		counter.flags |= PMUSAMP_COUNTER_NOTIFY;
	return counter;
}

/* Until then, the target's registers and stack hold anything. Stops it there. */
static void await_loop(pid_t target)
{
	struct pmusamp_context *const context =
		client_open(NULL, 0, client_counter("page-faults", 0));

	client_start_thread(context, target, 0);
	while (client_count(context) < 50)
		usleep(1000);
	kill(target, SIGSTOP);
	pmusamp_close(context);
}

static struct exposure expose(const FIXTURE_VARIANT(profile) * row,
			      pid_t target, bool kernel)
{
	struct pmusamp_context *const context = open_profile(row);
	struct exposure exposure = {};
	struct pmusamp_message message;
	struct pile pile;

	client_add(context, 0, counter_of(row, kernel));
	client_start_thread(context, target, 0);
	client_need(client_method(context) == row->method);
	kill(target, SIGCONT);
	while (client_status(context).out_tally.taken < NR_SAMPLES)
		usleep(1000);
	kill(target, SIGSTOP);
	client_need(!pmusamp_stop(context));

	exposure.in_rings = search_rings(context);
	exposure.in_answers = search_answers(context);
	while (pmusamp_read_message(context, &message, 0) == 1) {
		exposure.in_messages += search(&message, sizeof(message));
		if (!row->format) {
			exposure.hidden += !message.ip;
			exposure.shown += !!message.ip;
		}
	}
	pile = pile_of(context);
	for (size_t i = 0; i < pile.nr; i++)
		look_at(&exposure, pile.samples[i]);
	pmusamp_close(context);
	return exposure;
}

TEST_F(profile, shows_the_kernel_only_on_request)
{
	struct exposure user, both;

	await_loop(self->target.pid);
	user = expose(variant, self->target.pid, false);
	EXPECT_EQ(0U, user.in_rings);
	EXPECT_EQ(0U, user.in_messages);
	EXPECT_EQ(0U, user.in_answers);
	EXPECT_EQ(0U, user.foreign_registers);
	EXPECT_LT(0U, user.shown);
	if (variant->method == PMUSAMP_METHOD_INTERRUPT)
		EXPECT_LT(0U, user.hidden);

	/* The control: the search finds what there is to find. */
	both = expose(variant, self->target.pid, true);
	EXPECT_EQ(!!variant->format, !!both.in_rings);
	EXPECT_EQ(variant->method != PMUSAMP_METHOD_BATCH, !!both.in_messages);
	EXPECT_EQ(0U, both.in_answers);
}

#endif /* x86 */

TEST_HARNESS_MAIN
