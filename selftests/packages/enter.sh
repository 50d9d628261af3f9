#!/bin/sh
# SPDX-License-Identifier: MIT
# enter.sh SYSTEM TEST: in a guest, unpacks the Debian root in SYSTEM and runs TEST inside it.
# The root sees nothing of the lab but this directory and the repository, in /media.
set -eu
root=/debian

mkdir $root
mount -t tmpfs -o size=90%,mode=755 debian $root
tar -xf "$1/root.tar" -C $root
rm "$1/root.tar"
for directory in dev proc sys; do
	mount -o rbind /$directory $root/$directory
done
cp -R "$(dirname "$0")"/* "$1/repository" /usr/local/bin/ktap.sh /usr/local/bin/shares $root/media
exec chroot $root /usr/bin/env -i HOME=/root DEBIAN_FRONTEND=noninteractive \
	PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "/media/$2"
