"""Replace, make or remove a file without losing what an editor, which takes no lock, saves in the same instant.

A look before the change always comes too early. So the change keeps the file that it displaces, and that is looked at.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from dshconf.fs.atomic import patiently, sync_folder
from dshconf.fs.entries import DiskEntry, read_entry, same_content
from dshconf.fs.folders import link_file

_WRITER_SECONDS = 1.0
_WORKING_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


@dataclass(eq=False, repr=False)
class Exchange:
    """Trades the file at `path` for the one at `held`. `spare` is a free name, which `held` may come to be."""

    path: Path
    held: Path
    spare: Path

    def if_unchanged(self, expected: DiskEntry) -> bool:
        """False leaves both files as they were. After True, a second call goes back."""
        ours = read_entry(self.held)
        try:
            patiently(self._trade)
        except FileNotFoundError:
            return False
        is_unchanged = False
        try:
            is_unchanged = _holds(self.held, expected)
        finally:
            if not is_unchanged:
                patiently(self._trade)
                if ours and not _holds(self.held, ours):  # saved once more meanwhile, and that is the newer text
                    patiently(self._trade)
        sync_folder(self.path.parent)
        return is_unchanged

    def _trade(self) -> None:
        if _exchange_at_once(self.held, self.path):
            return
        if sys.platform == "win32":
            os.rename(self.path, self.path)  # fails while the file is open, as the removal of a link to it would
        is_linked = link_file(self.path, self.spare)  # so that no reader finds the path empty
        if not is_linked:
            os.rename(self.path, self.spare)
        try:
            os.replace(self.held, self.path)
        except BaseException:
            if is_linked:
                patiently(self.spare.unlink)
            else:
                put_if_free(self.spare, self.path)
            raise
        self.held, self.spare = self.spare, self.held


def remove_if_unchanged(path: Path, expected: DiskEntry, aside: Path) -> bool:
    """Move a file to the free name `aside`. False leaves it as it was."""
    try:
        patiently(lambda: os.rename(path, aside))
    except FileNotFoundError:
        return False
    is_unchanged = False
    try:
        is_unchanged = _holds(aside, expected)
    finally:
        if not is_unchanged:
            put_if_free(aside, path)
    return is_unchanged


def put_if_free(staged: Path, path: Path) -> bool:
    """Move a staged file to a path. False if anything is there."""
    if sys.platform != "win32" and link_file(staged, path):
        with contextlib.suppress(OSError):
            staged.unlink()
    elif os.path.lexists(path):
        return False
    else:
        try:
            patiently(lambda: os.rename(staged, path))  # which on Windows replaces nothing
        except FileExistsError:
            return False
    sync_folder(path.parent)
    return True


def _exchange_at_once(one: Path, other: Path) -> bool:
    """False if the system or the file system cannot."""
    if sys.platform not in ("linux", "darwin"):
        return False
    import ctypes

    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_WORKING_FOLDER, first, _WORKING_FOLDER, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)


def _holds(file: Path, expected: DiskEntry) -> bool:
    """An editor that has opened the file may be about to write, so it gets a moment to finish."""
    deadline = time.monotonic() + _WRITER_SECONDS
    while _has_writer(file) and time.monotonic() < deadline:
        time.sleep(0.01)
    return same_content(read_entry(file), expected)


def _has_writer(file: Path) -> bool:
    """Only Windows and Linux tell."""
    if sys.platform == "win32":
        from dshconf.fs.windows import has_writer

        return has_writer(file)
    if sys.platform == "linux":
        import fcntl
        import signal

        try:
            with open(file, "rb") as stream:
                fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal of a broken lease would end us
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
