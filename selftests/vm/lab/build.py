# SPDX-License-Identifier: MIT
"""Brings the emulator, the modules and the programs up to date."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

from .arch import AMD64, Arch
from .host import BUILD, CACHE, TOP, VM, LabError, environment, locked, say, tool
from .kernels import Kernel
from .sysroot import sysroot

MODEL = VM / "qemu-pmu"
QEMU_DIRECTORY = CACHE / "qemu"


def model_digest() -> str:
    """Changes with whatever goes into the emulator."""
    digest = hashlib.sha256()
    for pattern in ("build.sh", "hooks.py", "devices.mak", "model/*"):
        for path in sorted(filter(Path.is_file, MODEL.glob(pattern))):
            digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def emulator(rebuild: bool = True) -> Path:
    """QEMU with the PMU model."""
    if chosen := os.environ.get("PMUSAMP_QEMU"):
        return Path(chosen).absolute()
    program, stamp = QEMU_DIRECTORY / "qemu-pmu", QEMU_DIRECTORY / "model.sha256"
    if program.exists() and not rebuild:
        return program
    with locked(QEMU_DIRECTORY):
        digest = model_digest()
        if not (stamp.exists() and stamp.read_text() == digest):
            stamp.unlink(missing_ok=True)
            compile_emulator()
            stamp.write_text(digest)
    return program


def compile_emulator() -> None:
    say("building QEMU with the PMU model (some minutes, the first time)")
    lines, tenths = [], 0
    with subprocess.Popen([MODEL / "build.sh", QEMU_DIRECTORY], env=environment(), text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        for line in process.stdout or ():
            lines.append(line)
            step = re.match(r"\[(\d+)/(\d{3,})\]", line)
            if step and 10 * int(step[1]) // int(step[2]) > tenths:
                tenths = 10 * int(step[1]) // int(step[2])
                say(f"building QEMU: {10 * tenths}%")
    if process.returncode:
        sys.stderr.writelines(lines[-40:])
        raise LabError("QEMU did not build")


def module(kernel: Kernel, source: Path = TOP, rebuild: bool = True) -> list[Path]:
    """The modules of the Kbuild file in source. Any but pmusamp's may use its exports."""
    base = BUILD / "lab" / kernel.name
    output = base / ("pmusamp" if source == TOP else f"extra/{source.name}")
    if rebuild:
        # Types and BTF would make the module ten times as big, and every boot slower.
        variables = [f"CROSS_COMPILE={kernel.arch.cross_compile}", "KCFLAGS=-g1",
                     "CONFIG_DEBUG_INFO_BTF_MODULES="]
        exports = base / "pmusamp/Module.symvers"
        if source != TOP and exports.exists():
            variables += [f"KBUILD_EXTRA_SYMBOLS={exports}",
                          f"KCPPFLAGS=-I{TOP}/kmod/include -I{TOP}/uapi"]
        tool(TOP / "scripts/build-module", kernel.headers(), source, output, *variables)
    modules = sorted(output.glob("*.ko"))
    if not modules:
        raise LabError(f"no module has been built from {source} for Linux {kernel.name}")
    return modules


class Programs:
    """The project's user space for one architecture, as the Makefile knows it."""

    def __init__(self, arch: Arch) -> None:
        self.output = BUILD if arch == AMD64 else BUILD / arch.debian
        # As a user would type it, or make would take its dependency files for other targets'.
        name = self.output.relative_to(TOP) if self.output.is_relative_to(TOP) else self.output
        self.variables = [f"O={name}"]
        if arch != AMD64:
            self.variables += [f"CROSS_COMPILE={arch.cross_compile}", f"SYSROOT={sysroot(arch)}"]
        # Every guest gets the common ones. Tests and benchmarks come only when named.
        self.common = self._make("print-GUEST_COMMON").split()
        self.by_name = {Path(target).name: target
                        for target in self.common + self._make("print-GUEST_NAMED").split()}

    def _make(self, *words: str) -> str:
        return tool("make", "-s", f"-j{os.cpu_count()}", *self.variables, *words, cwd=TOP)

    def _build(self, targets: list[str]) -> None:
        if targets:
            with locked(self.output / "make"):
                self._make("-k", *targets)

    def unit_test(self, name: str) -> Path:
        [target] = [target for target in self._make("print-UNIT_TESTS").split()
                    if Path(target).name == name]
        self._build([target])
        return TOP / target

    def select(self, words: set[str], rebuild: bool) -> list[Path]:
        """The programs for a command made of words. Only those that it names have to build."""
        named = [target for name, target in self.by_name.items() if name in words]
        targets = sorted({*named, *self.common})
        if rebuild:
            try:
                self._build(targets)
            except LabError:
                self._build(named)
                say("warning: a program that the command does not name failed to build")
        return [TOP / target for target in targets if (TOP / target).exists()]
