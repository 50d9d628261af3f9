/* SPDX-License-Identifier: GPL-2.0 */
/* PEBS, as the other sources see it. Process context. */
#ifndef PMUSAMP_SOURCES_X86_X86_H
#define PMUSAMP_SOURCES_X86_X86_H

#include "sources/source.h"

#if defined(CONFIG_CPU_SUP_INTEL) && defined(CONFIG_X86_LOCAL_APIC)

/* @perf_has_pebs: whether perf accepted a precise event. */
int pmusamp_x86_init(bool perf_has_pebs);
void pmusamp_x86_exit(void);

int pmusamp_x86_check(enum pmusamp_precision precision,
		      struct pmusamp_reason *reason);
int pmusamp_x86_describe(enum pmusamp_precision precision, char *page, int at);

/* Sets the source and method of a channel that needs PEBS. */
int pmusamp_x86_choose(struct pmusamp_channel *channel,
		       struct pmusamp_reason *reason);

#else /* CONFIG_CPU_SUP_INTEL && CONFIG_X86_LOCAL_APIC */

static inline int pmusamp_x86_init(bool perf_has_pebs)
{
	return 0;
}

static inline void pmusamp_x86_exit(void)
{
}

static inline int pmusamp_x86_check(enum pmusamp_precision precision,
				    struct pmusamp_reason *reason)
{
	if (IS_ENABLED(CONFIG_X86))
		return pmusamp_refuse(
			reason, NO_PEBS,
			"PEBS needs a kernel with CONFIG_CPU_SUP_INTEL and CONFIG_X86_LOCAL_APIC; use one, or the \"default\" format without precision");
	return pmusamp_refuse(
		reason, NO_PEBS,
		"PEBS needs an Intel CPU, and this is not x86; use the \"default\" format without precision");
}

static inline int pmusamp_x86_describe(enum pmusamp_precision precision,
				       char *page, int at)
{
	return 0;
}

static inline int pmusamp_x86_choose(struct pmusamp_channel *channel,
				     struct pmusamp_reason *reason)
{
	return pmusamp_x86_check(PMUSAMP_PRECISION_PEBS, reason);
}

#endif /* CONFIG_CPU_SUP_INTEL && CONFIG_X86_LOCAL_APIC */

#endif /* PMUSAMP_SOURCES_X86_X86_H */
