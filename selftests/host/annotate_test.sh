#!/bin/sh
# SPDX-License-Identifier: MIT
# pmusamp annotate on profiles whose samples are known. The other answers come from binutils
# and from each architecture's calling convention.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh
. selftests/lib/report.sh

build=$(realpath -m "${PMUSAMP_BUILD:-build}")
selftests/vm/make user || exit
PATH=$build/bin:$PWD/selftests/lib:$PATH
libc=$(realpath "$(cc -print-file-name=libc.so.6)")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
report=$work/report
export PERF_BUILDID_DIR="$work/none" DEBUGINFOD_CACHE_PATH="$work/downloads"
unset DEBUGINFOD_URLS

# Labels mark the instructions that get samples.
write_source() {
	cat >app.c <<'END'
#define MARK(name) __asm__ volatile(".L" #name ": nop\n.pushsection .marks, \"\"\n" \
	#name " = .L" #name "\n.popsection" ::: "memory")
struct item { int weight; };
extern void keep(void *);

static inline __attribute__((always_inline)) void helper(int factor)
{
	MARK(in_helper);
}

long work(const struct item *items, long count, int (*grid)[4])
{
	char buffer[32];

	MARK(first); /* the first mark */
	helper(7);
	MARK(second); /* the second mark */
	keep(buffer);
	return items[count].weight + grid[0][0];
}

long other_name() __attribute__((weak, alias("work")));
void idle(void) {}
END
}

mark() {
	"${cross}nm" app | awk -v name="$1" '$3 == name { print $1 }'
}

# prepare [CROSS_PREFIX]: a directory of its own with app.c, app and its perf.data.
prepare() {
	cross=${1:-}
	cd "$(mktemp -d -p "$work")" && write_source && touch -d yesterday app.c &&
		"${cross}gcc" -O2 -g -fPIC -shared -nostdlib -Wl,--build-id app.c -o app &&
		first=$(mark first) && second=$(mark second) && in_helper=$(mark in_helper) &&
		made_profile.py perf.data exact app "$first:120" "$in_helper:60" "$second:20"
}

annotate() {
	exits 0 pmusamp annotate "$@"
}

# row SHARE SAMPLES ADDRESS: the pattern of a row of the disassembly.
row() {
	printf '^ *%s%% +%s +%x  ' "$1" "$2" "0x$3"
}

lines_and_instructions() {
	prepare "$1" && annotate work &&
		says '^Function: +work$' '^Aliases: +other_name$' ' in 200 samples$' \
			'^ *60.00% +120 +15 +MARK\(first\); /\* the first mark' \
			'^ *30.00% +60 +16 +helper\(7\);' '^ *10.00% +20 +17 +MARK\(second\)' \
			'^Inlined: +helper$' '^ *30.00% +60 +8 +MARK\(in_helper\)' \
			"$(row 60.00 120 "$first")nop" "$(row 30.00 60 "$in_helper")nop" \
			"$(row 10.00 20 "$second")nop" '; app.c:8 in helper$' '<keep@plt>$' \
			'^factor +int += 7 +helper$' '^grid +int \(\*\)\[4\] ' &&
		never_says '^Inexact|newer|not found'
}

# arguments CROSS_PREFIX FIRST SECOND: where the ABI has them at a function's entry.
arguments() {
	prepare "$1" && made_profile.py perf.data exact app "$(mark work):1" && annotate work &&
		says "^items +const struct item \* +$2\$" "^count +long int +$3\$" \
			'^buffer +char\[32\] +(-0x[0-9a-f]+\(%[re]sp\)|\[sp, #-0x[0-9a-f]+\])$'
}

# boundaries CROSS_PREFIX LIBRARY START...: each function's instructions start where objdump's do.
boundaries() {
	cross=$1 library=$2
	shift 2
	cd "$work" && [ $# -ge 3 ] || return
	# shellcheck disable=SC2046
	made_profile.py perf.data exact "$library" $(printf '%s:1 ' "$@") || return
	for start; do
		annotate --full "0x$start" || return
		sed -n '/Address  Instruction/,/^$/p' "$report" | cut -c 9- |
			awk '$1 ~ /^[0-9a-f]+$/ { print $1 }' >ours
		"${cross}objdump" -dz --no-show-raw-insn --start-address="0x$start" \
			--stop-address=$((0x$(tail -n 1 ours) + 1)) "$library" |
			awk -F '[ :]+' '/^ +[0-9a-f]+:/ { print $2 }' >theirs
		[ "$(wc -l <ours)" -gt 10 ] && cmp ours theirs || complain "at $start" || return
		cat ours >>all
	done
	echo "$(wc -l <all) instructions" && rm all
}

exports() {
	"${1}nm" -D "$2" | awk '$3 ~ /^(malloc|realloc|qsort_r|fgets)@@/ { print $1 }'
}

# AVX-512 code, much of which Capstone 4 cannot decode.
vector_functions() {
	id=$(readelf -n "$libc" | sed -n 's|.*Build ID: \(..\)|\1/|p')
	nm "/usr/lib/debug/.build-id/$id.debug" |
		awk '$3 ~ /^__(strlen_evex|strcmp_evex|memchr_evex|memmove_avx512_unaligned_erms)$/ {
			print $1 }'
}

