// SPDX-License-Identifier: GPL-2.0
#include <linux/kmod.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "formats/builtin.h"
#include "formats/registry.h"

struct entry {
	struct list_head link;
	const struct pmusamp_format *format;
	struct kobj_attribute file;
};

static const struct pmusamp_format *const builtins[] = {
	&pmusamp_default_format,
	&pmusamp_histogram_format,
	&pmusamp_pebs_format,
	&pmusamp_pebs_p4_format,
};

static DEFINE_MUTEX(entries_lock);
static LIST_HEAD(entries);
static struct kobject *formats_directory;
static pmusamp_show_format_fn *show_format;

static bool is_valid_name(const char *name)
{
	const size_t length = strnlen(name, PMUSAMP_NAME_BYTES);

	if (!length || length == PMUSAMP_NAME_BYTES)
		return false;
	return strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

static struct entry *find_entry(const char *name)
{
	struct entry *entry;

	lockdep_assert_held(&entries_lock);
	list_for_each_entry(entry, &entries, link)
		if (!strcmp(entry->format->name, name))
			return entry;
	return NULL;
}

static ssize_t show_entry(struct kobject *directory,
			  struct kobj_attribute *file, char *page)
{
	return show_format(container_of(file, struct entry, file)->format,
			   page);
}

static bool is_well_formed(const struct pmusamp_format *format)
{
	return format->name && is_valid_name(format->name) && format->handle &&
	       format->precision <= PMUSAMP_PRECISION_NETBURST &&
	       format->arg_size <= PMUSAMP_MAX_STRUCT_BYTES &&
	       format->min_arg_size <= format->arg_size;
}

int pmusamp_register_format(const struct pmusamp_format *format)
{
	struct entry *entry;
	int err = -EEXIST;

	if (!is_well_formed(format)) {
		pr_err("a format needs a handler, a name of up to %d of a-z, 0-9 and _, and an argument of up to %d bytes\n",
		       PMUSAMP_NAME_BYTES - 1, PMUSAMP_MAX_STRUCT_BYTES);
		return -EINVAL;
	}

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->format = format;
	sysfs_attr_init(&entry->file.attr);
	entry->file.attr.name = format->name;
	entry->file.attr.mode = 0444;
	entry->file.show = show_entry;

	mutex_lock(&entries_lock);
	if (!find_entry(format->name))
		err = sysfs_create_file(formats_directory, &entry->file.attr);
	if (!err)
		list_add_tail(&entry->link, &entries);
	mutex_unlock(&entries_lock);

	pr_debug("format %s: registering gives %d\n", format->name, err);
	if (err)
		kfree(entry);
	return err;
}
EXPORT_SYMBOL_GPL(pmusamp_register_format);

void pmusamp_unregister_format(const struct pmusamp_format *format)
{
	struct entry *entry;

	mutex_lock(&entries_lock);
	entry = find_entry(format->name);
	if (entry && entry->format == format) {
		list_del(&entry->link);
		sysfs_remove_file(formats_directory, &entry->file.attr);
		kfree(entry);
		pr_debug("format %s: unregistered\n", format->name);
	}
	mutex_unlock(&entries_lock);
}
EXPORT_SYMBOL_GPL(pmusamp_unregister_format);

/* A module whose init function may yet fail would be freed despite a reference. */
static bool pin(struct module *owner)
{
	return !owner || (READ_ONCE(owner->state) == MODULE_STATE_LIVE &&
			  try_module_get(owner));
}

static const struct pmusamp_format *find_and_pin(const char *name)
{
	const struct pmusamp_format *format = NULL;
	const struct entry *entry;

	mutex_lock(&entries_lock);
	entry = find_entry(name);
	if (entry && pin(entry->format->owner))
		format = entry->format;
	mutex_unlock(&entries_lock);
	return format;
}

static int refuse_unknown(const char *name, struct pmusamp_reason *reason)
{
	const struct entry *entry;
	char names[160] = "";
	size_t used = 0;

	mutex_lock(&entries_lock);
	list_for_each_entry(entry, &entries, link)
		used += scnprintf(names + used, sizeof(names) - used, "%s%s",
				  used ? ", " : "", entry->format->name);
	mutex_unlock(&entries_lock);

	return pmusamp_refuse(
		reason, UNKNOWN_FORMAT,
		"there is no format \"%.*s\"; install its module, or choose one of: %s",
		PMUSAMP_NAME_BYTES, name, names);
}

/* @name has PMUSAMP_NAME_BYTES, and need not be terminated. */
const struct pmusamp_format *pmusamp_format_get(const char *name,
						struct pmusamp_reason *reason)
{
	const struct pmusamp_format *format = NULL;

	if (is_valid_name(name)) {
		format = find_and_pin(name);
		if (!format && !request_module("pmusamp-format-%s", name))
			format = find_and_pin(name);
	}
	return format ?: ERR_PTR(refuse_unknown(name, reason));
}

void pmusamp_format_put(const struct pmusamp_format *format)
{
	module_put(format->owner);
}

void pmusamp_formats_exit(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		pmusamp_unregister_format(builtins[i]);
}

int __init pmusamp_formats_init(struct kobject *directory,
				pmusamp_show_format_fn *show)
{
	int err = 0;

	formats_directory = directory;
	show_format = show;
	for (size_t i = 0; !err && i < ARRAY_SIZE(builtins); i++)
		err = pmusamp_register_format(builtins[i]);
	if (err)
		pmusamp_formats_exit();
	return err;
}
