# SPDX-License-Identifier: MIT
"""Runs jobs side by side."""

import multiprocessing
import os
import time

from .suites import Job, Report
from .tally import Tally

SLOW_SECONDS = 15


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def timed(job: Job) -> tuple[dict[str, Report], float, float]:
    started, used = time.monotonic(), cpu_seconds()
    return job(), time.monotonic() - started, cpu_seconds() - used


def run(jobs: list[Job], at_once: int, tally: Tally) -> None:
    with multiprocessing.Pool(max(at_once, 1)) as pool:
        for reports, seconds, used in pool.imap_unordered(timed, jobs):
            for name, report in reports.items():
                tally.add(name, *report)
            if seconds >= SLOW_SECONDS:
                tally.progress(f"     (that took {seconds:.0f} s, and {used:.0f} s of CPU time)")
        pool.close()
        pool.join()
