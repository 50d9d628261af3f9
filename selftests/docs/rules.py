# SPDX-License-Identifier: MIT
"""What becomes of each command in the manual. One that no rule matches fails the test.

A rule's first field is a regular expression for the whole command, without any sudo.
"""

import re
from dataclasses import dataclass
from enum import Enum


class Place(Enum):
    COMPILER = "on the host, before the guest"
    GUEST = "in the guest, as root"
    READER = "on the host, with the profiles that the guest had at that point"


@dataclass(frozen=True)
class Run:
    """The command must succeed, and print this or send it to a file."""
    command: str
    place: Place
    prints: str
    # It leaves nothing behind, so one run serves every page that has it.
    once: bool = False


@dataclass(frozen=True)
class Elsewhere:
    """This file runs the command, or one that differs only in its arguments."""
    command: str
    file: str


@dataclass(frozen=True)
class Never:
    command: str
    why: str


Rule = Run | Elsewhere | Never

SOME = r"\b[1-9]\d*"
NOTHING = r"\A\Z"

RULES: list[Rule] = [
    Elsewhere(r"make( KDIR=.*)?|make install.*|make -C examples/format.*",
              "selftests/host/install_test.sh"),
    Elsewhere(r"make run", "selftests/host/smpl_pebs_test.sh"),
    Elsewhere(r"make run .*", "selftests/host/lab_test.sh"),
    Elsewhere(r"selftests/vm/run .*", "selftests/host/lab_test.sh"),
    Elsewhere(r"make check KERNEL=.*|make soak.*", "selftests/host/check_test.sh"),
    Never(r"make check-(all|packages)", "it takes too long"),
    Elsewhere(r"make check.*", ".ci/run"),
    Elsewhere(r"insmod pmusamp.ko", "selftests/vm/guest/init"),
    Elsewhere(r"smpl_p4_pebs .*|echo off \| sudo tee \S+/smt/control",
              "selftests/netburst_example_test.sh"),
    Elsewhere(r"smpl_pebs -e cpu_core/.*", "selftests/smpl_pebs_hybrid_test.sh"),
    Elsewhere(r"make deb", "selftests/host/deb_test.sh"),
    Elsewhere(r"make uninstall", "selftests/host/install_test.sh"),
    Elsewhere(r"modprobe pmusamp", "selftests/packages/installed.sh"),
    Elsewhere(r"apt-get (install .*\.deb|purge .*)", "selftests/packages/deb.sh"),
    Elsewhere(r"openssl req .*|\S+ -r\)/build/scripts/sign-file .*",
              "selftests/packages/source.sh"),
    Never(r"apt-get (install|build-dep) .*", "it would change the host"),
    Never(r"mokutil .*", "the guests have no UEFI firmware"),
    Never(r"make bench.*", "it takes too long; bench_test.sh has a part"),

    Run(r"cc .*", Place.COMPILER, NOTHING),

    Run(r"pmusamp report .*--as (flamegraph|dot \| dot -Tsvg) .*", Place.READER, r"<svg[^$]*main"),
    Run(r"pmusamp report .*--as callgrind .*", Place.READER, r"(?m)^fn="),
    Run(r"pmusamp report.*", Place.READER, rf"Samples: +{SOME}"),
    Run(r"pmusamp annotate .*", Place.READER, r"Address +Instruction"),
    Run(r"perf (report|script)\b.*", Place.READER, r"\btotal\b"),

    Run(r"(taskset 1 )?smpl_pebs .*|\./profile .*", Place.GUEST, rf"{SOME} taken", once=True),
    Run(r"pmusamp record .*--off-cpu .*", Place.GUEST, rf"{SOME} sleeps?, as the event"),
    Run(r"pmusamp record .*", Place.GUEST, rf"wrote [^$]*{SOME} samples of"),
    Run(r"pmusamp stat .*", Place.GUEST, rf"(?m)^(instructions|probe:\S+) +{SOME}"),
    Run(r"pmusamp ctl list", Place.GUEST, r"\boff .* pmusamp"),
    Run(r"pmusamp ctl (on|off) .*", Place.GUEST, r"Sampling is (on|off)"),
    Run(r"sleep \d+", Place.GUEST, NOTHING),
    Run(r"pmusamp list .*", Place.GUEST, r"(?i)mem.*load"),
    Run(r"pmusamp doctor", Place.GUEST, r"PEBS +ok", once=True),
    Run(r"(self|task|syst|notify_self|task_smpl|multiplex)\b.*", Place.GUEST,
        rf"{SOME} +instructions"),
    Run(r"\./sample", Place.GUEST, r"(?m)^\d+ 0x[0-9a-f]+$"),
    Run(r"cat /sys/kernel/pmusamp/formats/\*", Place.GUEST, r"name=pebs .*status=available"),
    Run(r"sysctl kernel\.\w+=\d", Place.GUEST, r"kernel\.\w+ = \d"),
    Run(r"echo .*/dynamic_debug/control|(kill|wait) \$!", Place.GUEST, NOTHING),
    Run(r"dmesg", Place.GUEST, r"pmusamp"),
]


def without_sudo(command: str) -> str:
    return command.removeprefix("sudo ")


def rule_for(command: str) -> Rule | None:
    return next((rule for rule in RULES if re.fullmatch(rule.command, without_sudo(command))), None)
