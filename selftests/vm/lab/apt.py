# SPDX-License-Identifier: MIT
"""Downloads and unpacks Debian packages of any architecture, without installing them.

The lists are the lab's own, so this needs no privilege and leaves the system's apt alone.
"""

import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from .arch import Arch
from .host import CACHE, LabError, locked, say, tool

SUITES = ("bookworm", "bookworm-updates", "bookworm-security")
BACKPORTS_SUITES = ("trixie", "trixie-backports")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Mirrors drop superseded packages, so old lists name files that are gone.
LIST_LIFETIME_SECONDS = 3600


def sources(backports: bool) -> str:
    """A sources.list with the mirrors from which this system takes Debian 12."""
    targets = tool("apt-get", "indextargets", "--no-release-info", "--format",
                   "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages")
    found = {(words[0], words[1]) for words in map(str.split, targets.splitlines())
             if words[2:] == ["main"] and words[1] in SUITES}
    # Linux 6.12 is in bookworm-security only.
    for needed in ("bookworm", "bookworm-security"):
        if not any(suite == needed for _, suite in found):
            raise LabError(f"the lab needs Debian 12's '{needed} main' among apt's sources")
    if backports:
        mirror = min(uri for uri, suite in found if suite == "bookworm")
        found = {(mirror, suite) for suite in BACKPORTS_SUITES}
    return "".join(f"deb [signed-by={KEYRING}] {uri} {suite} main\n"
                   for uri, suite in sorted(found))


class Archive:
    """Debian 12's packages for one architecture, or Debian 13's with its backports."""

    def __init__(self, arch: Arch, backports: bool = False) -> None:
        self.arch = arch
        self.backports = backports
        self.state = CACHE / "apt" / (arch.debian + ("-backports" if backports else ""))
        with locked(self.state):
            self._update()

    def _apt(self, program: str, *words: str, cwd: Path | None = None) -> str:
        options = {
            "APT::Architecture": self.arch.debian,
            "APT::Architectures": self.arch.debian,
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Dir::Cache": self.state / "cache",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::sourcelist": self.state / "sources.list",
            "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": self.state / "lists",
            "Dir::State::status": self.state / "status",
        }
        return tool(program, *(f"-o{name}={value}" for name, value in options.items()),
                    *words, cwd=cwd)

    def _update(self) -> None:
        stamp = self.state / "updated"
        if stamp.exists() and time.time() - stamp.stat().st_mtime < LIST_LIFETIME_SECONDS:
            return
        say(f"reading Debian's list of {self.state.name} packages")
        for directory in ("lists/partial", "cache/archives/partial"):
            (self.state / directory).mkdir(parents=True, exist_ok=True)
        (self.state / "status").touch()
        (self.state / "sources.list").write_text(sources(self.backports))
        self._apt("apt-get", "-qq", "--error-on=any", "update")
        stamp.touch()

    def names(self, prefix: str) -> list[str]:
        """The packages whose names start with prefix."""
        return self._apt("apt-cache", "pkgnames", prefix).split()

    def dependency(self, package: str, prefix: str) -> str:
        """The package starting with prefix on which the newest version of package depends."""
        record = self._apt("apt-cache", "show", "--no-all-versions", package)
        found = re.search(rf"^Depends:.*? ({re.escape(prefix)}[^ ,\n]*)", record, re.MULTILINE)
        if not found:
            raise LabError(f"{package} does not depend on any {prefix}* package")
        return found[1]

    def closure(self, packages: Iterable[str]) -> list[str]:
        """The packages and all that they depend on."""
        plan = self._apt("apt-get", "--simulate", "--no-install-recommends", "install", *packages)
        return re.findall(r"^Inst ([^ :]+)", plan, re.MULTILINE)

    def unpack(self, packages: Iterable[str], into: Path) -> None:
        with tempfile.TemporaryDirectory(dir=self.state) as downloads:
            self._apt("apt-get", "-qq", "download", *packages, cwd=Path(downloads))
            for deb in Path(downloads).glob("*.deb"):
                tool("dpkg-deb", "-x", deb, into)
