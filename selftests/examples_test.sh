#!/bin/sh
# SPDX-License-Identifier: MIT
# The short examples, against known answers. The argument names the part to run: "counts" needs two
# CPUs, "times" a guest with --icount --smp 1, and "hybrid" two core types.
# shellcheck disable=SC2317,SC2016
. ktap.sh
. report.sh

# 'duet lockstep' has these in each turn, and fewer than 100 instructions besides.
instructions=1000 branches=499

# count EVENT: the sum of the report's counts of it.
count() {
	awk -v name="$1" '$2 == name || $2 == name "," { sum += $1 } END { printf "%.0f", sum }' "$report"
}

# adds EVENT WANTED N COMMAND...: the count with 2N as the last argument, less that with N.
adds() {
	event=$1 added=$2 n=$3
	shift 3
	exits 0 "$@" "$n" && once=$(count "$event") &&
		exits 0 "$@" $((2 * n)) && near "$event" $(($(count "$event") - once)) "$added" 0
}

self_is_exact() {
	adds branches 1000000 1000000 self -e instructions -e branches -n &&
		says '^ +[0-9]+  instructions +counted for [0-9.]+ of [0-9.]+ s$'
}

task_is_exact() {
	adds instructions $((1000 * instructions)) 1000 task duet lockstep &&
		adds branches $((1000 * branches)) 1000 task -e instructions -e branches duet lockstep
}

# The shell runs far fewer instructions than a million.
task_follows_children() {
	tree='duet lockstep 20000 & duet random 30000; wait'
	exits 0 task sh -c "$tree" && near tree "$(count instructions)" 50500000 500000 &&
		exits 0 task -i sh -c "$tree" && near shell "$(count instructions)" 500000 499999 &&
		exits 0 task sh -c '(sleep 1; duet lockstep 20000) &' &&
		near orphan "$(count instructions)" 20500000 500000
}

# attach: has task watch a shell that will become duet when /tmp/go is written to.
attach() {
	rm -f /tmp/go "$report" && mkfifo /tmp/go || return
	sh -c 'read -r go </tmp/go; exec duet lockstep 20000' &
	target=$!
	task -t "$target" >"$report" 2>&1 &
	watcher=$!
	until grep -qs 'counting thread' "$report"; do
		kill -0 "$watcher" || return
		sleep 0.1
	done
}

task_attaches() {
	attach && echo >/tmp/go && wait "$watcher" &&
		near thread "$(count instructions)" 20500000 500000
}

task_lets_go_at_ctrl_c() {
	attach && kill -INT "$watcher" && wait "$watcher" && says ' instructions ' &&
		echo >/tmp/go && wait "$target"
}

# on_cpu N: the count below that CPU's heading.
on_cpu() {
	awk -v cpu="$1" '$1 == "CPU" { here = $2 == cpu; next } here { print $1 }' "$report"
}

syst_tells_cpus_apart() {
	exits 0 taskset 1 syst -e instructions taskset 2 duet lockstep 50000 &&
		near 'CPU 0' "$(on_cpu 0)" 500000 499999 && near 'CPU 1' "$(on_cpu 1)" 50500000 500000 &&
		exits 0 syst -C 1 true && says '^CPU 1$' instructions:uk && never_says '^CPU 0'
}

syst_passes_over_an_offline_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online || return
	exits 0 syst true && says '^CPU 0$' && never_says '^CPU 1' &&
		exits 125 syst -C 1 true && says 'CPU 1'
	passed=$?
	echo 1 >/sys/devices/system/cpu/cpu1/online && return "$passed"
}

# Without the restarts, there would be one.
notify_self_hears_each_overflow() {
	exits 0 notify_self -e branches -c 100000 -n 2050000 &&
		says '^20 notifications, the last at 0x[0-9a-f]+; 0 overflows while masked$'
}

# column N: that word of each sample.
column() {
	awk -v n="$1" '$1 == "tid" { print $n }' "$report"
}

task_smpl_has_a_first_period() {
	exits 0 task_smpl -j 0 -f 250000 -c 100000 duet lockstep 1000 &&
		near 'first period' "$(column 8 | sed -n 1p)" 250000 0 &&
		near 'other periods' "$(column 8 | grep -cx 100000)" 7 0 &&
		says '^8 samples taken, 8 delivered, 0 masked, 0 without room'
}

# A period is 100 turns, and an interrupt comes a few instructions late.
task_smpl_records_and_resets() {
	exits 0 task_smpl -j 0 -e branches -c $((100 * branches)) -r instructions -R instructions:u \
		duet lockstep 1050 &&
		near 'recorded, in all' "$(column 10 | sed -n 10p)" $((1000 * instructions)) 100 &&
		near 'reset, least' "$(column 12 | sort -n | sed -n 1p)" $((100 * instructions)) 100 &&
		near 'reset, most' "$(column 12 | sort -n | sed -n 10p)" $((100 * instructions)) 100
}

periods_with_seed() {
	exits 0 task_smpl -s "$1" -c 100000 duet lockstep 1000 && column 8
}

task_smpl_repeats_a_seed() {
	first=$(periods_with_seed 7) && again=$(periods_with_seed 7) && other=$(periods_with_seed 8) &&
		[ "$first" = "$again" ] && [ "$first" != "$other" ]
}

# A first period keeps perf from swapping relatives' counters, and with them what is left of a period.
task_smpl_follows_children() {
	exits 0 task_smpl -w -j 0 -f 2000000 -c 2000000 \
		sh -c 'duet lockstep 21000 & duet random 21000; wait' &&
		near threads "$(column 2 | sort -u | wc -l)" 2 0 && says '^20 samples taken, 20 delivered'
}

