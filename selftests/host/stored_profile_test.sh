#!/bin/sh
# SPDX-License-Identifier: MIT
# Every release reads a profile of version 1, whose programs are not on this machine. Never
# record it again. It was made in a guest, by:
#
#   pmusamp record --paused --off-cpu --call-graph dwarf -m 16M -e ref-cycles:u -c 40009 sh -c \
#       'pmusamp ctl on $PPID; callers plain 200; stories naps 2; pmusamp ctl off $PPID'
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh
. selftests/lib/report.sh

build=${PMUSAMP_BUILD:-build}
selftests/vm/make "$build/bin/pmusamp" || exit
profile=selftests/fixtures/format1.data
report=$(mktemp)
trap 'rm -f "$report"' EXIT
unset DEBUGINFOD_URLS

reads() {
	exits 0 "$build/bin/pmusamp" report -i "$profile" "$@"
}

# The figures are those that the recorder printed.
notes() {
	reads && says '^Command: +sh -c .*, exit status 0$' '^Time: +1\.230 s elapsed, 0\.674 s on a CPU' \
		'^Sampling: +on for 0\.826 s, in 1 window' '^Period: +40009 with 50% jitter' \
		'^Fallback: +no PEBS' '^Method: +counter interrupts' '^Samples: +245 taken, 0 lost' \
		'^Event: +off-cpu' '^Samples: +7 taken' '^Stacks: .* 5 of 7 complete'
}

# weighs EVENT PROGRAM FILE PATTERN: the stacks that match weigh what perf finds in that file.
weighs() {
	reads -e "$1" --as folded || return
	stock=$(perf script -f -i "$profile" -G -F comm,period,event,ip,dso |
		awk -v event="$1:" -v program="$2" -v file="$3" '
			$1 == program && $3 == event && $5 ~ file { sum += $2 } END { print sum }')
	near "$1" "$(awk -v pattern="$4" '$0 ~ pattern { sum += $NF } END { print sum }' "$report")" \
		"$stock" 0
}

ktap_test 'its notes' notes
ktap_test 'its samples and names' weighs ref-cycles:u callers /callers ';main;work;(often|seldom);leaf '
ktap_test 'its sleeps' weighs off-cpu stories libc ';main;naps;(long|short)_nap;'
ktap_finish
