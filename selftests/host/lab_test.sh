#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks that the runner carries files, output and status, and notices every kind of trouble.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect STATUS PATTERN ARGUMENT...
expect() {
	wanted=$1 pattern=$2
	shift 2
	output=$("$top/selftests/vm/run" --no-module --light --smp 1 "$@" 2>&1)
	status=$?
	[ "$status" = "$wanted" ] && echo "$output" | grep -q -e "$pattern" && return
	printf '%s\n' "wanted status $wanted and '$pattern', got $status and:" "$output"
	return 1
}

# fault KIND STATUS PATTERN [BEFORE]
fault() {
	expect "$2" "$3" --kmod selftests/vm/fault "${4:-true}; insmod lab_fault.ko kind=$1"
}

files_go_both_ways() {
	cd "$work" || return
	head -c 100000 /dev/urandom >'my input'
	# Unlike busybox, this program needs shared libraries.
	cp /usr/bin/xz app
	expect 7 '^done$' --file app --file 'my input' --copy-out out.xz \
		'./app -0 <"my input" >out.xz; echo done >&2; exit 7' &&
		xz -dc out.xz | cmp - 'my input'
}

# shellcheck disable=SC2016
make_run_passes_the_command_as_typed() {
	echo 'carried along' >"$work/named"
	output=$(make run RUN_FLAGS=--no-module CPU=none KERNEL=6.1 \
		CMD='x="a  b"; echo "$x" '\''$x #'\'' $(uname -r | cut -d. -f1,2) $(cat '"$work/named)")
	echo "$output"
	[ "$output" = 'a  b $x # 6.1 carried along' ]
}

ktap_test 'files go both ways, and the status comes back' files_go_both_ways
ktap_test 'make run passes the command as typed' make_run_passes_the_command_as_typed
ktap_test 'a warning fails' fault warning 121 'WARNING: .*lab_fault'
ktap_test 'a warning on a silenced console fails' fault warning 121 tainted 'dmesg -n 1'
ktap_test 'an oops fails' fault oops 121 'BUG: kernel NULL pointer'
ktap_test 'a lockup fails' fault lockup 121 'soft lockup' \
	'echo 1 >/proc/sys/kernel/watchdog_thresh'
# Without BTS, as in the model, Linux's handler would claim it if the watchdog had a counter.
ktap_test 'an unknown NMI fails' fault nmi 121 'NMI received for unknown reason'
ktap_test 'a DS fault fails' fault ds 122 'ds_faults=[1-9]'
ktap_test 'a module that stays in use fails' fault pin 121 'lab_fault could not be unloaded'
ktap_test 'a panic fails' expect 121 'Kernel panic' 'echo c >/proc/sysrq-trigger'
ktap_test 'a silent reset fails' expect 121 'died before' 'reboot -f'
ktap_test 'a hang fails' expect 124 'out of time' --timeout 5 'sleep 1000'
ktap_test 'a guest that cannot boot fails' expect 125 'did not boot' --smp 9999 true
ktap_test 'an unknown CPU is refused' expect 125 "'z80'.*skylake" --cpu z80 true
ktap_test 'a missing file is refused' expect 125 'no such file' --file "$work/absent" true
ktap_finish
