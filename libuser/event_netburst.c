// SPDX-License-Identifier: MIT
/*
 * libpfm4 knows the causes of NetBurst's replay_event by name, but gives all of
 * them one code, which counts nothing. Linux takes the cause as a number in the
 * config's lowest bits.
 */
#include <string.h>

#include "event.h"

#define NBOGUS (1ULL << 41)
#define BOGUS (1ULL << 42)

/* As in Linux's enum P4_PEBS_METRIC, which starts at 1. */
static const char *const causes[] = {
	"L1_LD_MISS",	 "L2_LD_MISS",	  "DTLB_LD_MISS",
	"DTLB_ST_MISS",	 "DTLB_ALL_MISS", "BR_MSP",
	"MOB_LD_REPLAY", "SP_LD_RET",	  "SP_ST_RET",
};

static unsigned int metric_of(const char *word)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(causes); i++)
		if (!strcmp(word, causes[i]))
			return i + 1;
	return 0;
}

bool pmusamp__complete_netburst(char *full_name, struct event_code *code)
{
	char *words = strstr(full_name, "::replay_event:");
	unsigned int metric = 0;
	const char *word;

	if (!words)
		return true;
	while ((word = strsep(&words, ":"))) {
		if (metric && metric_of(word))
			return false;
		metric |= metric_of(word);
	}

	code->config[0] |= metric;
	if (!(code->config[0] & (NBOGUS | BOGUS)))
		code->config[0] |= NBOGUS;
	return true;
}

bool pmusamp__netburst_tags(const char *event, const char *mask)
{
	static const char *const tagging[] = {
		"front_end_event", "uops_type",	    "x87_FP_uop",
		"scalar_SP_uop",   "scalar_DP_uop", "packed_SP_uop",
		"packed_DP_uop",   "64bit_MMX_uop", "128bit_MMX_uop",
	};

	/* libpfm4's TAG0 to TAG3 choose a tag, which the module does itself. */
	if (!mask || (!strncmp(mask, "TAG", 3) && strlen(mask) == 4))
		return false;
	if (!strcmp(event, "replay_event"))
		return metric_of(mask);
	for (size_t i = 0; i < ARRAY_SIZE(tagging); i++)
		if (!strcmp(event, tagging[i]))
			return true;
	return false;
}
