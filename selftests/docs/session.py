# SPDX-License-Identifier: MIT
"""Runs the manual's commands, a page after another, in one directory and one guest.

Each page starts with ./app, a running process called server, and no profile.
"""

import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.host import BUILD, TOP, VM, LabError, environment, tool

from .pages import Command
from .rules import Place, Run, without_sudo

# With --icount, nothing that happens in the guest depends on how busy the host is.
GUEST = ("--icount", "--smp", "1", "--light", "--timeout", "800")
HOST_SECONDS = 300
PREFIX = "/usr/local"

# However long the manual waits, the server does the same work meanwhile.
SLEEP = """#!/bin/sh
echo >/tmp/requests && read -r _ </tmp/replies
"""

PREAMBLE = """
. report.sh
stay_patched
export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PWD/root{prefix}/lib
mkdir out && mkfifo /tmp/requests /tmp/replies || exit
(server /tmp/requests /tmp/replies &)
sleep() {{ bin/sleep; }}
sleep
"""

NUMBER = re.compile(r"\b(0x)?[0-9a-f]*\d[0-9a-f]*\b(\.\d+)?%?-?")


@dataclass(frozen=True)
class Result:
    status: int
    output: str


def shape(line: str) -> str:
    return " ".join(NUMBER.sub("", line).split())


def faults(command: Command, rule: Run, result: Result) -> Iterator[str]:
    if result.status:
        yield f"it exited with {result.status}"
    if not re.search(rule.prints, result.output):
        yield f"nothing matches {rule.prints}"
    printed = {"...", *map(shape, result.output.splitlines())}
    yield from (f"it printed nothing like: {line}" for line in command.shown
                if shape(line) not in printed)


class Session:
    def __init__(self, work: Path, rules: dict[Command, Run]) -> None:
        self.work = work
        self.rules = rules
        first: dict[object, int] = {}
        self.numbers = {command: first.setdefault(without_sudo(command.text) if rule.once
                                                  else command, len(first))
                        for command, rule in rules.items()}
        root = work / "root"
        self.installed = Path(f"{root}{PREFIX}")
        self.environment = environment() | {
            "PATH": f"{self.installed}/bin:{os.environ['PATH']}",
            "CPATH": f"{self.installed}/include",
            "LIBRARY_PATH": f"{self.installed}/lib",
            "LD_LIBRARY_PATH": f"{self.installed}/lib",
            "PKG_CONFIG_PATH": f"{self.installed}/lib/pkgconfig",
            "PKG_CONFIG_SYSROOT_DIR": str(root),
            "PERF_BUILDID_DIR": str(work / "cache"),
            "DEBUGINFOD_URLS": "",
        }

    def run(self) -> dict[Command, Result]:
        self._furnish()
        results = {command: self._on_host(command) for command in self._at(Place.COMPILER)}
        out = self._boot()
        for command in self._at(Place.GUEST):
            kept = out / str(self.numbers[command])
            results[command] = Result(int(kept.with_suffix(".status").read_text()),
                                      kept.read_text(errors="replace"))
        for command in self._at(Place.READER):
            for profile in self.work.glob("*.data"):
                profile.unlink()
            shutil.copytree(out / str(self.numbers[command]), self.work, dirs_exist_ok=True)
            results[command] = self._on_host(command)
        return results

    def _at(self, place: Place) -> list[Command]:
        return [command for command, rule in self.rules.items() if rule.place == place]

    def _furnish(self) -> None:
        tool(VM / "make", f"-j{os.cpu_count()}", "install-user", f"DESTDIR={self.work}/root",
             f"PREFIX={PREFIX}", cwd=TOP)
        tool("cc", "-O2", "-g", "-fno-inline", "-fno-ipa-cp", "-fno-omit-frame-pointer",
             "-o", self.work / "app", Path(__file__).with_name("app.c"))
        (self.work / "bin").mkdir()
        shutil.copy(self.work / "app", self.work / "bin/server")
        (self.work / "bin/sleep").write_text(SLEEP)
        (self.work / "bin/sleep").chmod(0o755)
        for page in {command.page for command in self.rules}:
            for name, source in page.programs().items():
                (self.work / name).write_text(source)
        (self.work / "examples").symlink_to(TOP / "examples")

    def _on_host(self, command: Command) -> Result:
        done = subprocess.run(["bash", "-o", "pipefail", "-c", without_sudo(command.text)],
                              cwd=self.work, env=self.environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
                              timeout=HOST_SECONDS)
        files = [self.work / name for name in re.findall(r" > ?(\S+)", command.text)]
        return Result(done.returncode,
                      done.stdout + "".join(file.read_text() for file in files if file.exists()))

    def _script(self) -> Iterator[str]:
        yield PREAMBLE.format(prefix=PREFIX)
        page, done = None, set()
        for command, rule in self.rules.items():
            kept = f"out/{self.numbers[command]}"
            if command.page is not page:
                page = command.page
                yield "rm -f *.data*"
            if rule.place == Place.READER:
                yield f"mkdir {kept}; ln *.data {kept}"
            if rule.place != Place.GUEST or kept in done:
                continue
            done.add(kept)
            yield f"echo line {command.line} of {page.name}"
            yield f"{{ {command.text}\n}} >{kept} 2>&1; echo $? >{kept}.status"
            # Like a person, wait for a command in the background to say that it is ready.
            if command.text.endswith("&"):
                yield f"until [ -s {kept} ]; do usleep 100000; done"
        yield "tar -cf out.tar out"

    def _boot(self) -> Path:
        done = subprocess.run([VM / "run", *GUEST, "--named-files", "--file", "bin",
                               "--copy-out", "out.tar", "\n".join(self._script())],
                              cwd=self.work, env=self.environment | {"PMUSAMP_BUILD": str(BUILD)},
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="replace")
        if done.returncode:
            raise LabError(f"the guest ended with {done.returncode}:\n{done.stdout}")
        with tarfile.open(self.work / "out.tar") as archive:
            archive.extractall(self.work)
        return self.work / "out"
