#!/bin/sh
# SPDX-License-Identifier: MIT
# pmusamp doctor and pmusamp list, on machines whose state is known.
#   doctor_test.sh pebs|netburst|none|locked
# shellcheck disable=SC2016,SC2086,SC2317
. ktap.sh
. report.sh
. stat.sh

healthy() {
	exits 0 pmusamp doctor && never_says 'limited|BROKEN' &&
		says '^PEBS +ok +available, in batches' '^watchdog +ok +it holds one counter'
}

# Each cure, as it is printed, must lead to the next finding.
permissions() {
	exits 1 as_user 3 pmusamp doctor && says '^permissions +BROKEN' 'paranoid=2' '^module +ok' \
		'^probes +limited' '^symbols +limited' &&
		exits 0 as_user 2 pmusamp doctor && says '^permissions +limited .*kernel mode' &&
		exits 0 as_user 1 pmusamp doctor && says '^symbols +ok' 'paranoid=0' &&
		exits 0 as_user 0 pmusamp doctor && says '^permissions +ok'
}

without_module() {
	# A facility may linger, and a context be freed late.
	eventually rmmod pmusamp 2>/dev/null || return
	exits 1 as_user 2 pmusamp doctor && says '^module +BROKEN' 'cure: .*insmod' '^PEBS +ok' &&
		exits 0 as_user 3 pmusamp list instructions && says '^instructions +hardware +yes'
	result=$?
	insmod pmusamp.ko
	return $result
}

generic_events_are_perfs() {
	perf list --raw-dump hw | xargs -n 1 | sort >/tmp/perf
	exits 0 pmusamp list hardware || return
	awk '$2 == "hardware" && !/the same as/ { print $1 }' "$report" |
		sed 's/^cycles$/cpu-cycles/; s/^branches$/branch-instructions/' | sort | diff /tmp/perf -
}

precise_events() {
	exits 0 pmusamp list precise && never_says '^[^ ]+ +[^ ]+ +no( |$)' &&
		says '^mem-loads +sysfs +yes' '^MEM_INST_RETIRED:ALL_LOADS +libpfm4 +yes' &&
		exits 0 pmusamp list && says '^cpu-clock +software +no' '^cache-misses +hardware +no' \
		'^UOPS_ISSUED:ANY +libpfm4 +no' 'probe:' && never_says stalled-cycles
}

patterns() {
	exits 0 pmusamp list 'inst_ret*any' && says '^INST_RETIRED:ANY_P ' && never_says PREC_DIST &&
		count -e "$(awk '$2 == "libpfm4" { print $1 }' "$report" | xargs | tr ' ' ,)" true &&
		exits 1 pmusamp list instrctions && says 'did you mean instructions' &&
		exits 2 pmusamp list a b
}

netburst() {
	exits 0 pmusamp doctor && says '^PMU +limited .*unreliable' '^PEBS +ok' '^watchdog +ok' &&
		exits 0 pmusamp list precise && never_says '^(instr|cycles)' &&
		says '^front_end_event:NBOGUS ' '^replay_event:L1_LD_MISS ' '^x87_FP_uop:ALL ' || return
	sysctl -qw kernel.nmi_watchdog=1
	exits 0 pmusamp doctor && says '^watchdog +limited' 'cure: .*nmi_watchdog=0'
	result=$?
	sysctl -qw kernel.nmi_watchdog=0
	return $result
}

no_pmu() {
	exits 0 pmusamp doctor && says '^PMU +limited' '^PEBS +limited' '^watchdog +ok' &&
		exits 0 pmusamp list && says '^task-clock ' 'no PMU' && never_says ' (yes|hardware|libpfm4)  '
}

locked() {
	mount -t securityfs none /sys/kernel/security
	exits 1 pmusamp doctor && says '^module +BROKEN' '^lockdown +limited .*locked down' 'cure: +sign'
}

case $1 in
pebs)
	ktap_test 'doctor: a healthy machine' healthy
	ktap_test "doctor: an ordinary user's rights" permissions
	ktap_test 'both work without the module' without_module
	ktap_test "list: the generic events are perf's" generic_events_are_perfs
	ktap_test 'list: precise events' precise_events
	ktap_test 'list: patterns' patterns
	;;
netburst) ktap_test 'NetBurst' netburst ;;
none) ktap_test 'no PMU' no_pmu ;;
locked) ktap_test 'lockdown' locked ;;
esac
ktap_finish
