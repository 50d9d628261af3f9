#!/bin/sh
# SPDX-License-Identifier: MIT
# Call stacks in pmusamp record, on a program whose leaf works 90% for one caller and 10% for another.
# The arguments are the options that say what to sample.
# shellcheck disable=SC2119,SC2317
. ktap.sh
. report.sh
. record.sh

cd /tmp && hide_kallsyms || exit
how=$*
# A tenth of 1,500 samples has an error of 0.77 points, so 4 are five sigma. A clock is at the mercy
# of the emulator: a fast host gives it 700 samples, with an error of 1.13 and a bias of 1.
case $how in
*clock*) turns=20000 tolerance=7 most='[7-9][0-9]|100' ;;
*) turns=1000 tolerance=4 most='9[0-9]|100' ;;
esac

# stacks OPTION... PROGRAM SCENE
stacks() {
	# shellcheck disable=SC2086
	record --lossless $how "$@" "$turns"
}

# splits CALLERS: the last profile has its leaf's samples 90/10 under these.
splits() {
	ours --as folded || return
	leaf=$(folded_share ';leaf ')
	near often "$(awk "BEGIN { print 100 * $(folded_share "$1;work;often;leaf ") / $leaf }")" 90 "$tolerance" &&
		near seldom "$(awk "BEGIN { print 100 * $(folded_share "$1;work;seldom;leaf ") / $leaf }")" 10 "$tolerance"
}

without_frame_pointers() {
	stacks --call-graph dwarf callers plain && never_says 'lost|are cut' || return
	each=$(($(stat -c %s perf.data) / $(samples_said)))
	echo "$each bytes a sample"
	[ "$each" -lt 200 ] && splits ';_start;.*;main' &&
		stock report --stdio --children -g none --sort symbol || return
	for name in often seldom; do
		awk -v name="$name" '$4 == name { own = $1 } $4 == "leaf" { leaf = $1 }
			END { print 100 * own / leaf }' "$report" >"$name"
	done
	near "perf's often" "$(cat often)" 90 "$tolerance" &&
		near "perf's seldom" "$(cat seldom)" 10 "$tolerance"
}

through_a_signal() {
	stacks --call-graph dwarf callers signalled && splits ';_start;.*;main;.*;handler'
}

wide_frame() {
	stacks --call-graph dwarf callers wide &&
		says "warning: ($most)\\.[0-9]% of the stacks .* are cut.*dwarf,65528" &&
		ours && says 'were deeper than' && splits ';wide' && never_says ';_start;.*;wide;work' &&
		stacks --call-graph dwarf,65528 callers wide && never_says 'are cut' &&
		splits ';_start;.*;main;wide'
}

deep_stack() {
	turns=$((turns / 4))
	stacks --call-graph dwarf callers deep && says 'are cut, at 127 frames' &&
		stacks -g callers_fp deep && says 'are cut, at 127 frames$'
}

with_frame_pointers() {
	stacks -g callers_fp plain && never_says "warning: ($most)\\." && splits ';main' &&
		stacks -g --format histogram callers_fp plain && splits ';main'
}

missing_frame_pointers() {
	stacks -g callers plain &&
		says "warning: ($most)\\.[0-9]% of the stacks .* frame pointers; use --call-graph dwarf"
}

ktap_test 'two callers without frame pointers' without_frame_pointers
if [ "$(uname -m)" = aarch64 ]; then
	ktap_skip 'through a signal handler' 'the vDSO has no tables for its return'
else
	ktap_test 'through a signal handler' through_a_signal
fi
ktap_test 'a wide frame cuts stacks, and the cure works' wide_frame
ktap_test 'a deep stack is cut' deep_stack
ktap_test 'two callers with frame pointers' with_frame_pointers
if [ "$(uname -m)" != x86_64 ]; then
	ktap_skip 'missing frame pointers are noticed' 'an outer frame leaves a chain that looks whole'
else
	ktap_test 'missing frame pointers are noticed' missing_frame_pointers
fi
umount /proc/kallsyms
ktap_finish
