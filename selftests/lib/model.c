// SPDX-License-Identifier: MIT
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "client.h"
#include "model.h"

#define TOTALS_LEAF 0x40000f00
#define SIGNATURE 0x756d7076 /* "vpmu" */

static bool query(enum model_total total, uint64_t *value)
{
	uint32_t low = 0, signature = 0, high = 0;

#if defined(__x86_64__) || defined(__i386__)
	uint32_t unused;

	__cpuid_count(TOTALS_LEAF, total, low, signature, unused, high);
#endif
	*value = (uint64_t)high << 32 | low;
	return signature == SIGNATURE;
}

bool model_is_present(void)
{
	uint64_t value;

	return query(MODEL_RECORDS, &value);
}

uint64_t model_read(enum model_total total)
{
	uint64_t value;

	client_need(query(total, &value));
	return value;
}
