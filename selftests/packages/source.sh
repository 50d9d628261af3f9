#!/bin/sh
# SPDX-License-Identifier: MIT
# From git clone to make uninstall. 'make check-packages' runs this in a guest.
# shellcheck disable=SC2317 source=installed.sh
. /media/installed.sh

clone=/home/user/pmusamp

the_libraries_install() {
	quietly apt-get install -y libpfm4-dev libdw-dev libelf-dev libzstd-dev libiberty-dev \
		libcapstone-dev
}

a_user_clones_and_builds() {
	chown -R user /media/pmusamp.git &&
		quietly as_user git clone file:///media/pmusamp.git "$clone" &&
		quietly as_user make -C "$clone" && test -s "$clone"/pmusamp.ko
}

root_installs() {
	quietly make -C "$clone" install && ! find "$clone" -user root | grep .
}

# As in docs/install.md.
the_module_can_be_signed() {
	quietly openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=pmusamp \
		-keyout mok.key -outform DER -out mok.pub &&
		"/lib/modules/$(uname -r)/build/scripts/sign-file" sha256 mok.key mok.pub \
			"$(modinfo -n pmusamp)" &&
		modinfo -F signer pmusamp | grep -x pmusamp
}

uninstalling_leaves_nothing() {
	quietly make -C "$clone" uninstall && nothing_is_left ''
}

ktap_test 'the system is ready' prepare_the_system
ktap_test 'the libraries that the build needs install' the_libraries_install
list_files >before
ktap_test 'a user clones and builds' a_user_clones_and_builds
ktap_test 'root installs, and leaves no file of its own in the clone' root_installs
ktap_test 'the module can be signed' the_module_can_be_signed
test_the_installation /usr/local
ktap_test 'make uninstall leaves nothing' uninstalling_leaves_nothing
ktap_finish
