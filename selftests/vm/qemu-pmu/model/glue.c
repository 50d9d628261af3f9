/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reset, CPUID, RDMSR, WRMSR and RDPMC: what all generations share, and the choice between them. */
#include "qemu/osdep.h"
#include "vpmu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "tcg/helper-tcg.h"

#define MSR_DS_AREA         0x600
#define MISC_PERFMON        BIT(7)
#define MISC_NO_BTS         BIT(11)
#define MISC_NO_PEBS        BIT(12)

static bool is_netburst(const VPMU *p)
{
    return p->profile->generation == GEN_NETBURST;
}

void vpmu_reset(CPUX86State *env)
{
    static bool will_print;
    X86CPU *cpu = env_archcpu(env);
    VPMU *p;

    if (!cpu->pmu_model) {
        return;
    }
    g_free(cpu->vpmu);
    p = cpu->vpmu = g_new0(VPMU, 1);
    p->env = env;
    p->profile = vpmu_find_profile(cpu->pmu_model);
    if (!is_netburst(p)) {
        vpmu_arch_reset(p);
    }
    if (!will_print) {
        will_print = true;
        atexit(vpmu_print_totals);
    }
}

void vpmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
    VPMU *p = env_archcpu(env)->vpmu;
    uint32_t leaf = env->regs[R_EAX];

    if (leaf == TOTALS_LEAF) {
        vpmu_totals_leaf(env->regs[R_ECX], eax, ebx, ecx, edx);
    } else if (p && leaf == 1) {
        *edx |= CPUID_DTS;
        /* Without DTES64 the DS layout follows long mode, which gives NetBurst both. */
        *ecx |= is_netburst(p) ? 0 : CPUID_EXT_DTES64 | CPUID_EXT_PDCM;
    } else if (p && leaf == 0xa && !is_netburst(p)) {
        vpmu_arch_leaf(p, eax, ebx, ecx, edx);
    }
}

static void set_result(CPUX86State *env, uint64_t value)
{
    env->regs[R_EAX] = (uint32_t)value;
    env->regs[R_EDX] = value >> 32;
}

bool vpmu_rdmsr(CPUX86State *env)
{
    VPMU *p = env_archcpu(env)->vpmu;
    uint32_t msr = env->regs[R_ECX];
    uint64_t value;

    if (!p) {
        return false;
    }
    vpmu_catch_up(p);
    if (msr == MSR_IA32_MISC_ENABLE) {
        value = (env->msr_ia32_misc_enable | MISC_PERFMON | MISC_NO_BTS) & ~MISC_NO_PEBS;
    } else if (msr == MSR_DS_AREA) {
        value = p->ds_area;
    } else if ((is_netburst(p) ? vpmu_netburst_read : vpmu_arch_read)(p, msr, &value) != ACCESS_DONE) {
        return false;
    }
    set_result(env, value);
    return true;
}

static VPMUAccess write_ds_area(VPMU *p, uint64_t address)
{
    if (address != sextract64(address, 0, p->env->cr[4] & CR4_LA57_MASK ? 57 : 48)) {
        return ACCESS_FAULT;
    }
    p->ds_area = address;
    return ACCESS_DONE;
}

bool vpmu_wrmsr(CPUX86State *env, uint64_t value, uintptr_t ra)
{
    VPMU *p = env_archcpu(env)->vpmu;
    uint32_t msr = env->regs[R_ECX];
    VPMUAccess access;

    if (!p) {
        return false;
    }
    vpmu_catch_up(p);
    if (msr == MSR_DS_AREA) {
        access = write_ds_area(p, value);
    } else {
        access = (is_netburst(p) ? vpmu_netburst_write : vpmu_arch_write)(p, msr, value);
    }
    if (access == ACCESS_FAULT) {
        raise_exception_ra(env, EXCP0D_GPF, ra);
    }
    if (access == ACCESS_DONE) {
        (is_netburst(p) ? vpmu_netburst_decode : vpmu_arch_decode)(p);
        vpmu_reprogrammed(p);
    }
    return access == ACCESS_DONE;
}

void helper_vpmu_rdpmc(CPUX86State *env)
{
    VPMU *p = env_archcpu(env)->vpmu;
    bool allowed = !(env->hflags & HF_CPL_MASK) || (env->cr[4] & CR4_PCE_MASK);
    uint64_t value;

    vpmu_catch_up(p);
    if (!allowed || !(is_netburst(p) ? vpmu_netburst_rdpmc : vpmu_arch_rdpmc)(p, env->regs[R_ECX], &value)) {
        raise_exception_ra(env, EXCP0D_GPF, GETPC());
    }
    set_result(env, value);
}
