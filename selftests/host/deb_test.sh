#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds the Debian packages as an ordinary user, from sources without git, and looks inside them.
# 'make check-packages' installs them.
# shellcheck disable=SC2317
cd "$(dirname "$0")/../.." || exit
. selftests/lib/ktap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
debs=$work/tree/build/deb

mkdir "$work/tree" &&
	cp -R COPYING Kbuild LICENSES Makefile README.md SECURITY.md docs examples kmod libprofile \
		libuser packaging scripts tools uapi "$work/tree" && cd "$work/tree" || exit
[ "$(id -u)" != 0 ] || chown -R nobody "$work"

unprivileged() {
	[ "$(id -u)" != 0 ] || set -- setpriv --reuid=nobody --regid=nogroup --clear-groups \
		env HOME="$work" PATH=/usr/bin:/bin TMPDIR="$work" "$@"
	"$@"
}

the_packages_build() {
	# The list must hold its own name, whichever side of the pipe starts first.
	touch "$work/before"
	find "$work" | sort >"$work/before"
	unprivileged make -s deb &&
		find "$work" -path "$work/tree/build" -prune -o -print | sort | diff "$work/before" -
}

# field_has PACKAGE FIELD PATTERN
field_has() {
	dpkg-deb --field "$debs/$1"_*.deb "$2" | grep -- "$3"
}

libraries_opened_at_run_time_are_named() {
	dpkg-deb -x "$debs"/pmusamp_*.deb "$work/tools" &&
		capstone=$(grep -aom 1 'libcapstone\.so\.[0-9]*' "$work/tools/usr/bin/pmusamp") &&
		field_has pmusamp Recommends "libcapstone${capstone##*.}" &&
		field_has pmusamp Suggests libdebuginfod1 &&
		field_has libpmusamp-profile0 Suggests libdebuginfod1
}

libiberty_is_named() {
	field_has pmusamp Built-Using '^libiberty (= [0-9]' &&
		field_has libpmusamp-profile0 Built-Using '^libiberty (= [0-9]'
}

dkms_is_told_of_the_module() {
	dpkg-deb --info "$debs"/pmusamp-dkms_*.deb postinst | grep -x DKMS_NAME=pmusamp &&
		dpkg-deb --contents "$debs"/pmusamp-dkms_*.deb | grep '^-rwx.*/keep-symbols$'
}

# debhelper fails the build if 'make install' has a file that no package takes.
ktap_test 'make deb needs no root, and writes only to build/' the_packages_build
ktap_test 'lintian finds no error' unprivileged lintian --fail-on error "$debs"/*.changes
ktap_test 'libraries that are opened at run time are named' libraries_opened_at_run_time_are_named
ktap_test 'libiberty is named in Built-Using' libiberty_is_named
ktap_test 'DKMS is told of the module' dkms_is_told_of_the_module
ktap_finish
