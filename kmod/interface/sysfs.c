// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/pmusamp. docs/sysfs-kernel-pmusamp describes its files. */
#include <linux/kobject.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "formats/registry.h"
#include "interface/interface.h"

static struct kobject *top, *formats;

/* A file of one number, which @value works out at each read. */
#define NUMBER(prefix, name, mode, value)                                  \
	static ssize_t prefix##_##name##_show(struct kobject *directory,   \
					      struct kobj_attribute *file, \
					      char *page)                  \
	{                                                                  \
		return sysfs_emit(page, "%llu\n", (u64)(value));           \
	}                                                                  \
	static struct kobj_attribute prefix##_##name =                     \
		__ATTR(name, mode, prefix##_##name##_show, NULL)

NUMBER(top, version, 0444, PMUSAMP_VERSION);
NUMBER(top, contexts, 0444, pmusamp_nr_contexts());
NUMBER(top, buffer_bytes, 0444, pmusamp_charged_bytes());

static ssize_t pmu_show(struct kobject *directory, struct kobj_attribute *file,
			char *page)
{
	struct pmusamp_reason reason;
	const char *kind = pmusamp_has_pmu() ? "counters" : "none";

	if (!pmusamp_check_precision(PMUSAMP_PRECISION_PEBS, &reason))
		kind = "pebs";
	else if (!pmusamp_check_precision(PMUSAMP_PRECISION_NETBURST, &reason))
		kind = "pebs_p4";
	return sysfs_emit(page, "%s\n", kind);
}

static struct kobj_attribute top_pmu = __ATTR_RO(pmu);

static struct attribute *top_files[] = {
	&top_version.attr,	&top_pmu.attr, &top_contexts.attr,
	&top_buffer_bytes.attr, NULL,
};

NUMBER(limit, counters, 0444, PMUSAMP_MAX_COUNTERS);
NUMBER(limit, recorded, 0444, PMUSAMP_MAX_RECORDED);
NUMBER(limit, sets, 0444, PMUSAMP_MAX_SETS);
NUMBER(limit, targets, 0444, PMUSAMP_MAX_TARGETS);
NUMBER(limit, waiters, 0444, PMUSAMP_MAX_WAITERS);
NUMBER(limit, jitter, 0444, PMUSAMP_MAX_JITTER);
NUMBER(limit, stack_depth, 0444, PMUSAMP_MAX_STACK_DEPTH);
NUMBER(limit, stack_bytes, 0444, PMUSAMP_MAX_STACK_BYTES);
NUMBER(limit, ring_bytes, 0444, PMUSAMP_MAX_RING_BYTES);
NUMBER(limit, table_bytes, 0444, PMUSAMP_MAX_TABLE_BYTES);

static struct attribute *limit_files[] = {
	&limit_counters.attr,
	&limit_recorded.attr,
	&limit_sets.attr,
	&limit_targets.attr,
	&limit_waiters.attr,
	&limit_jitter.attr,
	&limit_stack_depth.attr,
	&limit_stack_bytes.attr,
	&limit_ring_bytes.attr,
	&limit_table_bytes.attr,
	NULL,
};

/* For root alone: they show how busy other users' programs are. */
#define TALLY(name) NUMBER(stat, name, 0400, pmusamp_tally_of_all().name)

NUMBER(stat, contexts, 0400, pmusamp_nr_contexts_created());
TALLY(taken);
TALLY(delivered);
TALLY(lost_full);
TALLY(lost_masked);
TALLY(lost_stopped);
TALLY(lost_collided);
TALLY(interrupts);
TALLY(throttles);
TALLY(throttled_time);

static struct attribute *stat_files[] = {
	&stat_contexts.attr,
	&stat_taken.attr,
	&stat_delivered.attr,
	&stat_lost_full.attr,
	&stat_lost_masked.attr,
	&stat_lost_stopped.attr,
	&stat_lost_collided.attr,
	&stat_interrupts.attr,
	&stat_throttles.attr,
	&stat_throttled_time.attr,
	NULL,
};

static const struct attribute_group *groups[] = {
	&(const struct attribute_group){ .attrs = top_files },
	&(const struct attribute_group){ .name = "limits",
					 .attrs = limit_files },
	&(const struct attribute_group){ .name = "stats", .attrs = stat_files },
	NULL,
};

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
	if (top && !sysfs_create_groups(top, groups))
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
