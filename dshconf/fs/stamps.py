"""Tell that a file has changed without reading it."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple

_COARSEST_TICK_NS = 2 * 10**9  # on FAT


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int  # a new mode, owner or hard link changes it too. 0 if the file system has no such time.
    inode: int

    @property
    def of_content(self) -> list[int]:
        """The part that only a write changes."""
        return [self.size, self.modified_ns]


def read_stamp(path: str | Path, *, follow: bool = True) -> Stamp | None:
    """Return a file's stamp, or None if the file cannot be reached."""
    try:
        status = os.stat(path, follow_symlinks=follow)
    except (OSError, ValueError):
        return None
    changed_ns = status.st_ctime_ns
    if sys.platform == "win32":
        from dshconf.fs.windows import change_time_ns

        changed_ns = change_time_ns(path, follow=follow)
    return Stamp(status.st_size, status.st_mtime_ns, changed_ns, status.st_ino)


def stamp(path: str) -> str | None:
    """Return a text that changes whenever a file does, as a key for a cache.

    None if the file is absent, or so new that a second change could fall in the same tick of its clock. None too
    without a time of change, since npm and pnpm give every file the same time of writing.
    """
    found = read_stamp(path)
    if found is None or not found.changed_ns:
        return None
    now = time.time_ns()
    if abs(now - found.modified_ns) < _COARSEST_TICK_NS or abs(now - found.changed_ns) < _COARSEST_TICK_NS:
        return None
    return f"{found.size} {found.modified_ns} {found.changed_ns} {found.inode}"
