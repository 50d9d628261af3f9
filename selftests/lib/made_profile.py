#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Writes a perf.data whose samples are known, as perf_event_open(2) lays records out.

Usage: made_profile.py OUTPUT exact|inexact LIBRARY ADDRESS:COUNT...

The addresses are hexadecimal, and must be the same as their offsets in the library.
"""

import os
import re
import struct
import subprocess
import sys

BASE = 0x10000000
PID = 7
PERIOD = 1000
RECORD_SAMPLE, RECORD_MMAP2 = 9, 10
MISC_USER, MISC_EXACT_IP, MISC_MMAP_BUILD_ID = 2, 1 << 14, 1 << 14
SAMPLE_IP_TID_PERIOD = 1 | 2 | 1 << 8
HEADER_BYTES, ATTR_BYTES = 104, 128


def record(kind: int, misc: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def mapping(library: str) -> bytes:
    notes = subprocess.check_output(["readelf", "-n", library], text=True)
    build_id = bytes.fromhex(re.findall(r"Build ID: (\w+)", notes)[0])
    body = struct.pack("<IIQQQB3x20sII", PID, PID, BASE, BASE, 0, len(build_id), build_id, 5, 2)
    return record(RECORD_MMAP2, MISC_USER | MISC_MMAP_BUILD_ID,
                  body + os.fsencode(os.path.abspath(library)) + b"\0")


def main(output: str, exactness: str, library: str, *places: str) -> None:
    exact = exactness == "exact"
    data = mapping(library)
    for place in places:
        address, count = place.split(":")
        body = struct.pack("<QIIQ", BASE + int(address, 16), PID, PID, PERIOD)
        data += record(RECORD_SAMPLE, MISC_USER | MISC_EXACT_IP * exact, body) * int(count)

    # Instructions, with precise_ip at bit 15 of the flags; then an empty list of IDs.
    attr = struct.pack("<IIQQQQQ", 0, ATTR_BYTES, 1, PERIOD, SAMPLE_IP_TID_PERIOD, 0,
                       2 * exact << 15).ljust(ATTR_BYTES + 16, b"\0")
    header = struct.pack("<8s6Q", b"PERFILE2", HEADER_BYTES, len(attr), HEADER_BYTES, len(attr),
                         HEADER_BYTES + len(attr), len(data)).ljust(HEADER_BYTES, b"\0")
    with open(output, "wb") as file:
        file.write(header + attr + data)


if __name__ == "__main__":
    main(*sys.argv[1:])
