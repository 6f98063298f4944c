"""What Windows knows of a file, and Python's library does not tell. Import this only on Windows."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_READ, _WRITE, _READ_ATTRIBUTES = 0x80000000, 0x40000000, 0x80
_SHARE_NOTHING, _SHARE_ALL_BUT_WRITING, _SHARE_ALL = 0, 5, 7
_CREATE_NEW, _OPEN_EXISTING = 1, 3
_FOLDERS_TOO, _LINK_ITSELF = 0x02000000, 0x00200000
_DACL = 4
_SHARING_VIOLATION, _BUFFER_TOO_SMALL = 32, 122
_NOT_SUPPORTED = (1, 50)
_TICKS_BEFORE_1970 = 116_444_736 * 10**9

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel.CreateFileW.restype = ctypes.c_ssize_t


def _error(path: str | Path) -> OSError:
    error = ctypes.WinError(ctypes.get_last_error())
    error.filename = os.fspath(path)
    return error


def _open(path: str | Path, access: int, sharing: int, creation: int = _OPEN_EXISTING, flags: int = 0) -> int:
    handle: int = _kernel.CreateFileW(os.fspath(path), wintypes.DWORD(access), sharing, None, creation, flags, None)
    if handle == -1:
        raise _error(path)
    return handle


@contextlib.contextmanager
def _opened(path: str | Path, access: int, sharing: int, flags: int = 0) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(_open(path, access, sharing, flags=flags))
    try:
        yield handle
    finally:
        _kernel.CloseHandle(handle)


def create_unshared(file: Path) -> int:
    """Make a file, and return its descriptor. Nobody else can open the file until that is closed."""
    return msvcrt.open_osfhandle(_open(file, _WRITE, _SHARE_NOTHING, _CREATE_NEW), os.O_WRONLY | os.O_NOINHERIT)


def read_shared(file: Path) -> bytes:
    """Read a file without keeping others from deleting it, as Python's `open` would."""
    with open(msvcrt.open_osfhandle(_open(file, _READ, _SHARE_ALL), os.O_RDONLY), "rb") as stream:
        return stream.read()


def has_writer(file: Path) -> bool:
    try:
        with _opened(file, _READ, _SHARE_ALL_BUT_WRITING):
            return False
    except OSError as error:
        return error.winerror == _SHARING_VIOLATION


def change_time_ns(path: str | Path, *, follow: bool) -> int:
    """Return what other systems call `st_ctime_ns`; Python gives the time of creation there. 0 if it is not known."""
    basic_info = (ctypes.c_int64 * 5)()  # the times of creation, access, write and change, and the attributes
    flags = _FOLDERS_TOO if follow else _FOLDERS_TOO | _LINK_ITSELF
    with contextlib.suppress(OSError), _opened(path, _READ_ATTRIBUTES, _SHARE_ALL, flags) as handle:
        _kernel.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info))
    changed: int = basic_info[3]
    return max(changed - _TICKS_BEFORE_1970, 0) * 100


def _descriptor(file: Path) -> ctypes.Array[ctypes.c_char] | None:
    size = wintypes.DWORD(1024)
    while True:
        buffer = ctypes.create_string_buffer(size.value)
        if _security.GetFileSecurityW(os.fspath(file), _DACL, buffer, len(buffer), ctypes.byref(size)):
            return buffer
        if ctypes.get_last_error() in _NOT_SUPPORTED:
            return None
        if ctypes.get_last_error() != _BUFFER_TOO_SMALL or size.value <= len(buffer):
            raise _error(file)


def read_access_list(file: Path) -> tuple[bool, str] | None:
    """Return whether a file is kept from inheriting rights, and its entries. None on a file system without lists."""
    descriptor, text = _descriptor(file), wintypes.LPWSTR()
    if descriptor is None:
        return None
    to_text = _security.ConvertSecurityDescriptorToStringSecurityDescriptorW
    if not to_text(descriptor, 1, _DACL, ctypes.byref(text), None):
        raise _error(file)
    flags, _, entries = (text.value or "").partition("(")
    _kernel.LocalFree(text)
    return "P" in flags, entries


def give_access_list(source: Path, target: Path) -> None:
    """Set the list as it is. The newer functions of Windows would add what the folder passes on."""
    if not _security.SetFileSecurityW(os.fspath(target), _DACL, _descriptor(source)):
        raise _error(target)
