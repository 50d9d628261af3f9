// SPDX-License-Identifier: GPL-2.0
/*
 * Misbehaves on request, to prove that the lab notices. For guests only.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/string.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

#define INSTRUCTIONS_RETIRED 0xc0

static char *kind = "";
module_param(kind, charp, 0);
MODULE_PARM_DESC(kind, "warning, oops, lockup, nmi, ds or pin");

/* The function for a whole MSR has changed its name. */
static void write_msr(u32 msr, u64 value)
{
	wrmsr(msr, lower_32_bits(value), upper_32_bits(value));
}

/* Runs PEBS on counter 0 with a DS area at address zero. */
static void ds_fault(void)
{
	preempt_disable();
	write_msr(MSR_IA32_DS_AREA, 0);
	write_msr(MSR_ARCH_PERFMON_PERFCTR0, -100);
	write_msr(MSR_IA32_PEBS_ENABLE, BIT(0));
	write_msr(MSR_CORE_PERF_GLOBAL_CTRL, BIT(0));
	write_msr(MSR_ARCH_PERFMON_EVENTSEL0,
		  INSTRUCTIONS_RETIRED | ARCH_PERFMON_EVENTSEL_OS |
			  ARCH_PERFMON_EVENTSEL_ENABLE);
	mdelay(10);
	write_msr(MSR_ARCH_PERFMON_EVENTSEL0, 0);
	write_msr(MSR_IA32_PEBS_ENABLE, 0);
	preempt_enable();
}

static void unknown_nmi(void)
{
	native_apic_mem_write(APIC_ICR, APIC_DEST_SELF | APIC_DM_NMI);
}

static void lockup(void)
{
	preempt_disable();
	mdelay(60 * MSEC_PER_SEC);
	preempt_enable();
}

static int __init lab_fault_init(void)
{
	if (!strcmp(kind, "warning"))
		WARN(1, "on request\n");
	else if (!strcmp(kind, "oops"))
		WRITE_ONCE(*(int *)ZERO_SIZE_PTR, 0);
	else if (!strcmp(kind, "lockup"))
		lockup();
	else if (!strcmp(kind, "nmi"))
		unknown_nmi();
	else if (!strcmp(kind, "ds"))
		ds_fault();
	else if (!strcmp(kind, "pin"))
		__module_get(THIS_MODULE);
	else
		return -EINVAL;
	return 0;
}
module_init(lab_fault_init);

static void __exit lab_fault_exit(void)
{
}
module_exit(lab_fault_exit);

MODULE_DESCRIPTION("Faults for testing the pmusamp lab");
MODULE_LICENSE("GPL");