task_smpl_has_a_long_period() {
	exits 0 task_smpl -j 0 -c 1000000 -l 20000000 duet lockstep 100000 &&
		near 'first period' "$(column 8 | sed -n 1p)" 1000000 0 &&
		near 'long periods' "$(column 8 | sed 1d | grep -cx 20000000)" 3 1 &&
		near 'other periods' "$(column 8 | sed 1d | grep -cvx 20000000)" 0 0
}

# Twelve events, where the CPU has seven counters.
multiplex_estimates() {
	three='-e instructions -e branches -e branches'
	# shellcheck disable=SC2086
	exits 0 multiplex $three -n $three -n $three -n $three duet lockstep 100000 &&
		says '^Set 3: 2[3-6] runs, active for 0\.02[0-9]+ s$' || return
	near 'estimates within 2%, from a quarter of the run' "$(awk -v branches="$branches" '
		$3 == "estimated" {
			truth = 100000 * ($2 == "branches," ? branches : 1000)
			good += $4 > 0.98 * truth && $4 < 1.02 * truth && $1 > truth / 5 && $1 < truth / 3
		} END { print good }' "$report")" 12 0
}

multiplex_scales_no_set_that_never_ran() {
	exits 0 multiplex -t 100000000 -e instructions -n -e branches duet lockstep 1000 &&
		says '^Set 1: 0 runs' '^ +0  branches, never counted$'
}

multiplex_cascades() {
	exits 0 multiplex -c $((300 * branches)) -e branches -n -e instructions duet lockstep 1000 &&
		near before "$(count branches)" $((300 * branches)) 6 &&
		near after "$(count instructions)" $((700 * instructions)) 30 && never_says estimated
}

statuses_pass_through() {
	for example in task syst task_smpl 'multiplex -e instructions -n -e branches'; do
		# shellcheck disable=SC2086
		exits 3 $example sh -c 'exit 3' && says instructions &&
			exits 143 $example sh -c 'kill $$' &&
			exits 127 $example absent && says 'cannot run "absent"' && never_says instructions &&
			exits 126 $example /etc/passwd || return
	done
}

errors_are_explained() {
	for example in self task syst notify_self task_smpl multiplex; do
		exits 125 "$example" -Z && says "usage: $example " || return
	done
	exits 125 task -e instrutions true && says instrutions &&
		exits 125 self -n 1e6 && says '"1e6" will not do; give a whole number from 1 ' &&
		exits 125 self -n "$(printf '\033[2J')" && says '\\x1b' &&
		exits 125 task -t 4000000 && says 4000000 &&
		exits 125 task_smpl -c 1 touch /tmp/ran && says period && [ ! -e /tmp/ran ] &&
		exits 125 su user -c 'task true' && says perf_event_paranoid &&
		exits 125 sh -c 'self >/dev/full' && says 'cannot write'
}

hybrid_counts_on_both_types() {
	exits 0 task sh -c 'taskset 1 duet lockstep 20000; taskset 2 duet lockstep 30000' &&
		near lines "$(grep -c ' instructions ' "$report")" 2 0 &&
		near tree "$(count instructions)" 51000000 1000000 &&
		exits 0 taskset 1 syst -e instructions taskset 2 duet lockstep 50000 &&
		near CPUs "$(count instructions)" 51000000 1000000
}

hybrid_samples_on_both_types() {
	for mask in 1 2; do
		exits 0 taskset "$mask" notify_self -e branches -c 100000 -n 550000 &&
			says '^5 notifications' &&
			exits 0 taskset "$mask" task_smpl -j 0 -c 100000 -R branches duet lockstep 550 &&
			says '^5 samples taken, 5 delivered' ' branches 49[89][0-9]{2}( |$)' || return
	done
}

hybrid_sets_need_one_type() {
	exits 125 multiplex -e instructions -n -e branches true && says cpu_core/instructions/ &&
		exits 0 taskset 1 multiplex -e cpu_core/instructions/ -n -e cpu_core/branches/ true
}

stay_patched
case ${1:?counts, times or hybrid} in
counts)
	ktap_test 'self is exact' self_is_exact
	ktap_test 'task is exact' task_is_exact
	ktap_test 'task follows children' task_follows_children
	ktap_test 'task attaches to a thread' task_attaches
	ktap_test 'task lets go at Ctrl-C' task_lets_go_at_ctrl_c
	ktap_test 'syst tells CPUs apart' syst_tells_cpus_apart
	ktap_test 'notify_self hears each overflow' notify_self_hears_each_overflow
	ktap_test 'task_smpl has a first period' task_smpl_has_a_first_period
	ktap_test 'task_smpl records and resets' task_smpl_records_and_resets
	ktap_test 'task_smpl repeats a seed' task_smpl_repeats_a_seed
	ktap_test 'task_smpl follows children' task_smpl_follows_children
	ktap_test 'multiplex cascades' multiplex_cascades
	ktap_test 'exit statuses pass through' statuses_pass_through
	ktap_test 'errors are explained' errors_are_explained
	ktap_test 'syst passes over an offline CPU' syst_passes_over_an_offline_cpu
	;;
times)
	ktap_test 'task_smpl has a long period' task_smpl_has_a_long_period
	if on_debug_kernel; then
		ktap_skip 'multiplex estimates' "the debug kernel's own work stretches the turns"
	else
		ktap_test 'multiplex estimates' multiplex_estimates
	fi
	ktap_test 'multiplex scales no set that never ran' multiplex_scales_no_set_that_never_ran
	;;
hybrid)
	ktap_test 'both core types are counted' hybrid_counts_on_both_types
	ktap_test 'both core types are sampled' hybrid_samples_on_both_types
	ktap_test 'sets need one core type' hybrid_sets_need_one_type
	;;
esac
ktap_finish
