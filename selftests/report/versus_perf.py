# SPDX-License-Identifier: MIT
"""Real programs, recorded by stock perf, against what "perf report" makes of them."""

import functools
import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import exports
from .harness import BUILD, DAMAGED, TOP, WORK, document, equal, report, rows, run

TEXT = "/usr/include/linux/nl80211.h"
SQUEEZE = BUILD / "selftests/workloads/squeeze"
KERNEL = "[kernel]"
# The host's libraries and kernel have odd corners, which perf names in its own way. Up to one
# recording in ten has a sample there, and so four in a million have more than this many.
STRAYS = 3
WORDS = WORK / "words"
# "perf report" starts a user's cache of binaries even if it is told not to fill it.
PERF = ["perf", "--buildid-dir", str(WORK / "cache")]


@functools.cache
def build_words() -> None:
    run("g++", "-O2", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", WORDS,
        Path(__file__).with_name("words.cc"))


@functools.cache
def host_can_record() -> bool:
    return not os.environ.get("PMUSAMP_RECORD_IN_GUEST") and not run(
        *PERF, "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "/dev/null", "true",
        status=None).returncode


@functools.cache
def recorded(program: Path, *options: str) -> Path:
    """A guest's kernel is not here to give names, so there only user mode is sampled."""
    build_words()
    path = WORK / f"{recorded.cache_info().currsize}.data"
    event = "cpu-clock" if host_can_record() else "cpu-clock:u"
    words = ["record", "-q", "-N", "--no-bpf-event", "-e", event, "-o", str(path), *options, "--",
             "sh", "-c", f"{shlex.quote(str(program))} {TEXT} 10 >&2"]
    if host_can_record():
        output = run(*PERF, *words).stdout
        if "-" in options:
            path.write_bytes(output)
    else:
        command = f"perf {shlex.join(words)}" + (f" >{path}" if "-" in options else "")
        run(TOP / "selftests/vm/run", "--cpu", "none", "--no-module", "--perf", "--file", program,
            "--file", TEXT, "--copy-out", path, command)
    return path


def perf_rows(path: Path, *options: str) -> list[list[str]]:
    output = run(*PERF, "report", "-i", path, "--stdio", "-g", "none", "--no-demangle",
                 "--no-inline", "-t", "\t", *options).stdout.decode()
    return [[cell.strip() for cell in line.split("\t")] for line in output.splitlines()
            if line and not line.startswith("#")]


def binary_of(row: Any) -> str:
    """The kernel and its modules are one, as they are in perfs_binary()."""
    name = Path(row["binary"]).name
    return KERNEL if re.fullmatch(r"\[(?!vdso|unknown).*|.*\.ko(\.\w+)?", name) else name


def perfs_binary(binary: str, symbol: str) -> str:
    return KERNEL if symbol.startswith("[k]") else binary


@functools.cache
def labels(binary: str) -> set[str]:
    """Symbols without a size, which perf stretches up to the next symbol."""
    if not Path(binary).is_file():
        return set()
    notes = run("readelf", "-n", binary).stdout.decode()
    files = [binary] + [f"/usr/lib/debug/.build-id/{first}/{rest}.debug"
                        for first, rest in re.findall(r"Build ID: (..)(\w+)", notes)]
    listing = run("nm", "-S", *files, status=None).stdout.decode()
    return set(re.findall(r"^\w+ [tTwW] (.*)$", listing, re.M))


def is_function(table: Any, binary: str, name: str) -> bool:
    """perf has no name for stripped code, and 6.1 takes some PLT stubs for their neighbours."""
    return not re.fullmatch("(0x)?[0-9a-f]{8,}|0|.*@plt", name) and not any(
        name in labels(path) for path in {row["binary"] for row in table}
        if Path(path).name == binary)


def candidates(path: Path, table: Any, binary: str, name: str) -> Iterator[Any]:
    """Our rows for one of perf's names, which may be an alias, mangled, or an IFUNC's resolver."""
    yield from (row for row in table if binary_of(row) == binary
                and row["function"] in (name, f"{name}.resolver"))
    if found := report(path, "--as", "json", "--symbol", name, status=None).stdout:
        yield from (row for row in json.loads(found)["events"][0]["symbols"]
                    if binary_of(row) == binary)


def agree(path: Path) -> None:
    table = rows(path)
    by_binary, named, strays = Counter[str](), 0, Counter[str]()
    theirs = perf_rows(path, "--no-children", "--sort", "dso,sym", "-F", "sample,period,dso,sym")
    for samples, period, binary, symbol in theirs:
        binary, name = perfs_binary(binary, symbol), symbol[4:]
        by_binary[binary] += int(period)
        if not is_function(table, binary, name):
            continue
        gaps = [int(samples)]
        for row in candidates(path, table, binary, name):
            if (row["self"]["samples"], row["self"]["weight"]) == (int(samples), int(period)):
                named += 1
                break
            gaps.append(max(abs(row["self"]["samples"] - int(samples)), 1))
        else:
            assert binary not in (SQUEEZE.name, WORDS.name), (binary, name, samples, period)
            strays[f"{name} in {binary}"] += min(gaps)
    assert strays.total() <= STRAYS, strays

    for row in table:
        by_binary[binary_of(row)] -= row["self"]["weight"]
    equal({binary: rest for binary, rest in by_binary.items() if rest}, {})
    assert named >= 5
    print(f"# {named} functions have the same samples and periods; strays: {dict(strays)}")


