// SPDX-License-Identifier: GPL-2.0
/*
 * The source for NetBurst's PEBS, for which Linux has no driver. One channel at a
 * time has it, and meanwhile keeps Linux's own driver off the PMU.
 *
 * Process context, unless stated.
 */
#include <linux/cpu.h>
#include <linux/sched/clock.h>
#include <linux/suspend.h>
#include <asm/nmi.h>
#include <asm/perf_event_p4.h>
#include <asm/smp.h>

#include "base/reason.h"
#include "sources/x86/netburst.h"

#define NAME KBUILD_MODNAME "_netburst"

/* With less, the NMI's own way in and out would take most of the samples. */
#define MIN_KERNEL_PERIOD 256

static DEFINE_MUTEX(holder_lock);
static const struct pmusamp_channel *holder;
/* These are fixed while there is a holder. */
static struct netburst_setup holder_setup;
static int hotplug_state;

const struct netburst_setup *pmusamp_netburst_setup_of(
	const struct perf_event *event)
{
	if (!event_is_ours(event) || event_channel(event) != READ_ONCE(holder))
		return NULL;
	return &holder_setup;
}

/* A core's threads share the registers that tag, and we drive the first's. */
static bool is_second_thread(unsigned int cpu)
{
	return p4_ht_active() && (cpu_physical_id(cpu) & 1);
}

static int refuse_hyper_threading(struct pmusamp_reason *reason)
{
	return pmusamp_refuse(
		reason, HYPER_THREADING,
		"hyper-threading is on, and NetBurst's two threads share the registers that PEBS needs; write \"off\" to /sys/devices/system/cpu/smt/control, or boot with nosmt");
}

static int forbid_second_thread(unsigned int cpu)
{
	if (!is_second_thread(cpu))
		return 0;
	pr_notice(
		"CPU %u is a second hyper-thread, and must stay offline while PEBS is in use\n",
		cpu);
	return -EBUSY;
}

int pmusamp_netburst_check(struct pmusamp_reason *reason)
{
	int cpu;

	if (!boot_cpu_has(X86_FEATURE_PEBS) || !pmusamp_has_pmu())
		return pmusamp_refuse(
			reason, NO_PEBS,
			"this NetBurst CPU reports no PEBS; use the \"default\" format without precision");
	if (!boot_cpu_has(X86_FEATURE_APIC))
		return pmusamp_refuse(
			reason, NO_PEBS,
			"PEBS interrupts through the local APIC, which is off; boot with lapic");
	for_each_online_cpu(cpu)
		if (is_second_thread(cpu))
			return refuse_hyper_threading(reason);
	return 0;
}

/* Linux's driver takes every counter or none, so to hold one shuts it out. */
static int reserve_counter(struct pmusamp_reason *reason)
{
	lockdep_assert_held(&holder_lock);
	if (holder)
		return pmusamp_refuse(
			reason, PMU_BUSY,
			"another context is using NetBurst's one PEBS counter; wait until it is unloaded, or sample cpu-clock");
	/* KVM knows nothing of our buffer, and would leave PEBS on in a guest. */
	if (__read_cr4() & X86_CR4_VMXE)
		return pmusamp_refuse(
			reason, PMU_BUSY,
			"a hypervisor is running, and NetBurst's PEBS could write to its guests' memory; stop them and unload kvm_intel");
	if (!reserve_perfctr_nmi(MSR_P4_IQ_PERFCTR4))
		return pmusamp_refuse(
			reason, PMU_BUSY,
			"the NMI watchdog or a perf hardware event holds the counters, and NetBurst's PEBS needs them to itself; run \"sysctl kernel.nmi_watchdog=0\", and stop other profilers");
	return 0;
}

static int take_pmu(struct pmusamp_reason *reason)
{
	int err = reserve_counter(reason);

	if (err)
		return err;
	/* This also asks about the CPUs that are online now. */
	err = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, NAME ":prepare",
				forbid_second_thread, NULL);
	if (err < 0) {
		release_perfctr_nmi(MSR_P4_IQ_PERFCTR4);
		if (err == -EBUSY)
			return refuse_hyper_threading(reason);
		return pmusamp_refuse(
			reason, KERNEL_LACKS,
			"the kernel has no room for a CPU hotplug callback (error %d); unload a module that has one",
			-err);
	}
	hotplug_state = err;
	WARN_ON(register_nmi_handler(NMI_LOCAL, pmusamp_netburst_nmi, 0, NAME));
	return 0;
}

static void give_back_pmu(void)
{
	lockdep_assert_held(&holder_lock);
	unregister_nmi_handler(NMI_LOCAL, NAME);
	pmusamp_netburst_throttle_cancel();
	cpuhp_remove_state_nocalls(hotplug_state);
	release_perfctr_nmi(MSR_P4_IQ_PERFCTR4);
}

