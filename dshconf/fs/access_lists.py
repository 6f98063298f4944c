"""Give a new file the access control list of the one that it replaces, or fail."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
from pathlib import Path

_LINUX_LIST = "system.posix_acl_access"


class AccessListError(OSError):
    """The list of the file `filename` cannot be kept."""


def copy_access_list(source: Path, target: Path) -> None:
    """Call this while `target` is still empty. On Linux, the other extended attributes go along as far as they can."""
    if sys.platform == "win32":
        from dshconf.fs.windows import give_access_list, read_access_list
    elif sys.platform == "darwin":
        from dshconf.fs.macos import give_access_list, read_access_list
    elif sys.platform == "linux":
        give_access_list, read_access_list = _give_on_linux, _read_on_linux
        _copy_other_attributes(source, target)
    else:
        return
    try:
        wanted = read_access_list(source)
        if read_access_list(target) == wanted:  # as when both have only what their folder passes on
            return
        give_access_list(source, target)
        if read_access_list(target) != wanted:
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
    except OSError as error:
        raise AccessListError(error.errno, error.strerror, os.fspath(source)) from None


if sys.platform == "linux":

    def _read_on_linux(file: Path) -> bytes | None:
        try:
            return os.getxattr(file, _LINUX_LIST)
        except OSError as error:
            if error.errno in (errno.ENODATA, errno.ENOTSUP, errno.ENOSYS, errno.ENOENT):
                return None
            raise

    def _give_on_linux(source: Path, target: Path) -> None:
        wanted = _read_on_linux(source)
        if wanted is None:
            os.removexattr(target, _LINUX_LIST)
        else:
            os.setxattr(target, _LINUX_LIST, wanted)

    def _copy_other_attributes(source: Path, target: Path) -> None:
        with contextlib.suppress(OSError):  # a file system without them
            for name in set(os.listxattr(source)) - {_LINUX_LIST}:
                with contextlib.suppress(OSError):
                    os.setxattr(target, name, os.getxattr(source, name))