def agree_inclusively(path: Path) -> None:
    """A return to a function's first byte is that function's to perf, and its neighbour's to us."""
    stacks = run(*PERF, "script", "-i", path, "--no-inline", "--no-demangle", "-F",
                 "ip,sym,symoff").stdout.decode()
    doubtful = {name for stack in stacks.split("\n\n")
                for name in re.findall(r"\n.* (\S+)\+0x0$", stack.strip(), re.M)}
    table, same, others = rows(path), 0, []
    for share, _, binary, symbol in perf_rows(path, "--children", "--sort", "dso,sym"):
        binary, name = perfs_binary(binary, symbol), symbol[4:]
        if name in doubtful or not is_function(table, binary, name):
            continue
        ours = (100 * row["total"]["share"] for row in candidates(path, table, binary, name))
        # perf rounds to two decimals.
        if any(abs(each - float(share[:-1])) < 0.0051 for each in ours):
            same += 1
        else:
            others.append((name, share))
    print(f"# {same} functions have the same inclusive share, and {len(others)} another;",
          f"{len(doubtful)} more are returned to at their first byte")
    assert same >= 20 and len(others) <= len(doubtful) + STRAYS, others


def test_c_agrees_with_perf() -> None:
    agree(recorded(SQUEEZE))
    agree(recorded(SQUEEZE, "-g"))


def test_cpp_with_threads_and_libraries_agrees_with_perf() -> None:
    agree(recorded(WORDS))
    agree(recorded(WORDS, "-g"))
    agree_inclusively(recorded(WORDS, "-g"))


def test_perfs_copies_of_stacks_are_unwound_as_perf_does() -> None:
    path = recorded(SQUEEZE, "-F", "1000", "--call-graph", "dwarf,16384")
    agree(path)
    theirs = {symbol[4:]: float(share[:-1]) for share, _, _, symbol in
              perf_rows(path, "--children", "--sort", "dso,sym")}
    ours = {row["function"]: 100 * row["total"]["share"] for row in rows(path)}
    # In some recordings perf finds no caller of any frame in libc. Only those stacks may differ.
    unfinished = ours["main"] - theirs["main"]
    for name in ("main", "BZ2_bzCompress", "BZ2_compressBlock", "BZ2_blockSort", "mainSort"):
        more = ours[name] - theirs[name]
        assert -0.0051 < more < unfinished + 0.0102, (name, ours[name], theirs[name], unfinished)
    assert theirs["main"] > 50, theirs["main"]


def test_perfs_pipes_and_compression_agree_with_perf() -> None:
    agree(recorded(SQUEEZE, "-o", "-"))
    agree(recorded(SQUEEZE, "-z", "-g"))


def test_a_group_that_perfs_leader_sampled_agrees_with_perf() -> None:
    path = recorded(SQUEEZE, "-e", "{task-clock:u,page-faults:u}:S")
    output = run(*PERF, "report", "-i", path, "--stdio", "--no-group").stdout.decode()
    equal([event["weight"] for event in document(path)["events"] if event["samples"]],
          [int(count) for count in re.findall(r"Event count .*: ([1-9]\d*)", output)])


def test_threads_and_cpus_agree_with_perf() -> None:
    path = recorded(WORDS, "--sample-cpu")
    for key, member in (("pid", "tid"), ("cpu", "cpu")):
        theirs = Counter[int]()
        for period, label in perf_rows(path, "--sort", key, "-F", f"period,{key}"):
            theirs[int(label.split(":")[0])] += int(period)
        for row in rows(path, "--sort", key):
            theirs[row[member]] -= row["self"]["weight"]
        assert not any(theirs.values()), theirs


def test_lines_and_inlined_functions_agree_with_addr2line() -> None:
    path = recorded(WORDS)
    symbols = {name: int(start, 16) for start, name in re.findall(
        r"^(\w+) [tTW] (.*)$", run("nm", "-C", WORDS).stdout.decode(), re.M)
        # A rare sample falls in these, of which addr2line knows nothing, or too little.
        if name != "_start" and "~_State_impl" not in name}
    table = [row for row in rows(path, "--sort", "instruction,line,binary")
             if row["binary"] == str(WORDS) and row["instruction"].split("+0x")[0] in symbols]
    assert len(table) >= 5
    inlined = {row["instruction"]
               for row in rows(path, "--inline", "--sort", "instruction,function")
               if row["function"].endswith(" [inlined]")}
    for row in table:
        name, offset = row["instruction"].split("+0x")
        lines = run("addr2line", "-ie", WORDS, hex(symbols[name] + int(offset, 16))).stdout.decode()
        equal((row["line"].split(":")[1], row["instruction"] in inlined),
              (lines.split()[0].split(":")[1], lines.count("\n") > 1), row)


def test_exports_of_a_real_profile_agree() -> None:
    path = recorded(WORDS, "-g")
    own, _ = exports.from_json(path)
    for reader in (exports.from_folded, exports.from_flamegraph, exports.from_callgrind):
        equal(reader(path)[0], own, reader)
    run("dot", "-Tsvg", feed=report(path, "--as", "dot").stdout)


def test_half_of_perfs_file_gives_its_first_samples() -> None:
    whole = recorded(SQUEEZE, "-g")
    half = whole.read_bytes()[:whole.stat().st_size // 2]
    counts = [found["events"][0]["samples"]
              for found in (document(half, status=DAMAGED), document(whole))]
    assert 0 < counts[0] < counts[1], counts
    equal(rows(half, "--sort", "binary", status=DAMAGED)[0]["binary"], str(SQUEEZE))
