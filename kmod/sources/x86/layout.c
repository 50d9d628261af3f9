// SPDX-License-Identifier: GPL-2.0
#include "sources/x86/layout.h"

/* Formats 0 to 3: each adds to the one before. */
#define FIXED_NEXT_IP 0x08
#define FIXED_COUNTERS 0x90
#define FIXED_ADDRESS 0x98
#define FIXED_EVENTING_IP 0xb0
#define FIXED_TSC 0xc0

#define NETBURST32_BYTES 40
#define NETBURST32_NEXT_IP 0x04

/* Adaptive records: the basic group, then those that its first word names. */
#define BASIC_BYTES 32
#define BASIC_EVENTING_IP 0x08
#define BASIC_COUNTERS 0x10
#define BASIC_TSC 0x18
#define HEADER_SIZE_SHIFT 48
#define HEADER_RETIRE_LATENCY 0x0000ffff00000000ULL
#define GROUP_MEMORY 0x1
#define GROUP_REGISTERS 0x2
#define MEMORY_BYTES 32
#define REGISTERS_BYTES 144
#define REGISTERS_NEXT_IP 0x08

#define NR_REGISTERS 18
#define NR_REGISTERS32 10
#define REGISTER_IP 8

static const u8 fixed_bytes[] = { 144, 176, 192, 200 };

/* For each register in perf's order, its word in the record's register set. */
static const u8 fixed_order[NR_REGISTERS] = {
	2, 3, 4, 5, 6, 7, 8, 9, 1, 0, 10, 11, 12, 13, 14, 15, 16, 17
};
static const u8 adaptive_order[NR_REGISTERS] = { 2,  5,	 3,  4,	 8,  9,
						 7,  6,	 1,  0,	 10, 11,
						 12, 13, 14, 15, 16, 17 };

static bool is_adaptive(unsigned int format)
{
	return format >= PEBS_FORMAT_ADAPTIVE && format <= PEBS_FORMAT_LAST;
}

unsigned int pebs_least_bytes(unsigned int format)
{
	if (format == PEBS_FORMAT_NETBURST32)
		return NETBURST32_BYTES;
	if (format < PEBS_FORMAT_ADAPTIVE)
		return fixed_bytes[format];
	return is_adaptive(format) ? BASIC_BYTES : 0;
}

static void find_fixed(struct pebs_layout *layout, bool want_exact)
{
	layout->registers = 0;
	if (layout->format == PEBS_FORMAT_NETBURST32) {
		layout->ip = NETBURST32_NEXT_IP;
		return;
	}

	layout->exact = want_exact && layout->format >= PEBS_FORMAT_EVENTING_IP;
	layout->ip = layout->exact ? FIXED_EVENTING_IP : FIXED_NEXT_IP;
	if (layout->format >= PEBS_FORMAT_MEMORY) {
		layout->counters = FIXED_COUNTERS;
		layout->address = FIXED_ADDRESS;
	}
	if (layout->format >= PEBS_FORMAT_TSC)
		layout->tsc = FIXED_TSC;
}

/* Groups that we do not decode come last, and the size steps over them. */
static bool find_adaptive(struct pebs_layout *layout, bool want_exact,
			  u64 header)
{
	unsigned int end = BASIC_BYTES;

	layout->bytes = header >> HEADER_SIZE_SHIFT;
	layout->ip = BASIC_EVENTING_IP;
	layout->exact = true;
	layout->counters = BASIC_COUNTERS;
	layout->tsc = BASIC_TSC;
	if (header & GROUP_MEMORY) {
		layout->address = end;
		end += MEMORY_BYTES;
	}
	if (header & GROUP_REGISTERS) {
		layout->registers = end;
		if (!want_exact) {
			layout->ip = end + REGISTERS_NEXT_IP;
			layout->exact = false;
		}
		end += REGISTERS_BYTES;
	}
	return end <= layout->bytes && layout->bytes % sizeof(u64) == 0;
}

bool pebs_find_layout(struct pebs_layout *layout, unsigned int format,
		      bool want_exact, const void *records, size_t bytes)
{
	*layout = (struct pebs_layout){
		.format = format,
		.bytes = pebs_least_bytes(format),
		.counters = PEBS_ABSENT,
		.tsc = PEBS_ABSENT,
		.address = PEBS_ABSENT,
		.registers = PEBS_ABSENT,
	};
	if (!layout->bytes || bytes < layout->bytes)
		return false;

	if (!is_adaptive(format)) {
		find_fixed(layout, want_exact);
		return true;
	}
	return find_adaptive(layout, want_exact, pebs_word(records, 0)) &&
	       layout->bytes <= bytes;
}

unsigned int pebs_count_own(const struct pebs_layout *layout,
			    const void *records, size_t bytes, u64 own,
			    u64 enabled)
{
	const u64 shape = is_adaptive(layout->format) ? ~HEADER_RETIRE_LATENCY :
							0;
	const unsigned int step = layout->bytes, counters = layout->counters;
	const void *const end = records + bytes;
	u64 first, other_counters = 0, other_shapes = 0;

	if (!bytes || bytes % step)
		return 0;
	if (counters == PEBS_ABSENT)
		return bytes / step;

	first = pebs_word(records, 0);
	for (const void *record = records; record < end; record += step) {
		other_counters |= pebs_word(record, counters) ^ own;
		other_shapes |= pebs_word(record, 0) ^ first;
	}
	if ((other_counters & enabled) || (other_shapes & shape) ||
	    (own & ~enabled))
		return 0;
	return bytes / step;
}

void pebs_registers(const struct pebs_layout *layout, const void *record,
		    u64 *registers, unsigned int nr)
{
	const u8 *order = is_adaptive(layout->format) ? adaptive_order :
							fixed_order;
	const u32 *narrow = record;

	for (unsigned int i = 0; i < nr; i++) {
		if (i == REGISTER_IP)
			registers[i] = pebs_ip(layout, record);
		else if (layout->format != PEBS_FORMAT_NETBURST32)
			registers[i] = pebs_word(record + layout->registers,
						 order[i] * sizeof(u64));
		else
			registers[i] = i < NR_REGISTERS32 ? narrow[order[i]] :
							    0;
	}
}
