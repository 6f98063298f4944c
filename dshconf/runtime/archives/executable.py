"""Read files inside the wheel's single executable, without unpacking or running it.

The executable holds two records, each `u64 name length, name, u64 size, bytes`: an archive of all file contents, and
a JSON manifest whose `offsets` maps each path to `[offset, size]` in it. The manifest comes second on Linux, and first
on Windows and macOS.
"""

from __future__ import annotations

import errno
import json
import os
import re
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from dshconf.base.messages import msg
from dshconf.fs.cache import Cache
from dshconf.fs.stamps import stamp
from dshconf.runtime.archives.paths import NotPackedError

_CHUNK = 64 << 10  # larger ones each take fresh memory from the system, which costs more than reading them
_MANIFEST_BYTES = 256 << 20


def _header(name: bytes) -> bytes:
    return struct.pack("<Q", len(name)) + name


_ARCHIVE, _MANIFEST = _header(b"__pkg_archive__"), _header(b"__pkg_manifest__")


class Executable:
    """Listing all its files takes a twentieth of a dump's time, so a `cache` keeps the places of the usual ones."""

    usual_files: dict[str, str]
    _start: int
    _size: int

    def __init__(self, file: Path, cache: Cache | None = None) -> None:
        self.file = file
        key = [str(file), stamp(str(file))]
        known = cache.get(key) if cache else None
        if known:
            self._start, self._size, self.usual_files = known
            return
        self.usual_files = {name: place for name, place in self.files.items() if _is_usual(name)}
        if cache and key[1]:
            cache.put(key, [self._start, self._size, self.usual_files])

    @cached_property
    def files(self) -> dict[str, str]:
        """Each name with its place in the archive, which this also finds."""
        with self.file.open("rb") as handle:
            record = _find_manifest(handle)
            if record is None:
                raise NotPackedError(msg("it holds no packed dsh, or it is cut short"))
            try:
                handle.seek(record + len(_MANIFEST))
                files = _files(handle)
                self._start, self._size = _archive_after(handle) or _archive_before(handle, record, files)
            except (ValueError, AttributeError, StopIteration, OSError, RecursionError, struct.error):
                raise NotPackedError(msg("its list of packed files is damaged or cut short")) from None
            if self._start + self._size > handle.seek(0, os.SEEK_END):
                raise NotPackedError(msg("it is cut short"))
        return files

    def _list_for(self, inner: str) -> dict[str, str]:
        return self.usual_files if _is_usual(inner) else self.files

    def is_file(self, inner: str) -> bool:
        return inner in self._list_for(inner)

    def names_in(self, inner: str) -> list[str] | None:
        return self.directories.get(inner)

    def real(self, inner: str) -> str:
        return inner

    def walk(self) -> Iterator[tuple[str, str | None, bool]]:
        # It records no modes, and its programs have no extension.
        return ((name, None, "." not in name.rpartition("/")[2]) for name in self.files if "/../" not in name)

    def node_path(self, inner: str) -> str:
        return f"/snapshot{inner}"

    def read(self, inner: str) -> bytes:
        if not self.is_file(inner):
            code = errno.EISDIR if inner in self.directories else errno.ENOENT
            raise OSError(code, os.strerror(code), inner)
        place = _place(self._list_for(inner)[inner])
        if place is None or sum(place) > self._size:
            raise OSError(errno.EIO, "its place in the executable is damaged", inner)
        offset, size = place
        with self.file.open("rb") as handle:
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


def _is_usual(name: str) -> bool:
    """Tell whether most runs may ask for a file: a manifest, a patch, a main file, or the command's own code."""
    return name.endswith(("/package.json", ".yml", "/lib/index.js", "/js-yaml.min.js")) or "/dsh/lib/" in name


def _find_manifest(handle: BinaryIO) -> int | None:
    """Search from the end at which the manifest should be, since reading all 300 MB would take most of a run."""
    payload, end = _payload_offset(handle.read(4096)), handle.seek(0, os.SEEK_END)
    chunks = range(0, end, _CHUNK)
    starts: Iterable[int] = reversed(chunks)
    if payload is not None:
        starts = chain(chunks[payload // _CHUNK :], chunks[: payload // _CHUNK])
    return _find(handle, _MANIFEST, starts, end)


def _find(handle: BinaryIO, wanted: bytes, starts: Iterable[int], end: int) -> int | None:
    """Search the chunks at `starts`, and return the last place in the first chunk that has one."""
    for start in starts:
        handle.seek(start)
        if (found := handle.read(min(_CHUNK + len(wanted), end - start)).rfind(wanted)) >= 0:
            return start + found
    return None


def _payload_offset(head: bytes) -> int | None:
    """Where Node.js keeps what is packed into it: a Mach-O segment, or a PE file's resources. None for ELF."""
    # Each pattern is an entry of the file's table of contents, up to the field that holds the offset in the file.
    entry = re.search(rb"NODE_SEA\0{8}.{16}(.{8})|\.rsrc\0{3}.{12}(.{4})", head, re.DOTALL)
    return int.from_bytes(entry[1] or entry[2], "little") if entry else None


def _archive_after(handle: BinaryIO) -> tuple[int, int] | None:
    """The start and size of an archive whose record begins at the handle's position."""
    if handle.read(len(_ARCHIVE)) != _ARCHIVE:
        return None
    (size,) = struct.unpack("<Q", handle.read(8))
    return handle.tell(), size


def _archive_before(handle: BinaryIO, end: int, files: dict[str, str]) -> tuple[int, int]:
    """The archive ends with its last file, where the manifest starts. That spares a search through it."""

    def starts_with_record(size: int) -> bool:
        header = _ARCHIVE + struct.pack("<Q", size)
        handle.seek(max(0, end - size - len(header)))
        return end - size >= len(header) and handle.read(len(header)) == header

    size = next(filter(starts_with_record, (sum(_place(place) or ()) for place in reversed(files.values()))))
    return end - size, size


def _files(handle: BinaryIO) -> dict[str, str]:
    """Each path of `offsets` with its place, still as text: a run reads a few dozen of some 10,000 files."""
    (size,) = struct.unpack("<Q", handle.read(8))
    start, key = handle.tell(), b'"offsets":'
    end = start + min(size, _MANIFEST_BYTES)
    table = _find(handle, key, reversed(range(start, end, _CHUNK)), end)
    if table is None:
        raise ValueError(key)
    text = handle.read(end - handle.seek(table + len(key))).decode().strip()
    if "\\" in text or text.find("}") != len(text) - 2:  # a name is escaped, or more than the table follows
        return {name: str(place) for name, place in json.JSONDecoder().raw_decode(text)[0].items()}
    pieces = text.split('"')
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def _place(text: str) -> tuple[int, int] | None:
    found = re.search(r"\[\s*([0-9]{1,15})\s*,\s*([0-9]{1,15})\s*\]", text)
    return (int(found[1]), int(found[2])) if found else None
