#!/bin/sh
# SPDX-License-Identifier: MIT
# pmusamp stat, against exact counts and stock perf.
#   stat_test.sh counters|multiplexed|hybrid|netburst|none
# shellcheck disable=SC2016,SC2086,SC2317
. ktap.sh
. report.sh
. stat.sh

# frames32 has 20 instructions around a loop of two, which it goes round 5,000,000 times.
TURNS=5000000
INSTRUCTIONS=$((2 * TURNS + 20))

exact_count() {
	count -o /tmp/counts -e instructions:u,cpu/event=0xc0,umask=0/u -e INST_RETIRED:ANY_P:u \
		frames32 && never_says instructions && cp /tmp/counts "$report" &&
		counted instructions:u $INSTRUCTIONS && counted cpu/event=0xc0,umask=0/u $INSTRUCTIONS &&
		counted INST_RETIRED:ANY_P:u $INSTRUCTIONS && never_says Estimate
}

agrees_with_perf() {
	perf stat -x ' ' -o /tmp/perf -e branches:u,page-faults:u frames32 >/dev/null &&
		count -e branches:u,page-faults:u frames32 || return
	for event in branches:u page-faults:u; do
		counted $event "$(awk -v event=$event '$2 == event { print $1 }' /tmp/perf)" || return
	done
}

defaults() {
	count frames32 && says '^task-clock +[0-9.]+ ms +[0-9.]+ CPUs$' '^context-switches ' \
		'^page-faults +[1-9]' '^instructions +[0-9]+ +[0-9.]+ per cycle$' '^branches ' \
		'^[0-9.]+ seconds elapsed$'
}

descendants() {
	# The last one begins only once the command has been seen to exit.
	count -e branches:u sh -c "frames32; frames32 & wait
		(until grep -q waiting $report; do sleep 0.3; done; frames32) &" &&
		says 'waiting for its descendants' && counted branches:u $((3 * TURNS)) $((TURNS / 2))
}

statuses() {
	exits 7 pmusamp stat -e task-clock sh -c 'exit 7' && says '^task-clock' &&
		exits 137 pmusamp stat -e task-clock sh -c 'kill -9 $$' && says '^task-clock' &&
		exits 127 pmusamp stat no-such-command && says 'command not found' && never_says Count
}

interrupted() {
	mkdir -p /dev/pts
	[ -e /dev/pts/ptmx ] || mount -t devpts devpts /dev/pts
	exits 130 keyboard pmusamp stat -e branches:u sh -c 'frames32; echo Ctrl-C; exec sleep 1000' &&
		counted branches:u $TURNS $((TURNS / 10)) &&
		exits 0 keyboard pmusamp stat -a && says '^cpu-clock '
}

process() {
	rm -f /tmp/go "$report"
	mkfifo /tmp/go
	sh -c 'read -r _ </tmp/go; frames32; frames32' >/dev/null &
	pmusamp stat -e branches:u -p $!,$! 2>"$report" &
	await Ctrl-C "$report"
	echo >/tmp/go
	wait $! && counted branches:u $((2 * TURNS)) $((TURNS / 10))
}

cpus() {
	set -- -e branches:u taskset -c 1 frames32
	count -a "$@" && counted branches:u $TURNS $((TURNS / 10)) &&
		count -C 1 "$@" && counted branches:u $TURNS $((TURNS / 10)) &&
		count -C 0 "$@" && counted branches:u 0 $((TURNS / 10))
}

ordinary_user() {
	exits 0 as_user 2 pmusamp stat frames32 && says 'user mode alone.*paranoid=1' &&
		counted instructions:u $INSTRUCTIONS && never_says context-switches &&
		exits 125 as_user 2 pmusamp stat -a true && says 'paranoid=0' &&
		exits 125 as_user 3 pmusamp stat true && says 'paranoid=2'
}

# refuses PATTERN ARGUMENT...
refuses() {
	pattern=$1
	shift
	exits 125 pmusamp stat "$@" && says "$pattern"
}

