#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_pebs without PEBS. The argument is what is left: counter interrupts, or the clock.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

# Linux's NetBurst driver may not sample a thread until it has been switched out on that CPU.
interrupts() {
	profile -c 3001 taskset 1 sh -c 'sleep 0.1; sleep 0.1; exec shares 1500' &&
		says '^Event: +instructions in user mode, format default' '^Fallback: +no PEBS: .' \
			'^Method: +counter interrupts' '^Addresses: +inexact' && reads_60_30_10 2
}

# An emulator's time does not follow instructions, so the shares are not judged.
clock() {
	profile -c 3001 shares 5000 &&
		says '^Event: +cpu-clock in user mode, format default' '^Period: +250000 ns' \
			'^Fallback: +no PEBS: .' '^Fallback: +no counter interrupts: .' \
			'^Fallback: +the period of 3001 ' '^Method: +timer interrupts' \
			' sixty_percent +shares$' 'sixty_percent\+0x.* shares\.c:'
}

# The refusal is the reason that the fallback would have given.
refuses() {
	profile true || return
	reason=$(sed -n 's/^Fallback: *no PEBS: //p' "$report")
	echo "$reason"
	exits 125 smpl_pebs "$@" touch /tmp/ran && [ ! -e /tmp/ran ] &&
		grep -Fqx -e "smpl_pebs: $reason" "$report"
}

memory() {
	profile -d true && says '^Fallback: +no memory sampling: .'
}

ktap_test "it falls back to ${1:?interrupts or clock}, and says why" "$1"
ktap_test '--strict refuses' refuses --strict
ktap_test '--batch on refuses' refuses --batch on
ktap_test '-d says that it samples no loads' memory
ktap_finish
