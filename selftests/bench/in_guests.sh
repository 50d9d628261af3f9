#!/bin/sh
# SPDX-License-Identifier: MIT
# in_guests.sh [CASE...]: "make bench". Counts guest instructions, and prints the tables.
# KERNEL and CPU choose the guest, and RUN_FLAGS has more options for the runner.
set -eu
cd "$(dirname "$0")/../.."

bench=selftests/bench
results=${PMUSAMP_BUILD:-build}/bench
judged=${CPU:-icelake}

# measure CPU CPUS JUDGE CASE...
measure() {
	cpu=$1 nr_cpus=$2 judge=$3
	shift 3
	rm -f "$results/failed"
	{
		# shellcheck disable=SC2086
		selftests/vm/run --kernel "${KERNEL:-6.12}" --cpu "$cpu" --smp "$nr_cpus" --icount \
			--timeout 3600 --no-module --kmod $bench/floor --file $bench ${RUN_FLAGS-} -- \
			"BENCH_PERCENT=${BENCH_PERCENT-} BENCH_REPEATS=${BENCH_REPEATS-} \
			$bench/sample_cost.sh instructions $*" ||
			touch "$results/failed"
	} | tee "$results/$cpu-$nr_cpus.tsv" | $bench/table.sh "$judge"
	[ ! -e "$results/failed" ]
}

mkdir -p "$results"
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $($bench/sample_cost.sh list) skylake
on_one_cpu=$(printf '%s\n' "$@" | grep -vx -e cpus -e skylake | xargs)

# shellcheck disable=SC2086
[ -z "$on_one_cpu" ] || measure "$judged" 1 yes $on_one_cpu
for name; do
	case $name in
	rates)
		awk -f $bench/chart.awk "$results/$judged-1.tsv" >"$results/cost.svg"
		printf '\nCost against sampling rate: %s\n' "$results/cost.svg"
		;;
	cpus) measure "$judged" 4 yes cpus ;;
	skylake) [ "$judged" = skylake ] || measure skylake 1 no batches kernel ;;
	esac
done
