#!/bin/sh
# SPDX-License-Identifier: MIT
# table.sh [no]: table.awk on each line as it comes, for which mawk would wait.
while IFS= read -r line; do
	printf '%s\n' "$line" | awk -v judge="${1-yes}" -f "$(dirname "$0")/table.awk"
done