any_alias() {
	prepare && annotate work && mv "$report" wanted && annotate other_name && cmp wanted "$report"
}

shows_malloc() {
	annotate -i "$1" malloc && mv "$report" "$work/wanted" &&
		same_for "$1" __libc_malloc && same_for "$1" malloc@@GLIBC_2.2.5 &&
		says '^Function: +malloc$' '^Source: .*malloc/malloc.c ' '^Inlined: +tcache_get$' \
			'^ *[0-9.]+% +[0-9]+ +3[0-9]{3}$' '^bytes +size_t ' &&
		grep '^Share:' "$report"
}

same_for() {
	annotate -i "$1" "$2" && cmp "$work/wanted" "$report"
}

# The guest has the host's C library, and no debug file for it.
record_in_guest() {
	selftests/vm/run --light --timeout 600 --copy-out "$work/stock.data" --copy-out "$work/ours.data" "
		mkdir -p $work && cd $work &&
		perf record -q --no-bpf-event -e instructions -c 50021 -o stock.data allocations &&
		pmusamp record -o ours.data allocations"
}

our_profile() {
	shows_malloc "$work/ours.data" && never_says '^Inexact'
}

guests_kernel() {
	exits 1 pmusamp annotate -i "$work/stock.data" no_such_function &&
		says 'names are missing for \[kernel\]: another kernel is running'
}

inlined_function() {
	prepare && annotate helper &&
		says '^Function: +helper, inlined in work$' '^ +60 +8 +MARK\(in_helper\)' &&
		never_says '^ +120 '
}

cpp_overloads() {
	cd "$(mktemp -d -p "$work")" &&
		echo 'namespace geo { int area(int n) { return n; } long area(long n) { return n; }
			template <class T> T sum(T n) { return n; } template int sum<int>(int); }' >app.cc &&
		c++ -g -shared -fPIC -nostdlib app.cc -o app &&
		made_profile.py perf.data exact app "$(mark _ZN3geo4areaEi):3" \
			"$(mark _ZN3geo4areaEl):2" "$(mark _ZN3geo3sumIiEET_S1_):1" &&
		annotate area && says '^Function: +geo::area\(int\)$' '^Function: +geo::area\(long\)$' &&
		annotate 'geo::area(long)' && says ' 2 of 6 samples' && never_says 'area\(int\)$' &&
		annotate _ZN3geo4areaEi && says ' 3 of 6 samples' &&
		annotate geo::sum && says '^Function: +geo::sum<int>\(int\)$' &&
		exits 1 pmusamp annotate aria && says 'did you mean area\?'
}

inexact_and_few() {
	prepare && made_profile.py perf.data inexact app "$first:3" && annotate work &&
		says '^Inexact: ' '^Share: +3 of 3 samples$' '^ +3 +15 +MARK' && never_says '[0-9]%'
}

source_trouble() {
	prepare && mkdir moved && mv app.c moved && mkfifo app.c &&
		annotate work && says 'app.c \(not found' '^ *60.00% +120 +15$' &&
		annotate --source moved work && says 'moved/app.c$' 'the first mark' &&
		touch -d tomorrow moved/app.c && annotate --source moved work && says 'newer than' &&
		printf '\n\n\n\n\n\n\n\033[2J\n' >moved/app.c && annotate --source moved work &&
		says ' 8  \\x1b\[2J$' '^ *60.00% +120 +15$'
}

stripped() {
	prepare && start=$(mark work) && strip app && annotate work &&
		says '^No lines: .*build with -g' "$(row 60.00 120 "$first")nop" &&
		never_says '^Variables' &&
		objcopy -R .dynsym app 2>/dev/null && annotate "[0x$start]" &&
		says '^Function: +\[0x[0-9a-f]+\]$' "$(row 60.00 120 "$first")nop"
}

names_from_a_report() {
	prepare && exits 0 pmusamp report --inline && says ' helper \[inlined\] ' &&
		annotate 'helper [inlined]' && says '^Function: +helper, inlined in work$' &&
		start=$(printf '%#x' "0x$(mark work)") && strip app &&
		objcopy -R .dynsym app 2>/dev/null &&
		exits 0 pmusamp report --symbol "$start" && says " 200 +\\[app\\+$start\\] " &&
		annotate "[app+$start]" && says ' in 200 samples$' &&
		exits 1 pmusamp annotate "[other+$start]"
}