/* Unlike the probes, the PMU is given back at once: others are waiting for it. */
static void netburst_close(struct pmusamp_channel *channel)
{
	mutex_lock(&holder_lock);
	give_back_pmu();
	WRITE_ONCE(holder, NULL);
	mutex_unlock(&holder_lock);
	pmusamp_facility_put(&pmusamp_netburst_probes);
}

static int hold(struct pmusamp_channel *channel,
		const struct netburst_setup *setup,
		struct pmusamp_reason *reason)
{
	int err;

	mutex_lock(&holder_lock);
	err = take_pmu(reason);
	if (!err) {
		err = pmusamp_facility_get(&pmusamp_netburst_probes, reason);
		if (err)
			give_back_pmu();
	}
	if (!err) {
		holder_setup = *setup;
		WRITE_ONCE(holder, channel);
	}
	mutex_unlock(&holder_lock);
	return err;
}

/* Preemption may be off. */
static void netburst_arm(struct perf_event *event, u64 period)
{
	pmusamp_counter_arm(event, period);
	event_notes(event)->drained_at = local_clock();
}

/* perf never sees these events overflow, so there is no handler for it to call. */
static const struct pmusamp_source netburst_source = {
	.close = netburst_close,
	.arm = netburst_arm,
};

static int check_channel(const struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	const struct pmusamp_counter *counter = &channel->counter;

	if (counter->precise > 1)
		return pmusamp_refuse(
			reason, NOT_PRECISE,
			"counter %u asks for precision %u, and NetBurst's records hold only the next instruction's address; ask for 1",
			counter->index, counter->precise);
	if (channel->shares_pmu)
		return pmusamp_refuse(
			reason, COMBINATION,
			"counter %u uses NetBurst's PEBS, which leaves no room for a second hardware counter; keep only software events beside it",
			counter->index);
	if ((counter->flags & PMUSAMP_COUNTER_KERNEL) &&
	    channel->periods.low < MIN_KERNEL_PERIOD)
		return pmusamp_refuse(
			reason, BAD_PERIOD,
			"counter %u has a period of %llu with %u%% jitter, which in kernel mode would mostly sample the sampling; keep every draw to %u or more",
			counter->index, counter->period, counter->jitter,
			MIN_KERNEL_PERIOD);
	return 0;
}

static int choose_method(struct pmusamp_channel *channel,
			 struct pmusamp_reason *reason)
{
	if (pmusamp_check_may_batch(channel, &channel->why_unbatched)) {
		channel->method = PMUSAMP_METHOD_PRECISE;
		if (channel->create_flags & PMUSAMP_CREATE_MUST_BATCH)
			return pmusamp_refuse_as(reason,
						 &channel->why_unbatched);
		return 0;
	}
	channel->method = PMUSAMP_METHOD_BATCH;
	if (pmusamp_periods_use_primes(&channel->periods, 1))
		return pmusamp_refuse_memory(reason, "a table of periods");
	return 0;
}

int pmusamp_netburst_choose(struct pmusamp_channel *channel,
			    struct pmusamp_reason *reason)
{
	struct netburst_setup setup;
	int err;

	err = pmusamp_netburst_translate(&channel->counter, &setup, reason);
	if (!err)
		err = check_channel(channel, reason);
	if (!err)
		err = choose_method(channel, reason);
	if (!err)
		err = hold(channel, &setup, reason);
	if (err)
		return err;

	channel->source = &netburst_source;
	channel->attr.type = pmusamp_netburst_pmu.type;
	channel->attr.precise_ip = 1;
	pmusamp_channel_drop_fields(
		channel,
		PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE |
			PMUSAMP_FIELD_LATENCY,
		"NetBurst's records describe no memory access; work the address out from the registers");
	return 0;
}

static int follow_sleep(struct notifier_block *block, unsigned long action,
			void *unused)
{
	pmusamp_netburst_set_asleep(action == PM_SUSPEND_PREPARE ||
				    action == PM_HIBERNATION_PREPARE ||
				    action == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static struct notifier_block sleep_notifier = {
	.notifier_call = follow_sleep,
};

int __init pmusamp_netburst_init(void)
{
	int err;

	pmusamp_netburst_throttle_init();
	err = perf_pmu_register(&pmusamp_netburst_pmu, NAME, -1);
	if (err)
		return err;
	err = register_pm_notifier(&sleep_notifier);
	if (err)
		perf_pmu_unregister(&pmusamp_netburst_pmu);
	return err;
}

void pmusamp_netburst_exit(void)
{
	unregister_pm_notifier(&sleep_notifier);
	perf_pmu_unregister(&pmusamp_netburst_pmu);
	pmusamp_facility_exit(&pmusamp_netburst_probes);
}
