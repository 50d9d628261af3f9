#!/bin/sh
# SPDX-License-Identifier: MIT
# Stock perf reads what pmusamp record writes in each format, and gives the known shares.
# The argument is the CPU's PEBS: pebs, netburst or none.
# shellcheck disable=SC2119,SC2317
. ktap.sh
. report.sh
. record.sh

kind=${1:?pebs, netburst or none}
cd /tmp && hide_kallsyms || exit

# reads METHOD OPTION...: for the program that spends 60%, 30% and 10% in three functions.
reads() {
	method=$1
	shift
	record "$@" shares 1000 && says "by $method\$" && never_says 'warning|fallback' || return
	written=$(samples_said)
	stock_table && reads_60_30_10 2 && says '^# Total Lost Samples: 0$' || return
	sixty=$(share sixty_percent)
	ours && near 'our share' "$(share sixty_percent)" "$sixty" 0.011 &&
		near 'our samples' "$(samples_in)" "$written" 0
}

# These judge the last profile. The loop is on lines 18 and 19.
script_has_every_sample() {
	ours && written=$(samples_in) && stock script -F comm,tid,cpu,time,period,ip,sym --ns &&
		near samples "$(grep -c '^ *shares ' "$report")" "$written" 0 &&
		awk '{ print $4 + 0 }' "$report" | sort -c -n
}

script_gives_the_shares() {
	stock script -F period,ip,sym &&
		near sixty_percent "$(awk '{ all += $1 } $3 == "sixty_percent" { own += $1 }
			END { print 100 * own / all }' "$report")" 60 2
}

annotate_finds_the_loop() {
	stock annotate --stdio --no-source sixty_percent &&
		near 'in the loop' "$(awk '$2 == ":" && $4 ~ /^(mov|sub|jne)$/ { sum += $1 }
			END { print sum }' "$report")" 100 1
}

# every_reader NAME METHOD OPTION...
every_reader() {
	case_name=$1
	shift
	ktap_test "$case_name: perf report" reads "$@"
	ktap_test "$case_name: perf script" script_gives_the_shares
	if [ "$(uname -m)" = x86_64 ]; then
		ktap_test "$case_name: perf annotate" annotate_finds_the_loop
	else
		ktap_skip "$case_name: perf annotate" 'this guest has no objdump'
	fi
}

# Some 150,000 samples. The mean of their 70 draws would have to be 14 sigma high to give 100,000.
histogram_stays_small() {
	record --format histogram -c 1009 shares 5000 || return
	written=$(samples_said)
	echo "$written samples in $(stat -c %s perf.data) bytes"
	[ "$written" -gt 100000 ] && [ "$(stat -c %s perf.data)" -lt 24000 ] &&
		stock_table && reads_60_30_10 1 && ours && near samples "$(samples_in)" "$written" 0
}

# Each flush gives the same totals again, and the file must end with one of each.
histogram_merges_flushes() {
	begin --format histogram -c 3001 stories daemon 100 || return
	for _ in 1 2 3 4; do
		sleep 0.2
		exits 0 pmusamp ctl --timeout 120 dump "$recorder" || return
	done
	eventually [ -s /tmp/output ] && eventually has_sampled in_daemon && kill "$(cat /tmp/output)" &&
		ends 0 && stock script -F pid,ip,sym && says in_daemon &&
		[ -z "$(grep in_daemon "$report" | sort | uniq -d)" ]
}

# The two files take turns at one address many times between two flushes.
histogram_owns_up() {
	cp "$(which scenes)" a && cp a b && record --format histogram -c 1500 scenes remap 200 a b &&
		ours --sort binary && says '^ *9[0-9.]+% .*\[ambiguous\]' &&
		record -c 1500 scenes remap 250 a b && rm a b && ours &&
		near a "$(share only_in_a a)" 75 3 && near b "$(share only_in_b b)" 25 3
}

# Each of six arrays has a sixth of the loads. The model's caches miss on one of them.
memory() {
	cp "$(which misses)" loads && record -d -m 4M -c 101 ./loads 200000 &&
		stock report --mem-mode --stdio -F sample,mem,symbol || return
	near 'uncached loads from RAM' "$(awk '/read_uncached/ { all += $1; if (/RAM/) ram += $1 }
		END { print 100 * ram / all }' "$report")" 100 2 &&
		stock mem report --stdio && says 'L1.* fits_l1\+0x' '\[heap\]' '\[stack\]' &&
		rm loads && ours --sort variable || return
	for name in fits_l1 fits_l2 fits_l3 fits_nowhere; do
		near "$name" "$(awk -v name="$name" '$NF == name { print $1 + 0 }' "$report")" 16.7 2.5 || return
	done
}

two_events() {
	record -e instructions:u,branches:u -m 4M -c 1009 shares 1000 && never_says warning &&
		stock report --stdio --sort symbol &&
		says "event 'instructions:u'" "event 'branches:u'" || return
	for event in instructions:u branches:u; do
		ours -e "$event" && reads_60_30_10 3 || return
	done
}

falls_back() {
	record shares 2000 && says '^pmusamp record: fallback for cpu-clock: no PEBS: .' &&
		stock_table && says "event 'cpu-clock'" ' sixty_percent ' &&
		ours && says '^Fallback: +no PEBS' '^Fallback: +no counter interrupts' &&
		cp perf.data before || return
	for refused in --strict '--format pebs' '--batch on' '-e cycles:pp'; do
		# shellcheck disable=SC2086
		exits 125 pmusamp record $refused touch ran && says 'PEBS|PMU' || return
	done
	[ ! -e ran ] && cmp before perf.data
}

case $kind in
pebs)
	stay_patched
	never_throttle
	every_reader 'default' 'counter interrupts' --format default -c 6007
	every_reader 'pebs, a record at a time' 'PEBS a record at a time' --batch off -c 6007
	every_reader 'pebs, in batches' 'PEBS in batches' --format pebs -c 3001
	ktap_test 'perf script has every sample, in order' script_has_every_sample
	every_reader 'histogram' 'PEBS in batches' --format histogram -c 3001
	ktap_test 'a histogram stays small' histogram_stays_small
	ktap_test 'a histogram has each total once' histogram_merges_flushes
	ktap_test 'two files at one address' histogram_owns_up
	ktap_test 'perf mem report, and variables' memory
	ktap_test 'two events' two_events
	;;
netburst)
	every_reader 'pebs_p4' 'PEBS in batches' --format pebs_p4 -c 1009
	ktap_test 'perf script has every sample, in order' script_has_every_sample
	;;
none)
	ktap_test 'a fallback is announced and stored, or refused' falls_back
	;;
esac
umount /proc/kallsyms
ktap_finish
