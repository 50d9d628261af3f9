# SPDX-License-Identifier: MIT
"""Writes an initramfs (a cpio archive in the "newc" format), all owned by root."""

import stat
from pathlib import Path

# As on Debian, these are links into /usr.
MERGED = ("bin", "lib", "lib64", "sbin")


class Initramfs:
    def __init__(self) -> None:
        self.entries: dict[Path, tuple[int, bytes]] = {}
        for name in MERGED:
            self.directory(Path("/usr", name))
            self.entries[Path("/", name)] = (stat.S_IFLNK | 0o777, f"usr/{name}".encode())

    def _add(self, path: Path, mode: int, data: bytes) -> None:
        if path.parts[1:2] and path.parts[1] in MERGED:
            path = Path("/usr", *path.parts[1:])
        for parent in reversed(path.parents):
            self.entries.setdefault(parent, (stat.S_IFDIR | 0o755, b""))
        self.entries[path] = (mode, data)

    def directory(self, path: Path, permissions: int = 0o755) -> None:
        self._add(path, stat.S_IFDIR | permissions, b"")

    def file(self, path: Path, data: bytes, permissions: int = 0o644) -> None:
        self._add(path, stat.S_IFREG | permissions, data)

    def copy(self, path: Path, source: Path) -> None:
        """Adds a file that the guest's ordinary user can read, whatever the host's umask."""
        executable = source.stat().st_mode & stat.S_IXUSR
        self.file(path, source.read_bytes(), 0o755 if executable else 0o644)

    def write(self, archive: Path) -> None:
        members = [(str(path.relative_to("/")), *entry) for path, entry in self.entries.items()]
        with archive.open("wb") as output:
            for inode, (name, mode, data) in enumerate([*members, ("TRAILER!!!", 0, b"")], 1):
                encoded = name.encode(errors="surrogateescape") + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(encoded), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + encoded, data):
                    output.write(part)
                    output.write(bytes(-len(part) % 4))
