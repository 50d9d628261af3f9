/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_FORMATS_BUILTIN_H
#define PMUSAMP_FORMATS_BUILTIN_H

#include <pmusamp/format.h>

extern const struct pmusamp_format pmusamp_default_format;
extern const struct pmusamp_format pmusamp_histogram_format;
extern const struct pmusamp_format pmusamp_pebs_format;
extern const struct pmusamp_format pmusamp_pebs_p4_format;

#endif /* PMUSAMP_FORMATS_BUILTIN_H */
