#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks a guest with stock Linux and stock perf alone, before any test relies on it.
# The argument is what the CPU should offer to stock Linux: clock, counters or pebs.
# shellcheck disable=SC2317
. ktap.sh

offers=${1:?clock, counters or pebs}

# samples OPTION...: succeeds if perf takes at least 50 samples of a busy shell.
samples() {
	# shellcheck disable=SC2016
	perf record -q -B -N --no-bpf-event -o /tmp/stock.data "$@" -- \
		sh -c 'i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done' || return
	taken=$(perf script -i /tmp/stock.data -F tid | wc -l)
	echo "$taken samples"
	[ "$taken" -ge 50 ]
}

has_no_counters() {
	perf stat -e instructions true 2>&1 | grep 'not supported'
}

protections_are_on() {
	dmesg | grep 'page tables isolation: enabled' && grep -x 1 /proc/sys/kernel/nmi_watchdog
}

user_is_unprivileged() {
	[ "$(su user -c 'id -u')" = 1000 ] && [ "$(sudo id -u)" = 0 ] && ! su user -c 'sudo true'
}

debugging_is_mounted() {
	[ -f /sys/kernel/debug/dynamic_debug/control ] && [ -f /sys/kernel/tracing/trace ]
}

echo "# $(uname -rm)"
ktap_test 'an ordinary user' user_is_unprivileged
ktap_test 'debugfs and tracefs' debugging_is_mounted
ktap_test 'perf samples the clock' samples -e cpu-clock -c 500000
if [ "$offers" = clock ]; then
	ktap_test 'nothing counts instructions' has_no_counters
else
	ktap_test 'page-table isolation and the NMI watchdog' protections_are_on
fi
if [ "$offers" = pebs ]; then
	ktap_test 'perf samples with PEBS' samples -e instructions:upp -c 100003
fi
ktap_finish
