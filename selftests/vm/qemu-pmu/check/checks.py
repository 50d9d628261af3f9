# SPDX-License-Identifier: GPL-2.0-or-later
"""What the guest runs on a profile, and the answers that it must get."""
from collections.abc import Iterator
from pathlib import Path

from answers import (Judge, Program, Verdict, counted, counts, figure,
                     printed, rows, samples)
from cpus import GENERIC, Core, Profile

# A name, a shell command for the guest, and the judge of its output.
Check = tuple[str, str, Judge]

# The events of work.S, and of the short version that guests.py builds.
TURNS, SHORT_TURNS, CALLS, ROUNDS, BYTES = 10_000_000, 10_000, 30, 10, 10_000
INSTRUCTIONS = 5 * TURNS + 3 * CALLS + 2 * ROUNDS + 7
SHORT_INSTRUCTIONS = INSTRUCTIONS - 5 * (TURNS - SHORT_TURNS)
LOADS = TURNS + CALLS
STORES = TURNS + CALLS + BYTES
BRANCHES = TURNS + 2 * CALLS + ROUNDS + 1
CYCLES = INSTRUCTIONS + LOADS + STORES
SHARES = {"six": 6, "three": 3, "one": 1}

# The loads of levels.S. The first from each of its four lines may miss more.
LEVELS = {"l1": 400_000, "l2": 300_000, "l3": 200_000, "ram": 100_000}
COLD_LOADS = 8
LATENCY = {"l1": 5, "l2": 14, "l3": 50, "ram": 200}
# Bits of perf's mem_lvl: a hit, and where.
SOURCE = {"l1": 0x0a, "l2": 0x22, "l3": 0x42, "ram": 0x82}

PERIOD, LOAD_PERIOD, MISS_PERIOD = 10007, 5003, 503
STAT = "perf stat -x, -e"


def loads_from(levels: str) -> dict[str, int]:
    return {name: loads if name in levels.split() else 0
            for name, loads in LEVELS.items()}


