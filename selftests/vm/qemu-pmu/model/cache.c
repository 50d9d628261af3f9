// SPDX-License-Identifier: GPL-2.0-or-later
/* The toy cache behind misses, data sources and latencies. */
#include "qemu/osdep.h"
#include "vpmu.h"

const unsigned int vpmu_latency[LEVELS] = { 5, 14, 50, 200 };

/* Three direct-mapped levels of 64-byte lines, indexed by linear address. */
enum vpmu_level vpmu_cache_load(struct vpmu *p, uint64_t address)
{
	static const unsigned int lines[] = { L1_LINES, L2_LINES, L3_LINES };
	uint64_t line = address / 64, *tags = p->cache;
	enum vpmu_level level;

	for (level = LEVEL_L1; level < LEVEL_MEMORY; tags += lines[level++]) {
		uint64_t *tag = &tags[line & (lines[level] - 1)];

		if (*tag == line)
			break;
		*tag = line;
	}
	return level;
}
