# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# What must hold in the guest, whichever way the project was installed.

# shellcheck source=ktap.sh
. /media/ktap.sh
cd /tmp || exit

# Shows a command's output only if it fails.
quietly() {
	"$@" >/tmp/output 2>&1 && return
	tail -n 40 /tmp/output
	return 1
}

# The kernel came from outside this root, without the index that its package would have made.
prepare_the_system() {
	rm -f /etc/apt/sources.list.d/*
	echo 'deb [trusted=yes] file:/media/repository ./' >/etc/apt/sources.list
	quietly apt-get update && quietly depmod && useradd --create-home user
}

as_user() {
	runuser -u user -- "$@"
}

list_files() {
	find / -xdev \( -path /tmp -o -path /home -o -path /run -o -path /var/cache \
		-o -path /var/log -o -path /var/lib/apt -o -path /var/lib/dpkg \) -prune -o -print |
		sort
}

the_module_loads() {
	! test -e /dev/pmusamp && modprobe pmusamp && test -c /dev/pmusamp && modinfo -n pmusamp
}

udev_applies_the_rule() {
	chmod 600 /dev/pmusamp &&
		udevadm test /sys/class/misc/pmusamp 2>&1 | grep 'pmusamp.rules.*MODE 0666' &&
		test "$(stat -c %a /dev/pmusamp)" = 666
}

# profiles PROFILER: by design, 60% of the workload is in one function and 30% in another.
profiles() {
	"$1" /media/shares >profile 2>&1
	status=$?
	cat profile
	test $status = 0 && grep -q '^Method: *PEBS' profile &&
		awk '/ sixty_percent / && $1 + 0 > 50 && $1 + 0 < 70 { found++ }
			/ thirty_percent / && $1 + 0 > 20 && $1 + 0 < 40 { found++ }
			END { exit found != 2 }' profile
}

a_profile_is_recorded_and_disassembled() {
	quietly pmusamp record /media/shares && pmusamp annotate sixty_percent >annotated &&
		grep -m 1 -w jne annotated
}

# build_client EXAMPLES NAME LIBRARY
build_client() {
	# shellcheck disable=SC2046
	cc -o "$2" "$1/$2.c" $(pkg-config --cflags --libs "$3") && ldd "$2" | grep "lib$3.so.0 => /"
}

a_client_counts() {
	build_client "$1" self pmusamp && ./self | grep '[1-9][0-9]\{6\}'
}

a_client_profiles() {
	build_client "$1" smpl_pebs pmusamp-profile && profiles ./smpl_pebs
}

a_format_builds_and_loads() {
	cp -R "$1/format" . && quietly make -C format && insmod format/pmusamp_burst.ko &&
		grep status=available /sys/kernel/pmusamp/formats/burst && rmmod pmusamp_burst
}

# test_the_installation PREFIX
test_the_installation() {
	examples=$1/share/doc/pmusamp/examples
	ktap_test 'modprobe pmusamp works' the_module_loads
	ktap_test 'udev applies the rule' udev_applies_the_rule
	ktap_test 'smpl_pebs profiles a program' profiles "$1/bin/smpl_pebs"
	ktap_test 'a profile is recorded and disassembled' a_profile_is_recorded_and_disassembled
	ktap_test 'a client of libpmusamp, built with pkg-config, runs' a_client_counts "$examples"
	ktap_test 'so does one of libpmusamp-profile' a_client_profiles "$examples"
	ktap_test 'a format builds and loads' a_format_builds_and_loads "$examples"
	ktap_test 'the module unloads' modprobe -r pmusamp
}

# nothing_is_left PATTERN: compares with the list in 'before', but for files that match.
nothing_is_left() {
	! list_files | diff before - | grep '^[<>]' | grep -Ev "^> ($1)\$" &&
		! grep pmusamp /lib/modules/*/modules.dep && ! ldconfig -p | grep pmusamp
}
