#!/bin/sh
# SPDX-License-Identifier: MIT
# sample_cost.sh [TURNS]: guest instructions for each sample, ours and perf record's.
# It needs --icount. docs/benchmarks.md has the method.
set -eu

short=500
span=${1:-10000} # turns that the long run has more
period=5003 # instructions
clock_period=20000 # nanoseconds
fast_paths=/sys/module/pmusamp/parameters/fast_paths

samples_in_file() {
	perf report -i /tmp/bench.data --stats | awk '/SAMPLE events/ { print $3; exit }'
}

# These run a command under a profiler, and then print how many samples it kept.

bare() {
	bench_meter /tmp/meter "$@"
	echo 0
}

# with_perf OPTION... -- COMMAND...
with_perf() {
	bench_meter /tmp/meter perf record -q -B -N --no-bpf-event -o /tmp/bench.data "$@"
	samples_in_file
}

# with_record OPTION... -- COMMAND...
with_record() {
	bench_meter /tmp/meter pmusamp record -q --strict -o /tmp/bench.data "$@"
	samples_in_file
}

# with_reader FORMAT EVENT PERIOD COMMAND...
with_reader() {
	bench_meter /tmp/meter bench_reader "$@"
}

# Its samples are the model's records.
with_smpl_pebs() {
	bench_meter /tmp/meter smpl_pebs --strict -e instructions:upp -c $period "$@" >/dev/null
	cut -d ' ' -f 2 /tmp/meter
}

# measure TURNS PROFILER...: sets instructions and samples.
measure() {
	turns=$1
	shift
	rm -f /tmp/bench.data*
	# Hooks outlast a context by two seconds; no run may pay for another's.
	sleep 3
	samples=$("$@" shares_static "$turns")
	read -r instructions _ </tmp/meter
}

# growth PROFILER...: sets them to what the long run has more than the short one.
growth() {
	measure "$short" "$@"
	first_instructions=$instructions first_samples=$samples
	measure "$long" "$@"
	instructions=$((instructions - first_instructions))
	samples=$((samples - first_samples))
}

# set_span TURNS: sets work to the guest's instructions for so many, unprofiled.
set_span() {
	long=$((short + $1))
	work=$((work_in_span * $1 / span))
}

# cost PROFILER...: sets cost.
cost() {
	growth "$@"
	[ "$samples" -gt 0 ] || {
		echo "$*: the longer run has no more samples" >&2
		exit 1
	}
	cost=$(((instructions - work + samples / 2) / samples))
}

# peer OPTION...: measures perf record, for the rows that follow.
peer() {
	cost with_perf "$@" --
	peer_cost=$cost
}

# row NAME PROFILER...
row() {
	name=$1
	shift
	cost "$@"
	awk -v name="$name" -v n="$samples" -v ours="$cost" -v peer="$peer_cost" 'BEGIN {
		printf "%-34s %8d %8d %12d %6.2f\n", name, n, ours, peer, ours / peer }'
}

echo "Linux $(uname -r), $(cat /sys/devices/cpu/caps/pmu_name) (emulated), $(perf --version)"
printf '%-34s %8s %8s %12s %6s\n' 'Guest instructions for each sample' samples pmusamp \
	'perf record' ratio

# Neither side may be throttled. Linux takes a new rate only while it may lower it.
echo 99 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 1000000 >/proc/sys/kernel/perf_event_max_sample_rate
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent

# The first run of anything also pays for what the kernel sets up once.
measure 1 with_perf -e instructions:upp -c $period --
measure 1 with_record -e instructions:upp -c $period --
long=$((short + span))
growth bare
work_in_span=$instructions

set_span "$span"
peer -e instructions:upp -c $period
row 'PEBS batches, smpl_pebs' with_smpl_pebs --batch on
row 'PEBS batches, library alone' with_reader pebs instructions:upp $period
row 'PEBS batches, to a file' with_record -e instructions:upp -c $period --batch on --
echo N >$fast_paths
row 'PEBS batches, fast paths off' with_record -e instructions:upp -c $period --batch on --
echo Y >$fast_paths

# Interrupts are slow to emulate, and dear enough to show in a shorter run.
set_span $((span / 5))

# Asking for a clock other than its own makes perf take an interrupt for each record.
peer -e instructions:upp -c $period -k monotonic
row 'PEBS, a record at a time' with_record -e instructions:upp -c $period --batch off --

peer -e instructions:u -c $period
row 'Counter interrupts' with_record -e instructions:u -c $period --format default --

set_span "$span"
peer -e cpu-clock:u -c $clock_period
row 'Clock' with_record -e cpu-clock:u -c $clock_period --
