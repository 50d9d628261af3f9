/* SPDX-License-Identifier: MIT */
/* The parts of the printed report, in their order. */
#ifndef LIBPROFILE_REPORT_H
#define LIBPROFILE_REPORT_H

#include "head.h"
#include "profile.h"

/* What was sampled, how, and what was missed. */
void report_head(FILE *out, const struct pmusamp_profile *profile);
/* Functions and instructions. */
int report_code(FILE *out, struct pmusamp_profile *profile);
/* Cache levels, variables and loads, if samples had any such field. */
int report_memory(FILE *out, struct pmusamp_profile *profile);

static inline bool has_few_samples(const struct pmusamp_profile *profile)
{
	return profile->totals.all.weight.samples < FEW_SAMPLES;
}

#endif /* LIBPROFILE_REPORT_H */
