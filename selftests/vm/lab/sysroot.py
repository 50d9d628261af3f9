# SPDX-License-Identifier: MIT
"""The user space from which a guest takes busybox, perf and shared libraries."""

import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from .apt import Archive
from .arch import AMD64, Arch
from .host import LabError, cached, say, tool

PACKAGES = ("busybox-static", "linux-perf", "libc6-dev", "libpfm4-dev", "libdw-dev",
            "libelf-dev", "libbz2-dev", "libiberty-dev", "libcapstone-dev", "libzstd-dev")


def sysroot(arch: Arch) -> Path:
    """The host's own root, or Debian's packages for another architecture."""
    def fetch(into: Path) -> None:
        archive = Archive(arch)
        packages = archive.closure(PACKAGES)
        say(f"fetching {len(packages)} packages of user space for {arch.debian}")
        archive.unpack(packages, into)
        confine_links(into)

    # A cache that was filled for another list of packages lacks some of these.
    name = f"sysroots/{arch.debian}-{zlib.crc32(' '.join(PACKAGES).encode()):08x}"
    return Path("/") if arch == AMD64 else cached(name, fetch)


def confine_links(root: Path) -> None:
    """Makes absolute symbolic links point into root and not at the host's files."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def libraries(arch: Arch, files: Iterable[Path]) -> dict[Path, Path]:
    """The shared libraries that files need, as {path in the guest: path on the host}."""
    root = sysroot(arch)
    # The C library opens libgcc by itself when a thread exits or is cancelled.
    libgcc = Path("/lib", arch.multiarch, "libgcc_s.so.1")
    found = {libgcc: root / libgcc.relative_to("/")}
    programs = [*found.values(), *filter(is_elf, files)]
    if arch == AMD64:
        # ldd fails for a static program, and still lists the others.
        listing = tool("ldd", *programs, check=False)
        names = re.findall(r"^\t(?:.* => )?(/.*) \(0x", listing, re.MULTILINE)
        return found | {Path(os.path.normpath(name)): Path(name) for name in names}

    while programs:
        headers = tool("readelf", "--dynamic", "--program-headers", *programs, check=False)
        programs = []
        for name in set(re.findall(r"(?:\(NEEDED\).*\[|interpreter: )(.*)\]", headers)):
            path = find_library(arch, root, name)
            if path not in found:
                found[path] = root / path.relative_to("/")
                programs.append(found[path])
    return found


def find_library(arch: Arch, root: Path, name: str) -> Path:
    for directory in ("/lib", "/usr/lib"):
        path = Path(directory, arch.multiarch, name)
        if (root / path.relative_to("/")).exists():
            return path
    raise LabError(f"a program needs {name}, which the lab does not have for {arch.debian}")
