#!/bin/sh
# SPDX-License-Identifier: MIT
# -e probe:[FILE:]SYMBOL, on a program whose calls are known.
# shellcheck disable=SC2016,SC2086,SC2317
. ktap.sh
. report.sh
. stat.sh

PROGRAM=$(command -v mallocs)

aliases() {
	count -e probe:malloc,probe:__libc_malloc,probe:allocate_once mallocs family 50 &&
		counted probe:malloc 200 && counted probe:__libc_malloc 200 &&
		counted probe:allocate_once 200 &&
		says '^probe:malloc .* in /.*/libc\.so\.6$' '^probe:allocate_once .*/mallocs$'
}

files() {
	cp "$PROGRAM" '/tmp/a copy'
	printf '#!%s alone\n' "$PROGRAM" >/tmp/script
	chmod +x /tmp/script
	count -e "probe:libc:malloc,probe:$PROGRAM:do_share:u" mallocs alone 7 &&
		counted probe:libc:malloc 7 && counted "probe:$PROGRAM:do_share:u" 1 &&
		count -e probe:mallocs:allocate_once sh -c "mallocs alone 7; '/tmp/a copy' alone 9" &&
		counted probe:mallocs:allocate_once 7 &&
		count -e probe:do_share /tmp/script && counted probe:do_share 1
}

live_threads() {
	count_relay 50 -e probe:malloc,probe:allocate_once &&
		counted probe:malloc 200 && counted probe:allocate_once 200
}

removed_program() {
	relay=/tmp/removed
	cp "$PROGRAM" "$relay"
	count_relay 5 -e probe:allocate_once && counted probe:allocate_once 20
}

all_cpus() {
	count -a -e probe:allocate_once mallocs family 10 && counted probe:allocate_once 40
}

# refuses EVENT PATTERN
refuses() {
	exits 125 pmusamp stat -e "$1" mallocs alone 1 && says "$2"
}

mistakes() {
	refuses probe:mallco 'did you mean malloc' &&
		refuses probe:libc:do_share 'no function "do_share" in /.*/libc' &&
		refuses probe:/no/file:main '"/no/file": No such file' &&
		refuses probe:/etc/passwd:main 'not an ELF file' &&
		refuses probe:calls 'no function "calls"' &&
		refuses probe: 'incomplete' &&
		exits 125 as_user -1 pmusamp stat -e probe:malloc mallocs alone 1 &&
		says 'probe:malloc: .*CAP_SYS_ADMIN; run as root'
}

ifunc() {
	count -e probe:strlen mallocs alone 30 && counted probe:strlen 30 && says ' functions in '
}

instructions() {
	for function in locked vex2 vex3 evex; do
		refuses probe:unprobeable:$function 'first instruction' || return
	done
	count -e probe:harmless,probe:main unprobeable && counted probe:main 1
}

# stacks PATTERN WANTED: the weight of the folded stacks that end so.
stacks() {
	exits 0 pmusamp report -i /tmp/probe.data --as folded &&
		near "$1" "$(awk -v end="$1\$" '$1 ~ end { sum += $2 } END { print sum + 0 }' "$report")" "$2" 0
}

recorded() {
	for way in fp dwarf; do
		exits 0 pmusamp record -o /tmp/probe.data --call-graph $way -e probe:__libc_malloc \
			mallocs family 25 && stacks 'do_share;allocate_once;malloc' 100 || return
	done
	exits 0 perf script -i /tmp/probe.data -F event,ip,sym &&
		near "perf's callers" "$(grep -c ' allocate_once$' "$report")" 100 0 &&
		near "perf's events" "$(grep -c probe:__libc_malloc "$report")" 100 0 &&
		exits 0 pmusamp record -o /tmp/probe.data -e probe:allocate_once mallocs alone 25 &&
		stacks allocate_once 25
}

nothing_in_tracefs() {
	count -e probe:mallocs:main cat /sys/kernel/tracing/uprobe_events &&
		says '^probe:mallocs:main ' && never_says '^p:'
}

stay_patched
ktap_test 'aliases count the same calls, over threads, forks and execs' aliases
ktap_test 'ways to name the file' files
ktap_test 'threads that come and go while it attaches' live_threads
ktap_test 'a process whose program has been removed' removed_program
ktap_test 'all CPUs' all_cpus
ktap_test 'an IFUNC counts its variants, and not its resolver' ifunc
ktap_test 'instructions that uprobes cannot take are refused' instructions
ktap_test "record takes every call, with the caller's stack" recorded
ktap_test 'mistakes' mistakes
ktap_test 'tracefs stays empty' nothing_in_tracefs
ktap_finish
