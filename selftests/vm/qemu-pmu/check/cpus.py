# SPDX-License-Identifier: GPL-2.0-or-later
"""What each profile should look like to Linux.

The event codes are written down again here, not taken from the model.
"""
import re
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Core:
    """One type of core. Event codes are unit mask and event; 0 is none."""

    pmu: str = "cpu"
    loads: int = 0
    stores: int = 0
    latency: int = 0
    # Linux gives the data source only behind this event.
    companion: int = 0
    # Conditional branches, calls and returns.
    branches: tuple[int, ...] = ()
    # Precise events, and the levels whose loads they count.
    cache: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """A CPU. On a hybrid one, cores[n] is the type of CPU n."""

    banner: str
    format: int | None
    cores: tuple[Core, ...] = (Core(),)
    # An older kernel takes it for a generic CPU.
    known_since: tuple[int, int] = (0, 0)
    threads: int = 1


CORE2 = Core(loads=0x01c0, stores=0x02c0,
             cache={0x01cb: "l2 l3 ram", 0x04cb: "l3 ram"})
NEHALEM = Core(loads=0x010b, stores=0x020b, latency=0x100b,
               cache={0x01cb: "l1", 0x10cb: "ram"})
BRIDGE = Core(loads=0x81d0, stores=0x82d0, latency=0x01cd,
              branches=(0x01c4, 0x02c4, 0x08c4),
              cache={0x01d1: "l1", 0x08d1: "l2 l3 ram", 0x10d1: "l3 ram",
                     0x20d1: "ram"})
SUNNY_COVE = replace(BRIDGE, branches=(0x11c4, 0x02c4, 0x08c4))
GOLDEN_COVE = replace(SUNNY_COVE, companion=0x8203)
SKYMONT = Core("cpu_atom", loads=0x81d0, stores=0x82d0, latency=0x05d0,
               branches=(0x7ec4, 0xf9c4, 0xf7c4))
GRACEMONT = replace(SKYMONT, cache={0x02d1: "l2", 0x04d1: "l3", 0x80d1: "ram"})

GENERIC = "generic architected perfmon"
PROFILES = {
    "netburst": Profile("Netburst events", None),
    "netburst_ht": Profile("Netburst events", None, threads=2),
    "merom": Profile("Core2 events", 0, (CORE2,)),
    "penryn": Profile("Core2 events", 0, (CORE2,)),
    "nehalem": Profile("Nehalem events", 1, (NEHALEM,)),
    "sandybridge": Profile("IvyBridge events", 1, (BRIDGE,)),
    "haswell": Profile("Haswell events", 2, (BRIDGE,)),
    "skylake": Profile("Skylake events", 3, (BRIDGE,)),
    "icelake": Profile("Icelake events", 4, (SUNNY_COVE,)),
    "sapphirerapids": Profile("Sapphire Rapids events", 4, (GOLDEN_COVE,)),
    "alderlake": Profile("Alderlake Hybrid events", 4,
                         (replace(GOLDEN_COVE, pmu="cpu_core"), GRACEMONT)),
    "graniterapids": Profile("Granite Rapids events", 5, (GOLDEN_COVE,),
                             known_since=(6, 12)),
    "lunarlake": Profile("Lunarlake Hybrid events", 6,
                         (replace(SUNNY_COVE, pmu="cpu_core"), SKYMONT),
                         known_since=(6, 12)),
    "unknown": Profile(GENERIC, 5),
}


def cpu_options() -> dict[str, str]:
    """The value of QEMU's -cpu option for each profile."""
    table = (Path(__file__).parent.parent / "profiles").read_text()
    return {name: f"{value},check=off,pmu-model={name}"
            for name, value in re.findall(r"^(\w+)\s+(\S+)", table, re.M)}


def as_seen_by(profile: Profile, kernel: tuple[int, int]) -> Profile:
    if kernel >= profile.known_since:
        return profile
    return Profile(GENERIC, profile.format)
