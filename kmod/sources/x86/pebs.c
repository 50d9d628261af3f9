// SPDX-License-Identifier: GPL-2.0
/* Which PEBS this CPU has, and how a precise counter will use it. */
#include <linux/bitfield.h>
#include <linux/sysfs.h>
#include <asm/cpufeature.h>
#include <asm/msr.h>

#include "base/reason.h"
#include "sources/x86/netburst.h"
#include "sources/x86/pebs.h"
#include "sources/x86/x86.h"

#define NETBURST_FAMILY 15
#define CAPABILITIES_FORMAT GENMASK_ULL(11, 8)

#define USE_DEFAULT "use the \"default\" format without precision"

unsigned int pmusamp_pebs_record_format __ro_after_init;
unsigned int pmusamp_pmu_version __ro_after_init;
static bool has_pebs __ro_after_init;

static bool is_intel(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
}

static bool is_netburst(void)
{
	return is_intel() && boot_cpu_data.x86 == NETBURST_FAMILY;
}

int __init pmusamp_x86_init(bool perf_has_pebs)
{
	u64 capabilities = 0;
	int err;

	/* AMD's precise events are IBS, and NetBurst's driver ignores precision. */
	has_pebs = perf_has_pebs && is_intel() && !is_netburst();

	err = pmusamp_records_init();
	if (!err && is_netburst()) {
		err = pmusamp_netburst_init();
		if (err)
			pmusamp_records_exit();
	}
	if (err || !has_pebs)
		return err;

	if (boot_cpu_has(X86_FEATURE_PDCM))
		rdmsrq(MSR_IA32_PERF_CAPABILITIES, capabilities);
	pmusamp_pebs_record_format =
		FIELD_GET(CAPABILITIES_FORMAT, capabilities);
	pmusamp_pmu_version = cpuid_eax(CPUID_PERFMON) & 0xff;
	pmusamp_batch_init();
	return 0;
}

void pmusamp_x86_exit(void)
{
	if (has_pebs)
		pmusamp_batch_exit();
	if (is_netburst())
		pmusamp_netburst_exit();
	pmusamp_records_exit();
}

static int check_pebs(struct pmusamp_reason *reason)
{
	if (has_pebs)
		return 0;
	if (!is_intel())
		return pmusamp_refuse(
			reason, NO_PEBS,
			"PEBS needs an Intel CPU, and this one is %s; " USE_DEFAULT,
			boot_cpu_data.x86_vendor_id);
	if (is_netburst())
		return pmusamp_refuse(
			reason, NO_PEBS,
			"this is a NetBurst CPU (family 15), whose PEBS is of another kind; use the \"pebs_p4\" format, or \"default\" without precision");
	if (!boot_cpu_has(X86_FEATURE_PEBS))
		return pmusamp_refuse(
			reason, NO_PEBS,
			"this CPU reports no PEBS%s; " USE_DEFAULT,
			boot_cpu_has(X86_FEATURE_HYPERVISOR) ?
				", which a hypervisor usually hides" :
				"");
	return pmusamp_refuse(
		reason, NO_PEBS,
		"Linux offers no PEBS on this CPU (family %u, model %u), which is too new, has errata or found no memory for it; update the kernel and microcode, reload pmusamp, or " USE_DEFAULT,
		boot_cpu_data.x86, boot_cpu_data.x86_model);
}

static int check_netburst(struct pmusamp_reason *reason)
{
	if (!is_netburst())
		return pmusamp_refuse(
			reason, NO_PEBS,
			"needs an Intel NetBurst CPU (family 15), and this is %s family %u; use the \"%s\" format",
			boot_cpu_data.x86_vendor_id, boot_cpu_data.x86,
			has_pebs ? "pebs" : "default");
	return pmusamp_netburst_check(reason);
}

int pmusamp_x86_check(enum pmusamp_precision precision,
		      struct pmusamp_reason *reason)
{
	return precision == PMUSAMP_PRECISION_NETBURST ?
		       check_netburst(reason) :
		       check_pebs(reason);
}

