#!/bin/sh
# SPDX-License-Identifier: MIT
# on_this_machine.sh DIRECTORY [CASE...]: "make bench-here". Measures wall time, as root,
# and leaves in the directory what to send us. The modules are in the current one.
set -eu

bench=$(dirname "$0")
results=${1:?usage: $0 DIRECTORY [CASE...]}
shift

describe() {
	grep -E '^(model name|cpu family|model|stepping|microcode)\s*:' /proc/cpuinfo | sort -u
	grep -qw hypervisor /proc/cpuinfo && echo 'under a hypervisor'
	echo "$(nproc) CPUs"
	cd /sys/devices/system/cpu
	grep -s . smt/active cpu0/cpufreq/scaling_governor vulnerabilities/meltdown \
		vulnerabilities/spectre_v2 /proc/sys/kernel/nmi_watchdog || :
	pmusamp --version
}

command -v perf >/dev/null || {
	echo 'there is no perf to compare with; on Debian, install linux-perf' >&2
	exit 2
}
mkdir -p "$results"
rm -f "$results/failed"
(describe) | tee "$results/report.txt"
{ "$bench/sample_cost.sh" time "$@" 2>&1 || touch "$results/failed"; } |
	tee "$results/figures.tsv" | "$bench/table.sh" | tee -a "$results/report.txt"
if grep -q ^point "$results/figures.tsv"; then
	awk -f "$bench/chart.awk" "$results/figures.tsv" >"$results/cost.svg"
fi

echo
[ ! -e "$results/failed" ] || echo 'The benchmark did not finish, which we would also like to know.'
echo "Please send us report.txt and figures.tsv, from $results. They hold what is printed above,"
echo 'and the points of the chart.'
[ ! -e "$results/failed" ]
