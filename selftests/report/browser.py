# SPDX-License-Identifier: MIT
"""The flame graph in Chromium, with a mouse and a keyboard."""

import contextlib
import json
import os
import select
import subprocess
from collections.abc import Iterator
from typing import Any

from .exports import ODD_PROFILE
from .harness import SECONDS, WORK, equal, report, saved
from .views import PROFILE

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1000,600",
         "--allow-pre-commit-input", "--remote-debugging-pipe"]
# Each visible frame's name, percent of the page's width, and middle.
FRAMES = """[...document.querySelectorAll('.frame rect')]
    .map(rect => [rect.nextSibling.textContent, rect.getBoundingClientRect()])
    .filter(([name, box]) => box.width)
    .map(([name, box]) => [name, Math.round(100 * box.width / innerWidth),
                           box.x + box.width / 2, box.y + box.height / 2])"""


class Page:
    """Speaks the DevTools protocol over the browser's two pipes."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.commands, self.answers = process.stdin.fileno(), process.stdout.fileno()
        self.unread = b""
        self.loaded: set[str] = set()
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Runtime.enable")

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], SECONDS)[0], "the browser hangs"
            piece = os.read(self.answers, 1 << 16)
            assert piece, "the browser has gone"
            self.unread += piece
        line, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(line)
        assert message.get("method") not in ("Runtime.exceptionThrown",
                                             "Page.javascriptDialogOpening"), message
        if message.get("method") == "Page.lifecycleEvent" and message["params"]["name"] == "load":
            self.loaded.add(message["params"]["loaderId"])
        return message

    def call(self, method: str, **params: object) -> Any:
        message = {"id": 1, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "result" in answer, answer
        return answer["result"]

    def value(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression,
                         returnByValue=True)["result"]["value"]

    def show(self, profile: bytes) -> None:
        path = saved(report(profile, "--as", "flamegraph").stdout, "graph.svg")
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while loader not in self.loaded:
            self.receive()

    def widths(self) -> list[tuple[str, int]]:
        return [(name, width) for name, width, _, _ in self.value(FRAMES)]

    def click(self, name: str) -> None:
        _, _, x, y = next(frame for frame in self.value(FRAMES) if frame[0] == name)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      text=key if len(key) == 1 else "")

    def matches(self) -> tuple[list[str], str]:
        return (self.value("[...document.querySelectorAll('.match text')].map(t => t.textContent)"),
                self.value("document.getElementById('status').textContent"))


@contextlib.contextmanager
def chromium() -> Iterator[Page]:
    # It does not start as root with its sandbox.
    flags = FLAGS + [f"--user-data-dir={WORK}/chromium"] + ["--no-sandbox"] * (os.geteuid() == 0)
    with subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 <&2 >&2', "sh", *flags],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()


def test_the_flame_graph_zooms_and_searches() -> None:
    with chromium() as page:
        page.show(PROFILE)
        whole = page.widths()
        equal(whole[:5], [("all", 100), ("app", 100), ("expand", 5), ("leaf", 5), ("main", 95)])
        page.click("parse")
        equal(page.widths(), [("all", 100), ("app", 100), ("main", 100), ("parse", 100),
                              ("expand", 38), ("parse", 38), ("parse", 38), ("leaf", 62)])
        page.click("all")
        equal(page.widths(), whole)

        page.click("print")
        page.press(*"/PARS")
        equal(page.matches(), (["parse"] * 3, "Matches: 3, 65.00% of the profile"))
        page.press("Escape")
        equal((page.widths(), page.matches()[0]), (whole, []))

        page.show(ODD_PROFILE)
        page.press(*"/alert(")
        equal(page.matches()[0], ["<script>alert(1)</script>"])
