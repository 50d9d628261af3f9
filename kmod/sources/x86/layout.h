/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layouts of PEBS records, from Intel's manual (volume 3B, "Processor Event
 * Based Sampling"). Pure functions, for any context; the unit tests run them on
 * the host.
 */
#ifndef PMUSAMP_SOURCES_X86_LAYOUT_H
#define PMUSAMP_SOURCES_X86_LAYOUT_H

#include <linux/types.h>

/* Formats as IA32_PERF_CAPABILITIES numbers them. */
#define PEBS_FORMAT_BASIC 0 /* also NetBurst's in long mode */
#define PEBS_FORMAT_MEMORY 1
#define PEBS_FORMAT_EVENTING_IP 2
#define PEBS_FORMAT_TSC 3
#define PEBS_FORMAT_ADAPTIVE 4
#define PEBS_FORMAT_WIDE_DS 5
#define PEBS_FORMAT_LAST 6
/* Ours, for NetBurst outside long mode. */
#define PEBS_FORMAT_NETBURST32 16

#define PEBS_ABSENT 0xffff

/**
 * struct pebs_layout - where a record has its fields; PEBS_ABSENT if it does not
 * @format: a PEBS_FORMAT_*
 * @bytes: in the record
 * @ip: the instruction's address
 * @counters: a mask of the counters that it stands for
 * @tsc: its time
 * @address: the data's address
 * @registers: the flags, which the next instruction's address and the general
 *	registers follow
 * @exact: whether @ip is of the instruction itself, and not of the next
 */
struct pebs_layout {
	u16 format;
	u16 bytes;
	u16 ip;
	u16 counters;
	u16 tsc;
	u16 address;
	u16 registers;
	bool exact;
};

/* The size of a format's smallest record; 0 if the format is unknown. */
unsigned int pebs_least_bytes(unsigned int format);

/*
 * Finds the layout of the first record in @bytes. Returns false if the format is
 * unknown, or the record is cut or contradicts itself. Without @want_exact it
 * takes the next instruction's address where the record has that, as perf does.
 */
bool pebs_find_layout(struct pebs_layout *layout, unsigned int format,
		      bool want_exact, const void *records, size_t bytes);

/*
 * Counts the records in @bytes. Returns 0 unless all are whole, have the first
 * one's layout, and name the counter @own and no other of those @enabled.
 */
unsigned int pebs_count_own(const struct pebs_layout *layout,
			    const void *records, size_t bytes, u64 own,
			    u64 enabled);

static inline u64 pebs_word(const void *record, unsigned int offset)
{
	return *(const u64 *)(record + offset);
}

static inline u64 pebs_ip(const struct pebs_layout *layout, const void *record)
{
	if (layout->format == PEBS_FORMAT_NETBURST32)
		return *(const u32 *)(record + layout->ip);
	return pebs_word(record, layout->ip);
}

/*
 * Stores the first @nr of AX, BX, CX, DX, SI, DI, BP, SP, IP, FLAGS and R8 to R15,
 * which is perf's order. IP is pebs_ip(). The layout must have registers.
 */
void pebs_registers(const struct pebs_layout *layout, const void *record,
		    u64 *registers, unsigned int nr);

#endif /* PMUSAMP_SOURCES_X86_LAYOUT_H */
