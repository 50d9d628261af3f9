// SPDX-License-Identifier: GPL-2.0-or-later
/* What CPUID says about the PMU, the core types and hyper-threading. */
#include "qemu/osdep.h"
#include "vpmu.h"

#define LEAF_FEATURES 0x01
#define LEAF_CACHES 0x04
#define LEAF_MORE_FEATURES 0x07
#define LEAF_PMU 0x0a
#define LEAF_CORE_TYPE 0x1a
#define LEAF_OWN_COUNTERS 0x23
#define LEAF_TOTALS 0x40000f00

#define FEATURE_HYBRID BIT(15)
#define FEATURE_OWN_COUNTERS BIT(8)
#define ARCHITECTURAL_EVENTS 7
#define NO_ANY_THREAD BIT(15)
#define TYPE_ATOM 0x20
#define TYPE_CORE 0x40

static void features(const struct vpmu *p, struct vpmu_leaf *leaf)
{
	leaf->edx |= CPUID_DTS;
	/* Without DTES64 the DS layout follows long mode: NetBurst gets both. */
	if (!vpmu_is_netburst(p))
		leaf->ecx |= CPUID_EXT_DTES64 | CPUID_EXT_PDCM;
	if (p->profile->two_threads) {
		leaf->ebx = deposit32(leaf->ebx, 16, 8, 2);
		leaf->edx |= CPUID_HT;
	}
}

static void more_features(const struct vpmu *p, uint32_t subleaf,
			  struct vpmu_leaf *leaf)
{
	if (subleaf == 0 && p->atom_profile)
		leaf->edx |= FEATURE_HYBRID;
	if (subleaf == 0 && p->profile->version >= 6)
		leaf->eax = MAX(leaf->eax, 1);
	if (subleaf == 1 && p->profile->version >= 6)
		leaf->eax |= FEATURE_OWN_COUNTERS;
}

/* On a hybrid CPU this leaf has only the counters that both core types have. */
static struct vpmu_leaf pmu(const struct vpmu *p)
{
	const struct vpmu_profile *common = p->atom_profile ?: p->profile;
	struct vpmu_leaf leaf = {
		.eax = common->version | common->general << 8 |
		       common->width << 16 | ARCHITECTURAL_EVENTS << 24,
		.edx = common->fixed | common->width << 5,
	};

	if (common->version >= 5) {
		leaf.ecx = MAKE_64BIT_MASK(0, common->fixed);
		leaf.edx |= NO_ANY_THREAD;
	}
	return leaf;
}

static struct vpmu_leaf core_type(const struct vpmu *p)
{
	uint32_t type = p->profile == p->atom_profile ? TYPE_ATOM : TYPE_CORE;

	return (struct vpmu_leaf){ .eax = type << 24 };
}

static struct vpmu_leaf own_counters(const struct vpmu *p, uint32_t subleaf)
{
	struct vpmu_leaf leaf = {};

	if (subleaf == 0) {
		leaf.eax = BIT(0) | BIT(1); /* the subleaves that exist */
	} else if (subleaf == 1) {
		leaf.eax = MAKE_64BIT_MASK(0, p->profile->general);
		leaf.ebx = MAKE_64BIT_MASK(0, p->profile->fixed);
	}
	return leaf;
}

static void amend(const struct vpmu *p, uint32_t number, uint32_t subleaf,
		  struct vpmu_leaf *leaf)
{
	switch (number) {
	case LEAF_FEATURES:
		features(p, leaf);
		break;
	case LEAF_CACHES:
		/* One core a package, so its two CPUs are threads. */
		if (p->profile->two_threads)
			leaf->eax = deposit32(leaf->eax, 26, 6, 0);
		break;
	case LEAF_MORE_FEATURES:
		more_features(p, subleaf, leaf);
		break;
	case LEAF_PMU:
		if (!vpmu_is_netburst(p))
			*leaf = pmu(p);
		break;
	case LEAF_CORE_TYPE:
		if (p->atom_profile)
			*leaf = core_type(p);
		break;
	case LEAF_OWN_COUNTERS:
		if (p->profile->version >= 6)
			*leaf = own_counters(p, subleaf);
		break;
	}
}

/* Amends QEMU's own answer. The question is still in the guest's registers. */
void vpmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
		uint32_t *edx)
{
	struct vpmu_leaf leaf = { *eax, *ebx, *ecx, *edx };
	uint32_t number = env->regs[R_EAX], subleaf = env->regs[R_ECX];
	const struct vpmu *p = env_archcpu(env)->vpmu;

	if (number == LEAF_TOTALS)
		leaf = vpmu_totals_leaf(subleaf);
	else if (p)
		amend(p, number, subleaf, &leaf);
	*eax = leaf.eax;
	*ebx = leaf.ebx;
	*ecx = leaf.ecx;
	*edx = leaf.edx;
}
