# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks the model against a stock kernel and stock perf."""
import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import guests
from answers import Judge, Verdict
from checks import checks, has_pebs
from cpus import PROFILES, Profile, as_seen_by, cpu_options

# Whether a check passed, its name, and the figures behind the verdict.
Result = tuple[bool, str, str]


def boot_checks(profile: Profile, dmesg: str) -> Iterator[Result]:
    if profile.format is None:
        pebs = ""
    elif not has_pebs(profile):
        pebs = f"no PEBS fmt{profile.format}+, "
    elif profile.format >= 4:
        # Linux prints 4 for every adaptive format that it accepts.
        pebs = "PEBS fmt4+-baseline, "
    else:
        pebs = f"PEBS fmt{profile.format}+, "
    banner = "".join(re.findall(r"Performance Events: (.*)", dmesg))
    yield (pebs in banner and profile.banner in banner and
           "PEBS disabled" not in dmesg), "detected", banner
    yield "page tables isolation: enabled" in dmesg, "pti", ""
    yield "NMI watchdog: Enabled" in dmesg, "watchdog", ""


def apply(judge: Judge, answer: str) -> Verdict:
    try:
        return judge(answer)
    except (ValueError, IndexError):
        return False, " ".join(answer.split())[:150]


def under_linux(qemu: Path, kernel: str, name: str,
                directory: Path) -> Iterator[Result]:
    major, minor = map(int, re.findall(r"\d+", kernel)[:2])
    profile = as_seen_by(PROFILES[name], (major, minor))
    programs = directory / "programs"
    guests.build_linux_programs(programs, 32 if "686" in kernel else 64)
    wanted = list(checks(profile, programs))
    commands = {"dmesg": "dmesg"} | {check: line for check, line, _ in wanted}
    status, output = guests.run_linux(qemu, kernel, name, programs, commands)
    (directory / "output").write_text(output)

    # The runner fails after a kernel warning or a DS fault.
    yield status == 0, "guest", f"exit status {status}"
    parts = re.split(r"^@ (\S+)\n", output, flags=re.M)
    answers = dict(zip(parts[1::2], parts[2::2]))
    yield from boot_checks(profile, answers.get("dmesg", ""))
    for check, _, judge in wanted:
        right, figures = apply(judge, answers.get(check, ""))
        yield right, check, figures


def on_bare_metal(qemu: Path, name: str, directory: Path) -> Iterator[Result]:
    number = PROFILES[name].format
    build = ["netburst.c"] if number is None else ["arch.c",
                                                   f"-DFORMAT={number}"]
    for bits in (32, 64):
        prefix = f"bare{bits}"
        output = guests.run_bare(qemu, cpu_options()[name],
                                 directory / prefix, bits, build)
        for word, check in re.findall(r"^(PASS|FAIL) (.*)", output, re.M):
            yield word == "PASS", f"{prefix}-{check}", ""
        yield output.endswith("end\n"), f"{prefix}-finished", ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="check.sh", description=__doc__)
    parser.add_argument("workdir", type=Path, help="as given to build.sh")
    parser.add_argument("kernel", help="a kernel of the runner, by its name "
                        "or by the path of its image")
    parser.add_argument("profile", nargs="*", default=list(cpu_options()))
    arguments = parser.parse_args()
    work = arguments.workdir.resolve()
    kernel = Path(arguments.kernel).parent.name or arguments.kernel
    if not re.match(r"\d+\.\d+", kernel):
        parser.error(f"{arguments.kernel} is not a kernel of the runner")
    if not (qemu := work / "qemu-pmu").exists():
        parser.error(f"there is no {qemu}; run build.sh first")
    if unknown := set(arguments.profile) - set(PROFILES):
        parser.error(f"no checks for {', '.join(sorted(unknown))}")

    failed = False
    for name in arguments.profile:
        directory = work / "check" / kernel / name
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        for right, check, figures in chain(
                on_bare_metal(qemu, name, directory),
                under_linux(qemu, kernel, name, directory)):
            word = "PASS" if right else "FAIL"
            print(f"{word} {name} {check} {figures}".rstrip(), flush=True)
            failed |= not right
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
