# SPDX-License-Identifier: MIT
"""Decides what a guest's file system holds."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from . import build
from .arch import AMD64, I386, Arch
from .host import TOP, VM, LabError, say
from .initramfs import Initramfs
from .kernels import KERNELS
from .options import Options
from .sysroot import find_library, libraries, sysroot

PROGRAMS = Path("/usr/local/bin")
# The guest has its own of these.
VIRTUAL = ("/dev", "/proc", "/sys")


def words_of(script: str) -> set[str]:
    """What a shell script might run, comments aside."""
    return set(re.findall(r"[\w.+-]+", re.sub(r"(?m)^\s*#.*", "", script)))


def named_files(command: str) -> Iterator[Path]:
    """The host's files that a command names, also as in if=FILE or sh -c './app FILE'."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = [command]
    for word in words:
        for name in {word, *re.split(r"""[\s=;&|<>()'"]+""", word)}:
            if (os.path.isfile(name) and os.access(name, os.R_OK)
                    and not any(map(Path(name).resolve().is_relative_to, VIRTUAL))):
                yield Path(name)


def user_files(options: Options) -> dict[Path, Path]:
    paths = list(named_files(options.command)) if options.named_files else []
    for path in options.file:
        if not path.exists():
            raise LabError(f"--file {path}: no such file or directory")
        paths += filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
    return {Path(os.path.abspath(path)): path for path in paths}


def modules(options: Options) -> list[Path]:
    kernel, rebuild = KERNELS[options.kernel], not options.no_build
    found = []
    try:
        found += build.module(kernel, TOP, rebuild)
    except LabError:
        # Stock Linux stays within reach while the module is broken.
        if not options.no_module or "pmusamp.ko" in options.command:
            raise
        say("warning: pmusamp.ko failed to build, and is left out")
    for directory in options.kmod:
        found += build.module(kernel, directory.resolve(), rebuild)
    return found


def script_words(files: list[Path]) -> set[str]:
    contents = (path.read_bytes() for path in files)
    return words_of("\n".join(data.decode(errors="replace") for data in contents
                              if data.startswith(b"#!")))


def settings(options: Options) -> str:
    """What guest/init reads."""
    values = {
        "command": options.command,
        "directory": os.getcwd(),
        "load_module": "" if options.no_module else "yes",
        "module_args": options.module_args,
        "watchdog": "" if options.light or "nmi_watchdog=0" in " ".join(options.append) else "yes",
    }
    lines = [f"{name}={shlex.quote(value)}\n" for name, value in values.items()]
    return "".join(lines) + f"set -- {shlex.join(options.copy_out)}\n"


def user_arch(options: Options) -> Arch:
    arch = KERNELS[options.kernel].arch
    if options.user32 and arch != AMD64:
        raise LabError(f"--user32 needs an amd64 kernel, and Linux {options.kernel} is none")
    return I386 if options.user32 else arch


def assemble(options: Options) -> Initramfs:
    arch = user_arch(options)
    root, here = sysroot(arch), Path.cwd()
    files = user_files(options)

    # A script may run other programs, so look at what it names too.
    programs = build.Programs(arch)
    words = words_of(options.command) | script_words(list(files.values()))
    words |= script_words([TOP / target for name, target in programs.by_name.items()
                           if name in words and name.endswith(".sh")])
    files |= {PROGRAMS / path.name: path for path in programs.select(words, not options.no_build)}
    if options.perf or "perf" in words:
        files[Path("/usr/bin/perf")] = root / "usr/bin/perf"
    if "annotate" in words:
        # No program lists it: pmusamp loads it when it has code to show.
        capstone = find_library(arch, root, "libcapstone.so.4")
        files[capstone] = root / capstone.relative_to("/")
    files |= libraries(arch, files.values())

    files[Path("/bin/busybox")] = root / "bin/busybox"
    files |= {here / path.name: path for path in modules(options)}
    guest = VM / "guest"
    files |= {"/" / path.relative_to(guest): path for path in guest.rglob("*") if path.is_file()}

    image = Initramfs()
    for name in VIRTUAL:
        image.directory(Path(name))
    for path in (Path("/tmp"), here):
        image.directory(path, 0o1777)
    for path, source in files.items():
        image.copy(path, source)
    image.file(Path("/etc/lab"), os.fsencode(settings(options)))
    return image