mistakes() {
	echo kept >/tmp/counts
	refuses 'did you mean instructions' -o /tmp/counts -e instrctions touch /tmp/ran &&
		refuses '^pmusamp stat: stalled-cycles-backend: ' -e cycles,stalled-cycles-backend true &&
		refuses 'leave out the braces' -e '{cycles,branches}' true &&
		refuses 'has 0 bytes' -e cycles, true &&
		refuses 'at most 64' -e "$(yes cs | head -n 65 | xargs | tr ' ' ,)" true &&
		refuses 'process 999999 does not exist' -p 999999 &&
		refuses 'CPU 7 does not exist' -C 0,7 true &&
		refuses '"1-0" is not a list of CPUs' -C 1-0 true &&
		refuses 'processes or CPUs' -a -p 1 &&
		refuses 'nothing to count' -e cycles &&
		refuses 'cannot write "/no/file"' -o /no/file touch /tmp/ran &&
		exits 127 pmusamp stat -o /tmp/counts /no/command &&
		[ ! -e /tmp/ran ] && grep -q kept /tmp/counts
}

# Eight events on four counters. Time must be steady, so this needs --icount.
# The run is long, as its start and end are not steady work.
multiplexed() {
	count -e branches:u scenes family 8000 && never_says Estimate || return
	exact=$(cell branches:u 2)
	count -e "$(yes branches:u | head -n 8 | xargs | tr ' ' ,)" scenes family 8000 &&
		says 'took turns' || return
	awk '$1 == "branches:u" { print $2, $3, $4 + 0 }' "$report" >/tmp/rows
	while read -r raw estimate share; do
		near estimate "$estimate" "$exact" $((exact / 20)) &&
			near 'raw count' "$raw" $((exact / 2)) $((exact / 6)) &&
			near share "$share" 50 15 || return
	done </tmp/rows
	near 'all shares' "$(awk '{ sum += $3 } END { print sum }' /tmp/rows)" 400 4 &&
		count -e cycles,instructions,"$(yes branches | head -n 8 | xargs | tr ' ' ,)" \
			scenes family 300 && says 'took turns' && never_says 'per cycle'
}

# CPU 0 is a Core and CPU 1 an Atom.
hybrid() {
	work='taskset -c 0 frames32; taskset -c 1 frames32; taskset -c 1 frames32'
	slack=$((TURNS / 10))
	for targets in '' -a; do
		count $targets -e branches:u sh -c "$work" && counted cpu_core $TURNS $slack &&
			counted cpu_atom $((2 * TURNS)) $slack &&
			counted branches:u $(($(cell cpu_core 2) + $(cell cpu_atom 2))) &&
			never_says Estimate || return
	done
}

# Linux 7.3 can leave out the time on the other type, and then there is no share to show.
one_core_type() {
	count -e cpu_atom/branches/u sh -c 'taskset -c 0 frames32; taskset -c 1 frames32' &&
		counted cpu_atom/branches/u $TURNS $((TURNS / 10)) &&
		says '/u +[0-9]+ +(- +[0-9.]+% +)?on cpu_atom alone$' && never_says 'took turns'
}

netburst() {
	count true && says 'left out.*unreliable' && never_says '^instructions' &&
		count -e instructions:u true && says 'ordinary counts are unreliable' '^instructions:u'
}

no_pmu() {
	count true && says 'found no PMU' '^task-clock ' '^page-faults +[1-9]' && never_says '^cycles' &&
		refuses '^pmusamp stat: cycles: .*no PMU' -e task-clock,cycles true
}

case $1 in
counters)
	stay_patched
	ktap_test 'three spellings give the exact count' exact_count
	ktap_test 'counts agree with perf' agrees_with_perf
	ktap_test 'default events' defaults
	ktap_test 'descendants count, and are waited for' descendants
	ktap_test "the status is the command's" statuses
	ktap_test 'Ctrl-C gives the counts' interrupted
	ktap_test 'a live process' process
	ktap_test 'CPUs' cpus
	ktap_test 'an ordinary user' ordinary_user
	ktap_test 'mistakes are refused before anything runs' mistakes
	;;
multiplexed) ktap_test 'estimates come near the exact count' multiplexed ;;
hybrid)
	ktap_test 'core types add up, unscaled' hybrid
	ktap_test 'an event of one core type is not scaled' one_core_type
	;;
netburst) ktap_test 'ordinary counts come with a warning' netburst ;;
none) ktap_test 'software events remain' no_pmu ;;
esac
ktap_finish
