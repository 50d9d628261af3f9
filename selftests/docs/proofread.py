# SPDX-License-Identifier: MIT
"""What can be checked without running a page's commands. Each function yields its complaints."""

import json
import re
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lab import options
from lab.host import BUILD, TOP, VM, LabError, tool
from lab.suites import SOAK_PLAN, Suites

from .pages import LANGUAGES, Page
from .rules import rule_for, without_sudo

OPTION = re.compile(r"(?<![\w/=-])--?[a-zA-Z][\w-]*")
NAME = re.compile(r"\b(?:PMUSAMP|pmusamp)_\w+")
SOURCES = ("uapi", "kmod", "libuser", "libprofile", "examples", "scripts", "selftests")


@cache
def usage(program: str) -> str:
    """The examples have no --help, and answer it with their usage as an error."""
    if program == "make":
        return tool("make", "help", cwd=TOP)
    directory = TOP if "/" in program else BUILD / "bin"
    return tool("sh", "-c", f"./{program} --help 2>&1", cwd=directory, check=False)


def program_of(line: str) -> str:
    words = line.split()
    has_subcommand = words[0] == "pmusamp" and words[1:] and re.fullmatch(r"[a-z]+", words[1])
    return " ".join(words[:2 if has_subcommand else 1])


@cache
def make_database(directory: str) -> str:
    return tool("make", "-C", directory, "--print-data-base", "--question", ".DEFAULT",
                cwd=TOP, check=False)


@cache
def names_in_sources() -> set[str]:
    files = (path for name in SOURCES for path in (TOP / name).rglob("*")
             if path.is_file() and path.parent != Path(__file__).parent)
    return {name for path in files for name in NAME.findall(path.read_text(errors="replace"))}


def selects_a_test(pattern: str) -> bool:
    suites = Suites([pattern])
    if suites.unit() or suites.host() or suites.model() or suites.lint():
        return True
    return any(any(suites.guests(plan, None)) for plan in (VM / "plan", SOAK_PLAN))


def make_faults(words: list[str]) -> Iterator[str]:
    directory = words[1] if words[:1] == ["-C"] else "."
    variables = dict(word.split("=", 1) for word in words if "=" in word)
    for word in words:
        if re.fullmatch(r"[a-z_-]+", word) and f"\n{word}:" not in make_database(directory):
            yield f"make has no target {word}"
    for name in variables:
        if not re.search(rf"\b{re.escape(name)}\b", make_database(directory) + usage("make")):
            yield f"make has no variable {name}"
    for pattern in variables.get("ONLY", "").split():
        if {"check", "soak"} & set(words) and not selects_a_test(pattern):
            yield f"no test's name has {pattern}"


def apt_faults(packages: list[str]) -> Iterator[str]:
    """The packages of scripts/packages are installed, and apt may have no lists of others."""
    ours = (TOP / "scripts/packages").read_text().split()
    for package in packages:
        if re.fullmatch(r"[a-z][\w.+-]+", package) and package not in ours:
            if any(Path("/var/lib/apt/lists").glob("*_main_*Packages*")):
                if not tool("apt-cache", "show", package, check=False):
                    yield f"apt knows no package {package}"


def command_faults(command: str) -> Iterator[str]:
    """For a command that does not run here, or one in running text."""
    text = re.sub(r"\$\([^)]*\)", "$X", without_sudo(command))
    program = program_of(text)
    if program == "make":
        yield from make_faults(shlex.split(text)[1:])
    elif text.startswith("apt-get install "):
        yield from apt_faults(text.split()[2:])
    elif text.startswith("selftests/vm/run "):
        try:
            options.parse([*shlex.split(text)[1:], "true"])
        except LabError as error:
            yield str(error)
    elif program.startswith("pmusamp ") and f"Usage: {program}" not in usage(program):
        yield f"there is no {program}"
    elif program.split()[0] in ("pmusamp", "smpl_pebs"):
        own = text.partition(" sh -c ")[0]
        yield from (f"{program} has no option {option}" for option in OPTION.findall(own)
                    if option not in OPTION.findall(usage(program)) + ["--help", "--version"])
    elif re.fullmatch(r"(scripts|selftests)/[\w./-]+", program) and not (TOP / program).exists():
        yield f"there is no {program}"


def block_faults(page: Page) -> Iterator[str]:
    if re.search(r"```|~~~", page.prose):
        yield "a fence is not closed, or not of three backticks"
    for block in page.blocks:
        if block.language not in LANGUAGES:
            yield f"line {block.line}: give the block one of {', '.join(LANGUAGES)}"
    for block in page.blocks_of("text"):
        if any(line.startswith("$ ") or rule_for(line) for line in block.text.splitlines()):
            yield f"line {block.line}: a block of text has a command"
    for block in page.blocks_of("c"):
        if not any(source == block.text and name in command.text.split()
                   for name, source in page.programs().items() for command in page.commands):
            yield f"line {block.line}: no command on the page compiles this program"
    for block in page.blocks_of("json"):
        try:
            json.loads(block.text)
        except ValueError as error:
            yield f"line {block.line}: {error}"


def usage_faults(page: Page) -> Iterator[str]:
    """A page with a program's synopsis is its reference, and has the options that it has."""
    lines = [" ".join(line.split()) for block in page.blocks_of("synopsis")
             for line in block.text.replace("\n ", " ").splitlines()]
    for line in lines:
        if line not in " ".join(usage(program_of(line)).split()):
            yield f"this is not in the program's usage: {line}"
    usages = "\n".join(map(usage, set(map(program_of, lines)) - {"make"}))
    if not usages:
        return
    for cell in re.findall(r"(?m)^\| (`-.*?) \|", page.prose):
        yield from (f"no usage has the option {option}" for option in OPTION.findall(cell)
                    if option not in OPTION.findall(usages))
    described = {"--help", *OPTION.findall(" ".join(page.spans))}
    for spellings in re.findall(r"(?m)^ {2,6}((?:-\w, )?-[\w-]+)", usages):
        if described.isdisjoint(spellings.split(", ")):
            yield f"the option {spellings} is not described"


def link_faults(page: Page) -> Iterator[str]:
    for link in page.links():
        name, _, anchor = link.partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        if "://" in link:
            continue
        if not target.exists():
            yield f"the link {link} leads nowhere"
        elif anchor and anchor not in (Page(target) if name else page).anchors():
            yield f"the link {link} leads to no heading"


def span_faults(page: Page) -> Iterator[str]:
    for span in page.spans:
        yield from command_faults(span)
        for name in NAME.findall(span):
            if not any(known == name or name.endswith("_") and known.startswith(name)
                       for known in names_in_sources()):
                yield f"the sources have no {name}"


def limit_faults(page: Page) -> Iterator[str]:
    """A table's row that ends in a macro of the interface has its value in the cell before."""
    units = {"": 1, " bytes": 1, "%": 1, " KiB": 1 << 10, " MiB": 1 << 20}
    rows = re.findall(rf"(?m)\| ([\d,]+)({'|'.join(units)}) \| `(PMUSAMP_MAX_\w+)` \|$", page.prose)
    header = (TOP / "uapi/pmusamp.h").read_text()
    for number, unit, macro in rows:
        value = re.search(rf"#define {macro} \(?(\d+)(?:U << (\d+))?", header)
        written = int(number.replace(",", "")) * units[unit]
        if not value or int(value[1]) << int(value[2] or 0) != written:
            yield f"{macro} is not {number}{unit}"


def faults(page: Page) -> list[str]:
    return [fault for check in (block_faults, usage_faults, link_faults, span_faults, limit_faults)
            for fault in check(page)]
