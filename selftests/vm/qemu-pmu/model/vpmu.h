/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model's internal interface. Only a CPU's own thread touches its state. */
#ifndef VPMU_H
#define VPMU_H

#include "cpu.h"
#include "lanes.h"

enum vpmu_generation {
	GEN_NETBURST,
	GEN_CORE2,
	GEN_NEHALEM,
	GEN_SANDYBRIDGE,
	GEN_HASWELL,
	GEN_SKYLAKE,
	GEN_ICELAKE,
	GEN_GOLDENCOVE,
	GEN_REDWOODCOVE,
	GEN_LIONCOVE,
};

/* Which event codes count, beside the architectural ones. */
enum vpmu_event_set {
	EVENTS_CORE,
	EVENTS_ATOM,
	EVENTS_ARCHITECTURAL
};

struct vpmu_profile {
	const char *name;
	enum vpmu_generation generation;
	unsigned int version; /* of the architectural PMU; 0 on NetBurst */
	unsigned int general, fixed; /* how many counters */
	unsigned int width;
	unsigned int format;
	uint64_t pebs_counters;
	enum vpmu_event_set events;
	const struct vpmu_profile *atom; /* a hybrid's odd CPUs */
	bool two_threads; /* odd CPUs are the even ones' siblings */
};

enum vpmu_level {
	LEVEL_L1,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_MEMORY,
	LEVELS
};

#define MISSES(level) (BIT(LEVELS) - BIT((level) + 1))

/* What a PEBS record of an event says about memory. */
enum vpmu_data {
	DATA_NONE,
	DATA_ADDRESS,
	DATA_LATENCY,
	DATA_STORE
};

struct vpmu_event {
	unsigned int lanes; /* mask of lanes to add up; 0 counts nothing */
	unsigned int kinds; /* if not 0, only these kinds of instruction */
	unsigned int levels; /* if not 0, only loads that these levels serve */
	bool precise;
	enum vpmu_data data;
};

/* A retired instruction. */
struct vpmu_insn {
	uint64_t events; /* see lanes.h */
	uint64_t ip, load_address, store_address;
	enum vpmu_level level;
};

struct vpmu_counter {
	uint64_t value;
	uint64_t control; /* event select or CCCR */
	bool armed; /* has overflowed; its next event writes a record */

	/* Decoded from the registers after each write. */
	struct vpmu_event event;
	bool user, kernel, interrupt, pebs, adaptive;
};

/* Counters are numbered as the bits of GLOBAL_CTRL. */
#define FIXED_BASE 32
#define COUNTERS (FIXED_BASE + 4)
#define STATUS_BUFFER BIT_ULL(62)

#define MSR_PEBS_ENABLE 0x3f1
#define ESCR_FIRST 0x3a0
#define ESCR_LAST 0x3e1

#define L1_LINES 512
#define L2_LINES 4096
#define L3_LINES 65536

struct vpmu {
	CPUX86State *env;
	const struct vpmu_profile *profile; /* of this core */
	const struct vpmu_profile *atom_profile; /* NULL unless hybrid */
	bool second_thread;

	struct vpmu_counter counter[COUNTERS];
	uint64_t running; /* mask of counters that are on */
	uint64_t status; /* GLOBAL_STATUS, or the CCCRs' overflow flags */
	uint64_t ds_area, pebs_enable;
	uint64_t global_ctrl, fixed_ctrl, data_cfg, latency_threshold;
	uint64_t escr[ESCR_LAST - ESCR_FIRST + 1], matrix_vert;

	uint64_t granted; /* tally.room when the counters were last up to date */
	bool user; /* privilege of the instructions since then */
	bool cache_on;
	unsigned int skid; /* instructions until the interrupt, or 0 */
	uintptr_t ra; /* return address into translated code not yet unwound */

	uint64_t cache[L1_LINES + L2_LINES + L3_LINES];
};

enum vpmu_access {
	ACCESS_NOT_OURS,
	ACCESS_DONE,
	ACCESS_FAULT
};

/* A set of model-specific registers. */
struct vpmu_registers {
	enum vpmu_access (*read)(struct vpmu *p, uint32_t msr, uint64_t *value);
	enum vpmu_access (*write)(struct vpmu *p, uint32_t msr, uint64_t value);

	bool (*rdpmc)(struct vpmu *p, uint32_t index, uint64_t *value);
	/* Brings the counters in line after a write. */
	void (*decode)(struct vpmu *p);
};

/* Totals over all CPUs. */
struct vpmu_totals {
	uint64_t records, ds_faults, dropped, interrupts;
};

extern struct vpmu_totals vpmu_totals;

/* An answer of CPUID. */
struct vpmu_leaf {
	uint32_t eax, ebx, ecx, edx;
};

#define for_each_set_bit(bit, mask)                                   \
	for (uint64_t rest_ = (mask), bit; bit = ctz64(rest_), rest_; \
	     rest_ &= rest_ - 1)

static inline bool vpmu_is_netburst(const struct vpmu *p)
{
	return p->profile->generation == GEN_NETBURST;
}

static inline uint64_t vpmu_value_mask(const struct vpmu *p)
{
	return MAKE_64BIT_MASK(0, p->profile->width);
}

static inline void vpmu_set_counter(struct vpmu *p, unsigned int n,
				    uint64_t value)
{
	p->counter[n].value = value & vpmu_value_mask(p);
	p->counter[n].armed = false;
}

/* profiles.c */
const struct vpmu_profile *vpmu_find_profile(const char *name);

/* totals.c */
void vpmu_print_totals(void);
struct vpmu_leaf vpmu_totals_leaf(uint32_t which);

/* events.c */
struct vpmu_event vpmu_find_event(const struct vpmu_profile *profile,
				  unsigned int code);

/* cache.c */
enum vpmu_level vpmu_cache_load(struct vpmu *p, uint64_t address);
extern const unsigned int vpmu_latency[LEVELS];

/* count.c */
void vpmu_catch_up(struct vpmu *p);
void vpmu_reprogrammed(struct vpmu *p);
void vpmu_request_interrupt(struct vpmu *p);
void vpmu_unwind(struct vpmu *p);

/* pebs.c */
uint64_t vpmu_pebs_assist(struct vpmu *p, uint64_t counters,
			  const struct vpmu_insn *insn);

/* arch.c */
void vpmu_arch_reset(struct vpmu *p);
extern const struct vpmu_registers vpmu_arch;

/* netburst.c */
extern const struct vpmu_registers vpmu_netburst;

#endif
