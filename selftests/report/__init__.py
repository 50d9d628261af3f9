# SPDX-License-Identifier: MIT
"""Tests of "pmusamp report" that run on the host. See host/report_test.sh."""
