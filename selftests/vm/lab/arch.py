# SPDX-License-Identifier: MIT
"""The guests' architectures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    debian: str
    multiarch: str
    cross_compile: str


AMD64 = Arch("amd64", "x86_64-linux-gnu", "")
I386 = Arch("i386", "i386-linux-gnu", "i686-linux-gnu-")
ARM64 = Arch("arm64", "aarch64-linux-gnu", "aarch64-linux-gnu-")
