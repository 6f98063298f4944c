"""Private folders for temporary homes, which a later run clears away if their owner was killed."""

from __future__ import annotations

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from dshconf.fs.folders import remove_tree
from dshconf.fs.machine import Machine
from dshconf.fs.owners import adopt, make_folder

_LOCK, _CLAIMED = "lock", "claimed"
_UNCLAIMED_SECONDS = 3600


def private_dir(machine: Machine, name: str) -> Path:
    """Make a folder of ours that only the user can enter.

    The state folder comes first: it is usually on the home's file system, so hard links work, and it
    outlives a reboot, so data from a killed recovery can still be brought home.
    """
    try:
        folder = machine.state_dir / name
        make_folder(folder, 0o700)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"dshconf-{user or 0}-{name}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if user is not None and (status.st_uid != user or status.st_mode & 0o077):
        return Path(tempfile.mkdtemp(prefix=f"dshconf-{name}-"))
    return folder


@contextlib.contextmanager
def scratch_dir(
    machine: Machine, kind: str = "scratch", may_remove: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """Make a new private folder, removed on exit.

    `may_remove` is asked before a folder of this kind is removed, be it ours or a stale one.
    """
    parent = private_dir(machine, kind)
    sweep(parent, may_remove)
    folder = Path(tempfile.mkdtemp(dir=parent, prefix="")).resolve()
    if not may_remove:
        # This drops an inherited set-group-id bit. A sealed trial cannot change files that have another group.
        folder.chmod(0o700)
    lock = FileLock(folder / _LOCK, thread_local=False)
    try:
        lock.acquire()
        (folder / _CLAIMED).touch()
        for path in (folder, folder / _LOCK, folder / _CLAIMED):
            adopt(path)
        yield folder
    finally:
        _finish(folder, lock, may_remove)


def is_in_scratch(path: Path) -> bool:
    """Tell whether a path lies in a scratch folder of any run."""
    return any((folder / _CLAIMED).is_file() and (folder / _LOCK).is_file() for folder in path.parents)


def sweep(parent: Path, may_remove: Callable[[Path], bool] | None) -> None:
    """Remove the folders in `parent` whose owner is gone."""
    for folder in parent.iterdir():
        with contextlib.suppress(Timeout, OSError):
            # A folder is claimed only once it is locked, so a new one is never taken for stale.
            if (folder / _CLAIMED).exists() or time.time() - folder.stat().st_mtime > _UNCLAIMED_SECONDS:
                lock = FileLock(folder / _LOCK)
                lock.acquire(timeout=0)
                _finish(folder, lock, may_remove)


def _finish(folder: Path, lock: FileLock, may_remove: Callable[[Path], bool] | None) -> None:
    try:
        if may_remove and not may_remove(folder):
            return
        (folder / _CLAIMED).unlink(missing_ok=True)
    finally:
        lock.release()
    remove_tree(folder)
