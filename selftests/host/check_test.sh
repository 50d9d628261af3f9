#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks that 'make check' counts a broken test program, or a broken lab, as a failure.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# totals STATUS LAST-LINE [PATTERN...]: runs the plan on standard input.
totals() {
	cat >"$work/plan"
	selftests/vm/check --plan "$work/plan" guest/6.12/ >"$work/output" 2>&1
	status=$?
	[ "$status" = "$1" ] && [ "$(tail -n 1 "$work/output")" = "$2" ] || status=wrong
	shift 2
	for pattern; do
		grep -q -e "$pattern" "$work/output" || status=wrong
	done
	[ "$status" != wrong ] || ! cat "$work/output"
}

sound_programs() {
	totals 0 '2 passed, 0 failed, 2 skipped' 'skipped: .*: b: no moon$' ': no sun$' <<-'END'
	6.12 none --no-module -- \
		'echo 1..2; echo ok 1 a; echo "ok 2 b # SKIP no moon"' \
		'echo "  1..1"; echo "  ok 1 inner"; echo ok 1 outer; echo 1..1' \
		'echo "1..0 # SKIP no sun"; exit 4'
	END
}

broken_programs() {
	totals 1 '4 passed, 11 failed, 0 skipped' 'did not finish' 'Kernel panic' <<-'END'
	6.12 none --no-module -- \
		'echo 1..1; echo not ok 1 exits with zero' \
		'echo 1..2; echo ok 1 stops early' \
		'echo ok 1 has no plan' \
		'echo 1..1; echo ok 1 crashes; sh -c "kill -SEGV \$\$"' \
		'echo 1..1; echo ok 1 bails; echo "Bail out!"' \
		'echo 1..0' \
		true \
		absent_test \
		'echo c >/proc/sysrq-trigger' \
		'echo 1..1; echo ok 1 never runs'
	END
}

complaint_is_repeated() {
	echo "6.12 none --no-module -- 'echo 1..1; echo \"# 2 is not 3\"; echo not ok 1'" |
		totals 1 '0 passed, 1 failed, 0 skipped' &&
		[ "$(tail -n 2 "$work/output" | head -n 1)" = '    | # 2 is not 3' ]
}

broken_lab() {
	export PMUSAMP_QEMU=/bin/false
	echo "6.12 none --no-module -- 'echo 1..1; echo ok 1'" |
		totals 1 '0 passed, 2 failed, 0 skipped' 'did not boot'
}

broken_plan() {
	echo '6.12 none --no-such-option -- true' |
		totals 1 '0 passed, 1 failed, 0 skipped' 'no-such-option'
}

empty_selection() {
	totals 1 '0 passed, 1 failed, 0 skipped' 'no test has such a name' </dev/null
}

# The first program is planned twice, and the last two cannot move.
# shellcheck disable=SC2016
another_kernel() {
	cat >"$work/plan" <<-'END'
	6.12 none,amd --no-module -- 'echo 1..1; echo ok 1 on $(uname -r)'
	=6.12 none --no-module -- 'false pinned'
	6.1-arm64 none --no-module -- 'false foreign'
	END
	selftests/vm/check --plan "$work/plan" --kernel 6.1 guest/6 >"$work/output" 2>&1
	cat "$work/output"
	grep -q '^1 passed, 0 failed' "$work/output" && grep -q ' guest/6\.1/none' "$work/output"
}

# shellcheck disable=SC2016
soak_shares_its_minutes() {
	cat >"$work/plan" <<-'END'
	6.12 none --no-module -- \
		'timed sh -c "echo 1..1; echo ok 1; [ \$SOAK_SECONDS.\$SOAK_SEED = 90.7 ]"' \
		'timed false' 'echo 1..1; echo ok 1; [ -z "$SOAK_SECONDS" ]'
	END
	! selftests/vm/soak --plan "$work/plan" --minutes 3 --seed 7 >"$work/output" 2>&1 || return
	cat "$work/output"
	grep -q '^2 passed, 1 failed' "$work/output"
}

ktap_test 'passes and skips are counted' sound_programs
ktap_test 'each broken program is a failure' broken_programs
ktap_test 'the summary repeats why a test failed' complaint_is_repeated
ktap_test 'a lab that cannot start is a failure' broken_lab
ktap_test 'a malformed plan is a failure' broken_plan
ktap_test 'running nothing is a failure' empty_selection
ktap_test 'a chosen kernel runs each program once' another_kernel
ktap_test 'soak shares its minutes, and can fail' soak_shares_its_minutes
ktap_finish
