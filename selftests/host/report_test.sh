#!/bin/sh
# SPDX-License-Identifier: MIT
# report_test.sh [WORD]...: pmusamp report on the host. The tests are in selftests/report/.
set -eu
cd "$(dirname "$0")/../.."
build=${PMUSAMP_BUILD:-build}
selftests/vm/make "$build/bin/pmusamp" "$build/selftests/workloads/squeeze"
PYTHONPATH=selftests exec python3 -B -m report "$@"
