#!/bin/sh
# SPDX-License-Identifier: MIT
# sample_cost.sh instructions|time [CASE...]: measures pmusamp beside perf record, as
# root, and prints lines for table.awk and chart.awk. docs/benchmarks.md has the method.
#
# It loads pmusamp.ko and bench_floor.ko from the current directory unless they are
# loaded, and leaves the modules and perf's limits as it found them.
# BENCH_PERCENT shortens or lengthens the runs, and BENCH_REPEATS repeats them.
# shellcheck disable=SC2317
set -eu

all_cases='batches kernel single interrupts clock stacks switches start idle length cpus rates'
perf_flags='-q -B -N --no-bpf-event --synth=no'
limits=/proc/sys/kernel/perf
precise=instructions:upp
batch_period=5003

unit=${1-}
case $unit in
instructions) percent=100 few=1 many=3 period=5003 clock_period=20000 ;;
time) percent=2000 few=5 many=5 period=20011 clock_period=50000 ;;
list) echo "$all_cases" && exit ;;
*)
	echo "usage: $0 list | instructions|time [CASE...]" >&2
	exit 2
	;;
esac
shift
percent=${BENCH_PERCENT:-$percent} few=${BENCH_REPEATS:-$few} many=${BENCH_REPEATS:-$many}
for name; do
	case " $all_cases " in
	*" $name "*) ;;
	*)
		echo "there is no case '$name'; choose from: $all_cases" >&2
		exit 2
		;;
	esac
done
[ "$(id -u)" = 0 ] || {
	echo "$0 loads modules, so run it as root" >&2
	exit 2
}
# The rest of the machine must not see our mounts.
[ "${BENCH_UNSHARED-}" ] || BENCH_UNSHARED=yes exec unshare -m "$0" "$unit" "$@"

# A turn is 1,000 instructions. Interrupts are dear enough to show in a shorter run.
long=$((3000 * percent))
short=$((period * percent / 10))
rounds=$((50 * percent))

# row LABEL OURS PEER [TARGET]: the target is for their ratio; table.awk has its forms.
row() {
	printf 'row\t%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "${4-}"
}

note() {
	printf 'note\t%s\n' "$1"
}

# Reading them is most of perf's start-up, which would only add noise to a sample's cost.
hide_kernel_symbols() {
	mount --bind /dev/null /proc/kallsyms
}

show_kernel_symbols() {
	umount /proc/kallsyms
}

# batch_cost TURNS [OPTION...]
batch_cost() {
	length=$1
	shift
	sample_cost "$length" with_record -e $precise -c $batch_period --batch on "$@" --
}

case_batches() {
	sample_cost "$long" with_perf -e $precise -c $batch_period --
	peer=$cost peer_bytes=$(wc -c <"$profile")
	batch_cost "$long"
	row 'PEBS batches, to a file' "$cost" "$peer" '<= 1/10'
	growth "$samples" bare chores write "$profile"
	row '  writing as many bytes, and no more' "$(calculate "$reading / $extra")" "$peer"
	batch_cost "$long" --format histogram
	row 'PEBS batches, into histogram' "$cost" "$peer" '<= 1/15'
	row "  bytes, for $(bench_samples "$profile") samples" "$(wc -c <"$profile")" \
		"$peer_bytes" '<= 1/100'
	sample_cost "$long" with_smpl_pebs -e $precise -c $batch_period --batch on --
	row 'PEBS batches, smpl_pebs' "$cost" "$peer"
	sample_cost "$long" with_reader pebs $precise $batch_period
	row 'PEBS batches, library alone' "$cost" "$peer"
}

case_kernel() {
	sample_cost "$long" with_perf -e instructions:pp -c $batch_period --
	peer=$cost
	show_kernel_symbols
	sample_cost "$long" with_record -e instructions:pp -c $batch_period --batch on --
	hide_kernel_symbols
	row 'PEBS batches with kernel mode, to a file' "$cost" "$peer"
}

# Asking for a clock other than its own makes perf take an interrupt for each record.
case_single() {
	sample_cost "$short" with_perf -e $precise -c "$period" -k monotonic --
	peer=$cost
	sample_cost "$short" with_record -e $precise -c "$period" --batch off --
	row 'PEBS, a record at a time' "$cost" "$peer"
}

# above_floor LABEL TURNS FLOOR EVENT PERIOD
above_floor() {
	sample_cost "$2" with_floor "$3" "$5"
	empty=$cost
	sample_cost "$2" with_perf -e "$4" -c "$5" --
	peer=$cost
	sample_cost "$2" with_record -e "$4" -c "$5" --format default --
	row "$1" "$cost" "$peer"
	row '  above an empty handler' "$(calculate "$cost - $empty")" \
		"$(calculate "$peer - $empty")" '<= 1/4'
}

case_interrupts() {
	above_floor 'Counter interrupt' "$short" instructions instructions:u "$period"
}

case_clock() {
	above_floor Clock $((clock_period * percent / 10)) clock cpu-clock:u "$clock_period"
}

# stack_cost LABEL EVENT FORMAT
stack_cost() {
	sample_cost "$short" with_perf -g -e "$2" -c "$period" --
	peer=$cost
	sample_cost "$short" with_record -g -e "$2" -c "$period" --format "$3" --
	row "$1" "$cost" "$peer" '<= 2/3'
}

case_stacks() {
	stack_cost 'Stacks of 16 frames, counter interrupt' instructions:u default
	stack_cost 'Stacks of 16 frames, PEBS' $precise pebs
}

# switch_cost LABEL TARGET TURNS PERIOD: a round leaves the CPU once, and comes back.
switch_cost() {
	added "$rounds" "ask $3" with_perf -e $precise -c "$4" --
	peer=$(calculate "$reading / $rounds")
	added "$rounds" "ask $3" with_record -e $precise -c "$4" --batch on --
	row "$1" "$(calculate "$reading / $rounds")" "$peer" "$2"
}

