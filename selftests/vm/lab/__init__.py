# SPDX-License-Identifier: MIT
"""The lab: Debian's kernels in QEMU guests, with an emulated PMU."""
