"""Put bytes in a file's place so that a reader, or a crash, meets the old ones or the new ones."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from dshconf.installation.files import patiently

_TEMPORARY = re.compile(r"\.dshconf-(\d+)-[0-9a-f]{8}\.tmp")


def temporary_name() -> str:
    """Name a temporary file after this process, so that a later run can tell what a killed one left."""
    return f".dshconf-{os.getpid()}-{os.urandom(4).hex()}.tmp"


def leftovers(folder: Path) -> list[Path]:
    names = os.listdir(folder)
    return [folder / name for name in names if (found := _TEMPORARY.fullmatch(name)) and has_ended(int(found[1]))]


def has_ended(pid: int) -> bool:
    """Return whether a process has certainly ended."""
    if not 0 < pid < 2**31:
        return False
    if sys.platform == "win32":  # where os.kill would end the process
        import _winapi

        try:
            handle = _winapi.OpenProcess(0x1000, False, pid)  # PROCESS_QUERY_LIMITED_INFORMATION
        except OSError as error:
            return error.winerror == 87  # no such process
        try:
            return _winapi.GetExitCodeProcess(handle) != _winapi.STILL_ACTIVE
        finally:
            _winapi.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@contextlib.contextmanager
def staged(file: Path, data: bytes, *, durable: bool = True, private: bool = True) -> Iterator[Path]:
    """Write a temporary file beside `file`, with its mode and owner. A new file is private: it may get secrets."""
    temporary, mode = file.with_name(temporary_name()), 0o600 if private else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
            stream.flush()
            if durable:
                os.fsync(stream.fileno())
        if durable:
            _take_over_status(file, temporary)
        yield temporary
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _take_over_status(file: Path, temporary: Path) -> None:
    try:
        status = file.stat()
    except FileNotFoundError:
        status = file.parent.stat()  # only its owner: under sudo, a private file must not become root's
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.chown(temporary, status.st_uid, status.st_gid)
    if stat.S_ISREG(status.st_mode):
        os.chmod(temporary, stat.S_IMODE(status.st_mode))


def rename_folder(source: Path, target: Path) -> None:
    """Rename a folder, and fail rather than replace one that holds anything."""
    patiently(lambda: os.rename(source, target))


def move(source: Path, target: Path) -> None:
    patiently(lambda: os.replace(source, target))
    with contextlib.suppress(OSError):  # not every system can open or sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def create(file: Path, data: bytes, *, durable: bool = True, private: bool = True) -> bool:
    """Make a file appear whole. False if it exists."""
    with staged(file, data, durable=durable, private=private) as temporary:
        try:
            os.link(temporary, file)
        except FileExistsError:
            return False
        except OSError:  # a file system without hard links
            try:
                with open(
                    file, "xb", opener=lambda name, flags: os.open(name, flags, temporary.stat().st_mode)
                ) as stream:
                    stream.write(data)
            except FileExistsError:
                return False
    return True
