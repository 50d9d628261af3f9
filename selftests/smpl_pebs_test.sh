#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_pebs as its user meets it, on Skylake. It unloads the module and loads it again.
# shellcheck disable=SC2016,SC2317
. ktap.sh
. report.sh

top=$PWD
escape=$(printf '\033')
cd /tmp && mkdir -p /dev/pts && mount -t devpts devpts /dev/pts || exit

# Some 20 samples in each turn of a workload, so that no period can fall in step with it. Where
# none may be lost, the run is short enough for a ring to hold all, should the reader be stalled.
densely() {
	profile -c 1500 "$@"
}

without_the_module() {
	eventually rmmod pmusamp && exits 125 smpl_pebs touch ran && says 'insmod pmusamp.ko' && [ ! -e ran ]
}

first_commands() {
	cd "$top" && cp "$(which shares)" app &&
		sudo insmod pmusamp.ko &&
		exits 0 smpl_pebs ./app && says ' sixty_percent +app$' &&
		exits 0 cat /sys/kernel/pmusamp/formats/* &&
		says '^name=default .*status=available' '^name=pebs .*status=available' &&
		echo 'module pmusamp +p' >/sys/kernel/debug/dynamic_debug/control || return
	dmesg -c >/dev/null
	profile true
	echo 'module pmusamp -p' >/sys/kernel/debug/dynamic_debug/control
	exits 0 dmesg && says 'pmusamp.*([Ll]oad|LOAD)'
}

# shares runs 600 million instructions, and its loop is on lines 18 and 19.
no_options() {
	profile shares &&
		says '^Command: +shares, exit status 0;' \
			'^Event: +INST_RETIRED:PREC_DIST in user mode, format pebs$' \
			'^Period: +100000 with 50% jitter$' '^Method: +PEBS, batched' \
			'^Addresses: +exact$' '^Samples: +[4-9][0-9]{3} taken, 0 lost$' \
			'^ *Share +95% interval +Samples +Function +File$' \
			'% +[0-9.]+-[0-9.]+% +[0-9]+ +sixty_percent +shares$' \
			'% +[0-9]+ +sixty_percent\+0x[0-9a-f]+ +shares\.c:1[89]$' &&
		never_says '^(Fallback|Lost|Unsampled)' && reads_60_30_10 10
}

rows_add_up() {
	densely shares 500 || return
	near samples "$(awk '$2 ~ /-.*%$/ { sum += $3 } END { print sum }' "$report")" \
		"$(awk '$1 == "Samples:" { print $2 - $4 }' "$report")" 0
}

threads_and_children() {
	densely scenes family 300 || return
	for name in in_thread in_child in_parent; do
		near "$name" "$(share "$name" scenes)" 33.3 1.5 || return
	done
}

programs_that_a_script_runs() {
	cp "$(which shares)" first && cp first second &&
		densely sh -c './first 600; exec ./second 200' &&
		near first "$(share sixty_percent first)" 45 2 &&
		near second "$(share sixty_percent second)" 15 2 && never_says unknown
}

descendant_that_outlives() {
	profile -c 1500 sh -c '(while kill -0 $$; do sleep 0.1; done 2>&-; shares 300) &' &&
		says ' sixty_percent +shares$' 'outlived it, and sampling went on'
}

libraries() {
	densely scenes calls 100000 &&
		says ' malloc +libc\.so\.6$' ' free@plt +scenes$' '\[vdso\]$' && never_says unknown
}

one_address_for_two_files() {
	cp "$(which scenes)" a && cp a b && densely scenes remap 250 a b &&
		near a "$(share only_in_a a)" 75 2 && near b "$(share only_in_b b)" 25 2 &&
		never_says 'only_in_a +b$|only_in_b +a$'
}

kernel_mode() {
	profile -e instructions:k -c 5000 dd if=/dev/zero of=/dev/null bs=1 count=5000 &&
		says 'in kernel mode' ' vfs_read +\[kernel\]$'
}

named_clock() {
	profile --strict -e cpu-clock shares 2000 &&
		says '^Period: +250000 ns' '^Method: +timer interrupts' ' sixty_percent +shares$' &&
		never_says ^Fallback
}

event_without_pebs() {
	profile -e ref-cycles shares 2000 &&
		says '^Fallback: +no PEBS: .' '^Method: +counter interrupts' \
			'^Addresses: +inexact' ' sixty_percent +shares$' &&
		exits 125 smpl_pebs --strict -e ref-cycles shares
}

# Skylake counts its last-level misses, but writes no record of them.
event_without_records() {
	profile -e r412e -c 101 misses 100000 && says '^No samples' 'add :precise=0' &&
		profile -e r412e:precise=0 -c 101 misses 100000 &&
		says '^Method: +counter interrupts' ' read_uncached +misses$' && never_says ^Fallback
}

# One batch could fall in step with the turns, and miss a function. Each preemption brings a draw.
too_few_samples() {
	profile -c 100000000 true && says '^No samples: the count reached [1-9]' &&
		profile --batch off shares 800 && says '^Too few samples' ' sixty_percent +shares$' &&
		never_says '[0-9]\.[0-9]+%' &&
		profile unpreempted shares 1000 && says '^Intervals: +rough, from only [1-9] draw'
}

exit_statuses() {
	echo text >plain
	exits 7 smpl_pebs sh -c 'exit 7' && says 'exit status 7' &&
		exits 139 smpl_pebs sh -c 'kill -SEGV $$' && says 'killed by signal 11' &&
		exits 127 smpl_pebs absent && says '"absent": command not found' &&
		exits 126 smpl_pebs ./plain && says 'Permission denied' &&
		exits 125 sh -c 'smpl_pebs true >/dev/full' && says 'cannot write the report'
}

arguments_and_input() {
	exits 0 sh -c 'echo in | smpl_pebs sh -c "cat; echo \$0 \$1" -c --help' &&
		says '^in$' '^-c --help$'
}

# interrupted STATUS SCRIPT
interrupted() {
	exits "$1" keyboard smpl_pebs -c 1500 sh -c "shares 700; $2" &&
		says ' 0 lost$' 'sixty_percent\+0x.* shares\.c:' && reads_60_30_10 2
}

ctrl_c() {
	interrupted 130 'echo Ctrl-C; while :; do sleep 1; done' && says 'killed by signal 2'
}

ctrl_c_that_is_handled() {
	interrupted 3 'trap "exit 3" INT; echo Ctrl-C; while :; do sleep 1; done'
}

second_ctrl_c() {
	interrupted 130 'trap "sleep 1; echo Ctrl-C" INT; echo Ctrl-C; while :; do sleep 1; done' &&
		says 'still running as process'
}

ctrl_c_while_waiting() {
	interrupted 0 'trap "" INT; sleep 600 <&- >&- 2>&- &' &&
		says 'waiting for 1 of its descendants' 'sampling was interrupted'
}

terminated() {
	exits 143 smpl_pebs -c 1500 sh -c 'shares 200; kill $PPID; exec sleep 600' &&
		says 'killed by signal 15' ' sixty_percent +shares$'
}

# refuses PATTERN ARGUMENT...
refuses() {
	pattern=$1
	shift
	exits 125 smpl_pebs "$@" && says "$pattern" && never_says "$escape" && [ ! -e ran ]
}

bad_options() {
	refuses 'name a command' &&
		refuses '"--fast" is no option' -d --fast touch ran &&
		refuses '"-c" needs a value' -c &&
		refuses '"-5" is not a period' -c -5 touch ran &&
		refuses 'period.* 1\b' -c 1 touch ran &&
		refuses 'auto, on or off' --batch maybe touch ran &&
		refuses 'second event' -e cycles -e branches touch ran &&
		refuses 'did you mean instructions' -e instrucions touch ran
}

names_stay_text() {
	for option in -c -e --batch -d; do
		refuses '\\x1b' "$option" "--${escape}[2J" touch ran || return
	done
	sed "s/sixty_percent/six${escape}[2Jpercen/g; s/shares\\.c/sh${escape}[2J.c/g" \
		"$(which shares)" >"app$escape" && chmod +x "app$escape" &&
		profile "./app$escape" 500 && never_says "$escape" &&
		says '^Command: +\./app\\x1b,' ' six\\x1b\[2Jpercen +app\\x1b$' ' sh\\x1b\[2J\.c:'
}

ordinary_user() {
	level=/proc/sys/kernel/perf_event_paranoid
	before=$(cat "$level")
	echo 3 >"$level" && exits 125 su user -c 'smpl_pebs true' && says perf_event_paranoid &&
		echo 2 >"$level" && exits 0 su user -c 'smpl_pebs -c 1500 shares 700' &&
		says '^Method: +PEBS, batched' && reads_60_30_10 2 &&
		exits 125 su user -c 'smpl_pebs -e instructions:k true' && says perf_event_paranoid &&
		cp "$(which shares)" privileged && chmod 4755 privileged &&
		exits 0 su user -c 'taskset 1 smpl_pebs sh -c "exec ./privileged 40000"' &&
		says 'sampling ended early.*setuid' && never_says sixty_percent
	status=$?
	echo "$before" >"$level"
	return "$status"
}

ktap_test 'without the module it says how to load it' without_the_module
ktap_test 'the first commands work as typed' first_commands
ktap_test 'with no options it takes the best event, and says so' no_options
stay_patched
ktap_test 'every delivered sample is in a row' rows_add_up
ktap_test 'it follows threads and children' threads_and_children
ktap_test 'it follows exec' programs_that_a_script_runs
ktap_test 'it waits for a descendant' descendant_that_outlives
ktap_test 'it names libraries, PLT stubs and the vDSO' libraries
ktap_test 'it tells two files at one address apart' one_address_for_two_files
ktap_test 'it names kernel functions' kernel_mode
ktap_test 'a clock that was asked for is no fallback' named_clock
ktap_test 'an event without PEBS falls back, or is refused' event_without_pebs
ktap_test 'an event that PEBS does not record is explained' event_without_records
ktap_test 'too few samples give no percentages' too_few_samples
ktap_test 'the exit status is passed on' exit_statuses
ktap_test 'the command keeps its arguments and input' arguments_and_input
ktap_test 'Ctrl-C leaves a full report' ctrl_c
ktap_test 'the command may handle Ctrl-C' ctrl_c_that_is_handled
ktap_test 'a second Ctrl-C stops at once' second_ctrl_c
ktap_test 'Ctrl-C ends the wait for descendants' ctrl_c_while_waiting
ktap_test 'SIGTERM is passed on' terminated
ktap_test 'bad options are refused before the command runs' bad_options
ktap_test 'names stay text' names_stay_text
ktap_test 'an ordinary user' ordinary_user
ktap_finish
