#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Prints the header that tells base/compat.h what a kernel has. One run of the
# compiler tries all of trials.c, and each error counts against its function.
#
#   detect.sh TRIALS.c Module.symvers COMPILER [FLAG...]
set -eu
export LC_ALL=C

trials=$1 symvers=$2
shift 2

# An export in a namespace is meant for other modules.
exports() {
	awk -v name="$1" '$2 == name && $3 == "vmlinux" && NF == 4 { found = 1 }
		END { exit !found }' "$symvers"
}

# optional NAME SYMBOL...
optional() {
	name=$1 has=1
	shift
	for symbol; do
		exports "$symbol" || has=0
	done
	echo "#define EXPORTS_$name $has"
}

if ! exports perf_event_create_kernel_counter; then
	echo "pmusamp: $symvers does not list perf_event_create_kernel_counter;" \
		"use the headers of a fully built kernel with CONFIG_PERF_EVENTS" >&2
	exit 1
fi

echo '/* Made by kmod/compat/detect.sh, for base/compat.h alone. */'
optional FTRACE register_ftrace_function ftrace_set_filter ftrace_free_filter
optional TASK_WORK task_work_add
optional TRACEPOINTS for_each_kernel_tracepoint tracepoint_probe_register
optional UPROBES uprobe_register

"$@" -fsyntax-only -fdiagnostics-color=never -Wno-error -Wno-unused -Wno-uninitialized \
	-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
	-Werror=int-conversion "$trials" 2>&1 | awk '
function stop(why, evidence) {
	printf "%spmusamp: %s\n", evidence, why >"/dev/stderr"
	exit 1
}

FILENAME != "-" {
	if (sub(/^static void /, "") && sub(/\(.*/, "")) {
		trial = $0
		is_trial[trial] = 1
		if (sub(/^with_/, ""))
			names[++count] = $0
	}
	trial_at[FNR] = trial
	if ($0 == "}")
		trial = ""
	next
}

{ output = output $0 "\n" }

/error: / {
	trial = match($0, /trials\.c:[0-9]+/) ? trial_at[substr($0, RSTART + 9, RLENGTH - 9)] : ""
	errors[trial] = errors[trial] $0 "\n"
}

END {
	if ("" in errors || !("must_fail" in errors))
		stop("the test compiles did not run; check the compiler and the kernel headers", output)
	for (i = 1; i <= count; i++) {
		new = "with_" names[i]
		old = "without_" names[i]
		if (new in errors && !(old in is_trial))
			stop("this kernel lacks " names[i] "; use Linux 6.1 or later", errors[new])
		if (new in errors && old in errors)
			stop("this kernel has neither known form of " names[i] "; use a newer pmusamp",
			     errors[new] errors[old])
		print "#define HAVE_" toupper(names[i]), !(new in errors)
	}
}' "$trials" -
