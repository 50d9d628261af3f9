# SPDX-License-Identifier: MIT
"""Runs the commands of the README and the manual, checks their links and names, and prints KTAP."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lab.host import TOP, VM, LabError, exit_on_signals, tool

from . import mistakes, proofread, session
from .pages import Command, Page, manual
from .rules import RULES, Elsewhere, Never, Run, rule_for

SHOWN_LINES = 60


class Ktap:
    def __init__(self) -> None:
        self.count = self.status = 0
        print("KTAP version 1")

    def result(self, name: object, faults: Iterable[str], output: str = "", skip: str = "") -> None:
        lines = [line for fault in faults for line in fault.splitlines()]
        self.count += 1
        if lines:
            self.status = 1
            for line in (*output.splitlines()[:SHOWN_LINES], *lines):
                print("#", line[:500])
            print(f"not ok {self.count} {name}", flush=True)
        else:
            print(f"ok {self.count} {name}{skip and ' # SKIP '}{skip}", flush=True)

    def finish(self) -> int:
        print(f"1..{self.count}")
        return self.status


def check_index(ktap: Ktap, pages: list[Page]) -> None:
    listed = {TOP / link.partition("#")[0] for link in Page(TOP / "README.md").links()}
    ktap.result("the README lists every page",
                (page.name for page in pages if page.path not in {*listed, TOP / "README.md"}))
    used = {rule_for(command.text) for page in pages for command in page.commands}
    ktap.result("every rule has a command", (rule.command for rule in RULES if rule not in used))
    ktap.result("mistakes are noticed", mistakes.unnoticed())
    others = [Page(path) for path in TOP.glob("selftests/**/*.md")]
    ktap.result("links outside the manual",
                (fault for page in others for fault in proofread.link_faults(page)))


def sort_commands(ktap: Ktap, pages: list[Page]) -> dict[Command, Run]:
    """Reports on the commands that do not run here, and returns the others."""
    runnable = {}
    for command in (command for page in pages for command in page.commands):
        faults = proofread.command_faults(command.text)
        match rule_for(command.text):
            case Run() as rule:
                runnable[command] = rule
            case Elsewhere(file=file):
                missing = [] if (TOP / file).exists() else [f"there is no {file}"]
                ktap.result(f"{command} (is left to {file})", [*faults, *missing])
            case Never(why=why):
                ktap.result(command, faults, skip=why)
            case None:
                ktap.result(command, ["selftests/docs/rules.py has no rule for it"])
    return runnable


def run_commands(ktap: Ktap, rules: dict[Command, Run], verbose: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="pmusamp-manual-") as work:
        results = session.Session(Path(work).resolve(), rules).run()
    for command, rule in rules.items():
        output = results[command].output
        if verbose:
            print("".join(f"# {line}\n" for line in output.splitlines()[:SHOWN_LINES]), end="")
        ktap.result(command, session.faults(command, rule, results[command]), output)


def main() -> int:
    parser = argparse.ArgumentParser(prog="docs_test.sh", description=__doc__)
    parser.add_argument("--dry", action="store_true", help="run no command, and so no guest")
    parser.add_argument("--verbose", action="store_true", help="show what each command printed")
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="only these, as in docs/stat.md")
    arguments = parser.parse_args()
    exit_on_signals()
    ktap = Ktap()
    try:
        pages = [Page(TOP / name) for name in arguments.pages] or manual()
        tool(VM / "make", f"-j{os.cpu_count()}", "user", cwd=TOP)
        if not arguments.pages:
            check_index(ktap, pages)
        for page in pages:
            ktap.result(f"{page.name}: blocks, links and names", proofread.faults(page))
        rules = sort_commands(ktap, pages)
        if rules and not arguments.dry:
            run_commands(ktap, rules, arguments.verbose)
    except (LabError, OSError) as error:
        ktap.result("the lab works", [str(error)])
    return ktap.finish()


sys.exit(main())
