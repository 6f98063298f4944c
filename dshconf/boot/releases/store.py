"""Changes to the folder of fetched releases. A version is there whole, or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import msg
from dshconf.fs.atomic import rename_folder
from dshconf.fs.folders import remove_tree, walk
from dshconf.fs.machine import Machine
from dshconf.fs.owners import adopt, adopt_tree, make_folder
from dshconf.runtime.releases import releases_folder

_WORK, _LOCKS = ".work", ".locks"
_QUIET_SECONDS = 0.5


@contextlib.contextmanager
def work_folder(machine: Machine, version: str, tell: Callable[[Finding], None]) -> Iterator[Path]:
    """Lock a version, and yield an empty folder beside its place. The system frees the lock of a killed run."""
    work, lock = releases_folder(machine) / _WORK / version, _lock(machine, version)
    try:
        lock.acquire(timeout=_QUIET_SECONDS)
    except Timeout:
        tell(notice("progress", msg("waiting for another run that is fetching dsh {version}...", version=version)))
        lock.acquire()
    try:
        adopt(lock.lock_file)
        remove_tree(work)
        make_folder(work, 0o700)
        yield work
    finally:
        remove_tree(work)
        lock.release()


def put_in_place(machine: Machine, version: str, installed: Path, work: Path) -> None:
    take_out(machine, version, work)  # a damaged one
    adopt_tree(work)
    rename_folder(installed, releases_folder(machine) / version)


def take_out(machine: Machine, version: str, work: Path) -> None:
    """Move a version into its work folder, with which it is removed."""
    if os.path.lexists(folder := releases_folder(machine) / version):
        rename_folder(folder, work / "removed")


def clear_leftovers(machine: Machine) -> None:
    """Remove the work folders of runs that were killed."""
    for work in list((releases_folder(machine) / _WORK).glob("*")):
        with contextlib.suppress(Timeout, OSError), _lock(machine, work.name).acquire(timeout=0):
            remove_tree(work)


def size_of(folder: Path) -> int:
    size = 0
    for _, files in walk(folder):
        for file in files:
            with contextlib.suppress(OSError):  # it is being removed
                size += os.lstat(file).st_size
    return size


def _lock(machine: Machine, version: str) -> FileLock:
    make_folder(folder := releases_folder(machine) / _LOCKS, 0o700)
    return FileLock(folder / version)
