#!/bin/sh
# SPDX-License-Identifier: MIT
# How sample_cost.sh measures. It sets unit, repeats and scratch, and sources this.
# shellcheck disable=SC2034,SC2154

profile=$scratch/profile
floor=/sys/module/bench_floor/parameters
cpus=1

# calculate EXPRESSION: the shell has no fractions.
calculate() {
	awk "BEGIN { printf \"%.1f\", $1 }"
}

metered() {
	bench_meter "$unit" "$cpus" "$scratch/reading" "$@"
}

# These run a command under a profiler, and then print how many samples it kept.

bare() {
	metered "$@" && echo 0
}

# with_perf OPTION... -- COMMAND...
with_perf() {
	# shellcheck disable=SC2086
	if metered perf record $perf_flags -o "$profile" "$@" 2>"$scratch/complaints"; then
		bench_samples "$profile"
	else
		cat "$scratch/complaints" >&2
		return 1
	fi
}

# with_record OPTION... -- COMMAND...
with_record() {
	metered pmusamp record -q --strict -o "$profile" "$@" && bench_samples "$profile"
}

# with_reader FORMAT EVENT PERIOD COMMAND...
with_reader() {
	metered bench_reader "$@"
}

# with_smpl_pebs OPTION... -- COMMAND...
with_smpl_pebs() {
	metered smpl_pebs --strict "$@" >"$scratch/report" &&
		awk '/^Samples:/ { gsub(",", ""); print $2 }' "$scratch/report"
}

# with_floor instructions|clock PERIOD COMMAND...
with_floor() {
	parameter=$floor/$1
	shift
	# shellcheck disable=SC2016
	metered sh -c 'echo "$1" >"$0" && shift && exec "$@"' "$parameter" "$@" &&
		echo 0 >"$parameter" && cat "$floor/samples"
}

# Hooks outlast their users, ours by two seconds and perf's by one.
settle() {
	sleep 3
}

# once PROFILER... COMMAND...: sets reading and samples.
once() {
	rm -f "$profile"
	samples=$("$@")
	read -r reading <"$scratch/reading"
}

# best PREPARATION PROFILER... COMMAND...: the same, from the cheapest of some runs.
best() {
	preparation=$1 least=''
	shift
	for _ in $(seq "$repeats"); do
		$preparation
		once "$@"
		[ "$least" ] && [ "$least" -le "$reading" ] || least=$reading its_samples=$samples
	done
	reading=$least samples=$its_samples
}

# growth AMOUNT PROFILER... COMMAND...: the command takes an amount as its last word.
# Sets reading and samples to what so much more of it adds, so that start-up cancels.
growth() {
	extra=$1 base=$(($1 / 10 + 1))
	shift
	settle
	# Only the first run pays for hooks.
	once "$@" "$base"
	best : "$@" "$base"
	first_reading=$reading first_samples=$samples
	best : "$@" $((base + extra))
	reading=$((reading - first_reading)) samples=$((samples - first_samples))
}

# added AMOUNT 'CHORE' PROFILER...: sets them to what the profiler adds to that growth.
# shellcheck disable=SC2086
added() {
	amount=$1 chore=$2
	shift 2
	unprofiled="$scratch/bare $chore $amount"
	if [ ! -f "$unprofiled" ]; then
		growth "$amount" bare chores $chore
		echo "$reading" >"$unprofiled"
	fi
	read -r work <"$unprofiled"
	growth "$amount" "$@" chores $chore
	reading=$((reading - work))
}

# sample_cost TURNS PROFILER...: sets cost. The turns are shared among the CPUs.
sample_cost() {
	turns=$(($1 / cpus))
	shift
	added "$turns" "spin $cpus" "$@"
	[ "$samples" -gt 0 ] || {
		echo "$*: the longer run has no more samples" >&2
		exit 1
	}
	cost=$(calculate "$reading / $samples")
}
