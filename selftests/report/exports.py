# SPDX-License-Identifier: MIT
"""Each export, as the program that is meant to read it understands it."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from . import perfdata as p
from .harness import PMUSAMP, equal, report, rows, run, saved, text, weights
from .views import PROFILE, SELF, TOTAL

SVG = "{http://www.w3.org/2000/svg}"
# Self and total by function.
Totals = tuple[dict[str, int], dict[str, int]]

PLAIN = ['say "hi"', "back\\slash\\N\\", "<script>alert(1)</script>", "]]>-->&amp;&", "a;b",
         "ends in 12", "(1)", "(2) x", " spaced", "%s%n", "}{=#*", "caf\u00e9 \u95a2\u6570"]
# Each name as it is in the file, and as it is shown.
ODD = {name.encode(): name for name in PLAIN} | {
    b"two\nfn=lines": "two\\x0afn=lines", b"\x1b[31m\xff": "\\x1b[31m\\xff",
    "\uffff".encode(): "\\xef\\xbf\\xbf"}
ODD_PROFILE = p.file(p.program(*ODD, path=b'/nonexistent/<"\n&>') +
                     b"".join(p.sample([0, n], n + 1) * 10 for n in range(len(ODD))))


def unescaped(name: str) -> str:
    return name.replace("\\x3b", ";").replace("\\x20", " ")


def sum_stacks(stacks: list[tuple[list[str], int]]) -> Totals:
    own, total = Counter[str](), Counter[str]()
    for stack, weight in stacks:
        own[stack[-1]] += weight
        total.update(dict.fromkeys(stack, weight))
    return dict(+own), dict(+total)


def from_json(profile: bytes | Path) -> Totals:
    own, total = Counter[str](), Counter[str]()
    for row in rows(profile):
        own[row["function"]] += row["self"]["weight"]
        total[row["function"]] += row["total"]["weight"]
    return dict(+own), dict(total)


def from_folded(profile: bytes | Path) -> Totals:
    lines = [line.rsplit(" ", 1) for line in text(profile, "--as", "folded").splitlines()]
    assert not any(re.search(r" \d+$", stack) for stack, _ in lines)
    return sum_stacks([([unescaped(name) for name in stack.split(";")[1:]], int(weight))
                       for stack, weight in lines])


def from_flamegraph(profile: bytes | Path) -> Totals:
    """Takes each frame's callers from where it is drawn."""
    page = ElementTree.fromstring(report(profile, "--as=flamegraph", "--percent-limit=0").stdout)
    equal(len(page.findall(f".//{SVG}script")), 1)
    frames = page.findall(f"{SVG}svg")
    whole = int(frames[0].attrib["data-weight"])
    path: list[ElementTree.Element] = []
    stacks = []
    for frame in frames:
        while path and int(path[-1].attrib["y"]) <= int(frame.attrib["y"]):
            path.pop()
        left, width = (float(frame.attrib[name].rstrip("%")) for name in ("x", "width"))
        weight = int(frame.attrib["data-weight"])
        assert abs(width - 100 * weight / whole) < 0.001
        if path:
            start, room = (float(path[-1].attrib[name].rstrip("%")) for name in ("x", "width"))
            assert start <= left and left + width < start + room + 0.003
        path.append(frame)
        # Under the functions lie "all" and the thread. A caller keeps what no callee has.
        names = [each.findtext(f"{SVG}text", "") for each in path[2:]]
        stacks += [(stack, sign * weight) for stack, sign in ((names, 1), (names[:-1], -1))
                   if stack]
    return sum_stacks(stacks)


def from_dot(profile: bytes | Path) -> Totals:
    """Takes each name from what Graphviz draws."""
    graph = report(profile, "--as", "dot", "--percent-limit", "0").stdout
    result = run("dot", "-Tjson", feed=graph)
    equal(result.stderr, b"")
    nodes = {next(step["text"] for step in node["_ldraw_"] if "text" in step): node
             for node in json.loads(result.stdout)["objects"]}
    return ({name: int(node["self"]) for name, node in nodes.items() if int(node["self"])},
            {name: int(node["total"]) for name, node in nodes.items()})


def from_callgrind(profile: bytes | Path) -> Totals:
    path = saved(report(profile, "--as", "callgrind").stdout, "callgrind.out")

    def costs(inclusive: str) -> dict[str, int]:
        result = run("callgrind_annotate", "--auto=no", "--show-percs=no", "--threshold=100",
                     "--show=Weight", f"--inclusive={inclusive}", path)
        equal(result.stderr, b"")
        found = Counter[str]()
        table = result.stdout.decode().split("file:function")[1]
        for cost, name in re.findall(r"^ *([\d,]+) +[^:]*:(.*) \[(?:/|\[).*\]$", table, re.M):
            found[unescaped(name)] += int(cost.replace(",", ""))
        del found["[all]"]
        return dict(+found)

    return costs("no"), costs("yes")


READERS = (from_json, from_folded, from_flamegraph, from_dot, from_callgrind)


def test_all_exports_keep_the_totals() -> None:
    for reader in READERS:
        equal(reader(PROFILE), (SELF, TOTAL), reader)


def test_odd_names_stay_one_name_and_stay_text() -> None:
    own = {name: 10 * (n + 1) for n, name in enumerate(ODD.values())}
    for reader in READERS:
        equal(reader(ODD_PROFILE), (own, own | {PLAIN[0]: sum(own.values())}), reader)
    assert not re.search(b"[\x00-\x09\x0b-\x1f\xff]", report(ODD_PROFILE).stdout)


def test_a_very_long_name_and_a_very_deep_stack_are_accepted() -> None:
    name = '"\u95a2&' * 12000
    profile = p.file(p.program(name.encode(), b"deep") + p.sample([1] * 8000 + [0]))
    for reader in (from_json, from_folded, from_callgrind):
        equal(reader(profile), ({name: 1}, {name: 1, "deep": 1}), reader)
    equal(list(from_dot(profile)[0].values()), [1])
    page = ElementTree.fromstring(report(profile, "--as", "flamegraph").stdout)
    equal(len(page.findall(f"{SVG}svg")), 8003)


def test_characters_without_width_cannot_overfill_a_string_of_graphviz() -> None:
    path = saved(p.file(p.program(("a" + "\u0301" * 12000).encode()) + p.sample([0], 7)))
    graph = run("env", "LC_ALL=C.UTF-8", PMUSAMP, "report", "-i", path, "--as", "dot").stdout
    (node,) = json.loads(run("dot", "-Tjson0", feed=graph).stdout)["objects"]
    equal(node["self"], "7")


def test_a_pruned_graph_keeps_the_total() -> None:
    graph = report(PROFILE, "--as", "dot", "--percent-limit", "66").stdout
    nodes = json.loads(run("dot", "-Tjson0", feed=graph).stdout)["objects"]
    equal([int(node["self"]) for node in nodes], [1000, 9000])
    equal(weights(rows(PROFILE, "--percent-limit", "50")), {"leaf": 6500})


def test_exports_of_no_samples_are_well_formed() -> None:
    empty = p.file(p.program(b"main"))
    ElementTree.fromstring(report(empty, "--as", "flamegraph", status=1).stdout)
    run("dot", "-Tsvg", feed=report(empty, "--as", "dot", status=1).stdout)
    equal(rows(empty, status=1), [])
