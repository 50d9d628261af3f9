// SPDX-License-Identifier: GPL-2.0-or-later
/* What the whole machine has done so far, for tests to compare with. */
#include "qemu/osdep.h"
#include "sysemu/cpu-timers.h"
#include "vpmu.h"

#define SIGNATURE 0x756d7076 /* "vpmu" */

struct vpmu_totals vpmu_totals;

void vpmu_print_totals(void)
{
	fprintf(stderr,
		"vpmu: records=%" PRIu64 " ds_faults=%" PRIu64
		" dropped=%" PRIu64 " interrupts=%" PRIu64 "\n",
		vpmu_totals.records, vpmu_totals.ds_faults, vpmu_totals.dropped,
		vpmu_totals.interrupts);
}

static uint64_t total(uint32_t which)
{
	switch (which) {
	case 0:
		return qatomic_read(&vpmu_totals.records);
	case 1:
		return qatomic_read(&vpmu_totals.ds_faults);
	case 2:
		return qatomic_read(&vpmu_totals.dropped);
	case 3:
		return qatomic_read(&vpmu_totals.interrupts);
	case 4:
		return icount_enabled() ? icount_get_raw() : 0;
	}
	return 0;
}

struct vpmu_leaf vpmu_totals_leaf(uint32_t which)
{
	uint64_t value = total(which);

	return (struct vpmu_leaf){ value, SIGNATURE, 0, value >> 32 };
}
