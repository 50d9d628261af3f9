#!/bin/sh
# SPDX-License-Identifier: MIT
# Stock perf record and pmusamp record sample one thread with PEBS at once. With fixed periods each
# must get the samples that it gets alone: more would be the other's, and fewer a loss.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

program='taskset 2 shares 300'
ours="pmusamp record -q --strict --batch on --jitter 0 -o /tmp/ours -e instructions:upp -c 1009"
theirs='perf record -q -B -N --no-bpf-event -o /tmp/theirs -e instructions:upp -c 2003'

# samples FILE: those in the program's three functions.
samples() {
	perf report -q -i "$1" --sort symbol -F sample,symbol |
		awk '$3 ~ /_percent$/ { sum += $1 } END { print sum + 0 }'
}

# agrees OUR-OPTIONS THEIR-OPTIONS. Each context switch can cost an overflow.
agrees() {
	# shellcheck disable=SC2086
	exits 0 $theirs $2 -- $ours $1 -- $program &&
		near pmusamp "$(samples /tmp/ours)" "$ours_alone" 30 &&
		near perf "$(samples /tmp/theirs)" "$theirs_alone" 30
}

# perf would spend seconds on the kernel's symbols.
mount --bind /dev/null /proc/kallsyms
# shellcheck disable=SC2086
$ours $program && $theirs $program
ours_alone=$(samples /tmp/ours) theirs_alone=$(samples /tmp/theirs)

ktap_test 'alone, each takes thousands of samples' \
	test "$ours_alone" -gt 5000 -a "$theirs_alone" -gt 2500
ktap_test 'on the same thread' agrees '' ''
ktap_test 'on the same CPU' agrees '-C 1' '-C 1'
umount /proc/kallsyms
ktap_finish
