# SPDX-License-Identifier: MIT
"""Prints results as they come, keeps the logs and adds up."""

import re
import textwrap
import time
from collections import Counter
from pathlib import Path

from .ktap import Outcome, Result

SHOWN_LINES = 200
REPEATED_LINES = 8
# What kselftest prints for a test that passes.
ROUTINE = re.compile(r"ok \d|# +(RUN|OK|Starting|Totals|PASSED|FAILED)\b|TAP version|1\.\.\d|$")


def complaints(output: str) -> list[str]:
    """The lines that lead up to the first failure, or else the last ones."""
    before = re.split(r"^not ok \d", output, maxsplit=1, flags=re.MULTILINE)[0]
    return [line for line in before.splitlines() if not ROUTINE.match(line)][-REPEATED_LINES:]


class Tally:
    def __init__(self, logs: Path) -> None:
        self.logs = logs
        self.started = time.monotonic()
        self.counts: Counter[Outcome] = Counter()
        self.notes: dict[Outcome, list[str]] = {Outcome.SKIPPED: [], Outcome.FAILED: []}
        self.excerpts: list[str] = []
        logs.mkdir(parents=True, exist_ok=True)

    def progress(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        print(f"[{minutes:2}:{seconds:02}] {text}", flush=True)

    def add(self, name: str, results: list[Result], output: str) -> None:
        log = self.logs / (re.sub(r"[^\w.=-]+", "_", name)[:200] + ".log")
        log.write_text(output)
        counts = Counter(result.outcome for result in results)
        self.counts += counts
        for result in results:
            if result.outcome in self.notes:
                parts = filter(None, (name, result.name, result.reason))
                self.notes[result.outcome].append(": ".join(parts))

        totals = ", ".join(f"{outcome.value} {counts[outcome]}"
                           for outcome in Outcome if counts[outcome])
        self.progress(f"{'FAIL' if counts[Outcome.FAILED] else 'ok  '} {name} ({totals})")
        if counts[Outcome.FAILED] and output:
            self.excerpts += [f"from {name}:", *(f"    | {line}" for line in complaints(output))]
            lines = output.splitlines()
            if len(lines) > SHOWN_LINES:
                lines[:-SHOWN_LINES] = [f"(the rest is in {log})"]
            print(textwrap.indent("\n".join(lines), "    | "), flush=True)

    def finish(self) -> int:
        """Prints the summary and returns the exit status."""
        for outcome, notes in self.notes.items():
            for note in notes:
                print(f"{outcome.value}: {note}")
        # A CI service may keep only the end of the output.
        for line in self.excerpts:
            print(line)
        print(", ".join(f"{self.counts[outcome]} {outcome.value}" for outcome in Outcome))
        return 1 if self.counts[Outcome.FAILED] else 0
