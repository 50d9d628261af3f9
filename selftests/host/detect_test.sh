#!/bin/sh
# SPDX-License-Identifier: MIT
# The module's test compiles choose a form only on evidence. The kernels here are made up.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/trials.c" <<'END'
#include "kernel.h"
static void with_thing(void)
{
	new_thing();
}
static void without_thing(void)
{
	old_thing();
}
static void must_fail(void)
{
	no_kernel_has_this();
}
END

# detect STATUS PATTERN HEADER [COMPILER]
detect() {
	echo "$3" >"$work/kernel.h"
	output=$(kmod/compat/detect.sh "$work/trials.c" "$work/symvers" "${4:-cc}" 2>&1)
	[ $? = "$1" ] && echo "$output" | grep -q -e "$2" && return
	echo "$output"
	return 1
}

new='void new_thing(void);' old='void old_thing(void);'
: >"$work/symvers"
ktap_test 'a kernel without perf stops the build' detect 1 CONFIG_PERF_EVENTS "$new"

printf '0x1\t%s\tvmlinux\tEXPORT_SYMBOL_GPL\t%s\n' perf_event_create_kernel_counter '' \
	uprobe_register '' task_work_add module:binder >"$work/symvers"
ktap_test 'the new form is found' detect 0 'HAVE_THING 1' "$new"
ktap_test 'the old form is found' detect 0 'HAVE_THING 0' "$old"
ktap_test 'of both, the new is chosen' detect 0 'HAVE_THING 1' "$new $old"
ktap_test 'a third form stops the build' detect 1 'neither known form of thing' \
	'void new_thing(int);'
ktap_test 'so does a broken header' detect 1 'did not run' "$old int x = y;"
ktap_test 'so does a missing header' detect 1 'absent.h' '#include <absent.h>'
ktap_test 'so does a compiler that says nothing' detect 1 'did not run' "$new" true
ktap_test 'an export is found' detect 0 'EXPORTS_UPROBES 1' "$new"
ktap_test 'a missing export is not' detect 0 'EXPORTS_FTRACE 0' "$new"
ktap_test 'nor is one for another module' detect 0 'EXPORTS_TASK_WORK 0' "$new"
ktap_finish
