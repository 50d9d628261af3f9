# SPDX-License-Identifier: MIT
"""Reads the plan: which programs run in which guests."""

import itertools
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import options
from .host import LabError
from .kernels import KERNELS, Built

# How much longer a guest may take on a kernel that was built here.
BUILT_PATIENCE = 6


@dataclass(frozen=True)
class Boot:
    kernel: str
    cpu: str
    flags: tuple[str, ...]
    # Each is a line of shell that prints KTAP.
    programs: tuple[str, ...]
    # What its programs expect holds on this kernel alone.
    pinned: bool
    # It is one of the few that 'make check' has time for.
    routine: bool

    @property
    def name(self) -> str:
        return " ".join([f"guest/{self.kernel}/{self.cpu}", *self.flags])

    def options(self, command: str) -> options.Options:
        result = options.parse(["--kernel", self.kernel, "--cpu", self.cpu, *self.flags,
                                "--", command])
        if isinstance(KERNELS[self.kernel], Built) and not self.pinned:
            return replace(result, kaslr=False, timeout=BUILT_PATIENCE * result.timeout)
        return result


def boots_of(words: list[str]) -> Iterator[Boot]:
    if "--" not in words[2:-1]:
        raise LabError("expected KERNELS CPUS [OPTION...] -- PROGRAM...")
    divider = words.index("--", 2)
    for kernel, cpu in itertools.product(words[0].split(","), words[1].split(",")):
        boot = Boot(kernel.lstrip("+="), cpu, tuple(words[2:divider]),
                    tuple(words[divider + 1:]), pinned="=" in kernel, routine="+" in kernel)
        boot.options("true")
        yield boot


def read(path: Path) -> list[Boot]:
    boots: list[Boot] = []
    for line in path.read_text().replace("\\\n", " ").splitlines():
        try:
            if words := shlex.split(line, comments=True):
                boots += boots_of(words)
        except (LabError, ValueError) as error:
            raise LabError(f"{path}: {error}, in: {line}") from error
    return boots


def moved(boots: list[Boot], kernel: str) -> Iterator[Boot]:
    """Each program once, on one kernel, in the first guest of the plan that allows it."""
    seen: set[str] = set()
    for boot in boots:
        if boot.kernel != kernel and (boot.pinned
                                      or KERNELS[boot.kernel].arch != KERNELS[kernel].arch):
            continue
        if programs := tuple(program for program in boot.programs if program not in seen):
            seen.update(programs)
            yield replace(boot, kernel=kernel, programs=programs)
