/* SPDX-License-Identifier: GPL-2.0 */
/* The formats that are known by name. Process context. */
#ifndef PMUSAMP_FORMATS_REGISTRY_H
#define PMUSAMP_FORMATS_REGISTRY_H

#include <linux/kobject.h>

#include <pmusamp/format.h>

/* Writes a format's line for sysfs into a page, and returns its length. */
typedef ssize_t pmusamp_show_format_fn(const struct pmusamp_format *format,
				       char *page);

/* Registers the built-in formats. Each format gets a file in @directory. */
int pmusamp_formats_init(struct kobject *directory,
			 pmusamp_show_format_fn *show);
void pmusamp_formats_exit(void);

/* Finds a format, loading its module if need be, and pins it. Or an ERR_PTR. */
const struct pmusamp_format *pmusamp_format_get(const char *name,
						struct pmusamp_reason *reason);
void pmusamp_format_put(const struct pmusamp_format *format);

#endif /* PMUSAMP_FORMATS_REGISTRY_H */
