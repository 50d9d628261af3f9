// SPDX-License-Identifier: GPL-2.0-or-later
/* Reset, RDMSR, WRMSR and RDPMC, and the choice between the register sets. */
#include "qemu/osdep.h"
#include "vpmu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "tcg/helper-tcg.h"

#define MSR_DS_AREA 0x600
#define MISC_PERFMON BIT(7)
#define MISC_NO_BTS BIT(11)
#define MISC_NO_PEBS BIT(12)

static const struct vpmu_registers *registers(const struct vpmu *p)
{
	return vpmu_is_netburst(p) ? &vpmu_netburst : &vpmu_arch;
}

static void choose_profile(struct vpmu *p, const char *name)
{
	bool odd = env_cpu(p->env)->cpu_index & 1;

	p->profile = vpmu_find_profile(name);
	p->atom_profile = p->profile->atom;
	p->second_thread = odd && p->profile->two_threads;
	if (odd && p->atom_profile)
		p->profile = p->atom_profile;
}

void vpmu_reset(CPUX86State *env)
{
	static bool will_print;
	X86CPU *cpu = env_archcpu(env);
	struct vpmu *p;

	if (!cpu->pmu_model)
		return;
	g_free(cpu->vpmu);
	p = g_new0(struct vpmu, 1);
	cpu->vpmu = p;
	p->env = env;
	choose_profile(p, cpu->pmu_model);
	if (!vpmu_is_netburst(p))
		vpmu_arch_reset(p);
	if (!will_print) {
		will_print = true;
		atexit(vpmu_print_totals);
	}
}

static void set_result(CPUX86State *env, uint64_t value)
{
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}

bool vpmu_rdmsr(CPUX86State *env)
{
	struct vpmu *p = env_archcpu(env)->vpmu;
	uint32_t msr = env->regs[R_ECX];
	uint64_t value;

	if (!p)
		return false;
	vpmu_catch_up(p);
	if (msr == MSR_IA32_MISC_ENABLE)
		value = (env->msr_ia32_misc_enable | MISC_PERFMON |
			 MISC_NO_BTS) &
			~MISC_NO_PEBS;
	else if (msr == MSR_DS_AREA)
		value = p->ds_area;
	else if (registers(p)->read(p, msr, &value) != ACCESS_DONE)
		return false;
	set_result(env, value);
	return true;
}

static enum vpmu_access write_ds_area(struct vpmu *p, uint64_t address)
{
	if (address !=
	    sextract64(address, 0, p->env->cr[4] & CR4_LA57_MASK ? 57 : 48))
		return ACCESS_FAULT;
	p->ds_area = address;
	return ACCESS_DONE;
}

bool vpmu_wrmsr(CPUX86State *env, uint64_t value, uintptr_t ra)
{
	struct vpmu *p = env_archcpu(env)->vpmu;
	uint32_t msr = env->regs[R_ECX];
	enum vpmu_access access;

	if (!p)
		return false;
	vpmu_catch_up(p);
	if (msr == MSR_DS_AREA)
		access = write_ds_area(p, value);
	else
		access = registers(p)->write(p, msr, value);
	if (access == ACCESS_FAULT)
		raise_exception_ra(env, EXCP0D_GPF, ra);
	if (access == ACCESS_DONE) {
		registers(p)->decode(p);
		vpmu_reprogrammed(p);
	}
	return access == ACCESS_DONE;
}

void helper_vpmu_rdpmc(CPUX86State *env)
{
	struct vpmu *p = env_archcpu(env)->vpmu;
	bool allowed = !(env->hflags & HF_CPL_MASK) ||
		       (env->cr[4] & CR4_PCE_MASK);
	uint64_t value;

	vpmu_catch_up(p);
	if (!allowed || !registers(p)->rdpmc(p, env->regs[R_ECX], &value))
		raise_exception_ra(env, EXCP0D_GPF, GETPC());
	set_result(env, value);
}
