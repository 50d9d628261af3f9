// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/pmusamp. docs/ABI/ describes its files. */
#include <linux/kobject.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "formats/registry.h"
#include "interface/interface.h"

static struct kobject *top, *formats;

static ssize_t show_format(const struct pmusamp_format *format, char *page)
{
	struct pmusamp_reason reason = {};
	int at;

	at = sysfs_emit(page, "name=%s version=%u", format->name,
			format->version);
	if (pmusamp_check_format(format, &reason)) {
		strreplace(reason.text, '"', '\'');
		return at + sysfs_emit_at(page, at,
					  " status=unavailable reason=\"%s\"\n",
					  reason.text);
	}
	at += sysfs_emit_at(page, at, " status=available");
	at += pmusamp_describe_precision(format->precision, page, at);
	return at +
	       sysfs_emit_at(page, at, " arg_bytes=%u\n", format->arg_size);
}

static void remove_directories(void)
{
	kobject_put(formats);
	kobject_put(top);
}

int __init pmusamp_sysfs_init(void)
{
	int err = -ENOMEM;

	top = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (top)
		formats = kobject_create_and_add("formats", top);
	if (formats)
		err = pmusamp_formats_init(formats, show_format);
	if (err)
		remove_directories();
	return err;
}

void pmusamp_sysfs_exit(void)
{
	pmusamp_formats_exit();
	remove_directories();
}
