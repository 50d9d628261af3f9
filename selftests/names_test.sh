#!/bin/sh
# SPDX-License-Identifier: MIT
# Names in real profiles, ours and stock perf's, as smpl_pebs and pmusamp annotate show them.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

mkdir -m 777 /tmp/names && cd /tmp/names || exit
stay_patched

annotate() {
	exits 0 pmusamp annotate "$@"
}

stock() {
	perf record -q --no-bpf-event --no-buildid-cache "$@"
}

# The share of the function that annotate has shown.
annotated_share() {
	awk '$1 == "Share:" { print $2 + 0; exit }' "$report"
}

public_names() {
	profile allocations && says ' malloc +libc.so.6$' ' free +libc.so.6$' ' memcpy +libc.so.6$'
}

jit_live() {
	profile jit && near script:first "$(share script:first)" 75 3 &&
		near script:second "$(share script:second)" 25 3
}

jit_travels() {
	pmusamp record -o jit.data jit && rm /tmp/perf-*.map &&
		annotate -i jit.data script:second && says '^No code: ' ' \+0x[57]$' &&
		near script:second "$(annotated_share)" 25 3
}

jit_stock() {
	stock -e cpu-clock -c 2000000 -o jit.data jit && annotate -i jit.data script:first && rm /tmp/perf-*.map &&
		exits 1 pmusamp annotate -i jit.data script:first && says 'map: it does not exist'
}

names_travel() {
	cp "$(command -v shares)" app && pmusamp record -c 3001 -o app.data ./app 1000 &&
		annotate -i app.data sixty_percent && says ' Address  Instruction$' '^Source: ' &&
		never_says '^No code' && cp "$(command -v jit)" app &&
		annotate -i app.data sixty_percent && says '^No code: +it has changed' &&
		near sixty_percent "$(annotated_share)" 60 3
}

# breaks_at FUNCTION: a breakpoint there samples each of ten reads of a file of the module's.
breaks_at() {
	address=$(grep -m 1 -F " $1" /proc/kallsyms | cut -d ' ' -f 1)
	stock -e "mem:0x$address:x" -c 1 -o kernel.data sh -c 'for i in 0 1 2 3 4 5 6 7 8 9; do
		cat /sys/kernel/pmusamp/pmu; done >/dev/null'
}

kernel_function() {
	breaks_at sysfs_kf_seq_show && annotate -i kernel.data sysfs_kf_seq_show &&
		says '^File: +\[kernel\]$' '^Share: +10 of 10 samples$' '^No code: .*vmlinux'
}

module_function() {
	breaks_at 'pmu_show	[pmusamp]' && annotate -i kernel.data pmu_show &&
		says '^Function: +pmu_show \[pmusamp\]$' '^Share: +10 of 10 samples$'
}

unprivileged() {
	pmusamp record -o user.data allocations && chmod 644 user.data &&
		exits 0 su user -c 'pmusamp annotate -i /tmp/names/user.data memmove' &&
		says '^Function: +memcpy, the variant' '% +[0-9]+ +[0-9a-f]+  v?mov'
}

ktap_test 'smpl_pebs shows public names' public_names
ktap_test 'smpl_pebs names JIT code' jit_live
ktap_test 'our profile names JIT code without the map' jit_travels
ktap_test "stock perf's needs the map" jit_stock
ktap_test 'our profile keeps its names after a rebuild' names_travel
if [ -d /sys/kernel/debug/kprobes ]; then
	ktap_test "a kernel function in stock perf's profile" kernel_function
	ktap_test "a module's function in stock perf's profile" module_function
else
	ktap_skip "kernel functions in stock perf's profile" 'breakpoints in the kernel need kprobes'
fi
ktap_test 'an ordinary user annotates an IFUNC' unprivileged
ktap_finish
