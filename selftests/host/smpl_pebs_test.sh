#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_pebs from the host: 'make run', and bzip2's profile against callgrind's counts.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh
. selftests/lib/report.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
report=$work/report
build=${PMUSAMP_BUILD:-build}
squeeze=$build/selftests/workloads/squeeze
# A third of a megabyte of English and C, which comes with the compiler.
input=/usr/include/linux/nl80211.h

make_run() {
	exits 0 make run O="$build" && says '^Method: +PEBS, batched' ' sixty_percent +shares$'
}

# Leaves "FUNCTION PERCENT" for the eight functions with the most instructions of their own.
count_instructions() {
	selftests/vm/make "$squeeze" &&
		valgrind -q --tool=callgrind --callgrind-out-file="$work/counts" \
			"$squeeze" "$input" 3 &&
		callgrind_annotate --auto=no --show-percs=no --threshold=100 "$work/counts" |
		tr -d , | awk '
			/PROGRAM TOTALS/ { all = $1; next }
			all && $1 ~ /^[0-9]+$/ && rows++ < 8 {
				sub(/.*:/, "", $2)
				printf "%s %.2f\n", $2, 100 * $1 / all
			}' >"$work/top" &&
		[ "$(wc -l <"$work/top")" = 8 ]
}

# With some 100,000 samples, a point is six standard errors or more. The reader shares the
# CPU, or a host that stalled its own would let the ring overflow.
agrees_with_callgrind() {
	exits 0 selftests/vm/run --kernel "$1" --light --file "$input" \
		"taskset 1 smpl_pebs -c 3001 squeeze $input 3" &&
		says '^Method: +PEBS, batched' ' 0 lost$' && [ -s "$work/top" ] || return
	grep ^Samples: "$report"
	while read -r name percent; do
		says " $name +squeeze\$" && near "$name" "$(share "$name")" "$percent" 1 || return
	done <"$work/top"
}

ktap_test "'make run' profiles the sample program" make_run
ktap_test 'callgrind counts the instructions of bzip2' count_instructions
for kernel in 6.1 6.12; do
	ktap_test "its top eight functions are within a point on Linux $kernel" \
		agrees_with_callgrind "$kernel"
done
ktap_finish
