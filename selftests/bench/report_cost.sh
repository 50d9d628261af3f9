#!/bin/sh
# SPDX-License-Identifier: MIT
# report_cost.sh [SAMPLES]: time and memory of pmusamp report, beside perf report's.
# It runs on the host, and needs stock perf to be allowed to record there.
set -eu
cd "$(dirname "$0")/../.."

wanted=${1:-5000000}
period=20000 # nanoseconds
build=${PMUSAMP_BUILD:-build}
pmusamp=$build/bin/pmusamp
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset DEBUGINFOD_URLS

# record NAME KIB: stops the program once the profile has that size, and prints its samples.
record() {
	perf --buildid-dir "$work/cache" record -q -N --no-bpf-event -e cpu-clock -c $period -g \
		--max-size "$2K" -o "$work/$1" -- \
		"$work/words" /usr/include/linux/nl80211.h 1000000 2>/dev/null || :
	"$pmusamp" report -i "$work/$1" | awk '/^Samples:/ { print $2 - $4 }'
}

# measure LABEL SAMPLES COMMAND...
measure() {
	label=$1 samples=$2
	shift 2
	env time -o "$work/time" -f '%U %S %e %M' "$@" >/dev/null 2>&1
	awk -v label="$label" -v samples="$samples" '{
		printf "%-42s %8d %8.2f %8.2f %8.1f\n", label, samples, $1 + $2, $3, $4 / 1024
	}' "$work/time" | tee -a "$work/rows"
}

# ratio TEXT ROW ROW
ratio() {
	awk -v text="$1" -v a="$2" -v b="$3" '
		NR == a { samples = $(NF - 3); time = $(NF - 2); memory = $NF }
		NR == b { by_samples = $(NF - 3); by_time = $(NF - 2); by_memory = $NF }
		END {
			printf "%s: %.1f times the samples, %.1f the CPU time, %.2f the memory\n",
				text, samples / by_samples, time / by_time, memory / by_memory
		}' "$work/rows"
}

make -s O="$build" "$pmusamp"
g++ -O2 -g -fno-omit-frame-pointer -pthread -o "$work/words" selftests/report/words.cc
trial=$(record trial 8000)
short=$(record short $((8000 * wanted / 10 / trial)))
long=$(record long $(($(wc -c <"$work/short") * wanted / short / 1000)))

printf '%-42s %8s %8s %8s %8s\n' '' Samples 'CPU, s' 'Wall, s' MiB
measure 'pmusamp report' "$short" "$pmusamp" report -i "$work/short"
measure 'pmusamp report' "$long" "$pmusamp" report -i "$work/long"
measure 'perf report --stdio' "$long" perf --buildid-dir "$work/cache" report --stdio \
	-i "$work/long"
measure 'perf report --stdio --no-inline -g none' "$long" perf --buildid-dir "$work/cache" \
	report --stdio --no-inline -g none -i "$work/long"
for format in flamegraph callgrind; do
	measure "pmusamp report --as $format" "$long" "$pmusamp" report --as $format -i "$work/long"
done
echo
ratio 'The long profile against the short' 2 1
ratio 'perf against pmusamp' 3 2
ratio 'perf without call graphs against pmusamp' 4 2
