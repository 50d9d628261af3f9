#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks 'make install' and 'make uninstall' under a DESTDIR, with what the lab has already built.
# 'make check-packages' does the same from a fresh clone, in a guest.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root="$work/staging area"
prefix=$root/opt/pmusamp
# Neither Kbuild nor pkg-config's output can take a path with a space in it.
mkdir "$root" && ln -s "$root" "$work/root" || exit
export PKG_CONFIG_PATH="$work/root/opt/pmusamp/lib/pkgconfig"
PATH=$PATH:/usr/sbin

headers() {
	selftests/vm/fetch headers "$1"
}

release_of() {
	modinfo -F vermagic "$1" | cut -d ' ' -f 1
}

staged() {
	selftests/vm/make DESTDIR="$root" PREFIX=/opt/pmusamp "$@"
}

flags() {
	PKG_CONFIG_SYSROOT_DIR=$work/root pkg-config "$@"
}

# A stand-in for the module, so that the Makefile's part takes seconds.
make_a_small_tree() {
	mkdir -p "$work/tree/kmod" "$work/tree/uapi" && cp -R Makefile scripts "$work/tree" &&
		echo 'obj-m := pmusamp.o' >"$work/tree/Kbuild" &&
		echo 'pmusamp-y := kmod/main.o' >>"$work/tree/Kbuild" &&
		printf '#include <linux/module.h>\nMODULE_LICENSE("GPL");\n' >"$work/tree/kmod/main.c" &&
		find "$work/tree" | sort >"$work/pristine"
}

missing_headers_are_explained() {
	! make -s -C "$work/tree" module KDIR="$work/absent" 2>"$work/message" &&
		grep 'apt-get install linux-headers-' "$work/message" && grep 'make run' "$work/message"
}

module_is_at_the_top() {
	make -s -C "$work/tree" module KDIR="$(headers "$1")" &&
		release_of "$work/tree/pmusamp.ko" | grep "^$1\\."
}

clean_leaves_the_sources() {
	make -s -C "$work/tree" clean && find "$work/tree" | sort | diff "$work/pristine" -
}

# install_for KERNEL TARGET
install_for() {
	module=$(selftests/vm/fetch module "$1") &&
		(umask 077 && staged "$2" KDIR="$(headers "$1")" MODULE_DIR="$module" \
			--assume-old=module-objects) &&
		cmp "$module/pmusamp.ko" \
			"$root/lib/modules/$(release_of "$module/pmusamp.ko")/extra/pmusamp.ko"
}

everything_is_installed() {
	mkdir -p "$prefix/bin" "$prefix/include" && touch "$prefix/bin/neighbour" &&
		chmod -R go+rX "$root" && find "$root" | sort >"$work/before" &&
		selftests/vm/make user && install_for 6.12 install || return
	(cd "$prefix" && ls -L bin/pmusamp bin/smpl_pebs lib/udev/rules.d/60-pmusamp.rules \
		lib/libpmusamp.so.0 lib/libpmusamp-profile.so.0 share/doc/pmusamp/docs/install.md \
		share/man/man1/pmusamp.1 share/man/man1/smpl_pebs.1 \
		share/bash-completion/completions/smpl_pebs src/pmusamp-*/dkms.conf >/dev/null) &&
		! find "$root" -name modules.dep -o ! -perm -o=r | grep .
}

dkms_has_the_whole_source() {
	for part in Kbuild kmod uapi; do
		diff -r -x '.*' -x '*.o' "$part" "$prefix"/src/pmusamp-*/"$part" || return
	done
}

# dkms_builds_for RELEASE
dkms_builds_for() {
	bash -c '. "$0" && [[ $1 =~ $BUILD_EXCLUSIVE_KERNEL ]]' "$prefix"/src/pmusamp-*/dkms.conf "$1"
}

dkms_skips_old_kernels() {
	for release in 6.1.0-9-amd64 6.12.5+deb12-amd64 7.0.1 10.2.0; do
		dkms_builds_for "$release" || return
	done
	! dkms_builds_for 5.16.1 && ! dkms_builds_for 6.0.12
}

