# SPDX-License-Identifier: MIT
"""Starts a guest and waits for it.

A guest has four serial ports: the kernel's console, the command's output, init's report and
an archive of the files to copy out.
"""

import os
import select
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from . import build
from .arch import ARM64
from .host import LabError
from .kernels import KERNELS
from .options import Options

PORTS = ("output", "report", "archive")
DEFAULT_CPU = "skylake"
WITHOUT_PMU = {"none": "Skylake-Client", "amd": "EPYC"}

KERNEL_ARGUMENTS = (
    # Warnings reach the console, and a dead or stuck kernel ends QEMU.
    "loglevel=5 panic=-1 oops=panic softlockup_panic=1",
    # The guest needs none of these, and they take long under emulation.
    "cryptomgr.notests initcall_blacklist=jent_mod_init,crypto_kdf108_init,init_encrypted,"
    "bpf_tcp_ca_kfunc_init,bpf_dummy_struct_ops_init",
)
X86_ARGUMENTS = (
    # Init starts the watchdog, because booting takes twice as long while the model counts.
    "console=ttyS0 nmi_watchdog=0",
    # These tests of the timers fail when the host is busy.
    "no_timer_check tsc=reliable",
)


def x86_cpu(name: str) -> str:
    """QEMU's -cpu for one of the lab's names."""
    lines = (build.MODEL / "profiles").read_text().splitlines()
    rows = filter(None, (line.partition("#")[0].split() for line in lines))
    cpus = WITHOUT_PMU | {row[0]: f"{row[1]},pmu-model={row[0]}" for row in rows}
    if name not in cpus:
        raise LabError(f"no CPU is called '{name}'; choose from {', '.join(cpus)}")
    return f"{cpus[name]},check=off"


def has_model(options: Options) -> bool:
    return KERNELS[options.kernel].arch != ARM64 and options.cpu not in WITHOUT_PMU


def command_line(options: Options) -> list[str]:
    """QEMU's command line, for a working directory that holds the initramfs."""
    kernel = KERNELS[options.kernel]
    if kernel.arch == ARM64:
        if options.cpu not in (None, "none"):
            raise LabError(f"Linux {kernel.name} cannot run on --cpu {options.cpu}; use none")
        words = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a57,pmu=off"]
        arguments = ["console=ttyAMA0"]
        attach = ["-device", "pci-serial,chardev={}"]
    else:
        cpu = x86_cpu(options.cpu or DEFAULT_CPU)
        words = [str(build.emulator(not options.no_build)), "-cpu", cpu]
        arguments = [*X86_ARGUMENTS, "pti=off" if options.light else "pti=on"]
        attach = ["-serial", "chardev:{}"]

    words += ["-accel", "tcg", "-smp", str(options.smp), "-m", str(options.memory),
              "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
              "-kernel", str(kernel.image(options.kaslr)), "-initrd", "initramfs",
              "-append", " ".join([*arguments, *KERNEL_ARGUMENTS, *options.append]),
              "-serial", "file:console"]
    for port in PORTS:
        words += ["-chardev", f"file,id={port},path={port}",
                  *(word.format(port) for word in attach)]
    if options.icount:
        words += ["-icount", "shift=0,sleep=off"]
    return words


def boot(words: list[str], directory: Path, seconds: int, write: Callable[[bytes], None]) -> bool:
    """Runs QEMU, passing the command's output to write(). False means that time ran out."""
    deadline = time.monotonic() + seconds
    for name in ("console", *PORTS):
        (directory / name).touch()
    with (directory / "log").open("wb") as log, (directory / "output").open("rb") as output:
        # timeout(1) ends the guest even if this process is killed.
        process = subprocess.Popen(["timeout", "--kill-after=5", str(seconds + 10), *words],
                                   cwd=directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        handle = os.pidfd_open(process.pid)
        try:
            ended = False
            while not ended and time.monotonic() < deadline:
                ended = bool(select.select([handle], [], [], 0.05)[0])
                write(output.read())
            return ended
        finally:
            process.terminate()
            process.wait()
            os.close(handle)
