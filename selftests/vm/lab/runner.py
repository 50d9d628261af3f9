# SPDX-License-Identifier: MIT
"""One run of the lab, from building to the verdict."""

import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import qemu, rootfs
from .host import LabError
from .options import Options
from .verdict import NO_LAB, Verdict, judge, model_totals


def copy_out(archive: Path, names: list[str]) -> None:
    """Writes the files that were asked for, whatever else the guest may have sent."""
    with tarfile.open(archive) as tar:
        for index, name in enumerate(names):
            member = f"./{index}"
            content = tar.extractfile(member) if member in tar.getnames() else None
            if not content:
                raise LabError(f"--copy-out {name}: the guest left no such file")
            Path(name).write_bytes(content.read())


def run_in(directory: Path, options: Options, write: Callable[[bytes], None]) -> Verdict:
    words = qemu.command_line(options)
    rootfs.assemble(options).write(directory / "initramfs")
    ended = qemu.boot(words, directory, options.timeout, write)
    verdict = judge(directory, ended, qemu.has_model(options))
    if options.console:
        shutil.copyfile(directory / "console", options.console)
    if options.stats and (totals := model_totals(directory)):
        write(f"{totals}\n".encode())
    if options.copy_out and not verdict.trouble:
        copy_out(directory / "archive", options.copy_out)
    return verdict


def run(options: Options, write: Callable[[bytes], None]) -> Verdict:
    """Runs options.command in a guest, and passes its output to write() as it comes."""
    try:
        with tempfile.TemporaryDirectory(prefix="pmusamp-lab-") as directory:
            return run_in(Path(directory), options, write)
    except (LabError, OSError, subprocess.CalledProcessError, tarfile.TarError) as error:
        trouble, _, evidence = str(error).partition("\n")
        return Verdict(NO_LAB, trouble, evidence)
