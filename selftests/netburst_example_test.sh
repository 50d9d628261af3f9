#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_p4_pebs and the format's sysfs file. With the argument "ht", hyper-threading is on at first.
# shellcheck disable=SC2317
. ktap.sh

format=/sys/kernel/pmusamp/formats/pebs_p4
cpus=/sys/devices/system/cpu

is_described() {
	case $(uname -m) in
	x86_64) record='netburst64 record_bytes=144' ;;
	*) record='netburst32 record_bytes=40' ;;
	esac
	grep " status=available record=$record " "$format"
}

# Of the 100,000 loads from each array, those of three miss the first level.
finds_the_misses() {
	smpl_p4_pebs misses 100000 >/tmp/report
	status=$?
	cat /tmp/report
	[ "$status" = 0 ] && grep -q 'L1_LD_MISS.*format pebs_p4' /tmp/report &&
		grep -q ' 0 lost$' /tmp/report &&
		awk '$4 == "read_cached" { cached = $1 + 0 } $4 == "read_uncached" { uncached = $1 + 0 }
			END { exit !(cached > 62 && cached < 70 && uncached > 30 && uncached < 36) }' /tmp/report
}

refuses_hyper_threading() {
	grep ' status=unavailable reason="hyper-threading is on.*smt/control' "$format" &&
		! smpl_p4_pebs true 2>/tmp/refusal && grep 'hyper-threading is on' /tmp/refusal
}

keeps_the_second_thread_offline() {
	echo on >"$cpus/smt/control" && echo 0 >"$cpus/cpu1/online" &&
		smpl_p4_pebs sh -c "! echo 1 >$cpus/cpu1/online" &&
		echo 1 >"$cpus/cpu1/online"
}

if [ "${1-}" = ht ]; then
	ktap_test 'hyper-threading is refused' refuses_hyper_threading
	echo off >"$cpus/smt/control"
fi
ktap_test 'sysfs describes the records' is_described
ktap_test 'the example finds the loads that miss' finds_the_misses
[ "${1-}" != ht ] || ktap_test 'the second thread stays offline meanwhile' keeps_the_second_thread_offline
ktap_finish
