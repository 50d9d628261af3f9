# SPDX-License-Identifier: MIT
"""Judges a finished guest by what it left behind."""

import re
from dataclasses import dataclass
from pathlib import Path

KERNEL_TROUBLE = 121
DS_FAULT = 122
TIMED_OUT = 124
NO_LAB = 125

COMPLAINT = re.compile(
    r"\] WARNING:|BUG:|kernel BUG|Oops|general protection fault|Kernel panic|UBSAN:"
    r"|hard LOCKUP|detected stall|blocked for more than"
    r"|NMI received for unknown reason|unchecked MSR access|irq loop stuck")
# TAINT_BAD_PAGE, _DIE, _WARN and _SOFTLOCKUP, which tell even if the console was silenced.
BAD_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14
CONTEXT_LINES = 80


@dataclass(frozen=True)
class Verdict:
    status: int
    # Empty if the guest was sound, whatever the command's status.
    trouble: str = ""
    evidence: str = ""


def lines_of(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines()


def model_totals(directory: Path) -> str:
    return "".join(line for line in lines_of(directory / "log")
                   if line.startswith("vpmu: records="))


def judge(directory: Path, ended: bool, has_model: bool) -> Verdict:
    console = lines_of(directory / "console")
    tail = "\n".join(console[-CONTEXT_LINES:])
    log = "\n".join(lines_of(directory / "log"))
    report = dict(line.partition(" ")[::2] for line in lines_of(directory / "report"))

    for index, line in enumerate(console):
        if COMPLAINT.search(line):
            return Verdict(KERNEL_TROUBLE, f"the kernel complained: {line}",
                           "\n".join(console[max(index - 5, 0):index + CONTEXT_LINES]))
    if re.search(r"ds_faults=[1-9]", model_totals(directory)):
        return Verdict(DS_FAULT, "the PMU model saw a DS fault", log)
    if not ended:
        return Verdict(TIMED_OUT, "the guest ran out of time", tail)
    if "booted" not in report:
        return Verdict(NO_LAB, "the guest did not boot", f"{log}\n{tail}")
    if "error" in report:
        return Verdict(KERNEL_TROUBLE, report["error"], tail)
    if "status" not in report:
        return Verdict(KERNEL_TROUBLE, "the guest died before its command ended", f"{log}\n{tail}")
    if int(report["tainted"]) & BAD_TAINTS:
        return Verdict(KERNEL_TROUBLE, f"the kernel is tainted ({report['tainted']})", tail)
    if has_model and not model_totals(directory):
        return Verdict(NO_LAB, "the PMU model did not print its totals", log)
    return Verdict(int(report["status"]))
