# SPDX-License-Identifier: MIT
"""Runs the command, and the programs that judge its output."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / os.environ.get("PMUSAMP_BUILD", "build")
PMUSAMP = BUILD / "bin/pmusamp"
WORK = Path(tempfile.mkdtemp(prefix="pmusamp-report-"))
atexit.register(shutil.rmtree, WORK)
os.environ.pop("DEBUGINFOD_URLS", None)

SECONDS = 600
DAMAGED = 3

Result = subprocess.CompletedProcess[bytes]


def equal(found: object, expected: object, what: object = "") -> None:
    assert found == expected, f"{what}\nfound    {found!r}\nexpected {expected!r}"


def says(text: str | bytes, *parts: str) -> None:
    text = text.decode() if isinstance(text, bytes) else text
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def run(*words: str | Path, feed: bytes = b"", status: int | None = 0) -> Result:
    result = subprocess.run(words, input=feed, capture_output=True, timeout=SECONDS, cwd=WORK)
    if status is not None:
        equal(result.returncode, status, f"{words}: {result.stderr.decode(errors='replace')}")
    return result


def saved(data: bytes, name: str = "perf.data") -> Path:
    (WORK / name).write_bytes(data)
    return WORK / name


def report(profile: bytes | Path, *words: str, status: int | None = 0) -> Result:
    path = saved(profile) if isinstance(profile, bytes) else profile
    return run(PMUSAMP, "report", "-i", path, *words, status=status)


def text(profile: bytes | Path, *words: str, status: int = 0) -> str:
    return report(profile, *words, status=status).stdout.decode()


def document(profile: bytes | Path, *words: str, status: int = 0) -> Any:
    return json.loads(text(profile, "--as", "json", *words, status=status))


def rows(profile: bytes | Path, *words: str, status: int = 0) -> Any:
    return document(profile, *words, status=status)["events"][0]["tables"][0]["rows"]


def weights(table: Any, key: str = "function", column: str = "self") -> dict[Any, int]:
    return {row[key]: row[column]["weight"] for row in table if row[column]["samples"]}