class CoreChecks:
    """The checks of one type of core, from Core 2 on."""

    def __init__(self, core: Core, pebs_format: int, root: Path) -> None:
        self.core = core
        self.format = pebs_format
        self.root = root
        self.work = Program(root / "work", SHARES)
        self.precise = "upp" if pebs_format >= 2 else "up"

    def named(self, name: str, modifiers: str) -> str:
        if self.core.pmu == "cpu":
            return f"{name}:{modifiers}"
        return f"{self.core.pmu}/{name}/{modifiers}"

    def raw(self, code: int, modifiers: str, terms: str = "") -> str:
        return f"{self.core.pmu}/config={code:#x}{terms}/{modifiers}"

    def stat(self, codes: tuple[int, ...], program: str) -> str:
        events = ",".join(self.raw(code, "u") for code in codes)
        return f"{STAT} {events} {program}"

    def at_load(self, name: str, fields: list[str]) -> bool:
        """Before format 2 a record has the next instruction's address."""
        where = "load" if self.format >= 2 else "store"
        return self.work.is_at(fields[-1], f"{name}_{where}")

    def counting(self) -> Iterator[Check]:
        def modes_add_up(text: str) -> Verdict:
            both, user, kernel = counts(text)
            return (user == INSTRUCTIONS and both - user == kernel > 0,
                    f"{user} + {kernel} of {both}")

        core = self.core
        events = ",".join(self.named(name, "u")
                          for name in ("instructions", "cycles", "branches"))
        yield ("stat", f"{STAT} {events} ./work",
               counted(INSTRUCTIONS, CYCLES, BRANCHES))
        events = ",".join(self.named("instructions", mode)
                          for mode in ("uk", "u", "k"))
        yield "stat-modes", f"{STAT} '{{{events}}}' ./work", modes_add_up
        yield ("stat-misses", self.stat((0x4f2e, 0x412e), "./levels"),
               counted(LEVELS["l3"] + LEVELS["ram"], LEVELS["ram"],
                       within=COLD_LOADS))
        if core.loads:
            yield ("stat-memory",
                   self.stat((core.loads, core.stores), "./work"),
                   counted(LOADS, STORES))
        if core.branches:
            yield ("stat-branches", self.stat(core.branches, "./short"),
                   counted(SHORT_TURNS + ROUNDS, CALLS, CALLS))

    def sampling(self) -> Iterator[Check]:
        def both_modes(text: str) -> Verdict:
            kernel = sum(n for n, fields in rows(text) if fields[0] == "K")
            user = samples(text) - kernel
            return (kernel > 100 and user > 20,
                    f"{kernel} kernel and {user} user samples")

        def large(text: str) -> Verdict:
            right, figures = self.work.sampled(expected, True)(text)
            records = figure(text, "records")
            return (right and records == samples(text),
                    f"{figures}, {records} records")

        def record(event: str, fields: str = "ip") -> str:
            return f"record {fields} -c {PERIOD} -e {event}"

        expected = INSTRUCTIONS // PERIOD
        event = self.named("instructions", self.precise)
        yield ("single", f"{record(event, 'time,ip')} --no-buffering ./work",
               self.work.sampled(expected, False))
        command = record(event)
        yield ("reloaded", f"{command} -g ./work",
               self.work.sampled(expected, False))
        yield "large", f"{command} --no-timestamp ./work", large
        yield ("cycles", record(self.named("cycles", self.precise)) + " ./work",
               self.work.sampled(CYCLES // PERIOD))
        event = self.named("instructions", self.precise[1:])
        yield ("kernel", f"record misc,ip -c {PERIOD} -e {event} dd "
               "if=/dev/zero of=/dev/null bs=1 count=5000 status=none",
               both_modes)

    def full_buffer(self) -> Iterator[Check]:
        """Linux leaves room for fewer records than a period of 1 skids."""
        def overruns(text: str) -> Verdict:
            records, dropped = figure(text, "records"), figure(text, "dropped")
            # Each switch of task loses an event or two.
            lost = SHORT_INSTRUCTIONS - records - dropped
            return (records == samples(text) and 0 <= lost < 50 < dropped,
                    f"{samples(text)} of {records} records, {dropped} dropped")

        yield ("full-buffer", "record ip -c 1 -m 1024 -e instructions:upp "
               "--no-timestamp ./short", overruns)

    def load_records(self) -> Iterator[Check]:
        def skidded(name: str, fields: list[str]) -> bool:
            return not (work.is_at(fields[-1], f"{name}_load") or
                        work.is_at(fields[-1], f"{name}_store"))

        def two_events(text: str) -> Verdict:
            """Formats 1 and 2 lose a record that both trigger: a rare case."""
            first = [row for row in rows(text) if "instructions" in row[1][0]]
            second = [row for row in rows(text) if row not in first]
            a = work.profile(first, INSTRUCTIONS // PERIOD)
            b = work.profile(second, loads)
            return a[0] and b[0], f"{a[1]}; {b[1]}"

        def has_cell(name: str, fields: list[str]) -> bool:
            return fields[-2] == f"AX:{SHARES[name]:#x}"

        core, work, loads = self.core, self.work, LOADS // LOAD_PERIOD
        period = f",period={LOAD_PERIOD}"
        yield ("skid",
               f"record ip -e {self.raw(core.loads, 'u', period)} ./work",
               work.every_sample(loads, skidded))
        if self.format == 0:
            return
        event = self.raw(core.loads, self.precise, period)
        # Nehalem's only event for all loads that Linux takes as precise.
        if core.latency == 0x100b:
            event = self.raw(core.latency, self.precise, f"{period},ldlat=3")
        yield ("load-ip", f"record ip -e {event} ./work",
               work.every_sample(loads, self.at_load))
        other = self.named("instructions", self.precise)
        yield ("two-events",
               f"record event,ip -c {PERIOD} -e {other},{event} ./work",
               two_events)
        yield ("registers", f"record ip,iregs -e {event} --intr-regs=ax,bx "
               "./work | awk '{ print $1, $4, $2 }'",
               work.every_sample(loads, has_cell))

    def addresses(self) -> Iterator[Check]:
        def of_cell(name: str, fields: list[str]) -> bool:
            return (work.is_at(fields[0], f"{name}_cell") and
                    self.at_load(name, fields))

        def to_sink(name: str, fields: list[str]) -> bool:
            return (work.is_at(fields[0], "sink") and
                    work.is_at(fields[-1], f"{name}_store"))

        def record(code: int) -> str:
            event = self.raw(code, "upp")
            return f"record addr,ip -e {event} -d -c {LOAD_PERIOD} ./work"

        work = self.work
        yield ("load-address", record(self.core.loads),
               work.every_sample(LOADS // LOAD_PERIOD, of_cell))
        yield ("store-address", record(self.core.stores),
               work.every_sample(STORES // LOAD_PERIOD, to_sink))

    def cache_events(self) -> Iterator[Check]:
        for code, levels in self.core.cache.items():
            loads = loads_from(levels)
            program = Program(self.root / "levels", loads)
            event = self.raw(code, self.precise)
            yield (f"cache-{levels.replace(' ', '-')}",
                   f"record ip -e {event} -c {MISS_PERIOD} ./levels",
                   program.sampled(sum(loads.values()) // MISS_PERIOD))

    def latency(self, threshold: int) -> Check:
        def served(name: str, fields: list[str]) -> bool:
            offset = int(fields[0], 16) - program.symbol["cells"]
            level = int(fields[1], 16) >> 5 & 0x3fff
            return (offset in (0, distance[name]) and level == SOURCE[name] and
                    int(fields[-2]) == LATENCY[name])

        distance = {"l1": 0, "l2": 32 << 10, "l3": 256 << 10, "ram": 4 << 20}
        loads = loads_from(" ".join(name for name in LEVELS
                                    if LATENCY[name] > threshold))
        program = Program(self.root / "levels", loads)
        event = self.raw(self.core.latency, self.precise,
                         f",ldlat={threshold}")
        if self.core.companion:
            event = f"'{{{self.raw(self.core.companion, 'u')},{event}}}'"
        return (f"latency-over-{threshold}", "record addr,data_src,weight,ip "
                f"-e {event} -d -W -c {MISS_PERIOD} ./levels",
                program.every_sample(sum(loads.values()) // MISS_PERIOD,
                                     served))

    def __iter__(self) -> Iterator[Check]:
        yield from self.counting()
        yield from self.sampling()
        yield from self.cache_events()
        if self.format == 3:
            yield from self.full_buffer()
        if self.core.loads:
            yield from self.load_records()
        if self.core.loads and self.format >= 2:
            yield from self.addresses()
        if self.core.latency:
            yield self.latency(3)
            yield self.latency(30)


def hybrid_checks(profile: Profile, pebs_format: int,
                  root: Path) -> Iterator[Check]:
    def on_both(text: str) -> Verdict:
        verdicts = [work.profile([row for row in rows(text)
                                  if core.pmu in row[1][0] and
                                  work.loop_at(row[1][-1])],
                                 INSTRUCTIONS // PERIOD)
                    for core in profile.cores]
        return (all(right for right, _ in verdicts),
                "; ".join(figures for _, figures in verdicts))

    work = Program(root / "work", SHARES)
    yield ("core-types", "cat /sys/devices/cpu_core/cpus "
           "/sys/devices/cpu_atom/cpus", printed("0 1"))
    # Linux reads the top-down metrics whenever it reads the slots counter.
    yield ("slots", f"taskset 1 {STAT} '{{cpu_core/slots/u,"
           "cpu_core/topdown-retiring/u}' ./work", counted(CYCLES, 0))
    yield ("both-types", f"record event,ip -c {PERIOD} -e instructions:upp "
           "sh -c 'taskset 1 ./work; taskset 2 ./work'", on_both)
    for cpu, core in enumerate(profile.cores):
        for name, command, judge in CoreChecks(core, pebs_format, root):
            yield f"{core.pmu}-{name}", f"(pin {cpu}; {command})", judge


def netburst_checks(profile: Profile, root: Path) -> Iterator[Check]:
    """Works around a fault of Linux's driver.

    It starts a counter from the value that it gave it the time before. So a
    count is right only if the same command has just run on that CPU with no
    overflow, which may take two tries, and the task is never switched out.
    Sampling starts only after one switch.
    """
    def stat(events: str) -> str:
        command = f"{STAT} {events} ./work"
        return f"(alone {cpu}; ({command}; {command}) 2>/dev/null; {command})"

    def record(event: str) -> str:
        return f"(alone {cpu}; record ip -e {event}:u -c {PERIOD} ./nap)"

    work, cpu = Program(root / "nap", SHARES), profile.threads - 1
    yield ("siblings", "cat /sys/devices/system/cpu/cpu0/topology/"
           "thread_siblings_list", printed("0-1" if cpu else "0"))
    yield ("instructions", record("instructions"),
           work.sampled(INSTRUCTIONS // PERIOD, False))
    # The watchdog has the only event for cycles that can leave out the kernel.
    yield ("stat", "echo 0 >/proc/sys/kernel/nmi_watchdog; " +
           stat("instructions:u,cycles:u"), counted(INSTRUCTIONS, CYCLES))
    yield "cycles", record("cycles"), work.sampled(CYCLES // PERIOD, False)


def has_pebs(profile: Profile) -> bool:
    """A kernel that is too old for Lunar Lake is too old for its format."""
    return profile.format is not None and (profile.format < 6 or
                                           profile.banner != GENERIC)


def checks(profile: Profile, root: Path) -> Iterator[Check]:
    if profile.format is None:
        yield from netburst_checks(profile, root)
    elif len(profile.cores) > 1:
        yield from hybrid_checks(profile, profile.format, root)
    elif has_pebs(profile):
        yield from CoreChecks(profile.cores[0], profile.format, root)
    else:
        yield from CoreChecks(Core(), profile.format, root).counting()
    # This one is about QEMU and not the PMU, so one profile is enough.
    if profile.format == 3:
        yield "patching", "patch_running_code", printed("1000")
