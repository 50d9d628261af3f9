# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds the guests' programs and runs them, under Linux or on their own."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
RUNNER = SOURCES.parent.parent / "run"

# None needs a library, so the host's compiler can build them for 32 bits too.
LINUX_PROGRAMS = {
    "work": ["work.S"],
    "short": ["work.S", "-DTURNS=100"],
    "nap": ["work.S", "-DNAP"],
    "levels": ["levels.S"],
    "realtime": ["realtime.S"],
    "totals": ["totals.S"],
}
BARE_FLAGS = (
    "-O1 -Wall -Werror -ffreestanding -fno-stack-protector -mno-red-zone "
    "-mgeneral-regs-only -Wl,-N,-Ttext=0x100000,--build-id=none "
    "-Wl,--no-warn-rwx-segments start.S bare.c").split()
BARE_MACHINE = (
    "-accel tcg -icount shift=0 -nodefaults -nic none -display none "
    "-no-reboot -device isa-debug-exit -serial null -serial stdio").split()


def compile_to(program: Path, bits: int, arguments: list[str]) -> None:
    subprocess.run(["gcc", f"-m{bits}", "-nostdlib", "-static", "-fno-pie",
                    "-o", program, *arguments], cwd=SOURCES, check=True)


def build_linux_programs(directory: Path, bits: int) -> None:
    directory.mkdir(parents=True)
    for name, arguments in LINUX_PROGRAMS.items():
        compile_to(directory / name, bits, arguments)
    shutil.copy(SOURCES / "guest.sh", directory)


def run_linux(qemu: Path, kernel: str, profile: str, directory: Path,
              commands: dict[str, str]) -> tuple[int, str]:
    """Returns the runner's status and output: "@ NAME" before each answer."""
    lines = [f"echo @ {name}; {line}" for name, line in commands.items()]
    (directory / "script").write_text(
        "\n".join([". ./guest.sh", *lines, "echo @ end\n"]))
    result = subprocess.run(
        [RUNNER, "--kernel", kernel, "--cpu", profile, "--no-module",
         "--no-build", "--perf", "--file", ".", "--timeout", "900",
         *shlex.split(os.environ.get("RUN_ARGS", "")), "sh ./script"],
        cwd=directory, env=os.environ | {"PMUSAMP_QEMU": str(qemu)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace", check=False)
    return result.returncode, result.stdout


def run_bare(qemu: Path, cpu: str, program: Path, bits: int,
             arguments: list[str]) -> str:
    compile_to(program, bits, BARE_FLAGS + arguments)
    # QEMU loads only 32-bit Multiboot images.
    subprocess.run(["objcopy", "-O", "elf32-i386", program], check=True)
    return subprocess.run(
        ["timeout", "60", qemu, *BARE_MACHINE, "-cpu", cpu, "-kernel",
         program], stdin=subprocess.DEVNULL, capture_output=True, text=True,
        check=False).stdout
