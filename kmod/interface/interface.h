/* SPDX-License-Identifier: GPL-2.0 */
/* What user space sees: the device, contexts' descriptors and sysfs. */
#ifndef PMUSAMP_INTERFACE_INTERFACE_H
#define PMUSAMP_INTERFACE_INTERFACE_H

#include <linux/fs.h>

#include "context/context.h"

/* device.c */

int pmusamp_device_init(void);
void pmusamp_device_exit(void);

/* Makes the descriptor's file, which then owns @context. Or gives an ERR_PTR. */
struct file *pmusamp_context_file(struct pmusamp_context *context);

/* calls.c */

/* An ioctl on a context, or on the device if @context is NULL. */
long pmusamp_ioctl(struct pmusamp_context *context, unsigned int request,
		   unsigned long address);

/* sysfs.c: also brings up the registry of formats. */

int pmusamp_sysfs_init(void);
void pmusamp_sysfs_exit(void);

#endif /* PMUSAMP_INTERFACE_INTERFACE_H */
