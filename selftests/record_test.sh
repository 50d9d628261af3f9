#!/bin/sh
# SPDX-License-Identifier: MIT
# pmusamp record as its user meets it, on a CPU with PEBS.
# shellcheck disable=SC2016,SC2119,SC2317
. ktap.sh
. report.sh
. record.sh

escape=$(printf '\033')
mkdir -p /tmp/record /dev/pts && chmod 777 /tmp/record && cd /tmp/record && hide_kallsyms || exit
[ -e /dev/pts/ptmx ] || mount -t devpts devpts /dev/pts || exit

ctl() {
	exits 0 pmusamp ctl --timeout 120 "$@"
}

# only_phases PHASE...: the table has these, in equal parts, and no other.
only_phases() {
	for phase; do
		near "$phase" "$(share "${phase}_phase")" $((100 / $#)) 4 || return
	done
	[ "$(grep -c '_phase ' "$report")" = $# ] || complain 'another phase has samples'
}

second_phase_alone() {
	begin_phases --paused && next_phase &&
		ctl list && says "^ *$recorder +off " &&
		ctl on "$child" && says 'is on' && ctl on "$recorder" && says 'on already' &&
		next_phase && ctl off "$recorder" && says 'is off' && next_phase &&
		kill -CONT "$child" && ends 0 && says 's of it sampled' && never_says warning &&
		stock_table && only_phases second && says 'Lost Samples: 0$' &&
		ours && only_phases second && says '^Sampling: +on for .* in 1 window: [0-9.]+-[0-9.]+ s'
}

never_switched_on() {
	record --paused shares 100 && says 'no samples .*never on.*pmusamp ctl on' && never_says warning
}

# zeroed OPTION...
zeroed() {
	rm -f perf.data.1
	echo earlier >perf.data.1
	begin_phases "$@" && next_phase && ctl dump "$child" && says " in $PWD/perf.data\$" &&
		stock_table && only_phases first && ours && says 'still being recorded' &&
		ctl zero "$recorder" && says "kept in $PWD/perf.data.2\$" &&
		next_phase && next_phase && kill -CONT "$child" && ends 0 || return
	written=$(samples_said)
	stock_table && only_phases second third &&
		ours && says "^Samples: +$written taken, 0 lost" &&
		ours -i perf.data.2 && only_phases first && grep -qx earlier perf.data.1 && rm perf.data.2
}

daemon() {
	begin -c 3001 stories daemon 30 && eventually grep -q 'waiting for its descendants' /tmp/said &&
		eventually has_sampled in_daemon && kill -INT "$recorder" && ends 0 &&
		says 'elapsed, .* on a CPU, .* asleep' && kill "$(cat /tmp/output)" &&
		stock_table && says ' in_daemon '
}

# It does its work only once the recorder has said that it waits.
daemon_to_its_end() {
	begin -c 3001 sh -c '(setsid sh -c "until grep -q waiting /tmp/said; do sleep 0.2; done
		exec shares 300" &); exit 3' && ends 3 && ours && says ' sixty_percent ' ' ten_percent '
}

sleeper() {
	sleep 600 &
	eventually grep -qs nanosleep "/proc/$!/wchan" && record -p $! -- sleep 1 && kill $! &&
		says ' 0\.000 s on a CPU, [1-9][0-9.]+ s asleep' 'no samples .*mostly asleep.*--off-cpu'
}

# Two programs on one CPU take turns without sleeping. The shell sleeps to the very end.
off_cpu_edges() {
	begin --off-cpu taskset 1 sh -c 'shares 1000 & shares 1000; wait; echo; exec sleep 600' &&
		eventually [ -s /tmp/output ] && eventually has_child "$recorder" &&
		eventually grep -qs nanosleep "/proc/$child/wchan" && ctl dump "$recorder" &&
		ours -e off-cpu --as folded && says '^sleep;' && never_says _percent &&
		kill "$recorder" && ends 143
}

running_process() {
	cp "$(which stories)" crowd && { ./crowd crowd 300 & } && eventually is_stopped $! || return
	target=$!
	begin -c 3001 -p "$target" && rm crowd && kill -CONT "$target" && ends 0 && ours || return
	for name in in_old_thread in_new_thread in_new_child; do
		near "$name" "$(share "$name" crowd)" 33.3 3 || return
	done
	cp "$(which stories)" crowd && stock script -F comm,ip,sym &&
		says '^ *veteran .* in_old_thread$' '^ *crowd .* in_new_child$'
}

chosen_cpus() {
	record -e instructions:u -c 3001 -C 1 -- \
		sh -c 'taskset 1 callers plain 300; taskset 2 shares 1000' &&
		stock_table --comms shares --percentage relative && reads_60_30_10 3 &&
		ours && never_says ' leaf '
}

# Another program takes its place, with other functions at the same addresses.
names_travel() {
	cp "$(which stories)" app && program=./app begin_phases && next_phase &&
		ctl dump "$recorder" && rm app && cp "$(which callers)" app &&
		next_phase && next_phase && kill -CONT "$child" && ends 0 &&
		ours && only_phases first second third &&
		stock_table && never_says ' (leaf|often|seldom|work|main) ' &&
		rm app && ours && only_phases first second third
}

other_namespace() {
	mkdir -p inside &&
		begin -c 3001 unshare -m sh -c \
			"mount -t tmpfs none inside && cp $(which stories) inside/app && exec inside/app phases 300" &&
		eventually has_child "$recorder" && eventually is_stopped "$child" && ctl dump "$child" &&
		kill -STOP "$recorder" && next_phase && kill -KILL "$child" && kill -CONT "$recorder" &&
		ends 137 && [ ! -e inside/app ] && ours && only_phases first
}

aliases_travel() {
	mkdir -p lib && cp "$(awk '/libc\.so/ { print $6; exit }' /proc/self/maps /proc/"$idle"/maps)" lib &&
		record -c 1500 env LD_LIBRARY_PATH=lib scenes calls 50000 && rm -r lib &&
		ours && says ' malloc +libc' ' free +libc' ' free@plt +scenes' '\[vdso\]$' &&
		ours --symbol __libc_free && says ' free +libc'
}

# signalled SIGNAL STATUS
signalled() {
	begin -c 3001 sh -c 'shares 1000; echo; exec sleep 600' && eventually [ -s /tmp/output ] &&
		kill -"$1" "$recorder" && ends "$2" && says 'wrote perf.data' &&
		stock_table --header && says '^# hostname' && reads_60_30_10 3
}

killed() {
	begin_phases && next_phase && eventually has_sampled first_phase && next_phase &&
		eventually has_sampled second_phase && kill -KILL "$recorder" && ends 137 &&
		kill -KILL "$child" && stock_table && says "event 'INST_RETIRED" ' first_phase ' ' second_phase ' &&
		exits 3 pmusamp report && says ' first_phase ' 'killed'
}

full_disk() {
	mkdir -p small && mount -t tmpfs -o size=400k none small || return
	exits 125 pmusamp record -c 1009 -o small/data sh -c 'shares 1000; touch finished' &&
		says 'No space left on device; make room' 'small/data holds what' && [ -e finished ] &&
		stock_table -i small/data && reads_60_30_10 4 && [ "$(samples_in)" -gt 8000 ]
	status=$?
	umount small
	return "$status"
}

stalled_reader() {
	exits 0 pmusamp stat -e instructions:u stories swarm 1 || return
	expected=$(awk '$1 == "instructions:u" { print 2 * $2 / 1009 }' "$report")
	record -m 1 -c 1009 sh -c 'kill -STOP $PPID; stories swarm 1; kill -CONT $PPID; stories swarm 1' &&
		says 'warning: [0-9]+ of [0-9]+ samples .* lost .*: the ring was full; use a larger one' &&
		[ "$(grep -c warning "$report")" = 1 ] || return
	read -r lost taken <<-END
		$(awk '/warning/ { print $4, $6 }' "$report")
	END
	# Each thread has a period of its own, within half of the mean.
	near taken "$taken" "$expected" $((taken / 5)) &&
		ours && says "^Samples: +$taken taken, $lost lost" ' in_swarm +stories$' &&
		never_says 'unknown|ambiguous' && near delivered "$(samples_in)" $((taken - lost)) 0 &&
		perf report --stdio --sort dso >"$report" 2>&1 && never_says unknown &&
		says "^# Total Lost Samples: $lost\$" "Processed $taken samples and lost"
}

# No cure may be an option that would then be refused.
cures_apply() {
	record -a -m 1 -e instructions:u -c 1009 -- sh -c 'kill -STOP $PPID; shares 100; kill -CONT $PPID' &&
		says 'the ring was full' && never_says lossless &&
		record -g --format histogram -c 20011 shares 100 && says 'break off.*; build with' &&
		never_says dwarf
}

lossless() {
	record --lossless -m 1 -c 3001 stories swarm 1 && never_says warning && ours &&
		says ' 0 lost$' ' in_swarm '
}

# Each round has some 20,000 samples, and 50 processes that come and go.
flat_memory() {
	record -c 1009 sh -c 'for round in $(seq 10); do
		shares 700
		for _ in $(seq 50); do (:); done
		pmusamp ctl dump $PPID >/dev/null
		awk "/^RssAnon/ { print \"kB\", \$2 }" /proc/$PPID/status
	done' || return
	echo "$(samples_said) samples; kB after each round: $(sed -n 's/^kB //p' "$report" | xargs)"
	# A leak shows in every round. A file's symbols, a larger drain and a cache that fills
	# show in about three of the nine, so the second least growth is judged.
	growth=$(awk '/^kB/ { if (last) print $2 - last; last = $2 }' "$report" | sort -n | sed -n 2p)
	[ "$(samples_said)" -gt 150000 ] && [ "$growth" -lt 72 ]
}

keeps_the_last() {
	rm -f perf.data* && record true && cp perf.data first && record true && cmp first perf.data.old &&
		cp perf.data second && exits 127 pmusamp record absent && says 'command not found' &&
		exits 125 pmusamp record -e instrucions true && says 'did you mean instructions' &&
		cmp first perf.data.old && cmp second perf.data &&
		[ "$(echo perf.data*)" = 'perf.data perf.data.old' ] && [ "$(stat -c %a perf.data)" = 600 ] &&
		ln -s perf.data link && record -o link true && [ -L link ] && cmp second perf.data.old &&
		record -o /dev/null true && [ -c /dev/null ]
}

link_to_nothing() {
	ln -s later early && record -o early true && [ -L early ] && [ -s later ] && [ ! -e later.old ]
}

two_recorders() {
	rm -f perf.data.old
	begin sleep 600 || return
	refuses 'still being recorded; name another' touch ran
	refused=$?
	kill "$recorder" && ends 143 && [ "$refused" = 0 ] && [ "$(echo perf.data*)" = perf.data ]
}

# meanwhile COMMAND OPTION...: the command runs once there are samples in the file.
meanwhile() {
	deed=$1
	shift
	record -c 3001 "$@" sh -c "shares 300; pmusamp ctl --timeout 120 dump \$PPID; $deed"
}

moved_or_removed() {
	meanwhile 'mv perf.data moved' && says "wrote $PWD/moved " &&
		meanwhile 'rm perf.data' && says 'was removed' 'wrote perf.data' && written=$(samples_said) &&
		stock_table && says ' sixty_percent ' && near samples "$(samples_in)" "$written" 0 &&
		mkdir gone && ! meanwhile 'rm -r gone' -o gone/data >/dev/null &&
		says 'gone/data is not written' && never_says 'wrote|holds'
}

# The command has started by then. It must neither be held back, nor wait for an answer.
cannot_keep_the_last() {
	echo precious >stuck && mkdir -p stuck.old &&
		exits 1 pmusamp record --lossless -m 1 -c 3001 -o stuck \
			sh -c 'timeout -s KILL 60 shares 300 && pmusamp ctl dump $PPID' &&
		says 'cannot keep the last profile' 'neither has nor is sampled' &&
		grep -qx precious stuck && [ "$(echo stuck*)" = 'stuck stuck.old' ]
}

# Neither signal reaches the command by itself.
terminal_signals() {
	exits 130 keyboard pmusamp record setsid sh -c 'echo Ctrl-C; exec sleep 60' &&
		exits 129 keyboard pmusamp record sh -c 'echo Hang up; exec sleep 60' &&
		pmusamp report 2>&1 | grep -q 'exit status 129'
}

# A recorder that answers after a second has drawn its progress before it takes a signal.
terminal() {
	exits 130 keyboard sh -c 'exec pmusamp record -c 3001 sh -c "shares 300
		sleep 1; pmusamp ctl --timeout 120 dump \$PPID; echo Ctrl-C; exec sleep 600"' &&
		says "$escape.*\[[0-9]+ s, [0-9]+ samples, [0-9.]+ [kM]B\]" 'wrote perf.data' &&
		record sleep 1.5 && never_says "$escape" &&
		exits 7 pmusamp record -q sh -c 'exit 7' && [ ! -s "$report" ]
}

periods() {
	record --jitter 0 -c 3001 shares 100 && stock script -F period &&
		[ "$(sort -u "$report" | xargs)" = 3001 ] &&
		record -F 2000 true && says 'cpu-clock in user mode, period 500000 ns' &&
		record -F 1000 -e cycles:u true &&
		says "period $(awk '/^cpu MHz/ { print int($4) * 1000; exit }' /proc/cpuinfo),"
}

# refuses PATTERN ARGUMENT...
refuses() {
	pattern=$1
	shift
	exits 125 pmusamp record "$@" && says "$pattern" && never_says "$escape" && [ ! -e ran ]
}

bad_options() {
	refuses 'name a command' &&
		refuses 'more than one target' -a -p 1 &&
		refuses 'process 999999 does not exist' -p 999999 &&
		refuses 'CPU 9 does not exist' -C 9 &&
		refuses '"3-1" is not a list of CPUs' -C 3-1 &&
		refuses '"91" is not a jitter' --jitter 91 touch ran &&
		refuses '"1G" is not the size of a ring' -m 1G touch ran &&
		refuses 'give fp or dwarf' --call-graph lbr touch ran &&
		refuses 'give one' -c 5000 -F 99 touch ran &&
		refuses 'branches.* give a period' -F 99 -e branches:u touch ran &&
		refuses 'no data addresses' -d --format histogram touch ran &&
		refuses 'use -g' --call-graph dwarf --format histogram touch ran &&
		refuses 'call stack' -g --batch on touch ran &&
		refuses 'no format .*histogram' --format "$escape" touch ran &&
		refuses 'name a file' -o - touch ran &&
		refuses 'is a directory' -o /tmp touch ran &&
		refuses 'cannot create "/absent/data"' -o /absent/data touch ran
}

# On one CPU, a setuid program cannot finish while the recorder is stalled.
as_user() {
	exits "$1" su user -c "taskset 1 pmusamp record -o user.data $2"
}

ordinary_user() {
	level=/proc/sys/kernel/perf_event_paranoid
	before=$(cat "$level")
	cp "$(which shares)" privileged && chmod 4755 privileged && echo 2 >"$level" &&
		as_user 0 '-e instructions -c 3001 shares 1000' && says 'fallback .*no kernel mode' &&
		ours -i user.data && says '^Fallback: +no kernel mode' && reads_60_30_10 3 &&
		as_user 125 '--strict -e instructions true' && says perf_event_paranoid &&
		as_user 125 '--off-cpu true' && says perf_event_paranoid &&
		as_user 0 'sh -c "exec ./privileged 40000"' && says 'sampling ended early.*setuid' &&
		as_user 0 'sh -c "./privileged 40000; true"' && says '1 of the processes ended early.*setuid'
	status=$?
	echo "$before" >"$level"
	return "$status"
}

# The reader is there before the recorder, and the file that it reads is the module's. It shares
# the command's CPU, so that it has run by the end, however the host treats the other.
everything() {
	period=50021
	# There the handler would take most of that period, and starve the recorder.
	if on_debug_kernel; then period=1000003; fi
	while :; do read -r _ </sys/kernel/pmusamp/formats/pebs; done &
	umount /proc/kallsyms
	taskset -p 1 $! >/dev/null &&
		record -a -e instructions -c "$period" -g -- taskset 1 shares 2000
	status=$?
	kill $!
	[ "$status" = 0 ] && stock report --stdio --children -g none --sort comm,dso,symbol
	status=$?
	hide_kallsyms && [ "$status" = 0 ] &&
		says ' \[kernel\.kallsyms\] +\[k\] vfs_read' ' record_test.sh +busybox ' \
			' \[k\] pmusamp_' ' shares +shares +\[\.\] sixty_percent' &&
		ours --inclusive && says ' vfs_read +\[kernel\]' ' pmusamp_[a-z0-9_]+ .*\[pmusamp\]'
}

stay_patched
never_throttle
ktap_test 'paused, and on for the second phase alone' second_phase_alone
ktap_test 'never switched on' never_switched_on
ktap_test 'dump and zero' zeroed
ktap_test 'dump and zero of a histogram' zeroed --format histogram
ktap_test 'a daemon, stopped with SIGINT' daemon
ktap_test 'a daemon, to its end' daemon_to_its_end
ktap_test 'a sleeping process is explained' sleeper
ktap_test 'preemption is no sleep, and an unfinished sleep is one' off_cpu_edges
ktap_test 'a running process, with threads old and new' running_process
ktap_test 'one CPU of two' chosen_cpus
ktap_test 'a program that is rebuilt, and then removed' names_travel
ktap_test 'a program in a mount namespace that has gone' other_namespace
ktap_test 'public names and aliases travel' aliases_travel
ktap_test 'SIGINT leaves a whole profile' signalled INT 143
ktap_test 'SIGTERM leaves a whole profile' signalled TERM 143
ktap_test 'SIGKILL leaves what was flushed' killed
ktap_test 'a full disk leaves what fitted' full_disk
ktap_test '200 threads, the smallest ring and a stalled reader' stalled_reader
ktap_test 'the cures for CPUs and for histograms' cures_apply
ktap_test 'lossless, with the smallest ring' lossless
ktap_test 'memory is flat' flat_memory
ktap_test 'the last profile is kept' keeps_the_last
ktap_test 'a link to a file that is not there yet' link_to_nothing
ktap_test 'a profile that is being recorded is not replaced' two_recorders
ktap_test 'a profile that is moved or removed meanwhile' moved_or_removed
ktap_test 'the last profile cannot be kept' cannot_keep_the_last
ktap_test 'a hang-up, and Ctrl-C for another process group' terminal_signals
ktap_test 'progress and Ctrl-C on a terminal' terminal
ktap_test 'periods and frequencies' periods
ktap_test 'bad options are refused before the command runs' bad_options
ktap_test 'an ordinary user, and setuid programs' ordinary_user
ktap_test 'every CPU, with the kernel and modules' everything
umount /proc/kallsyms
ktap_finish
