# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Runs pmusamp stat, and judges its table. Goes after report.sh.
# shellcheck disable=SC2154 # report.sh sets $report

count() {
	exits 0 pmusamp stat "$@"
}

# cell EVENT COLUMN: 2 is the count; with multiplexing, 3 the estimate and 4 the share.
cell() {
	awk -v event="$1" -v column="$2" '$1 == event { print $column + 0; exit }' "$report"
}

# counted EVENT WANTED [TOLERANCE]
counted() {
	near "$1" "$(awk -v event="$1" '$1 == event { print $2; exit }' "$report")" "$2" "${3:-0}"
}

# await PATTERN FILE
await() {
	for _ in $(seq 600); do
		grep -qs "$1" "$2" && return
		sleep 0.1
	done
	complain "'$1' never came to $2"
}

# count_relay CALLS OPTION...: attaches to a process whose threads come and go.
count_relay() {
	rm -f /tmp/ready "$report"
	"${relay:-mallocs}" relay "$1" >/tmp/ready &
	target=$!
	shift
	await ready /tmp/ready || return
	[ -z "${relay:-}" ] || rm "$relay"
	pmusamp stat -p "$target" "$@" 2>"$report" &
	await Ctrl-C "$report"
	kill -USR1 "$target"
	wait $! || complain "the status is $?"
}

# as_user PARANOID COMMAND...: runs it as an ordinary user, at that level.
as_user() {
	level=$(sysctl -n kernel.perf_event_paranoid)
	sysctl -qw kernel.perf_event_paranoid="$1"
	shift
	su user -c "$*"
	user_status=$?
	sysctl -qw kernel.perf_event_paranoid="$level"
	return "$user_status"
}
