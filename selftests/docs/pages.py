# SPDX-License-Identifier: MIT
"""Takes a page of Markdown apart. A fence's language says what its block is:

  sh        commands, which run as they are written
  console   the same after "$ ", with output. Numbers may differ, and "..." is lines left out
  synopsis  lines of a program's usage
  c         a whole program, whose first line is /* NAME.c */
  json      data, which must parse
  text      anything that is no command
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lab.host import TOP

LANGUAGES = ("sh", "console", "synopsis", "c", "json", "text")
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
QUOTED = r"""'[^']*'|"[^"]*\""""


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str


@dataclass(eq=False)
class Command:
    page: "Page"
    line: int
    text: str
    shown: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}: {self.text}"


def parts(line: str) -> list[str]:
    """The commands that && joins in a line, without its comment."""
    def keep_quoted(found: re.Match[str]) -> str:
        return {"&&": "\n", "#": ""}.get(found[1] or found[2], found[0])

    divided = re.sub(rf"{QUOTED}|(&&)|(?<!\S)(#).*", keep_quoted, line)
    return [part.strip() for part in divided.splitlines() if part.strip()]


class Page:
    def __init__(self, path: Path, text: str | None = None) -> None:
        whole = path.read_text() if text is None else text
        self.path = path
        self.name = str(path.relative_to(TOP))
        self.blocks = [Block(whole.count("\n", 0, found.start()) + 1, found[2],
                             re.sub(rf"(?m)^{found[1]}", "", found[3]))
                       for found in FENCE.finditer(whole)]
        self.prose = FENCE.sub("", whole)
        self.spans = [" ".join(span.replace("\\|", "|").split())
                      for span in re.findall(r"`([^`]+)`", self.prose)]
        self.commands = [command for block in self.blocks_of("sh", "console")
                         for command in self._commands(block)]

    def blocks_of(self, *languages: str) -> Iterator[Block]:
        return (block for block in self.blocks if block.language in languages)

    def _commands(self, block: Block) -> list[Command]:
        commands: list[Command] = []
        for found in re.finditer(r"(?m)^(?:.*\\\n)*.+", block.text):
            number = block.line + 1 + block.text.count("\n", 0, found.start())
            line = re.sub(r" *\\\n *", " ", found[0])
            if block.language == "console" and commands and not line.startswith("$ "):
                commands[-1].shown.append(line)
            else:
                commands += [Command(self, number, part) for part in parts(line.removeprefix("$ "))]
        return commands

    def anchors(self) -> set[str]:
        """As GitHub makes them from the headings."""
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"(?m)^#+ (.*)", self.prose)}

    def links(self) -> list[str]:
        return re.findall(r"\]\(([^)]*)\)", self.prose)

    def programs(self) -> dict[str, str]:
        """The C blocks that give their file's name."""
        return {found[1]: block.text for block in self.blocks_of("c")
                if (found := re.match(r"/\* (\w+\.c) \*/\n", block.text))}


def manual() -> list[Page]:
    return [Page(path) for path in (*sorted(TOP.glob("*.md")), *sorted(TOP.glob("docs/*.md")))]
