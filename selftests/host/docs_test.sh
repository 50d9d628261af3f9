#!/bin/sh
# SPDX-License-Identifier: MIT
# docs_test.sh [--dry] [PAGE]...: runs the commands of the README and the manual, and checks their
# links and names. selftests/docs/ has the code, and its pages.py the kinds of block.
set -eu
cd "$(dirname "$0")/../.."
PYTHONPATH=selftests:selftests/vm exec python3 -B -m docs "$@"
