"""Paths inside an archive, which is read in place: the wheel's executable, or a desktop app's `app.asar`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from dshconf.base.frozen import frozen
from dshconf.base.messages import Message


class NotPackedError(Exception):
    """The file is not a whole archive."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


class Archive(Protocol):
    """A file that holds other files, whose names are absolute and have forward slashes."""

    file: Path

    def is_file(self, inner: str) -> bool: ...

    def names_in(self, inner: str) -> list[str] | None:
        """Return the entries of a folder, or None if there is no such folder."""

    def real(self, inner: str) -> str:
        """Return the name with its links followed."""

    def read(self, inner: str) -> bytes:
        """Return the content of a file. Raises OSError."""

    def walk(self) -> Iterator[tuple[str, str | None, bool]]:
        """Yield each file and link: its name, where it leads if it is a link, and whether it is a program."""

    def node_path(self, inner: str) -> str:
        """Return the path that Node.js sees for it at run time."""


@frozen
class PackedPath:
    """A path inside an archive, with the few methods of `Path` that we use."""

    archive: Archive
    inner: str

    def __str__(self) -> str:
        return f"{self.archive.file}!{self.inner}"

    def __truediv__(self, name: str) -> PackedPath:
        return PackedPath(self.archive, posixpath.normpath(posixpath.join(self.inner, name)))

    @property
    def name(self) -> str:
        return posixpath.basename(self.inner)

    @property
    def parent(self) -> PackedPath:
        return PackedPath(self.archive, posixpath.dirname(self.inner))

    def iterdir(self) -> list[PackedPath]:
        return [self / name for name in self.archive.names_in(self.inner) or ()]

    def read_bytes(self) -> bytes:
        return self.archive.read(self.inner)