rebuilt() {
	prepare && cc -O2 -g -fPIC -shared -nostdlib -O1 app.c -o app &&
		exits 1 pmusamp annotate work && says 'names are missing for .*/app: it has changed'
}

# The server is a directory that is laid out as its URLs are.
debuginfod() {
	prepare || return
	served=server/buildid/$(readelf -n app | sed -n 's/.*Build ID: //p')
	mkdir -p "$served/source$PWD" && mv app.c "$served/source$PWD" &&
		objcopy --only-keep-debug app "$served/debuginfo" &&
		strip app -o "$served/executable" && rm app &&
		exits 1 pmusamp annotate work && says 'it has been removed' &&
		export DEBUGINFOD_URLS="file://$PWD/server" && annotate work &&
		says '^ *60.00% +120 +15 +MARK\(first\)' "$(row 60.00 120 "$first")nop" '^count ' &&
		rm -r "$DEBUGINFOD_CACHE_PATH" && cp /bin/sh "$served/executable" &&
		exits 1 pmusamp annotate work
}

mistakes() {
	prepare && exits 1 pmusamp annotate wrok_ && says 'report" lists them' &&
		exits 1 pmusamp annotate worc && says 'did you mean work\?' &&
		exits 1 pmusamp annotate helpr && says 'did you mean helper\?' &&
		exits 1 pmusamp annotate idle && says 'idle in .*/app has no samples' &&
		exits 1 pmusamp annotate -i absent work && says absent &&
		exits 2 pmusamp annotate && exits 2 pmusamp annotate perf.data work &&
		exits 2 pmusamp annotate --source app work &&
		truncate -s -100 perf.data && exits 3 pmusamp annotate work && says ' in 196 samples$'
}

widest() {
	tr -d '\r' <"$report" | awk '{ if (length > most) most = length } END { print most }'
}

fits_the_terminal() {
	prepare && annotate work && [ "$(widest)" -gt 60 ] &&
		exits 0 script -qec 'stty cols 60; pmusamp annotate work' /dev/null </dev/null &&
		says '60.00% +120 +15 ' && { [ "$(widest)" -le 60 ] || complain 'too wide'; }
}

loads_little() {
	exits 0 ldd "$build/bin/smpl_pebs" "$build/bin/pmusamp" && says libdw &&
		never_says 'capstone|debuginfod|curl|stdc\+\+'
}

i386=i686-linux-gnu- arm64=aarch64-linux-gnu-
libc_i386=/usr/i686-linux-gnu/lib/libc.so.6 libc_arm64=/usr/aarch64-linux-gnu/lib/libc.so.6

ktap_test 'x86-64: samples by line and instruction' lines_and_instructions ''
ktap_test 'i386: samples by line and instruction' lines_and_instructions $i386
ktap_test 'arm64: samples by line and instruction' lines_and_instructions $arm64
ktap_test 'the names that a report shows are accepted' names_from_a_report
ktap_test 'x86-64: arguments are in registers' arguments '' %rdi %rsi
ktap_test 'i386: arguments are on the stack' arguments $i386 '0x4\(%esp\)' '0x8\(%esp\)'
ktap_test 'arm64: arguments are in registers' arguments $arm64 x0 x1
# shellcheck disable=SC2046
{
	ktap_test "x86-64: glibc's instructions are objdump's" \
		boundaries '' "$libc" $(exports '' "$libc") $(vector_functions)
	ktap_test "i386: glibc's instructions are objdump's" \
		boundaries $i386 $libc_i386 $(exports $i386 $libc_i386)
	ktap_test "arm64: glibc's instructions are objdump's" \
		boundaries $arm64 $libc_arm64 $(exports $arm64 $libc_arm64)
}
ktap_test 'an alias gives the same output' any_alias
ktap_test 'stock perf and pmusamp record malloc in a guest' record_in_guest
ktap_test "malloc and __libc_malloc in stock perf's profile" shows_malloc "$work/stock.data"
ktap_test 'malloc and __libc_malloc in our profile' our_profile
if grep -qsF "$(uname -r)" "$work/stock.data"; then
	ktap_skip "the guest's kernel does not get the host's names" 'the host runs the same one'
else
	ktap_test "the guest's kernel does not get the host's names" guests_kernel
fi
ktap_test 'a function that is only inlined' inlined_function
ktap_test 'C++ overloads and templates' cpp_overloads
ktap_test 'inexact addresses, and few samples' inexact_and_few
ktap_test 'source that is missing, moved, newer or odd' source_trouble
ktap_test 'a stripped file' stripped
ktap_test 'a rebuilt file is not shown' rebuilt
ktap_test 'program, symbols and source from debuginfod' debuginfod
ktap_test 'mistakes and damage' mistakes
ktap_test 'it fits the terminal' fits_the_terminal
ktap_test 'heavy libraries are not loaded at start' loads_little
ktap_finish
