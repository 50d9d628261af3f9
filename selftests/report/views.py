# SPDX-License-Identifier: MIT
"""Tables, their figures, and how they fit a terminal."""

import contextlib
import fcntl
import os
import re
import subprocess
import termios
import unicodedata

from . import perfdata as p
from .harness import PMUSAMP, document, equal, report, rows, saved, says, text, weights
from .reading import ours

MAIN, PARSE, EXPAND, LEAF, PRINT = range(5)
# With direct and mutual recursion, and a stack that has lost its outer frames.
STACKS = {(MAIN, PARSE, LEAF): 40, (MAIN, PARSE, EXPAND, PARSE, PARSE): 25,
          (MAIN, PRINT, LEAF): 20, (MAIN,): 10, (EXPAND, LEAF): 5}
NAMES = (b"main", b"parse", b"expand", b"leaf", b"print")
SAMPLES = b"".join(p.sample(stack, period) * 100 for stack, period in STACKS.items())
PROFILE = p.file(p.program(*NAMES) + SAMPLES)
SELF = {"leaf": 6500, "parse": 2500, "main": 1000}
TOTAL = {"main": 9500, "parse": 6500, "leaf": 6500, "expand": 3000, "print": 2000}


def cells(output: str) -> list[list[str]]:
    """Of the last table."""
    return [re.split("  +", line.strip()) for line in output.split("\n\n")[-1].splitlines()]


def test_self_and_total_are_weighted_by_period() -> None:
    table = rows(PROFILE)
    equal((weights(table), weights(table, column="total")), (SELF, TOTAL))
    equal([(row[0], *row[2:5]) for row in cells(text(PROFILE))],
          [("Self", "Samples", "Total", "Function"), ("65.00%", "300", "65.00%", "leaf"),
           ("25.00%", "100", "65.00%", "parse"), ("10.00%", "100", "95.00%", "main")])
    equal([(row[0], row[4]) for row in cells(text(PROFILE, "--inclusive"))[1:]],
          [("95.00%", "main"), ("65.00%", "leaf"), ("65.00%", "parse"), ("30.00%", "expand"),
           ("20.00%", "print")])
    equal(weights(rows(PROFILE, "--sort", "dso"), "binary", "total"), {"/nonexistent/app": 10000})


def test_what_a_limit_leaves_out_is_added_up() -> None:
    last = cells(text(PROFILE, "--percent-limit", "30"))[-1]
    equal((last[0], last[2], last[3]), ("35.00%", "200", "[2 more]"))


def test_intervals_are_wilsons_and_widen_between_batches() -> None:
    # Newcombe (1998), Statistics in Medicine 17, has 0.2553 to 0.3662 for 81 of 263.
    data = p.program(*NAMES) + p.sample([0]) * 81 + p.sample([1]) * 182
    says(text(p.file(data)), "30.80%  25.53-36.62%")

    def width(marks: int) -> float:
        batches = b"".join(p.sample([n % 2], 1000 + n, marks=marks) * 100 for n in range(20))
        share = rows(p.file(ours(batches)))[0]["self"]
        return float(share["high"] - share["low"])

    assert width(0) < 0.05 and width(1) > 0.4, (width(0), width(1))


def test_a_handful_of_samples_gives_counts() -> None:
    few = p.file(p.program(*NAMES) + p.sample([0, 1]) * 99)
    says(text(few), "Too few samples for percentages")
    equal(rows(few)[0]["self"], {"samples": 99, "weight": 99})
    for words in (["--as", "text"], ["--inclusive"], ["-S", "main"], ["--as", "dot"]):
        assert "%" not in text(few, *words), words
    assert not re.search("<title>[^<]*%", text(few, "--as", "flamegraph"))


def test_spells_off_the_cpu_are_measured_however_few() -> None:
    spells = ours(p.counter_note(flags=12) + p.sample([0], 3 * 10**8) + p.sample([1], 10**8))
    equal([row[:3] for row in cells(text(p.file(spells)))],
          [["Self", "Seconds", "Samples"], ["75.00%", "0.300000", "1"],
           ["25.00%", "0.100000", "1"]])


