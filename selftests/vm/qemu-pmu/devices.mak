# SPDX-License-Identifier: GPL-2.0-or-later
# The devices that are built: a plain PC, virtio disks and consoles, and a port through which a guest can exit.
CONFIG_I440FX=y
CONFIG_SERIAL_ISA=y
CONFIG_PARALLEL=y
CONFIG_HPET=y
CONFIG_VGA_PCI=y
CONFIG_VIRTIO_PCI=y
CONFIG_VIRTIO_BLK=y
CONFIG_VIRTIO_SERIAL=y
CONFIG_ISA_DEBUG=y
