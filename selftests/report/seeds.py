# SPDX-License-Identifier: MIT
"""python3 -m report.seeds DIRECTORY: writes the fuzzer's first inputs."""

import sys
from pathlib import Path

from . import perfdata as p
from .exports import ODD
from .reading import APP, ours
from .views import STACKS, loads


def string(text: bytes) -> bytes:
    return p.pack("I", len(p.padded(text))) + p.padded(text)


def kernel_mmap(path: bytes, start: int) -> bytes:
    return p.record(1, p.pack("iI3Q", -1, 0, start, 4096, start) + p.padded(path) + p.trailer(0),
                    p.KERNEL)


def with_features(data: bytes, features: dict[int, bytes]) -> bytes:
    start = p.file(data)
    offset, table = len(start) + 16 * len(features), b""
    for section in features.values():
        table += p.words(offset, len(section))
        offset += len(section)
    bits = p.words(sum(1 << bit for bit in features))
    return start[:72] + bits + start[80:] + table + b"".join(features.values())


def seeds() -> list[bytes]:
    kernel = 0xffffffff81000000
    stacks = b"".join(p.sample(stack, period, time=period) + p.ROUND
                      for stack, period in STACKS.items())
    tasks = (p.task(2, 200, 200) + p.task(3, p.PID, 101) + p.comm(b"cc", 4, 200, 200, True) +
             p.task(5, 200, 200, exits=True) + p.mmap(b"//anon", 6, start=1 << 32) +
             p.mmap(b"[vdso]", 6, start=1 << 33) + kernel_mmap(b"[kernel.kallsyms]_text", kernel) +
             kernel_mmap(b"[module]", kernel + 4096) + p.record(2, p.words(1, 4) + p.trailer(7)) +
             p.record(17, p.pack("QIHH", kernel, 16, 1, 0) + p.padded(b"bpf") + p.trailer(7)) +
             p.raw_sample(kernel, p.words(4, p.IN_KERNEL, kernel, p.IN_USER, p.BASE),
                          mode=p.KERNEL))
    features = {2: p.record(67, p.pack("i20sB3x", -1, b"id", 20) + p.padded(b"[vdso]"), 1 << 15),
                3: string(b"host"), 4: string(b"6.1"), 6: string(b"x86_64"),
                11: p.pack("I", 2) + string(b"perf") + string(b"record"),
                12: p.pack("II", 1, p.ATTR_BYTES) + p.attr() + p.pack("I", 1) + string(b"cycles") +
                p.words(1)}
    records = b"".join(p.record(80, p.words(bit) + section) for bit, section in features.items())
    notes = (p.control_note(1, 1) + p.control_note(2, 2) + p.tally_note(1) +
             p.sample([0, 1], 900, marks=199 << 8) + p.sample([1], 7, marks=1))
    wide = p.attr(p.USUAL | p.READ | p.RAW | p.BRANCHES | p.REGISTERS | p.USER_STACK, 0, 12)
    # With exclude_callchain_user, and the registers SP and IP.
    wide = wide[:40] + p.words(1 << 18 | 1 << 22) + wide[48:80] + p.words(3 << 7) + wide[88:]
    rest = (p.words(2, 10, 1, 20, 2, 0) + p.pack("I4x", 4) + p.words(1, 0, 0, 0) +
            p.words(2, 4096, p.BASE) + p.words(8, 0, 8))
    return [p.file(p.program(*ODD) + stacks), with_features(APP + tasks + stacks, features),
            p.pipe(records + features[2] + p.record(78, p.words(2, 1) + p.padded(b"new")) + tasks),
            p.file(APP + p.compressed(stacks)), p.pipe(p.compressed(APP + stacks, aligned=True)),
            p.file(ours(notes, flags=1)), loads()[:1500],
            p.file(APP + p.raw_sample(p.BASE, rest), [wide, wide])]


if __name__ == "__main__":
    for number, seed in enumerate(seeds()):
        Path(sys.argv[1], f"seed-{number}").write_bytes(seed)
