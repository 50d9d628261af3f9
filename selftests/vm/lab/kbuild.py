# SPDX-License-Identifier: MIT
"""Builds small kernels from Debian's source, with the options in selftests/vm/configs."""

import os
import shutil
from pathlib import Path

from .apt import Archive
from .arch import AMD64
from .host import CACHE, VM, LabError, cached, locked, say, tool

SOURCE = "linux-source-6.12"


def unpack_source(into: Path, *names: str) -> None:
    """Unpacks the named files of SOURCE, or all of it."""
    Archive(AMD64).unpack([SOURCE], into / "package")
    members = ["--occurrence", *(f"{SOURCE}/{name}" for name in names)] if names else []
    tool("tar", "-xf", f"package/usr/src/{SOURCE}.tar.xz", "--strip-components=1", *members,
         cwd=into)
    shutil.rmtree(into / "package")


def compile_kernel(options: str, output: Path) -> None:
    make = ["make", "-s", "-C", str(cached("linux-tree", unpack_source)), f"O={output}"]
    output.mkdir(parents=True, exist_ok=True)
    (output / "wanted.config").write_text(options)
    tool(*make, "KCONFIG_ALLCONFIG=wanted.config", "allnoconfig")

    # Kconfig drops an option whose dependencies are not met, without a word.
    granted = (output / ".config").read_text().splitlines()
    if dropped := [line for line in options.splitlines()
                   if line.startswith("CONFIG_") and line not in granted]:
        raise LabError(f"{SOURCE} does not take {', '.join(dropped)}")
    tool(*make, f"-j{os.cpu_count()}", "vmlinux", "modules")


def build(name: str, configs: tuple[str, ...]) -> Path:
    """A directory with 'vmlinux' and 'build', made again when the options change."""
    directory = CACHE / "kernels" / name
    options = "".join((VM / "configs" / config).read_text() for config in configs)
    stamp = directory / "built.config"
    with locked(directory):
        if not (stamp.exists() and stamp.read_text() == options):
            stamp.unlink(missing_ok=True)
            say(f"building Linux {name} (some minutes)")
            compile_kernel(options, directory / "build")
            shutil.copyfile(directory / "build/vmlinux", directory / "vmlinux")
            stamp.write_text(options)
    return directory
