"""Link, copy and remove folders on every system: Windows has junctions, a limit on paths, and read-only flags."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from dshconf.fs.owners import adopt, make_folder

_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
_WINDOWS_TRIES = 10


def extended(path: str | Path) -> Path:
    """Spell a path so that Windows takes more than 260 characters, as Node does for every file of dsh."""
    if sys.platform != "win32":
        return Path(path)
    full = os.path.abspath(plain(path))
    return Path(_EXTENDED_SHARE + full[2:] if full.startswith("\\\\") else _EXTENDED + full)


def plain(path: str | Path) -> str:
    """Return the usual spelling of an extended path, for messages and for the targets of links."""
    text = os.fspath(path)
    if text.startswith(_EXTENDED_SHARE):
        return "\\\\" + text.removeprefix(_EXTENDED_SHARE)
    return text.removeprefix(_EXTENDED) if text[5:6] == ":" else text


def resolved(path: str | Path) -> Path:
    """Resolve a path's links. Unlike `Path.resolve`, it does not raise for a loop of them."""
    return Path(os.path.realpath(path))


def real_path(path: str | Path) -> Path:
    """Resolve a path's links, and return its extended spelling."""
    return extended(resolved(extended(path)))


def is_link(path: str | Path) -> bool:
    """Return whether a path is a link or a junction, which `os.path.islink` passes over."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return False
    return True


def link_folder(link: Path, target: Path) -> bool:
    """Make a symbolic link, or on Windows a junction. False if neither works."""
    make_folder(extended(link.parent))
    try:
        os.symlink(plain(target), extended(link), target_is_directory=True)
    except (OSError, NotImplementedError):
        return make_junction(link, target)
    adopt(link)
    return True


def make_junction(link: Path, target: Path) -> bool:
    """Make a junction, which needs no privilege, but NTFS and a local target. False leaves nothing behind."""
    if sys.platform == "win32" and not os.path.lexists(link := extended(link)):
        import _winapi

        with contextlib.suppress(OSError):
            # One to a network share is made without complaint, and leads nowhere.
            _winapi.CreateJunction(plain(target), str(link))
            if os.path.samefile(link, extended(target)):
                return True
        with contextlib.suppress(FileNotFoundError):
            link.rmdir()  # a junction starts as an empty folder
    return False


def link_file(source: str | Path, target: str | Path) -> bool:
    """Make a hard link. False on another file system, or on one that has none."""
    # Windows removes no name of a read-only file, and to clear the flag would clear it on the original too.
    if sys.platform == "win32" and not os.access(source, os.W_OK):
        return False
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def copy_file(source: str | Path, target: str | Path) -> None:
    """Copy as `shutil.copy2` does, but name the file in an error, which on Windows that does not."""
    import shutil

    try:
        shutil.copy2(source, target)
    except OSError as error:
        error.filename = error.filename or os.fspath(source)
        raise


def remove_tree(folder: Path) -> None:
    """Remove what can be removed, read-only or not. Of a link or junction, only the link goes."""
    import shutil

    folder = extended(folder)
    if is_link(folder):
        with contextlib.suppress(OSError):
            folder.unlink()
        return
    shutil.rmtree(folder, ignore_errors=True)
    # Windows keeps the files of a process for a moment after its end.
    for attempt in range(_WINDOWS_TRIES if sys.platform == "win32" else 1):
        if not os.path.lexists(folder):
            return
        time.sleep(0.1 if attempt else 0)
        _unprotect(folder)
        shutil.rmtree(folder, ignore_errors=True)


def walk(folder: Path, skip: Collection[str] = ()) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the paths of the folders and files in each folder below. Unlike `os.walk`, it enters no junction."""
    for parent, folders, files in os.walk(extended(folder)):
        folders[:] = [name for name in folders if name not in skip and not is_link(os.path.join(parent, name))]
        yield [os.path.join(parent, name) for name in folders], [os.path.join(parent, name) for name in files]


def _unprotect(folder: Path) -> None:
    for folders, files in walk(folder):
        # On Windows it is the file's own flag that forbids removal.
        for path in folders + files if sys.platform == "win32" else folders:
            if not is_link(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
