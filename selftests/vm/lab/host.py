# SPDX-License-Identifier: MIT
"""Where things are on the host, and how the lab runs its tools."""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

VM = Path(__file__).resolve().parent.parent
TOP = VM.parent.parent
BUILD = TOP / (os.environ.get("PMUSAMP_BUILD") or "build")
CACHE = Path(
    os.environ.get("PMUSAMP_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmusamp"
).absolute()


class LabError(Exception):
    """The lab could not be made ready. The message is for the user."""


def say(message: str) -> None:
    """Reports progress. Standard output is left to the guest."""
    print(f"lab: {message}", file=sys.stderr, flush=True)


def exit_on_signals() -> None:
    """Makes a signal leave through the code that ends QEMU and removes its files."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def environment() -> dict[str, str]:
    """The environment without the variables and jobs of a calling make."""
    return {name: value for name, value in os.environ.items()
            if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}


def tool(*words: str | Path, cwd: Path | None = None, check: bool = True) -> str:
    """Runs a program and returns its output, which is shown only if it fails."""
    command = [str(word) for word in words]
    try:
        done = subprocess.run(command, cwd=cwd, env=environment(), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise LabError(f"{command[0]}: {error.strerror}; "
                       "'make deps' installs what the lab needs") from error
    if check and done.returncode:
        raise LabError(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Keeps other runs of the lab from writing to a directory."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{directory}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Returns a directory of the cache. It appears only once fill() has succeeded."""
    directory = CACHE / name
    with locked(directory):
        if not directory.exists():
            partial = Path(f"{directory}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(directory)
    return directory