def test_a_symbol_has_its_callers_and_callees() -> None:
    (parse,) = document(PROFILE, "--symbol", "parse")["events"][0]["symbols"]
    equal((parse["self"]["weight"], parse["total"]["weight"]), (2500, 6500))
    equal(weights(parse["callers"], column="total"), {"main": 6500, "expand": 2500, "parse": 2500})
    equal(weights(parse["callees"], column="total"), {"leaf": 4000, "expand": 2500, "parse": 2500})
    equal([[(row[0], row[3]) for row in cells(table)]
           for table in text(PROFILE, "--symbol", "expand").split("\n\n")[1:]],
          [[("Share", "Function"), ("30.00%", "expand")],
           [("Share", "Caller"), ("25.00%", "parse"), ("5.00%", "[none recorded]")],
           [("Share", "Callee"), ("0.00%", "[self]"), ("25.00%", "parse"), ("5.00%", "leaf")]])
    equal(text(PROFILE, "--symbol", "print", "--as", "folded"), "app;main;print;leaf 2000\n")
    says(report(PROFILE, "--symbol", "prase", status=1).stderr, '"prase"; the nearest: parse')


def test_what_has_no_name_is_listed_with_the_reason() -> None:
    profile = p.file(p.mmap(b"/nonexistent/gone") + p.sample([0]) * 3 + p.sample([1 << 20]))
    equal([(each["binary"], each["samples"]) for each in document(profile)["unnamed"]],
          [("/nonexistent/gone", 3), ("[unknown]", 1)])
    says(text(profile), "No names for 3 samples in /nonexistent/gone: ")
    says(report(profile, "--as", "folded").stderr, "No names for 3 samples")


def loads() -> bytes:
    """Many quick loads from one variable, and a few slow ones from another."""
    def load(variable: int, level: int, latency: int) -> bytes:
        return p.record(9, p.pack("QQIIQQQQQQ", 1, p.address(0), p.PID, p.PID, 10,
                                  p.address(variable), 0, 1, latency, (level | 2) << 5), p.USER)

    fields = p.USUAL & ~p.CALLCHAIN | p.ADDR | p.WEIGHT | p.SOURCE
    return p.file(p.program(b"main", b"near", b"far") + load(1, 0x08, 5) * 160 +
                  load(2, 0x80, 80) * 40, [p.attr(fields)])


def test_memory_is_ranked_by_latency() -> None:
    tables = [cells(table) for table in text(loads()).split("\n\n")[2:]]
    equal([[(row[0], *row[3:6]) for row in table] for table in tables[:2]],
          [[("Share", "Latency", "Cycles", key), ("20.00%", "80.00%", "80.0", slow),
            ("80.00%", "20.00%", "5.0", quick)]
           for key, slow, quick in (("Level", "RAM", "L1"), ("Variable", "far", "near"))])
    equal(tables[2][1][5:], ["main+0x80", "[app]", "far"])
    equal([(row["variable"], row["level"], row["latency"])
           for row in rows(loads(), "--sort", "variable,level")],
          [("far", "RAM", 80), ("near", "L1", 5)])


def on_terminal(profile: bytes, lines: int, columns: int) -> list[str]:
    ours_end, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, p.pack("4H", lines, columns, 0, 0))
    output = b""
    with subprocess.Popen([PMUSAMP, "report", "-i", saved(profile)], stdout=theirs,
                          env={"LC_ALL": "C.UTF-8"}):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while piece := os.read(ours_end, 4096):
                output += piece
    os.close(ours_end)
    return output.decode().splitlines()


def test_output_fits_a_terminal_and_is_whole_when_piped() -> None:
    names = [("\u95a2\u6570" * 30 if n % 2 else "long_" * 40) + str(n) for n in range(100)]
    profile = p.file(p.program(*map(str.encode, names)) +
                     b"".join(p.sample([n]) * 2 for n in range(100)))
    for columns in (60, 80, 132):
        screen = on_terminal(profile, 40, columns)
        widest = max(sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line)
                     for line in screen)
        assert columns - 8 < widest <= columns and len(screen) < 40, "\n".join(screen)
        says(screen[-1], "[76 more]")
    equal({row[4] for row in cells(text(profile))[1:]}, set(names))
