# SPDX-License-Identifier: MIT
"""Mistakes that the test must notice."""

from collections.abc import Iterator

from lab.host import TOP

from . import proofread, session
from .pages import Page
from .rules import Place, Run, rule_for

PAGES = {
    "```\nls\n```": "give the block one of",
    "```sh\nls": "not closed",
    "```text\npmusamp record ./app\n```": "has a command",
    "```c\n/* a.c */\n```": "no command on the page compiles",
    "```json\n{,}\n```": "Expecting",
    "```synopsis\npmusamp doctor [-v]\n```": "not in the program's usage",
    "```synopsis\npmusamp doctor\n```\n| `--fix` | Cures |": "no usage has the option --fix",
    "```synopsis\npmusamp annotate [OPTION]... SYMBOL\n```": "--full is not described",
    "[a](absent.md)": "leads nowhere",
    "[a](README.md#absent)": "leads to no heading",
    "`make coffee`": "no target coffee",
    "`make run COLOUR=red`": "no variable COLOUR",
    "`make check ONLY=absent`": "no test's name has absent",
    "`selftests/vm/run --fast`": "unrecognized arguments",
    "`selftests/absent`": "there is no selftests/absent",
    "`pmusamp top`": "there is no pmusamp top",
    "`pmusamp stat --repeat 3`": "no option --repeat",
    "`pmusamp_reboot()`": "the sources have no",
    "| Sets | 33 | `PMUSAMP_MAX_SETS` |": "is not 33",
}

RESULTS = {
    session.Result(1, "7 samples in main"): "exited with 1",
    session.Result(0, "7 cycles in main"): "nothing matches",
    session.Result(0, "7 samples in exit"): "nothing like: 12 samples in main",
}


def unnoticed() -> Iterator[str]:
    for text, complaint in PAGES.items():
        if complaint not in str(proofread.faults(Page(TOP / "page.md", text))):
            yield text
    [command] = Page(TOP / "page.md", "```console\n$ odd\n12 samples in main\n```").commands
    for result, complaint in RESULTS.items():
        if complaint not in str(list(session.faults(command, Run("", Place.GUEST, "samples"),
                                                    result))):
            yield str(result)
    if rule_for(command.text):
        yield "a command without a rule"
