"""Put bytes in a file's place so that a reader, or a crash, meets the old ones or the new ones."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from dshconf.base.patterns import lazy_pattern
from dshconf.fs.owners import adopt, make_folder, set_owner

_TEMPORARY = lazy_pattern(r"\.dshconf-(\d+)-[0-9a-f]{8}\.tmp")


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


def patiently(action: Callable[[], object]) -> None:
    """Retry a rename or removal, which Windows refuses while a reader or a virus scanner has the file open."""
    for _ in range(10 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            action()
            return
        time.sleep(0.1)
    action()


@contextlib.contextmanager
def temporary_in(folder: Path) -> Iterator[Path]:
    """Yield a free name in a folder, and afterwards remove the file or link that still has it."""
    temporary = folder / temporary_name()
    try:
        yield temporary
    finally:
        with contextlib.suppress(OSError):
            if sys.platform == "win32" and not os.access(temporary, os.W_OK):
                os.chmod(temporary, stat.S_IWRITE)  # or it could not be removed
            temporary.unlink()


def write_new(
    file: Path, data: bytes, *, durable: bool = True, private: bool = True, replaced: Path | None = None
) -> None:
    """Write a file that does not exist, or leave none. A private one is so from its first byte.

    One that is to take the place of the file `replaced` gets its owner and its access control list first.
    """
    if sys.platform == "win32" and replaced:
        from dshconf.fs.windows import create_unshared

        descriptor = create_unshared(file)
    else:
        mode = 0o600 if private or replaced else 0o666
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
    try:
        with open(descriptor, "wb") as stream:
            adopt(file)
            if replaced:
                _take_rights(replaced, file)
            stream.write(data)
            stream.flush()
            if durable:
                os.fsync(descriptor)
    except OSError:
        file.unlink()
        raise


def _take_rights(source: Path, target: Path) -> None:
    from dshconf.fs.access_lists import copy_access_list

    status = source.stat()
    set_owner(target, (status.st_uid, status.st_gid))
    copy_access_list(source, target)


@contextlib.contextmanager
def staged(file: Path, data: bytes, *, durable: bool = True, private: bool = True) -> Iterator[Path]:
    """Write a temporary file beside `file`, with its rights and owner. `private` decides the mode of a new file."""
    try:
        mode = file.stat().st_mode
    except FileNotFoundError:
        mode = 0
    replaced = file if stat.S_ISREG(mode) else None
    with temporary_in(file.parent) as temporary:
        write_new(temporary, data, durable=durable, private=private, replaced=replaced)
        if replaced:
            os.chmod(temporary, stat.S_IMODE(mode))
        yield temporary


def write_file(file: Path, data: bytes, *, durable: bool = True, private: bool = True) -> None:
    """Make or replace a file in one step, and make its folders. It keeps its mode and owner."""
    make_folder(file.parent, 0o700 if private else 0o777)
    with staged(file, data, durable=durable, private=private) as temporary:
        move(temporary, file, durable=durable)


def rename_folder(source: Path, target: Path) -> None:
    """Rename a folder, and fail rather than replace one that holds anything."""
    patiently(lambda: os.rename(source, target))


def move(source: Path, target: Path, *, durable: bool = True) -> None:
    patiently(lambda: os.replace(source, target))
    if durable:
        sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # not every system can open or sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def create(file: Path, data: bytes, *, durable: bool = True, private: bool = True) -> bool:
    """Make a file appear whole. False if it exists."""
    with temporary_in(file.parent) as temporary:
        write_new(temporary, data, durable=durable, private=private)
        try:
            os.link(temporary, file)
        except FileExistsError:
            return False
        except OSError:  # a file system without hard links
            try:
                write_new(file, data, durable=durable, private=private)
            except FileExistsError:
                return False
    return True
