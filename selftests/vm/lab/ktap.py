# SPDX-License-Identifier: MIT
"""Turns a test program's output and exit status into results."""

import re
from dataclasses import dataclass
from enum import Enum

KSFT_SKIP = 4

# Indented lines belong to subtests, which the next line at the margin sums up.
PLAN = re.compile(r"1\.\.(\d+)\s*(?:#\s*(?:SKIP\b)?\s*(.*))?", re.IGNORECASE)
RESULT = re.compile(r"(not )?ok (\d+)\b\s*(.*)")
SKIP = re.compile(r"#\s*SKIP\b\s*", re.IGNORECASE)


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    name: str = ""
    reason: str = ""


def failure(reason: str) -> Result:
    return Result(Outcome.FAILED, reason=reason)


def result_of(line: re.Match[str]) -> Result:
    name, *skip = SKIP.split(line[3], maxsplit=1)
    if line[1]:
        return Result(Outcome.FAILED, line[3])
    if skip:
        return Result(Outcome.SKIPPED, name.strip(), skip[0] or "no reason given")
    return Result(Outcome.PASSED, name)


def parse(output: str, status: int | None) -> list[Result]:
    """A status of None means that the program never ended."""
    lines = output.splitlines()
    plans = [found for found in map(PLAN.fullmatch, lines) if found]
    reported = [found for found in map(RESULT.fullmatch, lines) if found]
    results = [result_of(line) for line in reported]
    outcomes = {result.outcome for result in results}

    if status is None:
        return [*results, failure("did not finish")]
    if bail_out := [line for line in lines if line.startswith("Bail out!")]:
        return [*results, failure(bail_out[0])]
    if len(plans) != 1:
        return [*results, failure(f"printed {len(plans)} plans, and exited with {status}")]
    planned = int(plans[0][1])
    if [int(line[2]) for line in reported] != list(range(1, planned + 1)):
        return [*results, failure(f"its {len(results)} results are not those of the plan "
                                  f"1..{planned}; it exited with {status}")]
    if not planned:
        if not plans[0][2]:
            return [failure("planned no tests, and gave no reason")]
        results, outcomes = [Result(Outcome.SKIPPED, reason=plans[0][2])], {Outcome.SKIPPED}
    skipped = status == KSFT_SKIP and Outcome.SKIPPED in outcomes
    if status and not skipped and Outcome.FAILED not in outcomes:
        results.append(failure(f"exited with {status}"))
    return results
