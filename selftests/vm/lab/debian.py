# SPDX-License-Identifier: MIT
"""A Debian 12 system for a guest, and a repository from which it can install without a network."""

import re
import zlib
from pathlib import Path

from .apt import Archive, sources
from .arch import AMD64
from .host import cached, say, tool
from .kernels import Kernel

# Beyond the base system. No package of ours is to bring these, and they unpack slowly in a guest.
INSTALLED = ("build-essential", "git", "kmod", "openssl", "pkg-config", "udev")
# What the packages and the build depend on is left for the guest's apt to find.
AVAILABLE = ("dkms", "libcapstone-dev", "libdw-dev", "libiberty-dev", "libpfm4-dev", "libzstd-dev")


class Mirror(Archive):
    def publish(self, packages: set[str], into: Path) -> None:
        into.mkdir()
        self._apt("apt-get", "-qq", "download", *packages, cwd=into)
        (into / "Packages").write_text(tool("dpkg-scanpackages", ".", cwd=into))


def release_of(kernel: Kernel) -> str:
    return (kernel.headers() / "include/generated/utsrelease.h").read_text().split('"')[1]


def system(kernel: Kernel) -> Path:
    """A directory with 'root.tar', which has the kernel's headers, and 'repository'."""
    release = release_of(kernel)

    def fill(into: Path) -> None:
        say(f"making a Debian root for Linux {release} (some minutes)")
        root, mirrors = into / "root.tar", into / "sources.list"
        mirrors.write_text(sources(backports=False))
        tool("mmdebstrap", "--mode=unshare", "--variant=minbase",
             f"--include={','.join(INSTALLED)},linux-headers-{release}", "bookworm", root, mirrors)
        status = tool("tar", "-xOf", root, "./var/lib/dpkg/status")
        installed = set(re.findall(r"^Package: (.*)", status, re.MULTILINE))
        mirror = Mirror(AMD64)
        mirror.publish(set(mirror.closure(AVAILABLE)) - installed, into / "repository")

    packages = " ".join(INSTALLED + AVAILABLE)
    return cached(f"debian/{release}-{zlib.crc32(packages.encode()):08x}", fill)
