# SPDX-License-Identifier: MIT
"""Lets Debian 12 build modules for a kernel of Debian 13.

Such a kernel's configuration names options of its own compiler, and that and Kbuild's programs
need a newer C library. All three are unpacked beside the headers. Other libraries, the assembler
and the linker are the host's.
"""

import os
from pathlib import Path

from .apt import Archive
from .sysroot import is_elf


def unpack(archive: Archive, headers: str, root: Path) -> None:
    """Completes root, in which the package of headers has been unpacked."""
    multiarch = archive.arch.multiarch
    gcc = archive.dependency(headers, "gcc-").removesuffix("-for-host")
    driver = archive.dependency(f"{gcc}-for-host", f"{gcc}-x86")
    archive.unpack([driver, archive.dependency(driver, "cpp-"), "libc6"], root)

    for pattern in ("usr/bin/*", "usr/libexec/gcc/**/cc1", "usr/lib/linux-kbuild-*/**/*"):
        for path in list(root.glob(pattern)):
            if not path.is_symlink() and path.is_file() and is_elf(path):
                use_libraries(path, root / "usr/lib" / multiarch)

    with (root / "build/.kernelvariables").open("a") as variables:
        variables.write(f"CC = $(realpath $(objtree)/../../bin/{multiarch}-{gcc})\n")
        variables.write("override PAHOLE_VERSION = $(CONFIG_PAHOLE_VERSION)\n")
    # Debian 12's pahole is too old. Without this file Kbuild makes no BTF, and so needs none.
    (root / "build/vmlinux").unlink()


def use_libraries(program: Path, libraries: Path) -> None:
    """Replaces a program by a script that runs it with the loader and C library given."""
    program.rename(f"{program}.elf")
    program.write_text(f"""#!/bin/sh
lib=${{0%/*}}/{os.path.relpath(libraries, program.parent)}
exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" --argv0 "$0" "$0.elf" "$@"
""")
    program.chmod(0o755)
