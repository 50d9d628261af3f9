# SPDX-License-Identifier: MIT
"""The runner's command line, which the lines of the plan share."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from .host import LabError
from .kernels import KERNELS


@dataclass
class Options:
    command: str = ""
    cpu: str | None = None
    kernel: str = "6.12"
    smp: int = 2
    memory: int = 1024
    icount: bool = False
    kaslr: bool = False
    light: bool = False
    user32: bool = False
    append: list[str] = field(default_factory=list)
    module_args: str = ""
    no_module: bool = False
    kmod: list[Path] = field(default_factory=list)
    file: list[Path] = field(default_factory=list)
    named_files: bool = False
    perf: bool = False
    copy_out: list[str] = field(default_factory=list)
    console: Path | None = None
    stats: bool = False
    timeout: int = 300
    no_build: bool = False


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse's own exit status could be taken for the command's.
        raise LabError(f"{message} (see {self.prog} --help)")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parser() -> Parser:
    result = Parser(
        prog="selftests/vm/run", allow_abbrev=False, argument_default=argparse.SUPPRESS,
        description="Runs a shell command as root in a guest with an emulated PMU.",
        epilog="The exit status is the command's, or: 121 the kernel complained or died, "
               "122 DS fault, 124 out of time, 125 the lab could not start.")
    add = result.add_argument
    add("--cpu", metavar="NAME",
        help="a name from qemu-pmu/profiles, or 'none' or 'amd' for no PMU (skylake)")
    add("--kernel", choices=KERNELS, help=f"({Options.kernel})")
    add("--smp", type=positive, metavar="N", help=f"number of CPUs ({Options.smp})")
    add("--memory", type=positive, metavar="MIB", help=f"({Options.memory})")
    add("--icount", action="store_true", help="make a nanosecond of guest time one instruction")
    add("--kaslr", action="store_true", help="randomise the kernel's address; boots slower")
    add("--light", action="store_true",
        help="do without page-table isolation and the NMI watchdog, which slow emulation down")
    add("--user32", action="store_true", help="give an amd64 kernel a 32-bit user space")
    add("--append", action="append", metavar="ARGS", help="add to the kernel's command line")
    add("--module-args", metavar="ARGS", help="parameters for pmusamp.ko")
    add("--no-module", action="store_true", help="do not load pmusamp.ko")
    add("--kmod", action="append", type=Path, metavar="DIR",
        help="build the module in DIR and put it beside pmusamp.ko, not loaded")
    add("--file", action="append", type=Path, metavar="PATH",
        help="bring a file or directory along, under the same path")
    add("--named-files", action="store_true", help="bring along the files that COMMAND names")
    add("--perf", action="store_true", help="bring perf along even if COMMAND does not name it")
    add("--copy-out", action="append", metavar="PATH", help="bring a file back afterwards")
    add("--console", type=Path, metavar="FILE", help="keep the kernel's console")
    add("--stats", action="store_true", help="end with the PMU model's totals")
    add("--timeout", type=positive, metavar="SECONDS", help=f"({Options.timeout})")
    add("--no-build", action="store_true", help="use what was last built")
    add("words", nargs="+", metavar="COMMAND", help="a line of shell, or a program and arguments")
    return result


def parse(arguments: Sequence[str]) -> Options:
    values = vars(parser().parse_args(arguments))
    words = values.pop("words")
    return Options(command=words[0] if len(words) == 1 else shlex.join(words), **values)
