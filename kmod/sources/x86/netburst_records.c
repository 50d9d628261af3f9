// SPDX-License-Identifier: GPL-2.0
/*
 * NetBurst's DS area and the records in it.
 *
 * The CPU writes records through whichever page tables are loaded. With
 * page-table isolation, the one page that is ours to use and mapped in both sets
 * is perf's DS area in the CPU entry area, which perf leaves alone on NetBurst.
 *
 * On the buffer's own CPU, with interrupts off.
 */
#include <linux/sched/clock.h>
#include <asm/msr.h>

#include "sources/x86/netburst.h"

#define RECORDS_OFFSET 256

/* For the records that come between the threshold and its interrupt. */
#define SPARE_RECORDS 4

/* Unlike struct debug_store, this has 32-bit fields outside long mode. */
struct netburst_ds {
	unsigned long branch_trace[4];
	void *base;
	void *index;
	void *maximum;
	void *threshold;
	u64 reload;
	u8 records[PAGE_SIZE - RECORDS_OFFSET] __aligned(RECORDS_OFFSET);
};

static_assert(sizeof(struct netburst_ds) == sizeof(struct debug_store));

static struct netburst_ds *this_ds(void)
{
	return (struct netburst_ds *)pmusamp_this_ds();
}

void pmusamp_netburst_prepare_buffer(bool batched)
{
	const unsigned int bytes = pebs_least_bytes(NETBURST_FORMAT);
	struct netburst_ds *ds = this_ds();

	ds->base = ds->records;
	ds->index = ds->records;
	ds->maximum = ds->records + rounddown(sizeof(ds->records), bytes);
	ds->threshold = batched ? ds->maximum - SPARE_RECORDS * bytes :
				  ds->base + bytes;
	wrmsrq(MSR_IA32_DS_AREA, (unsigned long)ds);
}

void pmusamp_netburst_set_reload(u64 value)
{
	this_ds()->reload = value;
}

unsigned int pmusamp_netburst_nr_records(void)
{
	const struct netburst_ds *ds = this_ds();

	return (READ_ONCE(ds->index) - ds->base) /
	       pebs_least_bytes(NETBURST_FORMAT);
}

bool pmusamp_netburst_buffer_is_due(void)
{
	const struct netburst_ds *ds = this_ds();

	return READ_ONCE(ds->index) >= ds->threshold;
}

bool pmusamp_netburst_buffer_is_full(void)
{
	const struct netburst_ds *ds = this_ds();

	return READ_ONCE(ds->index) >= ds->maximum;
}

/* A record has no segments, so @regs keeps its own unless the mode differs. */
static void load_registers(struct pt_regs *regs,
			   const struct pebs_layout *layout, const void *record)
{
	u64 saved[PMUSAMP_NR_REGISTERS];
	const u64 *from = saved;

	pebs_registers(layout, record, saved, ARRAY_SIZE(saved));
	regs->ax = *from++;
	regs->bx = *from++;
	regs->cx = *from++;
	regs->dx = *from++;
	regs->si = *from++;
	regs->di = *from++;
	regs->bp = *from++;
	regs->sp = *from++;
	regs->ip = *from++;
	regs->flags = *from++;
#ifdef CONFIG_X86_64
	regs->r8 = *from++;
	regs->r9 = *from++;
	regs->r10 = *from++;
	regs->r11 = *from++;
	regs->r12 = *from++;
	regs->r13 = *from++;
	regs->r14 = *from++;
	regs->r15 = *from++;
#endif
	if (pmusamp_is_kernel_address(regs->ip))
		regs->cs = __KERNEL_CS;
	else if (!user_mode(regs))
		regs->cs = __USER_CS;
}

static void deliver_one(struct perf_event *event,
			const struct pebs_layout *layout, const void *record,
			const struct pt_regs *interrupted)
{
	const u64 period = event_loaded_period(event);
	struct perf_sample_data data;
	struct pt_regs regs = {};

	if (interrupted)
		regs = *interrupted;
	load_registers(&regs, layout, record);
	perf_sample_data_init(&data, 0, period);
	event_set_loaded_period(event, event_next_period(event));
	pmusamp_emit(event, &data, &regs, period, 0);
}

void pmusamp_netburst_deliver(struct perf_event *event, struct pt_regs *regs)
{
	struct netburst_ds *ds = this_ds();
	const unsigned int bytes = ds->index - ds->base;
	struct pebs_layout layout;

	if (!pebs_find_layout(&layout, NETBURST_FORMAT, false, ds->base, bytes))
		return;

	if (event_channel(event)->method == PMUSAMP_METHOD_BATCH)
		pmusamp_records_deliver(event, &layout, ds->base,
					bytes / layout.bytes,
					PMUSAMP_SAMPLE_BATCHED);
	else
		for (void *at = ds->base; at < ds->index; at += layout.bytes)
			deliver_one(event, &layout, at, regs);

	ds->index = ds->base;
	event_notes(event)->drained_at = local_clock();
	event_set_next_period(event, pmusamp_event_draw(event));
}