case_switches() {
	switch_cost 'Switch out and in, no records waiting' '<= 11/10' 0 1000000007
	switch_cost 'Switch out and in, 4 records waiting' '< 1' 4 1009
}

# start_cost LABEL TARGET OPTION...
start_cost() {
	label=$1 target=$2
	shift 2
	best settle with_perf "$@" -- chores spin 1 0
	peer=$reading
	best settle with_record "$@" -- chores spin 1 0
	row "$label" "$reading" "$peer" "$target"
}

case_start() {
	# The first run of anything also pays for what the kernel sets up once.
	once with_perf -e $precise -- chores spin 1 0
	once with_record -e $precise -- chores spin 1 0
	show_kernel_symbols
	start_cost 'Start to finish' '<= 1/5' -e $precise -c $batch_period
	start_cost "  with each one's default event" ''
	hide_kernel_symbols
	start_cost "  with the kernel's symbols hidden" '' -e $precise -c $batch_period
}

hooks() {
	grep -sc . /sys/kernel/tracing/enabled_functions || :
}

# Sets switch, interrupt and hooked.
idle_costs() {
	growth "$rounds" bare chores ask 0
	switch=$(calculate "$reading / $rounds")
	sample_cost "$short" with_floor instructions "$period"
	interrupt=$cost hooked=$(hooks)
}

case_idle() {
	case " $loaded " in
	*' pmusamp '*) rmmod pmusamp ;;
	*)
		note 'pmusamp.ko was loaded before, so the machine is not measured without it'
		return
		;;
	esac
	idle_costs
	first_switch=$switch first_interrupt=$interrupt first_hooked=$hooked
	insmod pmusamp.ko
	once with_record -e $precise -c $batch_period --batch on -- chores spin 1 1000
	idle_costs
	row 'No context / no module: a switch' "$switch" "$first_switch" '~ 1/100'
	row 'No context / no module: an NMI' "$interrupt" "$first_interrupt" '~ 1/100'
	row 'No context / no module: ftrace hooks' "$hooked" "$first_hooked" '~ 0'
}

case_length() {
	batch_cost $((long / 2))
	peer=$cost
	batch_cost $((long * 5))
	row 'Batches: ten times the samples / once' "$cost" "$peer" '~ 1/10'
}

case_cpus() {
	batch_cost "$long"
	peer=$cost
	for cpus in 2 4; do
		if [ "$(nproc)" -lt $cpus ]; then
			note "there are fewer than $cpus CPUs"
			break
		fi
		batch_cost $((long * cpus))
		row "Batches: $cpus CPUs / 1 CPU" "$cost" "$peer" '~ 1/10'
	done
	cpus=1
}

# curve NAME PROFILER...: its cost at each period, as a share of the program's own.
curve() {
	series=$1 profiler=$2
	shift 2
	for each in 2003 10007 50021 250007; do
		length=$((each * percent / 10))
		sample_cost $((length < long ? length : long)) "$profiler" -c $each "$@" --
		printf 'point\t%s\t%s\t%s\t%s\n' "$series" $each "$reading" "$work"
	done
}

case_rates() {
	curve 'perf, interrupts' with_perf -e instructions:u
	curve 'pmusamp, interrupts' with_record -e instructions:u --format default
	curve 'perf, PEBS batches' with_perf -e $precise
	curve 'pmusamp, PEBS batches' with_record -e $precise --batch on
	curve 'pmusamp, histogram' with_record -e $precise --batch on --format histogram
}

# set_limits RATE PERCENT: Linux takes a new rate only while it may lower it.
set_limits() {
	echo 99 >${limits}_cpu_time_max_percent
	echo "$1" >${limits}_event_max_sample_rate
	echo "$2" >${limits}_cpu_time_max_percent
}

restore() {
	set +e
	trap '' HUP INT TERM PIPE
	set_limits "$old_rate" "$old_percent"
	[ -z "$partner" ] || kill "$partner"
	rm -rf "$scratch"
	# A worker may drop a module's last reference a little after its user has gone.
	for module in $loaded; do
		[ ! -d "/sys/module/$module" ] || rmmod "$module" 2>/dev/null ||
			{ settle && rmmod "$module"; }
	done
}

old_rate=$(cat ${limits}_event_max_sample_rate)
old_percent=$(cat ${limits}_cpu_time_max_percent)
loaded='' partner=''
scratch=$(mktemp -d /dev/shm/pmusamp-bench.XXXXXX)
# shellcheck source=selftests/bench/method.sh
. "$(dirname "$0")/method.sh"
trap restore EXIT
trap 'exit 130' HUP INT TERM PIPE

for module in pmusamp bench_floor; do
	[ ! -d /sys/module/$module ] || continue
	loaded="$module $loaded"
	insmod $module.ko
done
# Neither side may be throttled.
set_limits 1000000 0
hide_kernel_symbols

# The other end of the switches, which no profiler follows.
mkfifo "$scratch/questions" "$scratch/answers"
exec 5<>"$scratch/questions" 6<>"$scratch/answers"
chores answer &
partner=$!

printf 'title\t%s\t%s\n' "$unit" \
	"$(cat /sys/devices/cpu*/caps/pmu_name 2>/dev/null | head -n 1), Linux $(uname -r), $(perf --version)"
# shellcheck disable=SC2086
[ $# -gt 0 ] || set -- $all_cases
for name; do
	# The kernel's stray work shows most beside the cheapest samples.
	case $name in
	batches | length | cpus) repeats=$many ;;
	*) repeats=$few ;;
	esac
	"case_$name"
done
