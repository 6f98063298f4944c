"""Read files inside the wheel's single executable, without unpacking or running it.

The executable holds two records, each `u64 name length, name, u64 size, bytes`: an archive of all
file contents, then a JSON manifest whose `offsets` maps each path to `[offset, size]` in it.
"""

from __future__ import annotations

import errno
import json
import os
import posixpath
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

_CHUNK = 1 << 20
_MANIFEST_BYTES = 256 << 20


class NotPackedError(Exception):
    """The file is not a whole packed executable."""


def _header(name: bytes) -> bytes:
    return struct.pack("<Q", len(name)) + name


_ARCHIVE, _MANIFEST = _header(b"__pkg_archive__"), _header(b"__pkg_manifest__")


class Archive:
    def __init__(self, executable: Path) -> None:
        self.executable = executable
        with executable.open("rb") as handle:
            record = _find_backwards(handle, _MANIFEST)
            if record is None:
                raise NotPackedError("it holds no packed dsh, or it is cut short")
            try:
                handle.seek(record + len(_MANIFEST))
                self.offsets = _offsets(handle)
                # The archive ends where the manifest starts, which spares a search through all of it.
                size = max(offset + length for offset, length in self.offsets.values())
                self._start = record - size
                handle.seek(self._start - len(_ARCHIVE) - 8)
                if handle.read(len(_ARCHIVE) + 8) != _ARCHIVE + struct.pack("<Q", size):
                    raise ValueError
            except (ValueError, TypeError, AttributeError, OverflowError, OSError, RecursionError, struct.error):
                raise NotPackedError("its list of packed files is damaged or cut short") from None

    def read(self, inner: str) -> bytes:
        if inner not in self.offsets:
            code = errno.EISDIR if inner in self.directories else errno.ENOENT
            raise OSError(code, os.strerror(code), inner)
        offset, size = self.offsets[inner]
        if not (isinstance(offset, int) and isinstance(size, int) and offset >= 0 and size >= 0):
            raise OSError(errno.EIO, "its place in the executable is damaged", inner)
        with self.executable.open("rb") as handle:
            handle.seek(self._start + offset)
            return handle.read(size)

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.offsets:
            while path:
                path, _, name = path.rpartition("/")
                known = (path or "/") in found
                found.setdefault(path or "/", []).append(name)
                if known:
                    break
        return found


def _find_backwards(handle: BinaryIO, marker: bytes) -> int | None:
    end = handle.seek(0, os.SEEK_END)
    while end > 0:
        start = handle.seek(max(0, end - _CHUNK))
        if (found := handle.read(end - start + len(marker)).rfind(marker)) >= 0:
            return start + found
        end = start
    return None


def _offsets(handle: BinaryIO) -> dict[str, list[int]]:
    """Parse `offsets` alone: the rest of the manifest is twice as large, and we need none of it."""
    (size,) = struct.unpack("<Q", handle.read(8))
    manifest = handle.read(min(size, _MANIFEST_BYTES))
    key = b'"offsets":'
    text = manifest[manifest.rindex(key) + len(key) :].decode().lstrip()
    offsets: dict[str, list[int]] = json.JSONDecoder().raw_decode(text)[0]
    return offsets


@dataclass(frozen=True)
class PackedPath:
    """A path inside an executable, with the few methods of `Path` that we use."""

    archive: Archive
    inner: str

    def __str__(self) -> str:
        return f"{self.archive.executable}!{self.inner}"

    def __truediv__(self, name: str) -> PackedPath:
        return PackedPath(self.archive, posixpath.normpath(posixpath.join(self.inner, name)))

    @property
    def name(self) -> str:
        return posixpath.basename(self.inner)

    @property
    def parent(self) -> PackedPath:
        return PackedPath(self.archive, posixpath.dirname(self.inner))

    def iterdir(self) -> list[PackedPath]:
        return [self / name for name in self.archive.directories.get(self.inner, ())]

    def read_bytes(self) -> bytes:
        return self.archive.read(self.inner)