headers_stand_alone() {
	for header in linux/pmusamp.h pmusamp/pmusamp.h pmusamp/profile.h; do
		echo "#include <$header>" |
			cc -Wall -Wextra -Werror -I"$prefix/include" -fsyntax-only -x c - || return
	done
}

pkg_config_names_the_prefix() {
	pkg-config --cflags --libs pmusamp | xargs |
		grep -x -- '-I/opt/pmusamp/include -L/opt/pmusamp/lib -lpmusamp'
}

# shellcheck disable=SC2046
examples_link_with_the_shared_libraries() {
	for example in "$prefix"/share/doc/pmusamp/examples/*.c; do
		cc -o "$work/example" "$example" $(flags --cflags --libs pmusamp-profile) -lm &&
			readelf -d "$work/example" | grep -q 'libpmusamp.*\.so\.0' || return
	done
}

# shellcheck disable=SC2046
a_client_links_statically() {
	cc -static -o "$work/example" examples/smpl_pebs.c \
		$(flags --static --cflags --libs pmusamp-profile) && "$work/example" --help >/dev/null
}

only_our_names_are_exported() {
	nm -D --defined-only "$prefix"/lib/*.so >"$work/symbols" &&
		! grep ' [TDBR] ' "$work/symbols" | grep -v ' pmusamp_.*@'
}

build_the_format() {
	cp -R "$prefix/share/doc/pmusamp/examples/format" "$work" &&
		make -s -C "$work/format" KDIR="$(headers "$1")" PREFIX="$work/root/opt/pmusamp"
}

a_format_builds_on_its_own() {
	build_the_format 6.12 && modinfo -F depends "$work/format/pmusamp_burst.ko" | grep -x pmusamp
}

a_format_needs_pmusamp_for_its_kernel() {
	build_the_format 6.1 2>&1 | grep 'pmusamp is not installed for Linux 6\.1\.'
}

uninstall_leaves_what_was_there() {
	staged uninstall KDIR="$work/absent" && find "$root" | sort | diff "$work/before" -
}

# refused PATTERN MAKE-ARGUMENT...
refused() {
	pattern=$1
	shift
	! staged "$@" 2>"$work/message" && grep "$pattern" "$work/message" &&
		find "$root" | sort | diff "$work/before" -
}

make_a_small_tree || exit
ktap_test 'missing headers are explained' missing_headers_are_explained
ktap_test 'make leaves pmusamp.ko at the top' module_is_at_the_top 6.1
ktap_test 'another KDIR replaces it' module_is_at_the_top 6.12
ktap_test 'make clean leaves just the sources' clean_leaves_the_sources
ktap_test 'make install honours DESTDIR, PREFIX and KDIR, and no umask' everything_is_installed
ktap_test 'DKMS has the whole source' dkms_has_the_whole_source
ktap_test 'DKMS skips kernels before 6.1' dkms_skips_old_kernels
ktap_test 'each installed header stands alone' headers_stand_alone
ktap_test 'pkg-config names PREFIX and not DESTDIR' pkg_config_names_the_prefix
ktap_test 'the examples link with the shared libraries' examples_link_with_the_shared_libraries
ktap_test 'a client links statically' a_client_links_statically
ktap_test 'the libraries export only versioned names of ours' only_our_names_are_exported
ktap_test 'a format builds against the installed files alone' a_format_builds_on_its_own
ktap_test 'but not for a kernel that lacks pmusamp' a_format_needs_pmusamp_for_its_kernel
ktap_test 'a second kernel gets its own module' install_for 6.1 install-module
ktap_test 'make uninstall leaves what was there before' uninstall_leaves_what_was_there
ktap_test 'a second uninstall is explained' refused 'Nothing to remove' uninstall
ktap_test 'a relative PREFIX is refused' refused 'must start with /' install-dkms PREFIX=opt
ktap_finish
