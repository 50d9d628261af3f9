#!/bin/sh
# SPDX-License-Identifier: MIT
# A short run of 'make fuzz', from its seeds alone and with a fixed random seed.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
runs=10000

fuzz() {
	make -s fuzz O="${PMUSAMP_BUILD:-build}" FUZZ_CORPUS="$work/corpus" \
		FUZZ_FLAGS="-seed=1 -runs=$runs" >"$work/log" 2>&1
	status=$?
	tail -n "$((status ? 60 : 2))" "$work/log"
	[ "$status" = 0 ] && grep -q "^Done $runs runs" "$work/log"
}

ktap_test "$runs mutated profiles are read without a fault" fuzz
ktap_finish
