#!/bin/sh
# SPDX-License-Identifier: MIT
# The module as its administrator sees it. The CPU must have PEBS, and nothing else
# may use the module meanwhile. With the argument "hooks", only the first test runs.
# shellcheck disable=SC2317
. ktap.sh

formats=/sys/kernel/pmusamp/formats
control=/sys/kernel/debug/dynamic_debug/control

# eventually COMMAND...: tries for a minute.
eventually() {
	for _ in $(seq 300); do
		"$@" 2>/dev/null && return
		usleep 200000
	done
	"$@"
}

is_hooked() {
	grep -q '^perf_event_output ' /sys/kernel/tracing/enabled_functions
}

is_unhooked() {
	! grep -Eq '^perf_(event_output|log_lost_samples) ' /sys/kernel/tracing/enabled_functions
}

has_worked() {
	[ "$(cut -d ' ' -f 14 "/proc/$(pidof shares)/stat")" -ge 20 ]
}

# Sets client and program, once samples are on their way.
start_client() {
	smpl_pebs --strict --batch on -c 5003 shares 100000000 >/dev/null 2>&1 &
	client=$!
	eventually has_worked
	program=$(pidof shares)
}

profiles() {
	smpl_pebs --strict --batch on -c 3001 shares 300 >/tmp/report && grep -q sixty_percent /tmp/report
}

sysfs_has_a_line_for_each_format() {
	cat "$formats"/*
	for file in "$formats"/*; do
		[ "$(wc -l <"$file")" = 1 ] || return
		grep -Eqx "name=${file##*/} version=[0-9]+( [a-z_]+=([^ \"]+|\"[^\"]+\"))+" "$file" ||
			return
	done
	grep -q ' status=available' "$formats"/default &&
		grep -Eq ' status=available record=fmt[0-6] record_bytes=[0-9]+ batch=yes' "$formats"/pebs &&
		grep -q ' status=unavailable reason=".*NetBurst.*family 6' "$formats"/pebs_p4
}

# in_order FILE PATTERN...: each matches a line after that of the one before.
in_order() {
	file=$1 line=0
	shift
	for pattern; do
		found=$(tail -n +$((line + 1)) "$file" | grep -En -m 1 "$pattern" | cut -d : -f 1)
		[ "$found" ] || {
			echo "no '$pattern' after line $line of:"
			cat "$file"
			return 1
		}
		line=$((line + found))
	done
}

debugging_tells_the_story() {
	dmesg -c >/dev/null
	profiles || return
	! dmesg | grep 'pmusamp: ' || return

	echo 'module pmusamp +p' >"$control"
	profiles
	smpl_pebs --strict -c 1 true
	echo 'module pmusamp -p' >"$control"
	dmesg >/tmp/story
	id='pmusamp: context [0-9]+:'
	in_order /tmp/story "$id created by pid [0-9]+: format \"pebs\"" "$id WRITE_COUNTERS by pid" \
		"$id counter 0: .*period [0-9]+" "$id LOAD by pid" "$id unloaded -> stopped" \
		"$id stopped -> running" "$id running -> stopped" "$id closed" \
		'refused \(BAD_PERIOD\): counter 0 has a period of 1 ' 'fails with -(ERANGE|34)'
}

hooks_go_after_the_last_context() {
	start_client
	is_hooked
	hooked=$?
	kill "$program"
	wait "$client"
	[ "$hooked" = 0 ] && eventually is_unhooked
}

rmmod_waits_for_the_last_context() {
	start_client
	! rmmod pmusamp
	refused=$?
	kill "$program"
	wait "$client"
	[ "$refused" = 0 ] && [ -c /dev/pmusamp ]
}

# The program goes on running, with records in the buffer, while the module leaves.
rmmod_after_a_client_is_killed() {
	start_client
	kill -KILL "$client"
	eventually rmmod pmusamp
	kill "$program" && [ ! -e /sys/kernel/pmusamp ] && [ ! -e /dev/pmusamp ] && is_unhooked
}

loads_again() {
	insmod pmusamp.ko && profiles
}

ktap_test 'hooks go after the last context' hooks_go_after_the_last_context
[ "${1-}" != hooks ] || ktap_finish
ktap_test 'sysfs has a line for each format' sysfs_has_a_line_for_each_format
ktap_test "dynamic debug tells a context's story" debugging_tells_the_story
ktap_test 'rmmod is refused while a context is open' rmmod_waits_for_the_last_context
ktap_test 'rmmod works after a client is killed' rmmod_after_a_client_is_killed
ktap_test 'the module loads again' loads_again
ktap_finish
