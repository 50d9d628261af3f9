# SPDX-License-Identifier: MIT
"""Writes profiles whose contents are known.

The layouts follow perf_event_open(2), perf.data-file-format.txt and data/notes.h, and share
no code with the reader.
"""

import struct
import subprocess
from collections.abc import Sequence

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
RAW, BRANCHES, REGISTERS, USER_STACK, WEIGHT, SOURCE, IDENTIFIER = (1 << n for n in range(10, 17))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN

KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
PID = 100
BASE = 0x400000
SPAN = 0x100  # of each function
HEADER_BYTES = 104
ATTR_BYTES = 128


def pack(layout: str, *values: int | bytes) -> bytes:
    return struct.pack("=" + layout, *values)


def words(*values: int) -> bytes:
    return pack(f"{len(values)}Q", *values)


def padded(*texts: bytes) -> bytes:
    data = b"".join(text + b"\0" for text in texts)
    return data + bytes(-len(data) % 8)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return pack("IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


def attr(fields: int = USUAL, config: int = 0, read_format: int = 0) -> bytes:
    """A software event with a period of 1000 and sample_id_all; config 0 is cpu-clock."""
    start = pack("II5Q", 1, ATTR_BYTES, config, 1000, fields, read_format, 1 << 18)
    return start.ljust(ATTR_BYTES, b"\0")


def trailer(time: int, event: int = 0) -> bytes:
    return pack("IIQQQ", PID, PID, time, 0, event + 1)


def mmap(path: bytes, time: int = 1, pid: int = PID, start: int = BASE) -> bytes:
    """Its build ID is made from its path."""
    body = pack("II3QB3x20sII", pid, pid, start, 1 << 24, 0, 20, path[-20:], 5, 2)
    return record(10, body + padded(path) + trailer(time), USER | 1 << 14)


def comm(name: bytes, time: int = 1, pid: int = PID, tid: int = PID, execs: bool = False) -> bytes:
    return record(3, pack("II", pid, tid) + padded(name) + trailer(time), execs << 13)


def task(time: int, pid: int, tid: int, exits: bool = False) -> bytes:
    """A fork by the first process, or an exit."""
    return record(4 if exits else 7, pack("4IQ", pid, PID, tid, PID, time) + trailer(time))


def address(function: int) -> int:
    return BASE + function * SPAN + SPAN // 2


def raw_sample(ip: int, rest: bytes, period: int = 1, time: int = 10, pid: int = PID,
               tid: int = PID, cpu: int = 0, marks: int = 0, event: int = 0,
               mode: int = USER) -> bytes:
    return record(9, pack("QQIIQIIQ", event + 1, ip, pid, tid, time, cpu, marks, period) + rest,
                  mode)


def sample(stack: Sequence[int], period: int = 1, **fields: int) -> bytes:
    """The stack has functions' numbers, outermost first."""
    chain = [IN_USER, *map(address, reversed(stack))]
    return raw_sample(chain[1], words(len(chain), *chain), period, **fields)


def note(kind: int, fixed: bytes, rest: bytes = b"", version: int = 1) -> bytes:
    return record(65, b"PMUSAMP\0" + pack("HHI", version, kind, 24 + len(fixed)) + fixed + rest)


def names(path: bytes, functions: Sequence[bytes]) -> bytes:
    fixed = pack("3Q4I20s4x", 0, 0, 0, path == b"[kernel]", len(functions), 32, 20,
                 path[-20:])
    entries = b"".join(words(n * SPAN, n * SPAN, SPAN, 0) for n in range(len(functions)))
    return note(7, fixed, entries + padded(path, b"", *functions))


def program(*functions: bytes, path: bytes = b"/nonexistent/app") -> bytes:
    return names(path, functions) + comm(b"app") + mmap(path)


def run_note(flags: int = 0) -> bytes:
    return note(1, pack("Q6I", 0, 0, PID, flags, 1, 127, 0),
                padded(b"./app", b"0.1.0", b"host", b"6.12", b"x86_64"))


def times_note(wall: int = 2 * 10**9, on: int = 2 * 10**9, cpu: int = 10**9,
               ending: int = 1) -> bytes:
    return note(2, pack("4Q4I", wall, on, cpu, 0, ending, 0, 0, 0))


def counter_note(flags: int = 1) -> bytes:
    """Batched PEBS, in user mode."""
    return note(3, pack("IIQQ4I", 0, 0, 1000, 1, flags, 5, 2, 50),
                padded(b"instructions", b"pebs", b"", b""))


def tally_note(full: int = 0, stopped: int = 0) -> bytes:
    return note(4, pack("II", 0, 0) + words(1, 1, 1, 0, 0, full, 0, stopped, 0, 7, 0, 0))


def control_note(elapsed: int, action: int) -> bytes:
    return note(6, pack("QII", elapsed, action, 0))


def data_offset(events: int = 1) -> int:
    return HEADER_BYTES + events * (8 + ATTR_BYTES + 16)


def file(data: bytes, attrs: Sequence[bytes] = (attr(),), size: int | None = None) -> bytes:
    entry, start = ATTR_BYTES + 16, HEADER_BYTES + 8 * len(attrs)
    header = b"PERFILE2" + words(HEADER_BYTES, entry, start, entry * len(attrs),
                                 data_offset(len(attrs)), len(data) if size is None else size)
    table = b"".join(each + words(HEADER_BYTES + 8 * n, 8) for n, each in enumerate(attrs))
    return header.ljust(HEADER_BYTES, b"\0") + words(*range(1, len(attrs) + 1)) + table + data


def pipe(data: bytes, attrs: Sequence[bytes] = (attr(),)) -> bytes:
    table = b"".join(record(64, each + words(n + 1)) for n, each in enumerate(attrs))
    return b"PERFILE2" + words(16) + table + data


def compressed(data: bytes, piece: int = 101, aligned: bool = False) -> bytes:
    """One stream, cut into records without regard to what is in it."""
    stream = subprocess.run(["zstd", "-1"], input=data, capture_output=True, check=True).stdout
    pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
    if aligned:
        return b"".join(record(83, words(len(each)) + padded(each)) for each in pieces)
    return b"".join(record(81, each) for each in pieces)
