# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Runs pmusamp record, and reads its profiles. Goes after report.sh.
# shellcheck disable=SC2154 # report.sh sets $report

record() {
	exits 0 pmusamp record "$@"
}

# ours OPTION...: the report becomes that of pmusamp report.
ours() {
	exits 0 pmusamp report --percent-limit 0 "$@"
}

# stock SUBCOMMAND OPTION...: the same for perf, which must have nothing to warn of.
stock() {
	perf "$@" >"$report" 2>/tmp/warnings && [ ! -s /tmp/warnings ] && return
	complain "perf $1 said \"$(cat /tmp/warnings)\""
}

# stock_table OPTION...: perf's functions, in the columns that share() reads.
stock_table() {
	stock report --stdio --no-children -g none -F overhead,sample,symbol,dso "$@" &&
		sed -Ei 's/^ *([0-9.]+%) +([0-9]+) +\[[.k]\]/\1 0-0% \2/' "$report"
}

# samples_in [FUNCTION]: the sum of a table's samples, or of that function's.
samples_in() {
	awk -v name="${1:-}" '$2 ~ /^[0-9.]+-[0-9.]+%$/ && (name == "" || $4 == name) {
		sum += $3 } END { print sum + 0 }' "$report"
}

# The number of samples that the recorder said it wrote.
samples_said() {
	awk '$4 ~ /^samples?$/ { print $3; exit }' "$report"
}

# folded_share PATTERN: the percentage of a folded report's weight in stacks that match.
folded_share() {
	awk -v pattern="$1" '/^pmusamp report:/ { next } { all += $NF } $0 ~ pattern { own += $NF }
		END { print 100 * own / all }' "$report"
}

# perf would spend seconds on the kernel's symbols.
hide_kallsyms() {
	mount --bind /dev/null /proc/kallsyms
}

is_stopped() {
	grep -qs '^State:.T' "/proc/$1/status"
}

has_child() {
	read -r child _ <"/proc/$1/task/$1/children"
	[ -n "$child" ]
}

# begin OPTION...: records in the background. Sets recorder.
begin() {
	rm -f perf.data
	pmusamp record "$@" >/tmp/output 2>/tmp/said &
	recorder=$!
	eventually [ -e perf.data ]
}

# begin_phases OPTION...: the same, on a program that waits. Sets child.
begin_phases() {
	begin -c 3001 "$@" "${program:-stories}" phases 300 && eventually has_child "$recorder" &&
		eventually is_stopped "$child"
}

next_phase() {
	kill -CONT "$child" && eventually is_stopped "$child"
}

# ends STATUS: waits for the recorder. The report becomes what it said.
ends() {
	wait "$recorder"
	status=$?
	cp /tmp/said "$report"
	[ "$status" = "$1" ] || complain "wanted status $1, got $status"
}

# has_sampled FUNCTION: whether the profile, finished or not, names it.
has_sampled() {
	pmusamp report 2>&1 | grep -q " $1 "
}
