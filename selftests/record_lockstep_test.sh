#!/bin/sh
# SPDX-License-Identifier: MIT
# A program whose frames are as long as the period, each half in one function and half in another.
# It needs --icount, which makes the clock exact.
# shellcheck disable=SC2119,SC2317
. ktap.sh
. report.sh
. record.sh

cd /tmp || exit

# Sets first to that half's percentage of the two. A thread's own clock would shift at each switch.
sample_frames() {
	record -a -e cpu-clock:u -F 10000 "$@" stories paced 1500 && ours &&
		first=$((100 * $(samples_in first_half) / ($(samples_in first_half) + $(samples_in second_half))))
}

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

ktap_test 'by default the halves read 50/50' jitter_finds_the_halves
ktap_test 'a fixed period falls in step' fixed_period_does_not
ktap_finish
