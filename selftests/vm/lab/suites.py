# SPDX-License-Identifier: MIT
"""The kinds of test that 'make check' runs."""

import fnmatch
import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import build, ktap, plan, runner
from .arch import AMD64
from .host import TOP, VM, LabError, environment, tool
from .kernels import KERNELS
from .ktap import Outcome, Result, failure

HOST_SECONDS = 900
TIMEOUT_EXPIRED = 124
# Fixed records, adaptive ones on a hybrid CPU, and the Pentium 4 with a 32-bit kernel.
MODEL_CHECKS = (("6.1", "nehalem"), ("6.12", "lunarlake"), ("6.1-686-pae", "netburst"))
# What 'make check' has no time for, beside most of the plan: these test the lab itself.
THOROUGH = ("model/6.1/nehalem", "model/6.12/lunarlake", "host/check_test.sh", "host/lab_test.sh")
MARK = "@@ lab:"
SOAK_PLAN = VM / "soak-plan"

Report = tuple[list[Result], str]
# Runs in a process of its own, and gives a report for each name.
Job = Callable[[], dict[str, Report]]


def execute(*words: str | Path) -> tuple[str, int | None]:
    """Returns a program's output and status, which is None if it ran out of time."""
    command = ["timeout", "--kill-after=10", str(HOST_SECONDS), *map(str, words)]
    with subprocess.Popen(command, cwd=TOP, env=environment(), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            output = process.communicate()[0].decode(errors="replace")
        finally:
            # timeout(1) keeps the program from the terminal's signals, but passes this one on.
            process.terminate()
    return output, None if process.returncode == TIMEOUT_EXPIRED else process.returncode


def lint_check(name: str) -> Report:
    output, status = execute("scripts/lint", name)
    return [Result(Outcome.PASSED if status == 0 else Outcome.FAILED)], output


def host_test(program: Path) -> Report:
    output, status = execute(program)
    return ktap.parse(output, status), output


def unit_test(name: str) -> Report:
    return host_test(build.Programs(AMD64).unit_test(name))


def model_check(kernel: str, profile: str) -> Report:
    output, status = execute(build.MODEL / "check.sh", build.emulator().parent,
                             KERNELS[kernel].image(kaslr=False), profile)
    outcomes = {"PASS": Outcome.PASSED, "FAIL": Outcome.FAILED, "SKIP": Outcome.SKIPPED}
    results = [Result(outcomes[word], name)
               for word, name in re.findall(r"^(PASS|FAIL|SKIP) (.*)", output, re.MULTILINE)]
    if not results or (status != 0 and "FAIL " not in output):
        results.append(failure(f"stopped early, with status {status}"))
    return results, output


def unplanned_tests(boots: list[plan.Boot]) -> Report:
    planned = {word for boot in boots + plan.read(SOAK_PLAN)
               for program in boot.programs for word in program.split()}
    tests = [path.stem for path in TOP.glob("selftests/*_test.c")]
    tests += [path.name for path in TOP.glob("selftests/*_test.sh")]
    missing = [failure(f"no line of the plan runs {name}") for name in tests if name not in planned]
    return missing or [Result(Outcome.PASSED)], ""


def bad_plan(error: str) -> Report:
    return [failure(error)], ""


def single(name: str, test: Callable[[], Report]) -> dict[str, Report]:
    try:
        return {name: test()}
    except (LabError, OSError) as error:
        return {name: ([failure("could not start")], str(error))}


def guest(boot: plan.Boot, programs: list[str]) -> dict[str, Report]:
    # The empty line ends whatever a dying program left unfinished.
    command = "\n".join(f'({program}); status=$?; echo; echo "{MARK} $status"'
                        for program in programs)
    received = bytearray()
    verdict = runner.run(boot.options(command), received.extend)

    parts = re.split(rf"\n{MARK} (\d+)\n", received.decode(errors="replace"))
    outputs, statuses = parts[::2], parts[1::2]
    reports = {}
    for index, program in enumerate(programs):
        output = outputs[index] if index < len(outputs) else ""
        status = int(statuses[index]) if index < len(statuses) else None
        reports[f"{boot.name}/{program}"] = ktap.parse(output, status), output
    if verdict.trouble:
        reports[boot.name] = [failure(verdict.trouble)], verdict.evidence
    return reports


@dataclass
class Suites:
    """Makes jobs of the tests whose names match a pattern."""

    patterns: list[str]
    routine_only: bool = False

    def wanted(self, name: str) -> bool:
        return not self.patterns or any(fnmatch.fnmatchcase(name, f"*{pattern}*")
                                        for pattern in self.patterns)

    def select(self, tests: dict[str, Callable[[], Report]]) -> list[Job]:
        return [partial(single, name, test) for name, test in tests.items()
                if self.wanted(name) and not (self.routine_only and name in THOROUGH)]

    def lint(self) -> list[Job]:
        return self.select({f"lint/{name}": partial(lint_check, name)
                            for name in tool(TOP / "scripts/lint", "list").split()})

    def unit(self) -> list[Job]:
        return self.select({f"unit/{source.stem}": partial(unit_test, source.stem)
                            for source in sorted(TOP.glob("selftests/unit/*_test.c"))})

    def model(self) -> list[Job]:
        return self.select({f"model/{kernel}/{profile}": partial(model_check, kernel, profile)
                            for kernel, profile in MODEL_CHECKS})

    def host(self) -> list[Job]:
        return self.select({f"host/{script.name}": partial(host_test, script)
                            for script in sorted(TOP.glob("selftests/host/*_test.sh"))})

    def guests(self, path: Path, kernel: str | None) -> Iterator[Job]:
        try:
            boots = plan.read(path)
        except (LabError, OSError) as error:
            yield partial(single, "guest/plan", partial(bad_plan, str(error)))
            return
        yield from self.select({"guest/plan": partial(unplanned_tests, boots)})
        if kernel:
            boots = list(plan.moved(boots, kernel))
        # The longest go first, so that no core waits for one at the end.
        for boot in sorted(boots, key=lambda each: -each.options("true").timeout):
            programs = [name for name in boot.programs if self.wanted(f"{boot.name}/{name}")]
            if programs and (boot.routine or not self.routine_only):
                yield partial(guest, boot, programs)
