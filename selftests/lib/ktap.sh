# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# KTAP for shell tests. In a guest, '. ktap.sh' finds this file on the PATH.

ktap_count=0
ktap_status=0
echo 'KTAP version 1'

# ktap_test NAME COMMAND...: passes if the command does. It runs in a subshell.
ktap_test() {
	ktap_name=$1
	shift
	ktap_count=$((ktap_count + 1))
	if ktap_output=$("$@" 2>&1); then
		ktap_result=ok
	else
		ktap_result='not ok' ktap_status=1
	fi
	[ -z "$ktap_output" ] || printf '%s\n' "$ktap_output" | sed 's/^/# /'
	echo "$ktap_result $ktap_count $ktap_name"
}

# ktap_skip NAME REASON
ktap_skip() {
	ktap_count=$((ktap_count + 1))
	echo "ok $ktap_count $1 # SKIP $2"
}

# Of the lab's kernels, only the debug one has kmemleak.
on_debug_kernel() {
	[ -e /sys/kernel/debug/kmemleak ]
}

# The plan comes last, so a script that dies early has none, and fails.
ktap_finish() {
	echo "1..$ktap_count"
	exit "$ktap_status"
}
