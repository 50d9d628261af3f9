# SPDX-License-Identifier: MIT
"""The lab's kernels: their images, their headers and a few files of their source."""

import re
import shutil
import struct
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from . import kbuild, toolchain
from .apt import Archive
from .arch import AMD64, ARM64, I386, Arch
from .host import LabError, cached, say

SOURCE_FILES = (
    "scripts/checkpatch.pl",
    "scripts/const_structs.checkpatch",
    "scripts/spelling.txt",
    "tools/testing/selftests/kselftest.h",
    "tools/testing/selftests/kselftest_harness.h",
)


@dataclass(frozen=True)
class Kernel(ABC):
    name: str
    arch: Arch

    def headers(self) -> Path:
        """The directory to give as KDIR."""
        return self._directory() / "build"

    def image(self, kaslr: bool) -> Path:
        """What to boot. Only the compressed image can move the kernel, but it starts slower."""
        directory = self._directory()
        return directory / ("vmlinux" if self.arch == AMD64 and not kaslr else "vmlinuz")

    @abstractmethod
    def _directory(self) -> Path:
        """Holds 'build' and the images."""


@dataclass(frozen=True)
class Built(Kernel):
    """Compiled here, which takes too long for 'make check'."""

    configs: tuple[str, ...]

    def image(self, kaslr: bool) -> Path:
        if kaslr:
            raise LabError(f"Linux {self.name} cannot move, so --kaslr does not apply")
        return super().image(kaslr)

    def _directory(self) -> Path:
        return kbuild.build(self.name, self.configs)


@dataclass(frozen=True)
class Packaged(Kernel):
    """As Debian ships it."""

    # Names the metapackages that follow the series' newest ABI.
    flavour: str

    def _directory(self) -> Path:
        return cached(f"kernels/{self.name}", self._fetch)

    def _fetch(self, into: Path) -> None:
        archive = Archive(self.arch)
        headers = archive.dependency(f"linux-headers-{self.flavour}", "linux-headers-")
        release = headers.removeprefix("linux-headers-")
        say(f"fetching Linux {release}")

        archive.unpack([f"linux-image-{release}"], into / "image")
        (into / f"image/boot/vmlinuz-{release}").rename(into / "vmlinuz")
        shutil.rmtree(into / "image")
        if self.arch == AMD64:
            decompress(into / "vmlinuz", into / "vmlinux")

        unpack_headers(archive, headers, into)


@dataclass(frozen=True)
class Backported(Packaged):
    """From the backports for Debian 13, with the compiler that built it."""

    def _release(self, archive: Archive) -> str:
        """The series' newest. The metapackage will not do: it moves on to the next series."""
        pattern = re.compile(rf"linux-headers-((\d+\.\d+)(?:\.(\d+))?\+[^-]+-{self.flavour})")
        found = list(filter(None, map(pattern.fullmatch, archive.names("linux-headers-"))))
        if ours := [(int(match[3] or 0), match[1]) for match in found if match[2] == self.name]:
            return max(ours)[1]
        others = ", ".join(sorted({match[2] for match in found})) or "no other"
        raise LabError(f"trixie-backports no longer has Linux {self.name} (it has {others}); "
                       "name a series that it has in selftests/vm/lab/kernels.py and the plan")

    def _fetch(self, into: Path) -> None:
        archive = Archive(self.arch, backports=True)
        release = self._release(archive)
        headers = f"linux-headers-{release}"
        say(f"fetching Linux {release} and its compiler")

        # The signed image can be days behind the headers.
        archive.unpack([f"linux-binary-unsigned-{release}"], into)
        (into / f"usr/lib/modules/{release}/vmlinuz.unsigned").rename(into / "vmlinuz")
        decompress(into / "vmlinuz", into / "vmlinux")

        unpack_headers(archive, headers, into)
        toolchain.unpack(archive, headers, into)


def unpack_headers(archive: Archive, headers: str, into: Path) -> None:
    """Makes into/build a KDIR."""
    common = archive.dependency(headers, "linux-headers-")
    archive.unpack([headers, common], into)
    # Kbuild's own programs run on the host, whatever the target.
    Archive(AMD64, archive.backports).unpack([archive.dependency(headers, "linux-kbuild-")], into)
    (into / "build").symlink_to(f"usr/src/{headers}")
    # Debian's makefile names directories by their installed paths.
    makefile = into / "build/Makefile"
    makefile.write_text("lab_src := $(realpath $(dir $(realpath $(lastword $(MAKEFILE_LIST))))..)\n"
                        + makefile.read_text().replace("/usr/src", "$(lab_src)"))


KERNELS: dict[str, Kernel] = {kernel.name: kernel for kernel in (
    Packaged("6.1", AMD64, "amd64"),
    Packaged("6.12", AMD64, "6.12-amd64"),
    Backported("7.3", AMD64, "amd64"),
    Packaged("6.1-686-pae", I386, "686-pae"),
    Packaged("6.1-arm64", ARM64, "arm64"),
    Built("6.12-debug", AMD64, ("bare", "debug")),
    Built("6.12-bare", AMD64, ("bare",)),
)}


def decompress(bzimage: Path, vmlinux: Path) -> None:
    """Takes the ELF kernel out of a bzImage (Documentation/arch/x86/boot.rst)."""
    image = bzimage.read_bytes()
    setup_bytes = (image[0x1f1] + 1) * 512
    offset, length = struct.unpack_from("<II", image, 0x248)
    # The payload ends with its uncompressed size.
    payload = image[setup_bytes + offset:][:length - 4]
    program = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    with vmlinux.open("wb") as output:
        subprocess.run([program, "-dc"], input=payload, stdout=output, check=True)


def source() -> Path:
    """A directory with SOURCE_FILES."""
    def fetch(into: Path) -> None:
        say(f"fetching checkpatch and the kselftest harness from {kbuild.SOURCE}")
        kbuild.unpack_source(into, *SOURCE_FILES)

    return cached("linux-source", fetch)
