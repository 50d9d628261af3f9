/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The model's internal interface. Only a CPU's own thread touches its VPMU. */
#ifndef VPMU_H
#define VPMU_H

#include "cpu.h"
#include "lanes.h"

typedef enum VPMUGeneration {
    GEN_NETBURST,
    GEN_CORE2,
    GEN_NEHALEM,
    GEN_SANDYBRIDGE,
    GEN_HASWELL,
    GEN_SKYLAKE,
    GEN_ICELAKE,
    GEN_GOLDENCOVE,
    GEN_REDWOODCOVE,
} VPMUGeneration;

typedef struct VPMUProfile {
    const char *name;
    VPMUGeneration generation;
    unsigned version;           /* of the architectural PMU; 0 on NetBurst */
    unsigned general, fixed;    /* how many counters */
    unsigned width;
    unsigned format;
    uint64_t pebs_counters;
} VPMUProfile;

typedef enum VPMULevel { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVELS } VPMULevel;

#define MISSES(level) (BIT(LEVELS) - BIT((level) + 1))

/* What a PEBS record of an event says about memory. */
typedef enum VPMUData { DATA_NONE, DATA_ADDRESS, DATA_LATENCY, DATA_STORE } VPMUData;

typedef struct VPMUEvent {
    unsigned lanes;             /* mask of lanes to add up; 0 counts nothing */
    unsigned kinds;             /* if not 0, only these kinds of instruction */
    unsigned levels;            /* if not 0, only loads that these levels serve */
    bool precise;
    VPMUData data;
} VPMUEvent;

/* A retired instruction. */
typedef struct VPMUInsn {
    uint64_t events;            /* see lanes.h */
    uint64_t ip, load_address, store_address;
    VPMULevel level;
} VPMUInsn;

typedef struct VPMUCounter {
    uint64_t value;
    uint64_t control;           /* event select or CCCR */
    bool armed;                 /* has overflowed; its next event writes a record */

    /* Decoded from the registers after each write. */
    VPMUEvent event;
    bool user, kernel, interrupt, pebs, adaptive;
} VPMUCounter;

/* Counters are numbered as the bits of GLOBAL_CTRL. */
#define FIXED_BASE          32
#define COUNTERS            (FIXED_BASE + 3)
#define STATUS_BUFFER       BIT_ULL(62)

#define MSR_PEBS_ENABLE     0x3f1
#define ESCR_FIRST          0x3a0
#define ESCR_LAST           0x3e1
#define CACHE_LINES         (512 + 4096 + 65536)

typedef struct VPMU {
    CPUX86State *env;
    const VPMUProfile *profile;

    VPMUCounter counter[COUNTERS];
    uint64_t running;           /* mask of counters that are on */
    uint64_t status;            /* GLOBAL_STATUS, or the CCCRs' overflow flags */
    uint64_t ds_area, pebs_enable;
    uint64_t global_ctrl, fixed_ctrl, data_cfg, latency_threshold;
    uint64_t escr[ESCR_LAST - ESCR_FIRST + 1], matrix_vert;

    uint64_t granted;           /* tally.room when the counters were last up to date */
    bool user;                  /* privilege of the instructions since then */
    bool cache_on;
    unsigned skid;              /* instructions until the interrupt; 0 if none is due */
    uintptr_t ra;               /* return address into translated code not yet unwound */

    uint64_t cache[CACHE_LINES];
} VPMU;

typedef enum VPMUAccess { ACCESS_NOT_OURS, ACCESS_DONE, ACCESS_FAULT } VPMUAccess;

/* Totals over all CPUs. */
typedef struct VPMUTotals {
    uint64_t records, ds_faults, dropped, interrupts;
} VPMUTotals;

extern VPMUTotals vpmu_totals;

#define FOR_EACH_BIT(bit, mask) \
    for (uint64_t rest_ = (mask), bit; bit = ctz64(rest_), rest_; rest_ &= rest_ - 1)

static inline uint64_t vpmu_value_mask(const VPMU *p)
{
    return MAKE_64BIT_MASK(0, p->profile->width);
}

static inline void vpmu_set_counter(VPMU *p, unsigned n, uint64_t value)
{
    p->counter[n].value = value & vpmu_value_mask(p);
    p->counter[n].armed = false;
}

/* profiles.c */
const VPMUProfile *vpmu_find_profile(const char *name);

/* totals.c */
#define TOTALS_LEAF 0x40000f00
void vpmu_print_totals(void);
void vpmu_totals_leaf(uint32_t which, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* events.c */
VPMUEvent vpmu_find_event(VPMUGeneration generation, unsigned code);
VPMULevel vpmu_cache_load(VPMU *p, uint64_t address);
extern const unsigned vpmu_latency[LEVELS];

/* count.c */
void vpmu_catch_up(VPMU *p);
void vpmu_reprogrammed(VPMU *p);
void vpmu_request_interrupt(VPMU *p);
void vpmu_unwind(VPMU *p);

/* pebs.c */
uint64_t vpmu_pebs_assist(VPMU *p, uint64_t counters, const VPMUInsn *insn);

/* arch.c */
void vpmu_arch_reset(VPMU *p);
void vpmu_arch_leaf(const VPMU *p, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);
VPMUAccess vpmu_arch_read(VPMU *p, uint32_t msr, uint64_t *value);
VPMUAccess vpmu_arch_write(VPMU *p, uint32_t msr, uint64_t value);
bool vpmu_arch_rdpmc(VPMU *p, uint32_t index, uint64_t *value);
void vpmu_arch_decode(VPMU *p);

/* netburst.c */
VPMUAccess vpmu_netburst_read(VPMU *p, uint32_t msr, uint64_t *value);
VPMUAccess vpmu_netburst_write(VPMU *p, uint32_t msr, uint64_t value);
bool vpmu_netburst_rdpmc(VPMU *p, uint32_t index, uint64_t *value);
void vpmu_netburst_decode(VPMU *p);

#endif
