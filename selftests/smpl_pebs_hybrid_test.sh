#!/bin/sh
# SPDX-License-Identifier: MIT
# smpl_pebs on a hybrid CPU, whose CPU 0 is a big core and CPU 1 an Atom.
# shellcheck disable=SC2317
. ktap.sh
. report.sh

cd /tmp && cp "$(which shares)" on_core && cp on_core on_atom || exit
both='taskset 1 ./on_core 900; taskset 2 ./on_atom 300'

both_types() {
	profile "$@" -c 3001 sh -c "$both" &&
		says '^Method: +cpu_core: [1-9][0-9]* samples .*PEBS' \
			'^Method: +cpu_atom: [1-9][0-9]* samples .*PEBS' &&
		never_says ^Fallback &&
		near on_core "$(share sixty_percent on_core)" 45 2 &&
		near on_atom "$(share sixty_percent on_atom)" 15 2
}

# one_type COVERED OTHER
one_type() {
	profile -e "cpu_$1/instructions/" -c 3001 sh -c "$both" &&
		says "^Method: +cpu_$2: not sampled" '^Unsampled: .* on a core type without the event' \
			" sixty_percent +on_$1\$" && never_says " sixty_percent +on_$2\$"
}

wholly_uncovered() {
	exits 0 taskset 2 smpl_pebs -e cpu_core/instructions/ shares 500 &&
		says '^Unsampled: +100\.0% of the CPU time' '^No samples'
}

stay_patched
never_throttle
ktap_test 'each core type has its event, in batches' both_types
ktap_test 'the same, a record at a time' both_types --batch off
ktap_test 'time on the Atom is reported as unsampled' one_type core atom
ktap_test 'time on the big core is reported as unsampled' one_type atom core
ktap_test 'a program that ran only there is no silent zero' wholly_uncovered
ktap_finish
