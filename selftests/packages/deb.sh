#!/bin/sh
# SPDX-License-Identifier: MIT
# The Debian packages, from installation to purge. 'make check-packages' runs this in a guest.
# shellcheck disable=SC2317 source=installed.sh
. /media/installed.sh

# uname gives a release that has no headers, so only a build for the kernel that DKMS names can
# succeed.
the_packages_install() {
	quietly setarch --uname-2.6 apt-get install -y /media/*.deb || {
		cat /var/lib/dkms/pmusamp/*/build/make.log
		return 1
	}
	dkms status pmusamp | grep ", $(uname -r), .*: installed"
}

dkms_has_signed_the_module() {
	modinfo -F signer pmusamp | grep DKMS && test -s /var/lib/dkms/mok.pub
}

# DKMS keeps its signing key, which is the machine's.
purging_leaves_nothing() {
	quietly apt-get purge -y --autoremove '*pmusamp*' &&
		nothing_is_left '/var/lib/dkms(/mok\.key|/mok\.pub)?'
}

ktap_test 'the system is ready' prepare_the_system
list_files >before
ktap_test 'the packages install, and DKMS builds for the kernel it names' the_packages_install
ktap_test 'DKMS has signed the module' dkms_has_signed_the_module
test_the_installation /usr
ktap_test 'purging leaves nothing' purging_leaves_nothing
ktap_finish
