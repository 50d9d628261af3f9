# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The functions that the commands in checks.py call, in the guest.

# Emulation is slow: keep perf from reading every symbol of the kernel.
grep -m 100 -i ' t ' /proc/kallsyms >/tmp/kallsyms
mount --bind /tmp/kallsyms /proc/kallsyms

# A tick that a busy host delays would make perf throttle, and skip samples.
sysctl -qw kernel.perf_cpu_time_max_percent=99 kernel.perf_event_max_sample_rate=10000000 \
	kernel.perf_cpu_time_max_percent=0

# pin CPU: keeps the calling shell and its children there.
pin() {
	read -r pid _ </proc/self/stat
	taskset -p $((1 << $1)) "$pid" >/dev/null
}

# alone CPU: the same, and nothing may preempt them.
alone() {
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	server=/sys/kernel/debug/sched/fair_server/cpu$1/runtime
	[ ! -e "$server" ] || echo 0 2>/dev/null >"$server"
	pin "$1"
	./realtime
}

# Linux's count of interrupts, then the model's totals.
totals() {
	awk '$1 == "PMI:" { for (i = 2; $i ~ /^[0-9]+$/; i++) n += $i; print n }' /proc/interrupts
	./totals | od -A n -v -t u8
}

# perf record reads a ring's head twice in each pass, and saves twice whatever
# arrives in between. That shows when every sample wakes it. Other checks
# do not wake it at all, since they fill less than half of the ring.
drop_copies() {
	sort -u | cut -d : -f 2-
}

# record FIELDS ARGUMENT...: runs perf record. Prints how the totals grew, then
# each distinct sample and how often it came. A first field "time" is not
# printed: it serves to tell a sample from its copy.
record() {
	fields=$1
	shift
	rm -f perf.data
	totals >before
	perf record -q -B -N --no-bpf-event -m 256 -o perf.data "$@"
	totals | cat before - | xargs |
		awk '{ print "interrupts=" $6 - $1, "records=" $7 - $2, "dropped=" $9 - $4 }'
	case $fields in
	time,*) perf script -G --ns -F "$fields" | drop_copies ;;
	*) perf script -G -F "$fields" ;;
	esac | sort | uniq -c
}

# Makes the kernel patch the scheduler's code over and over while another CPU runs it.
patch_running_code() {
	taskset 2 perf bench sched pipe -T -l 1000000000 >/dev/null 2>&1 &
	switch=/proc/sys/kernel/sched_schedstats
	for _ in $(seq 1000); do
		echo 1 >$switch && echo 0 >$switch && echo
	done | wc -l
	kill $!
}
