#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_pebs -d on 'misses', whose six places the model's caches serve in 5 to 200 cycles.
# Arguments: what the CPU and kernel give (levels, latency or nothing), and the CPU.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

gives=${1:?levels, latency or nothing}
cpu=${2:-0}

# cell LAST-TITLE ROW TITLE: from the table whose last column is LAST-TITLE, and ends in ROW.
cell() {
	awk -v last="$1" -v row="$2" -v title="$3" '
		!NF { column = 0 }
		column && $NF == row { print $column + 0 }
		$NF == last { for (i = 1; i <= NF; i++) if ($i == title) column = i }' "$report"
}

# Each CPU has its own caches, so the program must stay on one.
run() {
	exits 0 taskset $((1 << cpu)) smpl_pebs -d -c 503 misses && says ' 0 lost$' &&
		never_says ^Fallback
}

variables() {
	for place in fits_l1 fits_l2 fits_l3 fits_nowhere '[heap]' '[stack]'; do
		near "$place" "$(cell Variable "$place" Accesses)" 16.7 1 || return
	done
}

# The slowest load has 200 of 279 cycles, and leads the last table.
latencies() {
	near fits_l1 "$(cell Variable fits_l1 Cycles)" 5 1 &&
		near fits_l2 "$(cell Variable fits_l2 Cycles)" 14 2 &&
		near fits_nowhere "$(cell Variable fits_nowhere Cycles)" 200 1 &&
		near 'its share' "$(cell Variable fits_nowhere Latency)" 71.7 3 &&
		grep -A 1 '^ *Latency .* Instruction' "$report" |
		grep -E ' fits_nowhere +read_uncached[.a-z0-9]*\+0x[0-9a-f]+ +misses\.c:2[12]$'
}

levels() {
	near L1 "$(cell Level L1 Accesses)" 50 1.5 && near L2 "$(cell Level L2 Accesses)" 16.7 1.5 &&
		near L3 "$(cell Level L3 Accesses)" 16.7 1.5 &&
		near RAM "$(cell Level RAM Accesses)" 16.7 1.5 &&
		says ' L1 (9[0-9]|100)% +fits_l1$' ' L2 (9[0-9]|100)% +fits_l2$' \
			' L3 (9[0-9]|100)% +fits_l3$' ' RAM 100% +fits_nowhere$'
}

no_levels() {
	says '^Missing: +data source: .' && never_says ' Level\b'
}

# The event is the first level's misses, of which read_cached() has two in three.
only_code() {
	says 'hold no data address, cache level or latency' &&
		near read_uncached "$(share read_uncached)" 33.3 2
}

ktap_test 'loads are sampled' run
if [ "$gives" = nothing ]; then
	ktap_test 'it shows where loads miss, and says what it lacks' only_code
	ktap_finish
fi
ktap_test 'variables, heap and stack' variables
ktap_test 'slow loads' latencies
if [ "$gives" = levels ]; then
	ktap_test 'cache levels' levels
else
	ktap_test 'it says that it has no data source' no_levels
fi
ktap_finish
