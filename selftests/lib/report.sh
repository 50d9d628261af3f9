# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Runs smpl_pebs, and judges its report. A judge that fails prints the report.

report=/tmp/report.$$

complain() {
	echo "$*, in:"
	head -n 80 "$report"
	return 1
}

# exits STATUS COMMAND...: keeps the command's output as the report.
exits() {
	wanted=$1
	shift
	"$@" >"$report" 2>&1
	status=$?
	[ "$status" = "$wanted" ] || complain "wanted status $wanted, got $status"
}

profile() {
	exits 0 smpl_pebs "$@"
}

# says PATTERN...: each extended regular expression matches a line.
says() {
	for pattern; do
		grep -Eq -e "$pattern" "$report" || complain "no line matches '$pattern'" || return
	done
}

never_says() {
	! grep -Eq -e "$1" "$report" || complain "a line matches '$1'"
}

# share FUNCTION [FILE]: its percentage in the table of functions.
share() {
	awk -v name="$1" -v file="${2:-}" '$2 ~ /^[0-9.]+-[0-9.]+%$/ && $4 == name &&
		(file == "" || $5 == file) { sum += $1 } END { print sum + 0 }' "$report"
}

# near WHAT SEEN WANTED TOLERANCE
near() {
	echo "$1: $2, wanted $3"
	awk -v seen="$2" -v wanted="$3" -v tolerance="$4" 'BEGIN {
		exit !(seen != "" && wanted != "" &&
		       seen - wanted <= tolerance && wanted - seen <= tolerance) }' ||
		complain "that is more than $4 apart"
}

# reads_60_30_10 TOLERANCE: for a report on the workload 'shares'.
reads_60_30_10() {
	near sixty_percent "$(share sixty_percent)" 60 "$1" &&
		near thirty_percent "$(share thirty_percent)" 30 "$1" &&
		near ten_percent "$(share ten_percent)" 10 "$1"
}

eventually() {
	IFS=. read -r asked_at _ </proc/uptime
	while IFS=. read -r uptime _ </proc/uptime && [ "$uptime" -lt $((asked_at + 120)) ]; do
		"$@" && return
		sleep 0.1
	done
	complain "this never held: $*"
}

# An emulated CPU runs on while a busy host delays its tick, and perf would take the interrupts of
# that long tick for too many. This lasts for the rest of the boot. Linux refuses a new rate while
# it is told never to lower it.
never_throttle() {
	sysctl -qw kernel.perf_cpu_time_max_percent=99 kernel.perf_event_max_sample_rate=10000000 \
		kernel.perf_cpu_time_max_percent=0
}

has_asleep_child() {
	read -r sleeper _ <"/proc/$1/task/$1/children"
	grep -qs '(sleep) S' "/proc/$sleeper/stat" && grep -qs ') S ' "/proc/$1/stat"
}

# The first user of perf or of batches makes the kernel patch its code, which takes an emulator
# a second. An idle user that lasts until the script ends spares the others that.
stay_patched() {
	smpl_pebs sleep 1000 >/dev/null 2>&1 &
	idle=$!
	trap 'kill "$idle"; wait "$idle"' EXIT
	# Its start-up would show in the counts of a CPU.
	until ! kill -0 "$idle" 2>/dev/null || has_asleep_child "$idle"; do
		sleep 0.1
	done
}
