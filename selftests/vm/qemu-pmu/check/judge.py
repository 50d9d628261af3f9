#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the guest runs on a profile, and whether the answers are right.

usage: judge.py cpu|script PROFILE, or judge.py verdict PROFILE DIRECTORY
"""
import re
import subprocess
import sys
from collections import Counter, namedtuple
from pathlib import Path

Profile = namedtuple("Profile", "cpu format loads stores latency")
MODERN = ("event=0xd0,umask=0x81", "event=0xd0,umask=0x82", "event=0xcd,umask=0x01")
CORE2 = ("event=0xc0,umask=0x01", "event=0xc0,umask=0x02", None)
TABLE = (Path(__file__).parent.parent / "profiles").read_text()
CPUS = dict(re.findall(r"^(\w+)\s+(\S+)", TABLE, re.M))
PROFILES = {name: Profile(CPUS[name], *rest) for name, rest in {
    "netburst": (None, None, None, None),
    "merom": (0, *CORE2),
    "penryn": (0, *CORE2),
    "nehalem": (1, "event=0x0b,umask=0x01", "event=0x0b,umask=0x02", "event=0x0b,umask=0x10"),
    "sandybridge": (1, *MODERN),
    "haswell": (2, *MODERN),
    "skylake": (3, *MODERN),
    "icelake": (4, *MODERN),
    "sapphirerapids": (4, *MODERN),
    "graniterapids": (5, *MODERN),
}.items()}

# The events of work.S.
TURNS, CALLS, ROUNDS, BYTES = 10_000_000, 30, 10, 10_000
INSTRUCTIONS = 5 * TURNS + 3 * CALLS + 2 * ROUNDS + 7
LOADS = TURNS + CALLS
STORES = TURNS + CALLS + BYTES
BRANCHES = TURNS + 2 * CALLS + ROUNDS + 1
CYCLES = INSTRUCTIONS + LOADS + STORES
SHARES = {"six": 60, "three": 30, "one": 10}
PERIOD, LOAD_PERIOD = 10007, 5003

symbol = {}


def counts(text):
    return [int(n) for n in re.findall(r"^(\d+),", text, re.M)]


def samples(text):
    """[(how many, fields)]"""
    return [(int(m[1]), m[2].split()) for m in re.finditer(r"^ *(\d+) +(.+)$", text, re.M)]


def interrupts(text):
    return int(re.search(r"^interrupts (\d+)", text, re.M)[1])


def function(ip):
    return next((name for name in SHARES if symbol[name] <= int(ip, 16) < symbol[name + "_end"]), None)


def counted(*expected):
    return lambda text: (counts(text) == list(expected), f"{counts(text)}, expected {list(expected)}")


def modes_add_up(text):
    both, user, kernel = counts(text)
    return user == INSTRUCTIONS and kernel > 0 and both == user + kernel, f"{user} + {kernel} of {both}"


def profile_of(rows, expected):
    """A sample is lost if the task is switched out between overflow and record, hence the allowance of two."""
    found = Counter()
    for n, fields in rows:
        found[function(fields[-1])] += n
    total = sum(found.values())
    split = [100 * found[name] / max(total, 1) for name in SHARES]
    right = abs(total - expected) <= 2 and all(abs(a - b) < 1 for a, b in zip(split, SHARES.values()))
    return right, f"{total} of {expected} samples, " + "/".join(f"{share:.1f}" for share in split)


def sampled(expected, batched=None):
    def judge(text):
        right, figure = profile_of(samples(text), expected)
        if batched is not None:
            right &= interrupts(text) < expected / 10 if batched else interrupts(text) >= expected - 2
        return right, f"{figure}, {interrupts(text)} interrupts"
    return judge


def every_sample(expected, holds):
    """Every sample in the three loops satisfies holds(function, fields). Their returns are loads too."""
    def judge(text):
        right, figure = profile_of(samples(text), expected)
        wrong = [fields for _, fields in samples(text)
                 if (name := function(fields[-1])) and int(fields[-1], 16) != symbol[name + "_end"] - 1
                 and not holds(name, fields)]
        return right and not wrong, figure + (f", wrong: {wrong[:2]}" if wrong else "")
    return judge


def two_events(text):
    """Formats 1 and 2 lose a record that both counters trigger; the periods make that rare."""
    first = profile_of([row for row in samples(text) if "instructions" in row[1][0]], INSTRUCTIONS // PERIOD)
    second = profile_of([row for row in samples(text) if "instructions" not in row[1][0]], LOADS // LOAD_PERIOD)
    return first[0] and second[0], f"{first[1]}; {second[1]}"


def both_modes(text):
    kernel = sum(n for n, fields in samples(text) if fields[-1].startswith("ffff"))
    user = sum(n for n, _ in samples(text)) - kernel
    return kernel > 100 and user > 20, f"{kernel} kernel and {user} user samples"


def netburst_checks():
    # Linux starts a P4 counter from the value that it gave it the time before, not the one that it accounts from.
    # A count is right only if the same command has just run on that CPU and the task is never switched out.
    # Sampling starts only after one switch, which /nap provides.
    def stat(events):
        command = f"perf stat -x, -e {events} /work"
        return f"(alone; {command} 2>/dev/null; {command})"

    def with_kernel_cycles(text):
        return CYCLES < counts(text)[0] < 1.05 * CYCLES, f"{counts(text)}, expected {CYCLES} and the kernel's"

    def record(event):
        return f"(alone; record ip -e {event}:u -c {PERIOD} /nap)"

    yield "instructions", record("instructions"), sampled(INSTRUCTIONS // PERIOD, False)
    # While the watchdog has the one event for cycles, Linux substitutes one that cannot leave out the kernel.
    yield "stat-substitute", stat("cycles:u"), with_kernel_cycles
    yield "stat", "echo 0 >/proc/sys/kernel/nmi_watchdog; " + stat("instructions:u,cycles:u"), counted(INSTRUCTIONS, CYCLES)
    yield "cycles", record("cycles"), sampled(CYCLES // PERIOD, False)


def checks(p):
    """Yields (name, guest command, judge)."""
    if p.format is None:
        yield from netburst_checks()
        return
    precise = "upp" if p.format >= 2 else "up"
    loads = LOADS // LOAD_PERIOD

    def at_load(name, fields):
        return int(fields[-1], 16) == symbol[name + ("_load" if p.format >= 2 else "_store")]

    def skidded(name, fields):
        return int(fields[-1], 16) not in (symbol[name + "_load"], symbol[name + "_store"])

    def of_cell(name, fields):
        return int(fields[0], 16) == symbol[name + "_cell"] and at_load(name, fields)

    def to_sink(name, fields):
        return int(fields[0], 16) == symbol["sink"] and int(fields[-1], 16) == symbol[name + "_store"]

    stat = "perf stat -x, -e"
    yield "stat", f"{stat} instructions:u,cycles:u,branches:u /work", counted(INSTRUCTIONS, CYCLES, BRANCHES)
    yield "stat-memory", f"{stat} cpu/{p.loads}/u,cpu/{p.stores}/u /work", counted(LOADS, STORES)
    yield "stat-modes", f"{stat} '{{instructions,instructions:u,instructions:k}}' /work", modes_add_up

    record = f"record ip -c {PERIOD} -e instructions:{precise}"
    yield "single", f"{record} --no-buffering /work", sampled(INSTRUCTIONS // PERIOD, False)
    yield "reloaded", f"{record} -g /work", sampled(INSTRUCTIONS // PERIOD, False)
    yield "large", f"{record} --no-timestamp /work", sampled(INSTRUCTIONS // PERIOD, True)
    yield "cycles", f"record ip -c {PERIOD} -e cycles:{precise} /work", sampled(CYCLES // PERIOD)
    yield "kernel", (f"record ip -c {PERIOD} -e instructions:{precise[1:]} "
                     "dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none"), both_modes

    record = f"-c {LOAD_PERIOD} /work"
    yield "skid", f"record ip -e cpu/{p.loads}/u {record}", every_sample(loads, skidded)
    if p.format >= 1:
        # On Nehalem the latency event is the only one for all loads that Linux takes as precise.
        code = p.latency + ",ldlat=3" if p.cpu == "Nehalem" else p.loads
        event = f"cpu/{code},period={LOAD_PERIOD}/{precise}"
        yield "load-ip", f"record ip -e {event} /work", every_sample(loads, at_load)
        yield "two-events", f"record event,ip -c {PERIOD} -e instructions:{precise},{event} /work", two_events
        yield "registers", f"record ip,iregs -e {event} --intr-regs=ax,bx /work | awk '{{ print $1, $4, $2 }}'", \
            every_sample(loads, lambda name, fields: fields[0] == f"AX:{SHARES[name] // 10:#x}")
        # Sapphire Rapids gives the data source only behind a companion event.
        event = f"cpu/{p.latency},ldlat=3/{precise}"
        event = f"'{{cpu/event=0x03,umask=0x82/u,{event}}}'" if "143" in p.cpu or "173" in p.cpu else event
        yield "latency", f"record addr,data_src,weight,ip -e {event} -d -W {record}", \
            every_sample(loads, lambda name, f: of_cell(name, f) and f[-2] == "5" and "L1" in " ".join(f))
    if p.format >= 2:
        yield "load-address", f"record addr,ip -e cpu/{p.loads}/upp -d {record}", every_sample(loads, of_cell)
        yield "store-address", f"record addr,ip -e cpu/{p.stores}/upp -d {record}", \
            every_sample(STORES // LOAD_PERIOD, to_sink)
    if p.cpu == "Skylake-Client":
        yield "patching", "patch_running_code", lambda text: (text.split()[0] == "1000", text.split()[0] + " rounds")


def system_checks(p, dmesg, log):
    found = re.search(r"Performance Events: (.*)", dmesg)[1]
    # Linux may print 4 for format 5.
    wanted = {None: "Netburst events", 4: r"fmt4\+-baseline", 5: r"fmt[45]\+-baseline"}.get(p.format, rf"fmt{p.format}\+")
    yield "detected", re.search(wanted, found), found
    yield "pti", "page tables isolation: enabled" in dmesg, ""
    yield "watchdog", "NMI watchdog: Enabled" in dmesg, ""
    warnings = re.findall(r"WARNING: CPU.*|BUG:.*|Oops.*|NMI received for unknown.*|unchecked MSR.*|.*PEBS disabled.*", dmesg)
    yield "no-warning", not warnings, " ".join(warnings[:1])
    totals = re.search(r"records=\d+ ds_faults=(\d+).*", log)
    yield "no-ds-fault", totals and totals[1] == "0", totals[0] if totals else "no totals"


def verdict(name, directory):
    for line in subprocess.check_output(["nm", directory / "root/work"], text=True).splitlines():
        symbol[line.split()[2]] = int(line.split()[0], 16)
    parts = re.split(r"^@ (\S+)\n", (directory / f"{name}.out").read_text(errors="replace"), flags=re.M)
    output = dict(zip(parts[1::2], parts[2::2]))
    if "end" not in output:
        results = [("boot", False, "the guest did not finish")]
    else:
        results = [("boot", True, output["uptime"].split()[0] + " s")]
        results += system_checks(PROFILES[name], output["dmesg"], (directory / f"{name}.log").read_text())
        for check, _, judge in checks(PROFILES[name]):
            try:
                results.append((check, *judge(output[check])))
            except (ValueError, TypeError, IndexError):
                results.append((check, False, " ".join(output[check].split())[:150]))
    for check, right, figure in results:
        print("PASS" if right else "FAIL", name, check, figure)
    return all(right for _, right, _ in results)


def main(action, name, directory=None):
    if name not in PROFILES:
        sys.exit(f"unknown profile {name}")
    if action == "cpu":
        print(PROFILES[name].cpu)
    elif action == "script":
        for check, command, _ in checks(PROFILES[name]):
            print(f"echo @ {check}; {command}")
    else:
        sys.exit(not verdict(name, Path(directory)))


main(*sys.argv[1:])
