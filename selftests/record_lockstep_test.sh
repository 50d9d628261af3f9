#!/bin/sh
# SPDX-License-Identifier: MIT
# pmusamp record on programs that keep time. It needs --icount, which makes the clock exact.
# shellcheck disable=SC2119,SC2317
. ktap.sh
. report.sh
. record.sh

cd /tmp && hide_kallsyms || exit

# The program's frames are as long as the period, each half in one function and half in another.
# Sets first to that half's percentage of the two. A thread's own clock would shift at each switch.
sample_frames() {
	record -a -e cpu-clock:u -F 10000 "$@" stories paced 2200 && ours &&
		first=$((100 * $(samples_in first_half) / ($(samples_in first_half) + $(samples_in second_half))))
}

# Some 1,900 samples have an error of 1.15 points.
jitter_finds_the_halves() {
	sample_frames && near 'the first half' "$first" 50 6
}

is_lopsided() {
	sample_frames --jitter 0 && echo "the first half: $first" &&
		{ [ "$first" -lt 25 ] || [ "$first" -gt 75 ]; }
}

# By chance a run's samples can fall on the very border between the halves.
fixed_period_does_not() {
	is_lopsided || is_lopsided
}

slept_in() {
	awk -v pattern=";main;.*$1;" '$0 ~ pattern { sum += $NF } END { print sum / 1e6 }' "$report"
}

# The program's own clock runs a little longer than each sleep, and the timer a little shorter.
between() {
	echo "$1: $2 ms, wanted $3 to $4"
	awk "BEGIN { exit !($2 >= $3 && $2 <= $4) }"
}

off_cpu() {
	pmusamp record --off-cpu stories naps 20 >own 2>"$report" && read -r long short <own &&
		ours -e off-cpu --as folded &&
		between long_nap "$(slept_in long_nap)" 500 $((long / 1000000 + 1)) &&
		between short_nap "$(slept_in short_nap)" 150 $((short / 1000000 + 1)) &&
		stock script -F event,ip,sym && says off-cpu &&
		near 'sleeps in perf' "$(grep -Ec ' (long|short)_nap$' "$report")" 40 2
}

ktap_test 'by default the halves read 50/50' jitter_finds_the_halves
ktap_test 'a fixed period falls in step' fixed_period_does_not
ktap_test 'off-CPU time, with stacks' off_cpu
umount /proc/kallsyms
ktap_finish
