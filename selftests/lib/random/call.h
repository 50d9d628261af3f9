/* SPDX-License-Identifier: MIT */
/* An ioctl, right or wrong: what is asked, how it lies in memory, and its answer. */
#ifndef SELFTESTS_RANDOM_CALL_H
#define SELFTESTS_RANDOM_CALL_H

#include <stdbool.h>
#include <stdint.h>

#include <linux/pmusamp.h>

#define BIT(n) (1ULL << (n))

/* A tail may be longer than the module takes, and a vector too. */
#define LONGEST_PARCEL (PMUSAMP_MAX_STRUCT_BYTES + 8)
#define LONGEST_VECTOR (PMUSAMP_MAX_COUNTERS + 1)

/* A PMU's type that no machine has, and an id that no context has. */
#define UNKNOWN_PMU 0x7fff0000
#define UNKNOWN_ID BIT(40)

/* What the reader answers to every request. */
#define ANSWER_TEXT "as you wish"

enum call_kind {
	CALL_CREATE,
	CALL_LIST,
	CALL_CONTROL,
	CALL_ANSWER,
	CALL_WRITE_COUNTERS,
	CALL_READ_COUNTERS,
	CALL_WRITE_SETS,
	CALL_READ_SETS,
	CALL_DELETE_SETS,
	CALL_INSPECT_COUNTER,
	CALL_LOAD,
	CALL_STATUS,
	CALL_START,
	CALL_STOP,
	CALL_RESTART,
	CALL_FLUSH,
	CALL_UNLOAD,
	CALL_UNKNOWN,
	NR_CALL_KINDS
};

/* As <linux/pmusamp.h> describes it. */
struct call_type {
	const char *name;
	unsigned int request;
	uint32_t size;
	uint32_t flags;
	uint32_t entry_size; /* of a vector */
	bool on_device;
	bool has_outputs; /* in the struct, or in a vector's entries */
};

extern const struct call_type call_types[NR_CALL_KINDS];

enum lodging {
	LODGED_WELL,
	LODGED_READ_ONLY,
	LODGED_CUT, /* its last bytes are in a page that cannot be read */
	LODGED_AT_NULL,
	LODGED_IN_KERNEL,
};

/**
 * struct parcel - how a struct is handed over
 * @size: what it claims to have
 * @junk: if that is more than it has, whether a byte of the excess is set
 * @lodging: where it lies
 */
struct parcel {
	uint32_t size;
	bool junk;
	enum lodging lodging;
};

enum target {
	TARGET_ACTOR_0,
	TARGET_ACTOR_1,
	TARGET_OWN_THREAD,
	TARGET_CPU_0,
	TARGET_CPU_1,
};

#define CPU_TARGETS (BIT(TARGET_CPU_0) | BIT(TARGET_CPU_1))

enum proof {
	PROOF_SOUND,
	PROOF_WITHOUT_KERNEL,
	PROOF_WITHOUT_REGISTERS,
	PROOF_OF_THE_DEAD,
	/* These prove nothing. */
	PROOF_CLOSED,
	PROOF_NO_EVENT,
	PROOF_NO_DUMMY,
	PROOF_INHERITED,
	PROOF_OF_OTHER_THREAD,
	NR_PROOFS
};

/**
 * struct call - one ioctl
 * @kind: which
 * @misdirected: it goes to the device in place of the context, or the reverse
 * @alone: no other call on the context overlaps it
 * @parcel: of its struct
 * @enclosure: of each entry of its vector, or of the format's argument
 * @reason_lodging: where it asks for its reason
 * @target: of a LOAD
 * @proof: likewise
 * @error: the errno of the answer, or 0
 * @reason: of a refusal, if call_hears_reason()
 * @begun: when it was made, on a clock that counts all threads' calls
 * @ended: when it returned
 * @body: its struct, with the outputs afterwards
 * @enclosed: the entries or the argument, likewise
 */
struct call {
	enum call_kind kind;
	bool misdirected;
	bool alone;
	struct parcel parcel;
	struct parcel enclosure;
	enum lodging reason_lodging;
	enum target target;
	enum proof proof;

	int error;
	struct pmusamp_reason reason;
	uint64_t begun;
	uint64_t ended;

	union {
		struct pmusamp_call call;
		struct pmusamp_create create;
		struct pmusamp_list list;
		struct pmusamp_control control;
		struct pmusamp_answer answer;
		struct pmusamp_vector vector;
		struct pmusamp_inspect inspect;
		struct pmusamp_load load;
		struct pmusamp_status status;
	} body;
	union {
		struct pmusamp_counter counters[LONGEST_VECTOR];
		struct pmusamp_count counts[LONGEST_VECTOR];
		struct pmusamp_set sets[LONGEST_VECTOR];
		struct pmusamp_fields_arg fields;
		struct pmusamp_histogram_arg histogram;
	} enclosed;
};

/* Memory that ends at a page without access, and is mapped three times. */
struct tray {
	char *own; /* where even that page can be written */
	char *writable;
	char *read_only;
};

/* Where one thread lays its calls out. */
struct desk {
	struct tray body;
	struct tray enclosed;
	struct tray reason;
};

void desk_open(struct desk *desk);

/* Makes the call on @fd, and notes its answer. */
void call_make(struct call *call, const struct desk *desk, int fd);

/* Those of a vector's entries that exist. */
unsigned int call_nr_entries(const struct call *call);

bool call_hears_reason(const struct call *call);

/* As lines of comment. */
void call_print(const struct call *call);

#endif /* SELFTESTS_RANDOM_CALL_H */
