# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what a guest command printed, and says whether it is right."""
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

Verdict = tuple[bool, str]
Judge = Callable[[str], Verdict]
# How often a sample came, and its fields. The last field is the IP.
Row = tuple[int, list[str]]

# A sample is lost if the task is switched out between overflow and record.
ALLOWANCE = 2


class Program:
    """A guest program, and the share of its events in each of its loops."""

    def __init__(self, path: Path, shares: dict[str, int]) -> None:
        lines = subprocess.check_output(["nm", path], text=True).splitlines()
        self.symbol = {name: int(value, 16)
                       for value, _, name in map(str.split, lines)}
        self.shares = shares

    def loop_at(self, ip: str) -> str | None:
        for name in self.shares:
            if self.symbol[name] <= int(ip, 16) < self.symbol[f"{name}_end"]:
                return name
        return None

    def is_at(self, address: str, symbol: str) -> bool:
        return int(address, 16) == self.symbol[symbol]

    def profile(self, found: list[Row], expected: int) -> Verdict:
        """The number of samples is right, and each share within a point."""
        tally: Counter[str | None] = Counter()
        for n, fields in found:
            tally[self.loop_at(fields[-1])] += n
        total, whole = tally.total(), sum(self.shares.values())
        split = {name: 100 * tally[name] / max(total, 1)
                 for name in self.shares}
        right = abs(total - expected) <= ALLOWANCE and all(
            abs(split[name] - 100 * share / whole) < 1
            for name, share in self.shares.items())
        figures = "/".join(f"{share:.1f}" for share in split.values())
        return right, f"{total} of {expected} samples, {figures}"

    def sampled(self, expected: int, batched: bool | None = None) -> Judge:
        def judge(text: str) -> Verdict:
            right, figures = self.profile(rows(text), expected)
            interrupts = figure(text, "interrupts")
            if batched:
                right &= interrupts < expected / 10
            elif batched is not None:
                right &= interrupts >= expected - ALLOWANCE
            return right, f"{figures}, {interrupts} interrupts"
        return judge

    def every_sample(self, expected: int,
                     holds: Callable[[str, list[str]], bool]) -> Judge:
        """Also requires holds(loop, fields) of each sample in a loop."""
        def judge(text: str) -> Verdict:
            right, figures = self.profile(rows(text), expected)
            wrong = [fields for _, fields in rows(text)
                     if (name := self.loop_at(fields[-1]))
                     and not holds(name, fields)]
            if wrong:
                return False, f"{figures}, wrong: {wrong[:2]}"
            return right, figures
        return judge


def counts(text: str) -> list[int]:
    """The values that perf stat printed."""
    return [int(n) for n in re.findall(r"^(\d+),", text, re.M)]


def rows(text: str) -> list[Row]:
    return [(int(n), fields.split())
            for n, fields in re.findall(r"^ *(\d+) +(.+)$", text, re.M)]


def samples(text: str) -> int:
    return sum(n for n, _ in rows(text))


def figure(text: str, name: str) -> int:
    """One of the totals that the guest's record function printed."""
    return int(re.findall(rf"\b{name}=(\d+)", text)[0])


def counted(*expected: int, within: int = 0) -> Judge:
    def judge(text: str) -> Verdict:
        right = all(abs(a - b) <= within
                    for a, b in zip(counts(text), expected, strict=True))
        return right, f"{counts(text)}, expected {list(expected)}"
    return judge


def printed(expected: str) -> Judge:
    def judge(text: str) -> Verdict:
        words = " ".join(text.split())
        return words == expected, words[:100]
    return judge
