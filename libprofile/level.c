// SPDX-License-Identifier: MIT
/* Which level of the memory system served an access. */
#include <linux/perf_event.h>

#include "totals.h"

static enum level by_number(const union perf_mem_data_src *source)
{
	switch (source->mem_lvl_num) {
	case 0:
	case PERF_MEM_LVLNUM_NA:
		return LEVEL_UNKNOWN;
	case PERF_MEM_LVLNUM_L1:
		return LEVEL_L1;
	case PERF_MEM_LVLNUM_LFB:
		return LEVEL_FILL_BUFFER;
	case PERF_MEM_LVLNUM_L2:
		return LEVEL_L2;
	case PERF_MEM_LVLNUM_L3:
		return source->mem_remote ? LEVEL_REMOTE_CACHE : LEVEL_L3;
	case PERF_MEM_LVLNUM_L4:
		return source->mem_remote ? LEVEL_REMOTE_CACHE : LEVEL_L4;
	case PERF_MEM_LVLNUM_ANY_CACHE:
		return source->mem_remote ? LEVEL_REMOTE_CACHE : LEVEL_OTHER;
	case PERF_MEM_LVLNUM_RAM:
		return source->mem_remote ? LEVEL_REMOTE_RAM : LEVEL_RAM;
	default:
		return LEVEL_OTHER;
	}
}

/* The older encoding, which is all that some CPUs' drivers fill in. */
static enum level by_bits(const union perf_mem_data_src *source)
{
	static const unsigned int bits[NR_LEVELS] = {
		[LEVEL_L1] = PERF_MEM_LVL_L1,
		[LEVEL_FILL_BUFFER] = PERF_MEM_LVL_LFB,
		[LEVEL_L2] = PERF_MEM_LVL_L2,
		[LEVEL_L3] = PERF_MEM_LVL_L3,
		[LEVEL_RAM] = PERF_MEM_LVL_LOC_RAM,
		[LEVEL_REMOTE_CACHE] = PERF_MEM_LVL_REM_CCE1 |
				       PERF_MEM_LVL_REM_CCE2,
		[LEVEL_REMOTE_RAM] = PERF_MEM_LVL_REM_RAM1 |
				     PERF_MEM_LVL_REM_RAM2,
		[LEVEL_OTHER] = PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC,
	};

	for (enum level level = 0; level < NR_LEVELS; level++)
		if (source->mem_lvl & bits[level])
			return level;
	return LEVEL_UNKNOWN;
}

enum level level_of(uint64_t data_source)
{
	const union perf_mem_data_src source = { .val = data_source };

	/* A miss names a level that did not serve the access. */
	if (source.mem_lvl & PERF_MEM_LVL_MISS)
		return LEVEL_UNKNOWN;
	return by_number(&source) ?: by_bits(&source);
}

const char *level_name(enum level level)
{
	static const char *const names[NR_LEVELS] = {
		[LEVEL_UNKNOWN] = "unknown",
		[LEVEL_L1] = "L1",
		[LEVEL_FILL_BUFFER] = "fill-buffer",
		[LEVEL_L2] = "L2",
		[LEVEL_L3] = "L3",
		[LEVEL_L4] = "L4",
		[LEVEL_RAM] = "RAM",
		[LEVEL_REMOTE_CACHE] = "remote-cache",
		[LEVEL_REMOTE_RAM] = "remote-RAM",
		[LEVEL_OTHER] = "other",
	};

	return names[level];
}
