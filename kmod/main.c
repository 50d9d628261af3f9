// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "interface/interface.h"

static int __init pmusamp_init(void)
{
	int err;

	err = pmusamp_sources_init();
	if (err)
		return err;
	err = pmusamp_sleep_init();
	if (err)
		goto exit_sources;
	err = pmusamp_contexts_init();
	if (err)
		goto exit_sleep;
	err = pmusamp_sysfs_init();
	if (err)
		goto exit_contexts;
	err = pmusamp_device_init();
	if (err)
		goto exit_sysfs;
	return 0;

exit_sysfs:
	pmusamp_sysfs_exit();
exit_contexts:
	pmusamp_contexts_exit();
exit_sleep:
	pmusamp_sleep_exit();
exit_sources:
	pmusamp_sources_exit();
	return err;
}

static void __exit pmusamp_exit(void)
{
	pmusamp_device_exit();
	pmusamp_sysfs_exit();
	pmusamp_contexts_exit();
	pmusamp_sleep_exit();
	pmusamp_sources_exit();
}

module_init(pmusamp_init);
module_exit(pmusamp_exit);

MODULE_DESCRIPTION("perfmon2's sampling model, with batched PEBS");
MODULE_LICENSE("GPL");
