"""Read files inside the wheel's single executable, without unpacking or running it.

The executable holds two records, each `u64 name length, name, u64 size, bytes`: an archive of all
file contents, then a JSON manifest whose `offsets` maps each path to `[offset, size]` in it.
"""

from __future__ import annotations

import errno
import json
import os
import posixpath
import re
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
                self.files = _files(handle)
                # The archive ends with its last file, where the manifest starts. That spares a search through it.
                ends = (sum(_place(place) or ()) for place in reversed(self.files.values()))
                self._size = next(size for size in ends if _starts_archive(handle, record - size, size))
                self._start = record - self._size
            except (ValueError, AttributeError, StopIteration, OSError, RecursionError, struct.error):
                raise NotPackedError("its list of packed files is damaged or cut short") from None

    def read(self, inner: str) -> bytes:
        if inner not in self.files:
            code = errno.EISDIR if inner in self.directories else errno.ENOENT
            raise OSError(code, os.strerror(code), inner)
        place = _place(self.files[inner])
        if place is None or sum(place) > self._size:
            raise OSError(errno.EIO, "its place in the executable is damaged", inner)
        offset, size = place
        with self.executable.open("rb") as handle:
            handle.seek(self._start + offset)
            return handle.read(size)

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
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


def _starts_archive(handle: BinaryIO, start: int, size: int) -> bool:
    header = _ARCHIVE + struct.pack("<Q", size)
    handle.seek(max(0, start - len(header)))
    return start >= len(header) and handle.read(len(header)) == header


def _files(handle: BinaryIO) -> dict[str, str]:
    """Each path of `offsets` with its place, still as text: a run reads a few dozen of some 10,000 files."""
    (size,) = struct.unpack("<Q", handle.read(8))
    manifest = handle.read(min(size, _MANIFEST_BYTES))
    key = b'"offsets":'
    text = manifest[manifest.rindex(key) + len(key) :].decode().strip()
    if "\\" in text or text.find("}") != len(text) - 2:  # a name is escaped, or more than the table follows
        return {name: str(place) for name, place in json.JSONDecoder().raw_decode(text)[0].items()}
    pieces = text.split('"')
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def _place(text: str) -> tuple[int, int] | None:
    found = re.search(r"\[\s*([0-9]{1,15})\s*,\s*([0-9]{1,15})\s*\]", text)
    return (int(found[1]), int(found[2])) if found else None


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
