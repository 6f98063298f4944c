"""What stands at a path: a file, a link or a folder. A link is never followed."""

from __future__ import annotations

import errno
import os
import stat
from dataclasses import field
from pathlib import Path
from typing import Literal

from dshconf.base.frozen import frozen
from dshconf.fs.folders import is_link, plain
from dshconf.fs.owners import Owner


@frozen
class DiskEntry:
    """`data` is a file's bytes or a link's target.

    Without a mode, a file has that of the file which it replaces, or else is private. Without an owner, an entry has
    that of the file which it replaces, or else of its folder.
    """

    kind: Literal["file", "link", "folder"]
    data: bytes = b""
    mode: int | None = None
    owner: Owner | None = field(default=None, compare=False)

    @staticmethod
    def link(target: str | Path) -> DiskEntry:
        return DiskEntry("link", os.fsencode(target))

    @property
    def target(self) -> str:
        return os.fsdecode(self.data)


def read_entry(path: Path) -> DiskEntry | None:
    """Return what is at a path, or None. Raises OSError if it cannot be read, or is a pipe or a device."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    mode, owner = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
    if is_link(path):
        return DiskEntry("link", os.fsencode(plain(os.readlink(path))), None, owner)
    if stat.S_ISDIR(status.st_mode):
        return DiskEntry("folder", b"", mode, owner)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "this is a pipe or a device", os.fspath(path))
    return DiskEntry("file", path.read_bytes(), mode, owner)


def read_mode(path: Path) -> int | None:
    """Return the mode of a file or a folder. None for a link, and for what cannot be reached."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return None if is_link(path) else stat.S_IMODE(status.st_mode)


def is_folder(entry: DiskEntry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def same_content(one: DiskEntry | None, other: DiskEntry | None) -> bool:
    """Tell whether two entries differ in nothing but mode and owner."""
    if one is None or other is None:
        return one is other
    return (one.kind, one.data) == (other.kind, other.data)
