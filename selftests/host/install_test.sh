#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks 'make' and 'make install' as a user runs them, in a copy of the tree and without the lab.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

old_kernel=$(selftests/vm/fetch headers 6.1) || exit
kernel=$(selftests/vm/fetch headers 6.12) || exit
root="$work/staging area"
prefix=$root/opt/pmusamp

mkdir "$work/tree"
for part in Kbuild Makefile scripts kmod uapi libuser libprofile examples tools; do
	[ ! -e $part ] || cp -R $part "$work/tree"
done
cd "$work/tree" || exit
find . | sort >"$work/pristine"

build() {
	make -s -j"$(nproc)" "$@"
}

release_of() {
	PATH=$PATH:/usr/sbin modinfo -F vermagic "$1" | cut -d ' ' -f 1
}

missing_headers_are_explained() {
	! build module KDIR="$work/absent" 2>"$work/message" &&
		grep 'apt-get install linux-headers-' "$work/message" && grep 'make run' "$work/message"
}

# module_is_at_the_top KDIR SERIES
module_is_at_the_top() {
	build KDIR="$1" && release_of pmusamp.ko | grep "^$2\\."
}

everything_is_installed() {
	build install KDIR="$kernel" DESTDIR="$root" PREFIX=/opt/pmusamp || return
	cmp pmusamp.ko "$root/lib/modules/$(release_of pmusamp.ko)/extra/pmusamp.ko" &&
		diff -r kmod/include/pmusamp "$prefix/lib/pmusamp/include/pmusamp" &&
		(cd "$prefix" && ls -L bin/smpl_pebs include/linux/pmusamp.h \
			lib/libpmusamp.a lib/libpmusamp.so lib/libpmusamp.so.0 \
			lib/libpmusamp-profile.a lib/libpmusamp-profile.so.0 >/dev/null) &&
		! find "$root" -name modules.dep | grep .
}

headers_stand_alone() {
	for header in linux/pmusamp.h pmusamp/pmusamp.h pmusamp/profile.h; do
		echo "#include <$header>" |
			cc -Wall -Wextra -Werror -I"$prefix/include" -fsyntax-only -x c - || return
	done
}

examples_link_with_the_shared_libraries() {
	for example in examples/*.c; do
		cc -D_GNU_SOURCE -I"$prefix/include" -o "$work/example" "$example" \
			-L"$prefix/lib" -lpmusamp-profile -lpmusamp -lm -lpthread || return
	done
	readelf -d "$work/example" | grep 'libpmusamp.*\.so\.0'
}

# Kbuild cannot take a path with a space in it.
a_format_builds_on_its_own() {
	cp -R examples/format "$work/format" && ln -s "$prefix" "$work/prefix" &&
		build -C "$work/format" KDIR="$kernel" PREFIX="$work/prefix" &&
		PATH=$PATH:/usr/sbin modinfo -F depends "$work/format/pmusamp_burst.ko" | grep -x pmusamp
}

only_our_names_are_exported() {
	nm -D --defined-only "$prefix"/lib/*.so >"$work/symbols" &&
		! grep ' [TDBR] ' "$work/symbols" | grep -v ' pmusamp_.*@'
}

clean_leaves_the_sources() {
	build clean && find . | sort | diff "$work/pristine" -
}

ktap_test 'missing headers are explained' missing_headers_are_explained
ktap_test 'make leaves pmusamp.ko at the top' module_is_at_the_top "$old_kernel" '6\.1'
ktap_test 'another KDIR replaces it' module_is_at_the_top "$kernel" '6\.12'
ktap_test 'make install honours DESTDIR, PREFIX and KDIR' everything_is_installed
ktap_test 'each installed header stands alone' headers_stand_alone
ktap_test 'the examples link with the shared libraries' examples_link_with_the_shared_libraries
ktap_test 'a format builds against the installed files alone' a_format_builds_on_its_own
ktap_test 'the libraries export only versioned names of ours' only_our_names_are_exported
ktap_test 'make clean leaves just the sources' clean_leaves_the_sources
ktap_finish
