"""Under sudo, what is new belongs to whoever owns the folder that it is made in."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path
from typing import TypeAlias

Owner: TypeAlias = tuple[int, int]  # user and group


def set_owner(path: str | Path, owner: Owner) -> None:
    """Change the owner of a path itself, where the system and the user's rights allow it."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.chown(path, *owner, follow_symlinks=False)


def adopt(path: str | Path) -> None:
    """Give something new to the owner of its folder. Does nothing unless root runs this."""
    if sys.platform != "win32" and os.geteuid() == 0:
        folder = os.stat(os.path.dirname(os.path.abspath(path)))
        if folder.st_uid != 0:
            set_owner(path, (folder.st_uid, folder.st_gid))


def adopt_tree(top: Path) -> None:
    """Adopt a new folder and all that is in it. A file with another hard link is not new, and keeps its owner."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return
    adopt(top)
    for parent, folders, files in os.walk(top):
        for name in folders:
            adopt(os.path.join(parent, name))
        for name in files:
            if os.lstat(os.path.join(parent, name)).st_nlink == 1:
                adopt(os.path.join(parent, name))


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder and the missing ones above it, each with this mode less the umask, and adopt them."""
    if os.path.isdir(folder):
        return
    if not os.path.lexists(folder.parent) and folder.parent != folder:
        make_folder(folder.parent, mode)
    try:
        folder.mkdir(mode=mode)
    except FileExistsError:
        if not folder.is_dir():
            raise
    else:
        adopt(folder)
