"""The access control lists of macOS, which Python's library does not know. Import this only on macOS."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
from collections.abc import Iterator
from pathlib import Path

_EXTENDED = 0x100  # the only type of list that macOS has

_libc = ctypes.CDLL(None, use_errno=True)
_libc.acl_get_file.restype = _libc.acl_init.restype = _libc.acl_to_text.restype = ctypes.c_void_p


def _error(file: Path) -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), os.fspath(file))


@contextlib.contextmanager
def _list_of(file: Path) -> Iterator[ctypes.c_void_p]:
    """Yield a file's list, or an empty one if it has none."""
    address = _libc.acl_get_file(os.fsencode(file), _EXTENDED)
    if not address and ctypes.get_errno() in (errno.ENOENT, errno.ENOTSUP, errno.EOPNOTSUPP):
        address = _libc.acl_init(0)
    if not address:
        raise _error(file)
    try:
        yield ctypes.c_void_p(address)
    finally:
        _libc.acl_free(ctypes.c_void_p(address))


def read_access_list(file: Path) -> list[bytes]:
    """Return the entries of a file's list."""
    with _list_of(file) as access_list:
        text = ctypes.c_void_p(_libc.acl_to_text(access_list, None))
        if not text:
            raise _error(file)
        entries = ctypes.string_at(text).splitlines()[1:]  # the first line is a heading
        _libc.acl_free(text)
    return entries


def give_access_list(source: Path, target: Path) -> None:
    """Set the list as it is. `copyfile` would keep the entries that the target has inherited."""
    with _list_of(source) as access_list:
        if _libc.acl_set_file(os.fsencode(target), _EXTENDED, access_list):
            raise _error(target)
