#!/bin/sh
# SPDX-License-Identifier: MIT
# A tiny pass of the benchmark as a real machine runs it. Its figures mean nothing.
# shellcheck disable=SC2317
. ktap.sh

bench=selftests/bench
export BENCH_PERCENT=1 BENCH_REPEATS=1

settings() {
	cat /proc/sys/kernel/perf_event_max_sample_rate /proc/sys/kernel/perf_cpu_time_max_percent
	cat /proc/mounts
	cut -d ' ' -f 1 /proc/modules
	ls /dev/shm
}

measures_and_restores() {
	before=$(settings)
	"$bench"/on_this_machine.sh /tmp/results interrupts || return
	figures=' +-?[0-9]+ +-?[0-9]+ +(-|-?[0-9]+\.[0-9]{3})'
	grep -Eq "^Counter interrupt$figures" /tmp/results/report.txt &&
		grep -Eq "^  above an empty handler$figures  <= 1/4 +(holds|MISSED|noise)$" \
			/tmp/results/report.txt && [ "$(settings)" = "$before" ]
}

restores_when_stopped() {
	before=$(settings)
	"$bench"/sample_cost.sh time length >/tmp/figures &
	until [ -s /tmp/figures ] || ! kill -0 $!; do
		usleep 10000
	done
	during=$(settings)
	kill $!
	wait $!
	[ "$during" != "$before" ] && [ "$(settings)" = "$before" ]
}

judges() {
	verdicts=$(printf 'row\tx\t%s\t%s\t%s\n' 10 100 '<= 1/10' 11 100 '<= 1/10' 99 100 '< 1' \
		100 100 '< 1' 91 100 '~ 1/10' 89 100 '~ 1/10' 111 100 '~ 1/10' -1 100 '< 1' |
		awk -f "$bench"/table.awk | awk '{ printf "%s ", $NF }')
	echo "$verdicts"
	[ "$verdicts" = 'holds MISSED holds MISSED holds MISSED MISSED noise ' ]
}

ktap_test 'the benchmark prints figures, and leaves the machine as it was' measures_and_restores
ktap_test 'so does one that is stopped' restores_when_stopped
ktap_test 'verdicts follow the targets' judges
ktap_finish