int pmusamp_x86_describe(enum pmusamp_precision precision, char *page, int at)
{
	const unsigned int bytes = pebs_least_bytes(pmusamp_pebs_record_format);
	struct pmusamp_reason reason;
	const int start = at;

	if (precision == PMUSAMP_PRECISION_NETBURST)
		return sysfs_emit_at(
			page, at,
			" record=netburst%u record_bytes=%u batch=yes",
			BITS_PER_LONG, pebs_least_bytes(NETBURST_FORMAT));

	at += sysfs_emit_at(page, at, " record=fmt%u",
			    pmusamp_pebs_record_format);
	if (bytes)
		at += sysfs_emit_at(page, at, " record_bytes=%u", bytes);
	at += sysfs_emit_at(page, at, " batch=%s",
			    pmusamp_batch_check(&reason) ? "no" : "yes");
	return at - start;
}

int pmusamp_check_may_batch(const struct pmusamp_channel *channel,
			    struct pmusamp_reason *reason)
{
	if (channel->create_flags & PMUSAMP_CREATE_NO_BATCH)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"batches were turned off for this context; leave them on for cheaper samples");
	if (channel->per_sample_work)
		return pmusamp_refuse(
			reason, NO_BATCH,
			"counter %u needs an interrupt for each sample, for %s; do without that for batches",
			channel->counter.index, channel->per_sample_work);
	return 0;
}

/*
 * Up to Linux 6.12 perf reloads the counter and then calls the handler, as it does
 * without PEBS. In 7.3 it reloads afterwards, so a period begins as it is drawn.
 */
static void unbatched_overflow(struct perf_event *event,
			       struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	const u64 period = event_loaded_period(event);

	if (event_was_reloaded(event)) {
		pmusamp_interrupt_overflow(event, data, regs);
		return;
	}
	event_notes(event)->period = pmusamp_event_draw(event);
	event_set_next_period(event, event_notes(event)->period);
	pmusamp_emit(event, data, regs, period, 0);
}

static const struct pmusamp_source unbatched_source = {
	.open = pmusamp_collisions_get,
	.close = pmusamp_collisions_put,
	.arm = pmusamp_interrupt_arm,
	.overflow = unbatched_overflow,
};

static int choose_pebs(struct pmusamp_channel *channel,
		       struct pmusamp_reason *reason)
{
	const bool has_eventing_ip = pmusamp_pebs_record_format >=
				     PEBS_FORMAT_EVENTING_IP;

	channel->attr.precise_ip = channel->counter.precise ?:
					   has_eventing_ip  ? 2 :
							      1;
	if (pmusamp_pebs_record_format < PEBS_FORMAT_MEMORY)
		pmusamp_channel_drop_fields(
			channel,
			PMUSAMP_FIELD_DATA_ADDRESS | PMUSAMP_FIELD_DATA_SOURCE |
				PMUSAMP_FIELD_LATENCY,
			"this CPU's records (format 0) describe no memory access; that takes Nehalem or later");

	if (!pmusamp_batch_choose(channel, &channel->why_unbatched))
		return 0;
	if (channel->create_flags & PMUSAMP_CREATE_MUST_BATCH)
		return pmusamp_refuse_as(reason, &channel->why_unbatched);
	channel->source = &unbatched_source;
	channel->method = PMUSAMP_METHOD_PRECISE;
	return 0;
}

int pmusamp_x86_choose(struct pmusamp_channel *channel,
		       struct pmusamp_reason *reason)
{
	enum pmusamp_precision precision = channel->precision;
	int err;

	if (precision == PMUSAMP_PRECISION_ANY && is_netburst())
		precision = PMUSAMP_PRECISION_NETBURST;
	err = pmusamp_x86_check(precision, reason);
	if (err)
		return err;
	return precision == PMUSAMP_PRECISION_NETBURST ?
		       pmusamp_netburst_choose(channel, reason) :
		       choose_pebs(channel, reason);
}
