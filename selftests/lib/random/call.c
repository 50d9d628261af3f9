// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "call.h"
#include "client.h"

#define TRAY_BYTES (512 << 10)
#define CUT_BYTES 4
#define KERNEL_ADDRESS 0xffffffffff000000

#define TYPE(id, type, ...)                                               \
	[CALL_##id] = { #id, PMUSAMP_##id, sizeof(struct pmusamp_##type), \
			__VA_ARGS__ }
#define VECTOR(id, entry, ...)                                         \
	TYPE(id, vector, .entry_size = sizeof(struct pmusamp_##entry), \
	     __VA_ARGS__)

const struct call_type call_types[NR_CALL_KINDS] = {
	TYPE(CREATE, create, .on_device = true, .has_outputs = true,
	     .flags = PMUSAMP_CREATE_NO_BATCH | PMUSAMP_CREATE_MUST_BATCH |
		      PMUSAMP_CREATE_LOSSLESS | PMUSAMP_CREATE_CONTROLLED),
	TYPE(LIST, list, .on_device = true, .has_outputs = true),
	TYPE(CONTROL, control, .on_device = true, .has_outputs = true),
	TYPE(ANSWER, answer, .flags = PMUSAMP_ANSWER_REFUSED),
	VECTOR(WRITE_COUNTERS, counter),
	VECTOR(READ_COUNTERS, count, .has_outputs = true),
	VECTOR(WRITE_SETS, set),
	VECTOR(READ_SETS, set, .has_outputs = true),
	VECTOR(DELETE_SETS, set),
	TYPE(INSPECT_COUNTER, inspect, .has_outputs = true),
	TYPE(LOAD, load,
	     .flags = PMUSAMP_LOAD_INHERIT | PMUSAMP_LOAD_START_ON_EXEC),
	TYPE(STATUS, status, .has_outputs = true),
	TYPE(START, call),
	TYPE(STOP, call),
	TYPE(RESTART, call),
	TYPE(FLUSH, call),
	TYPE(UNLOAD, call),
	[CALL_UNKNOWN] = { "unknown", _IO(PMUSAMP_IOCTL_TYPE, 0xff),
			   sizeof(struct pmusamp_call) },
};

static char *map_view(int fd, int protection, int last_protection)
{
	char *const view = mmap(NULL, TRAY_BYTES + getpagesize(), protection,
				MAP_SHARED, fd, 0);

	client_need(view != MAP_FAILED);
	client_need(
		!mprotect(view + TRAY_BYTES, getpagesize(), last_protection));
	return view;
}

static void open_tray(struct tray *tray)
{
	const int fd = memfd_create("tray", MFD_CLOEXEC);

	client_need(fd >= 0 && !ftruncate(fd, TRAY_BYTES + getpagesize()));
	tray->own =
		map_view(fd, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE);
	tray->writable = map_view(fd, PROT_READ | PROT_WRITE, PROT_NONE);
	tray->read_only = map_view(fd, PROT_READ, PROT_NONE);
	close(fd);
}

void desk_open(struct desk *desk)
{
	open_tray(&desk->body);
	open_tray(&desk->enclosed);
	open_tray(&desk->reason);
}

/* Structs at the very end of a tray, so that the module cannot go past them unseen. */
struct laid {
	uint64_t address; /* for the module */
	const char *first;
	size_t stride;
	size_t kept; /* of each struct */
	unsigned int nr;
};

static struct laid lay(const struct tray *tray, struct parcel parcel,
		       const void *structs, size_t size, unsigned int nr)
{
	const size_t stride = MIN(parcel.size, LONGEST_PARCEL);
	const size_t offset = TRAY_BYTES - nr * stride +
			      (parcel.lodging == LODGED_CUT ? CUT_BYTES : 0);
	const uint64_t addresses[] = {
		[LODGED_WELL] = (uintptr_t)tray->writable + offset,
		[LODGED_READ_ONLY] = (uintptr_t)tray->read_only + offset,
		[LODGED_CUT] = (uintptr_t)tray->writable + offset,
		[LODGED_AT_NULL] = 0,
		[LODGED_IN_KERNEL] = KERNEL_ADDRESS,
	};
	char *const first = tray->own + offset;
	const struct laid laid = { addresses[parcel.lodging], first, stride,
				   MIN(size, stride), nr };

	memset(first, 0, nr * stride);
	for (unsigned int i = 0; i < nr; i++)
		memcpy(first + i * stride, (const char *)structs + i * size,
		       laid.kept);
	if (nr && parcel.junk && stride > size)
		first[nr * stride - 1] = 1;
	return laid;
}

static void pick_up(struct laid laid, void *structs, size_t size)
{
	for (unsigned int i = 0; i < laid.nr; i++)
		memcpy((char *)structs + i * size, laid.first + i * laid.stride,
		       laid.kept);
}

unsigned int call_nr_entries(const struct call *call)
{
	return MIN(call->body.vector.nr_entries, LONGEST_VECTOR);
}

/* Even a struct that claims to be shorter has its start. */
static struct parcel body_parcel(const struct call *call)
{
	struct parcel parcel = call->parcel;

	parcel.size = MAX(parcel.size, sizeof(struct pmusamp_call));
	return parcel;
}

bool call_hears_reason(const struct call *call)
{
	const struct parcel parcel = body_parcel(call);

	if (call->reason_lodging != LODGED_WELL)
		return false;
	if (parcel.lodging == LODGED_CUT)
		return parcel.size - CUT_BYTES >= sizeof(struct pmusamp_call);
	return parcel.lodging <= LODGED_READ_ONLY;
}

static struct laid lay_enclosed(struct call *call, const struct tray *tray)
{
	const uint32_t entry_size = call_types[call->kind].entry_size;
	struct laid laid = {};

	if (entry_size) {
		laid = lay(tray, call->enclosure, &call->enclosed, entry_size,
			   call_nr_entries(call));
		call->body.vector.entries = laid.address;
		call->body.vector.entry_size = call->enclosure.size;
	} else if (call->kind == CALL_CREATE) {
		laid = lay(tray, call->enclosure, &call->enclosed,
			   sizeof(call->enclosed.fields), 1);
		call->body.create.arg = laid.address;
		call->body.create.arg_size = call->enclosure.size;
	}
	return laid;
}

void call_make(struct call *call, const struct desk *desk, int fd)
{
	static atomic_uint_fast64_t clock;
	const struct call_type *const type = &call_types[call->kind];
	const struct parcel for_reason = { .size = sizeof(call->reason),
					   .lodging = call->reason_lodging };
	const struct laid reason = lay(&desk->reason, for_reason, &call->reason,
				       sizeof(call->reason), 1);
	const struct laid enclosed = lay_enclosed(call, &desk->enclosed);
	struct laid body;

	call->body.call.size = call->parcel.size;
	call->body.call.reason = reason.address;
	body = lay(&desk->body, body_parcel(call), &call->body, type->size, 1);

	call->begun = ++clock;
	call->error =
		ioctl(fd, type->request, (uintptr_t)body.address) ? errno : 0;
	call->ended = ++clock;

	pick_up(reason, &call->reason, sizeof(call->reason));
	if (call->error || !type->has_outputs)
		return;
	if (type->entry_size)
		pick_up(enclosed, &call->enclosed, type->entry_size);
	else
		pick_up(body, &call->body, type->size);
}

static void print_words(const char *what, const void *start, size_t bytes)
{
	const uint32_t *const words = start;

	printf("#   %s:", what);
	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		printf(" %x", words[i]);
	putchar('\n');
}

void call_print(const struct call *call)
{
	const struct call_type *const type = &call_types[call->kind];

	printf("# %s%s, from %" PRIu64 " to %" PRIu64
	       ", gave errno %d and reason %u: %.*s\n",
	       type->name, call->misdirected ? " (misdirected)" : "",
	       call->begun, call->ended, call->error, call->reason.code,
	       (int)sizeof(call->reason.text), call->reason.text);
	printf("#   junk %d and %d, lodgings %d, %d and %d, target %d, proof %d\n",
	       call->parcel.junk, call->enclosure.junk, call->parcel.lodging,
	       call->enclosure.lodging, call->reason_lodging, call->target,
	       call->proof);
	print_words("struct", &call->body,
		    MIN(type->size, sizeof(call->body.status)));
	if (call->kind == CALL_CREATE)
		print_words("argument", &call->enclosed,
			    sizeof(call->enclosed.fields));
	for (size_t i = 0; type->entry_size && i < call_nr_entries(call); i++)
		print_words("entry",
			    (const char *)&call->enclosed +
				    i * type->entry_size,
			    type->entry_size);
}
