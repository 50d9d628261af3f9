#!/bin/sh
# SPDX-License-Identifier: MIT
# A 60/30/10 program on a CPU with PEBS, against its design and against stock perf.
# The argument is what the CPU's records hold: exact addresses, inexact ones, or those of netburst.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

# Every turn of the program gets 7 to 20 samples, so no period can fall in step with it.
period=3001 turns=1500
format=pebs addresses=exact precise=upp
case ${1:?exact, inexact or netburst} in
inexact) addresses='inexact: .* instruction after' precise=up ;;
netburst) addresses='inexact: .* instruction after' precise='' format=pebs_p4 period=1009 ;;
esac

# reads METHOD OPTION...
reads() {
	method=$1
	shift
	profile "$@" -c "$period" shares "$turns" &&
		says "format $format\$" "^Method: .*PEBS, $method" "^Addresses: +$addresses" ' 0 lost$' &&
		never_says '^(Fallback|Unsampled)' && reads_60_30_10 2
}

# Interrupts are slow. With a draw for each sample, 2 points are still seven sigma.
singly() {
	turns=600
	reads 'not batched' --batch off
}

# Judges the last report.
agrees_with_perf() {
	# perf would spend seconds on the kernel's symbols.
	mount --bind /dev/null /proc/kallsyms || return
	perf record -q -B -N --no-bpf-event -o /tmp/shares.data -e instructions:"$precise" \
		-c "$period" shares "$turns" &&
		perf report -q -i /tmp/shares.data --sort symbol -F sample,symbol >/tmp/shares.txt
	status=$?
	umount /proc/kallsyms
	[ "$status" = 0 ] || return
	for name in sixty_percent thirty_percent ten_percent; do
		near "$name" "$(share "$name")" "$(awk -v name="$name" '{ all += $1 }
			$3 == name { own += $1 } END { print 100 * own / all }' /tmp/shares.txt)" 2 ||
			return
	done
}

needs_no_option() {
	profile shares "$turns" && says "format $format\$" ' sixty_percent +shares$' &&
		never_says ^Fallback
}

# While NetBurst's counters serve the watchdog, they cannot serve PEBS.
if [ "$1" = netburst ]; then
	echo 0 >/proc/sys/kernel/nmi_watchdog
else
	stay_patched
	never_throttle
fi
ktap_test 'it needs no option' needs_no_option
ktap_test 'a record at a time' singly
ktap_test 'in batches' reads batched
[ -z "$precise" ] || ktap_test 'stock perf agrees' agrees_with_perf
[ "$1" != netburst ] || echo 1 >/proc/sys/kernel/nmi_watchdog
ktap_finish
