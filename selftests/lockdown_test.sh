#!/bin/sh
# SPDX-License-Identifier: MIT
# The table of access_test under kernel lockdown. That cannot be undone, so run this last.
set -e

grep -q securityfs /proc/mounts || mount -t securityfs none /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
LOCKED_DOWN=1 exec access_test -v minus_1
