#!/bin/bash
# SPDX-License-Identifier: MIT
# Holds the manual pages and bash's completion to what each command's --help says.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh
. packaging/completion.bash

selftests/vm/make user || exit
PATH=$(realpath "${PMUSAMP_BUILD:-build}/bin"):$PATH

# Every command has --help, and the page of pmusamp says so once.
option_names() {
	grep -oE -- '(^| )--?[a-zA-Z][a-z-]*' | tr -d ' ' | grep -vxE -- '-h|--help' | sort
}

options_of_help() {
	"$@" --help | sed -nE 's/^ {2,6}((-[a-zA-Z], )?-[^ ]+).*/\1/p' | option_names
}

subcommands_of_help() {
	pmusamp --help | awk '/^  [a-z]/ { print $1 }' | sort
}

# options_of_page PAGE [SECTION]
options_of_page() {
	awk -v wanted="${2:-OPTIONS}" '/^\.S[HS] / { section = $2 }
		tag && section == wanted { print } { tag = $0 == ".TP" }' "packaging/man/$1.1" |
		sed 's/\\f.//g; s/\\-/-/g' | option_names
}

# offers WORD...: what bash would offer for the last one.
offers() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_pmusamp "$1" "${COMP_WORDS[-1]}"
	printf '%s\n' "${COMPREPLY[@]}" | sort
}

# expect 'OFFER...' WORD...
expect() {
	diff <(echo "$1") <(offers "${@:2}" | xargs)
}

options_agree() {
	diff <(options_of_help "$@") <(options_of_page "$@") &&
		diff <(options_of_help "$@") <(offers "$@" - | option_names)
}

subcommands_agree() {
	diff <(subcommands_of_help) <(awk '/^\.SS/ { print $2 }' packaging/man/pmusamp.1 | sort) &&
		diff <(subcommands_of_help) <(offers pmusamp '' | grep -v '^-')
}

# Empty lists would agree too.
options_are_found() {
	options_of_help pmusamp record | grep -cxE -- '-g|-p|--pid|--call-graph' | grep -qx 4
}

# values_agree SUBCOMMAND OPTION: a wrong value makes the command list the right ones.
values_agree() {
	diff <(pmusamp "$1" "$2" wrong 2>&1 | sed 's/.*; give //; s/,\| or//g' | xargs -n 1 | sort) \
		<(offers pmusamp "$1" "$2" '')
}

completion_follows_the_line() {
	expect 'flamegraph folded' pmusamp report --as f &&
		expect json pmusamp report --as = j &&
		expect --strict smpl_pebs -e cycles : u --st &&
		expect smpl_pebs pmusamp record -c 1000 -g -- smpl_peb &&
		expect '' pmusamp record ./app --st &&
		expect '' pmusamp report -i '' &&
		expect 'off on' pmusamp ctl --timeout 5 o &&
		offers pmusamp ctl on $$ | grep -qx $$
}

pages_are_well_formed() {
	! groff -man -ww -z -Tutf8 packaging/man/*.1 2>&1 | grep .
}

ktap_test 'options are found in --help' options_are_found
ktap_test 'the subcommands agree' subcommands_agree
for subcommand in $(subcommands_of_help); do
	ktap_test "the options of $subcommand agree" options_agree pmusamp "$subcommand"
done
ktap_test 'the options of smpl_pebs agree' options_agree smpl_pebs
for option in 'report --as' 'report --sort' 'record --batch'; do
	ktap_test "the values of $option agree" values_agree "${option% *}" "${option#* }"
done
ktap_test 'completion follows the line' completion_follows_the_line
ktap_test 'the pages are well formed' pages_are_well_formed
ktap_finish
