#!/bin/sh
# SPDX-License-Identifier: MIT
# Compares the binary interfaces with their baseline. Then plants changes in a copy, to show that
# the comparison tells breaks from growth.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

build=${PMUSAMP_BUILD:-build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
uapi=uapi/pmusamp.h
library=libuser/include/pmusamp/pmusamp.h
format=kmod/include/pmusamp/format.h
map=libuser/libpmusamp.map

the_baseline_holds() {
	selftests/vm/make user && packaging/abi/tool check "$build"
}

the_baseline_has_no_paths() {
	ls packaging/abi/*.abi >/dev/null && ! grep "='/" packaging/abi/*.abi
}

# The copy has its own baseline, so that a real break fails one test alone.
make_the_copy() {
	mkdir -p "$work/clean/build" &&
		cp -R --parents packaging/abi uapi kmod lib*/include lib*/*.map selftests/unit/shim \
			"$work/clean" &&
		cp "$build/lib/libpmusamp.a" "$work" &&
		cd "$work/clean" && mkdir -p build/lib build/include/linux &&
		ln -s ../../../"$uapi" build/include/linux && link_library &&
		for part in libpmusamp user-headers format-header; do
			packaging/abi/tool renew build --part "$part" || return
		done
}

link_library() {
	cc -shared -o build/lib/libpmusamp.so -Wl,-soname,libpmusamp.so.0,--version-script,"$map" \
		-Wl,--no-undefined-version,--whole-archive "$work/libpmusamp.a" -Wl,--no-whole-archive
}

# plant FILE SED-SCRIPT: exits with 2 if the script no longer applies.
plant() {
	rm -rf "$work/planted" && cp -R "$work/clean" "$work/planted" && cd "$work/planted" &&
		sed -i "$2" "$1" && ! cmp -s "$1" "$work/clean/$1" || exit 2
	case $1 in
	*.map) link_library && part=libpmusamp ;;
	kmod/*) part="format-header" ;;
	*) part="user-headers" ;;
	esac
	packaging/abi/tool check build --part "$part" >"$work/report"
}

allowed() {
	plant "$@" || ! cat "$work/report"
}

# refused WORD FILE SED-SCRIPT: the report must name what changed.
refused() {
	! plant "$2" "$3" && grep -q "$1" "$work/report"
}

# append STRUCT: a script that gives it one more member.
append() {
	printf '%s' "/^struct pmusamp_$1 {/,/^};/s/^};/__u64 planted; };/"
}

ktap_test 'the interfaces are compatible with the baseline' the_baseline_holds
ktap_test 'the baseline has no paths' the_baseline_has_no_paths
ktap_test 'a copy gets a baseline of its own' make_the_copy

ktap_test 'a call may grow' allowed $uapi "$(append status)"
ktap_test 'so may the options of a library' allowed $library "$(append options)"
ktap_test "so may a format's batch" allowed $format "$(append batch)"
ktap_test 'numbers, reasons and structs may be added' allowed $uapi \
	's/^enum pmusamp_reason_code {/#define PMUSAMP_NEW 1\nstruct pmusamp_new { int a; };\n& NEW = 999,/'
ktap_test 'a reserved member may get a name' allowed $uapi \
	'/^struct pmusamp_load {/,/^};/s/reserved/planted/'
ktap_test 'a symbol may be added' allowed $map 's/^local:/pmusamp__read_line;\n&/'

ktap_test 'a member in the middle is refused' refused pmusamp_create $uapi \
	's/^\t__u32 arg_size;/__u64 planted; &/'
ktap_test 'growth does not hide swapped members' refused pmusamp_status $uapi \
	"s/ out_waits;/ out_held;/; t; s/ out_held;/ out_waits;/; $(append status)"
ktap_test 'a narrower member is refused' refused proof_fd $uapi 's/__s32 proof_fd/__s16 proof_fd/'
ktap_test 'a record may not grow' refused pmusamp_sample_record $uapi "$(append sample_record)"
ktap_test 'nor a message' refused pmusamp_message $uapi "$(append message)"
ktap_test "a call's number is fixed" refused PMUSAMP_START $uapi \
	's/^#define PMUSAMP_START .*/#define PMUSAMP_START 1\n#define PMUSAMP_NEW 2/'
ktap_test 'so are the high bits of a number' refused PMUSAMP_SW_PROBE $uapi \
	'/^#define PMUSAMP_SW_PROBE/s/32/33/'
ktap_test 'a flag may not go' refused PMUSAMP_SAMPLE_EXACT $uapi '/^#define PMUSAMP_SAMPLE_EXACT/d'
ktap_test "nor take another's value" refused PMUSAMP_SAMPLE_EXACT $uapi \
	'/^#define PMUSAMP_SAMPLE_EXACT/s/<< 0/<< 1/'
ktap_test "a reason's number is fixed" refused PMUSAMP_REASON_LIMIT $uapi \
	's/PMUSAMP_REASON_LIMIT = 12/PMUSAMP_REASON_LIMIT = 999/'
ktap_test "a function's parameters are fixed" refused pmusamp_load_cpu $library \
	's/int cpu);/int cpu, int planted);/'
ktap_test 'a symbol may not go' refused pmusamp_flush $map '/pmusamp_flush;/d'
ktap_test 'nor change its version' refused pmusamp_flush $map 's/^PMUSAMP_0.1/PLANTED/'
ktap_test "a format's callbacks are fixed" refused flush $format 's/u64 (\*flush)/u32 (*flush)/'
ktap_test 'an array of samples keeps its stride' refused pmusamp_sample $format "$(append sample)"
ktap_test 'an export may not go' refused pmusamp_commit kmod/base/ring.c \
	'/^EXPORT_SYMBOL_GPL(pmusamp_commit)/d'
ktap_finish
