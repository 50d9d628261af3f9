# SPDX-License-Identifier: MIT
"""Reads the plan: which programs run in which guests."""

import itertools
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import options
from .host import LabError


@dataclass(frozen=True)
class Boot:
    kernel: str
    cpu: str
    flags: tuple[str, ...]
    # Each is a line of shell that prints KTAP.
    programs: tuple[str, ...]

    @property
    def name(self) -> str:
        return " ".join([f"guest/{self.kernel}/{self.cpu}", *self.flags])

    def options(self, command: str) -> options.Options:
        return options.parse(["--kernel", self.kernel, "--cpu", self.cpu, *self.flags,
                              "--", command])


def boots_of(words: list[str]) -> Iterator[Boot]:
    if "--" not in words[2:-1]:
        raise LabError("expected KERNELS CPUS [OPTION...] -- PROGRAM...")
    divider = words.index("--", 2)
    for kernel, cpu in itertools.product(words[0].split(","), words[1].split(",")):
        boot = Boot(kernel, cpu, tuple(words[2:divider]), tuple(words[divider + 1:]))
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
